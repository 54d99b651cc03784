"""pyrender's side of `gpupipe bench-views`: a script for a Python that has pyrender, not gpupipe.

It reads a job's folder. For each line "FIRST LAST" on its input it draws those views, saves the
first one there, and answers with a line of JSON.
"""

import json
import sys
from pathlib import Path
from time import perf_counter

import numpy as np
import pyrender
from OpenGL import GL


def main(folder: Path) -> None:
    job, arrays = json.loads((folder / "job.json").read_text()), np.load(folder / "job.npz")
    scene = pyrender.Scene(bg_color=job["background"])
    for lux, pose in zip(job["suns"], arrays["suns"], strict=True):
        scene.add(pyrender.DirectionalLight(intensity=lux), pose=pose)
    eye, poses = scene.add(pyrender.PerspectiveCamera(**job["lens"])), arrays["poses"]
    meshes = []
    for number, paint in enumerate(job["paints"]):
        shape = {name: arrays[f"{name}{number}"] for name in ("positions", "normals", "indices")}
        material = pyrender.MetallicRoughnessMaterial(**paint)
        meshes.append(pyrender.Mesh([pyrender.Primitive(**shape, material=material)]))
    labels = {  # The colour that stands for each object: its id plus 1, in three bytes.
        scene.add(meshes[mesh], pose=pose): np.array([*(number + 1).to_bytes(3, "little")])
        for number, (mesh, pose) in enumerate(zip(job["meshes"], arrays["places"], strict=True))
    }
    renderer, flags = pyrender.OffscreenRenderer(*job["size"]), pyrender.RenderFlags
    hardware = (
        f"{GL.glGetString(GL.GL_RENDERER).decode()}, {GL.glGetString(GL.GL_VERSION).decode()}"
    )

    for line in sys.stdin:
        first, last = map(int, line.split())
        color_s = ids_s = 0.0
        for view in range(first, last):
            start = perf_counter()
            scene.set_pose(eye, poses[view])
            color, depth = renderer.render(scene, flags.RGBA)
            middle = perf_counter()
            painted, _ = renderer.render(scene, flags.RGBA | flags.SEG, labels)
            ids = (painted.view(np.int32)[..., 0] & 0xFFFFFF) - 1
            color_s, ids_s = color_s + middle - start, ids_s + perf_counter() - middle
            if view == first:
                np.savez(folder / "view.npz", color=color, depth=depth, object_id=ids)
        print(json.dumps([hardware, color_s, ids_s]), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
