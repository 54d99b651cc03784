"""Bends a mesh on the device, by its pose and its vertex shader. See kernels/vertex/deform.cu."""

import numpy as np

from gpupipe.common.arrays import to_host
from gpupipe.devices import layouts
from gpupipe.devices.base import Buffer, Device, Launch, Work
from gpupipe.devices.sources import Module
from gpupipe.maths.normals import vertex_normals
from gpupipe.pipeline.resources import shaders
from gpupipe.pipeline.resources.shaders import UniformStore
from gpupipe.scene.mesh import Mesh
from gpupipe.scene.posed import PosedMesh
from gpupipe.scene.shader import ShadedMesh


def is_deformed(mesh: Mesh) -> bool:
    """Whether the Vertex stage has more to do to it than transform it."""
    return isinstance(mesh, PosedMesh | ShadedMesh)


def has_own_normals(mesh: PosedMesh | ShadedMesh) -> bool:
    """Whether deforming gives normals. If not, they are derived from the deformed triangles."""
    return (
        mesh.shader.sets_normals if isinstance(mesh, ShadedMesh) else mesh.rest_normals is not None
    )


class Deformer:
    """Keeps one mesh's rest shape on the device. It must not keep the mesh itself alive."""

    def __init__(self, device: Device, uniforms: UniformStore) -> None:
        self._device, self._uniforms = device, uniforms
        self._buffers: dict[str, Buffer] = {}
        self._rest_version = -1

    def run(self, mesh: Mesh) -> dict[str, Buffer]:
        """The deformed "positions", and any "normals" and "varyings"."""
        assert isinstance(mesh, PosedMesh | ShadedMesh)
        device, count = self._device, mesh.vertex_count
        base, shader = (mesh.base, mesh.shader) if isinstance(mesh, ShadedMesh) else (mesh, None)
        sizes = {"positions": 12, "normals": 12 * has_own_normals(mesh)}
        sizes["varyings"] = 16 * len(shader.varying_types) if shader else 0
        with device.stopwatch.time("upload"):
            self._upload_rest(base, needs_normals=shader is not None)
            outputs = {
                n: self._buffers.get(n) or device.allocate(s * count) for n, s in sizes.items() if s
            }
            self._buffers |= outputs
            argument = layouts.records("Deformation", vertex_count=count)
            if isinstance(base, PosedMesh):
                for name in ("morph_weights", "joint_matrices"):
                    self._buffers[name] = device.upload(getattr(base, name))
                argument["morph_count"], argument["joints_per_vertex"] = (
                    len(base.morph_weights),
                    base.joints.shape[1],
                )
            layouts.assign(
                argument, self._buffers | {"uniforms": shader and self._uniforms.buffer(shader)}
            )
        prelude = (
            shaders.definition(shader, "Unlit", "User") + "#define VERTEX_SHADER User\n"
            if shader
            else ""
        )
        launch = Launch(
            Module("vertex/deform.cu", prelude=prelude),
            "deform_vertices",
            [argument],
            Work(count, "thread"),
        )
        device.stopwatch.add("deform", device.run([launch]))
        return outputs

    def _upload_rest(self, base: Mesh, needs_normals: bool) -> None:
        version = 0 if isinstance(base, PosedMesh) else base.shape_version
        if version == self._rest_version:
            return
        self._rest_version = version
        if isinstance(base, PosedMesh):
            names = (
                "rest_positions",
                "rest_normals",
                "morph_positions",
                "morph_normals",
                "weights",
            )
            arrays = {name: getattr(base, name) for name in names}
            self._buffers["joints"] = self._device.upload(base.joints)
        else:
            arrays = {"rest_positions": base.positions, "rest_normals": base.normals}
        if needs_normals and arrays["rest_normals"] is None:
            arrays["rest_normals"] = vertex_normals(
                to_host(arrays["rest_positions"]), to_host(base.triangles)
            )
        for name, array in (arrays | {"uvs": base.uvs}).items():
            if array is not None:
                self._buffers[name] = self._device.borrow(array, np.float32)
