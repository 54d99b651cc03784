"""The job of `gpupipe render` as a lean pyrender script: MODEL OUT.png POSE NEAR FAR.

It is spared framing the model, trimesh's merging of vertices, and Pillow's slower compression.
"""

import json
import math
import sys

import pyrender
import trimesh
from PIL import Image


def main(model: str, out: str, pose: str, near: str, far: str) -> None:
    loaded = trimesh.load_scene(model, process=False)
    scene = pyrender.Scene.from_trimesh_scene(loaded, [0.0] * 4, ambient_light=[0.16] * 3)
    lens = pyrender.PerspectiveCamera(math.radians(35), float(near), float(far))
    scene.add(lens, pose=json.loads(pose))
    scene.add(pyrender.DirectionalLight(intensity=2.2), pose=json.loads(pose))
    flags = pyrender.RenderFlags.RGBA | pyrender.RenderFlags.SKIP_CULL_FACES
    color, _ = pyrender.OffscreenRenderer(1920, 1080).render(scene, flags)
    Image.fromarray(color).save(out, compress_level=1)


if __name__ == "__main__":
    main(*sys.argv[1:])
