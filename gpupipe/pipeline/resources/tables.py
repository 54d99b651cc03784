"""A scene on the device: its tables of meshes, instances, materials and lights."""

from typing import NamedTuple

import numpy as np

from gpupipe.common import journal
from gpupipe.common.arrays import Array, starts
from gpupipe.devices import layouts
from gpupipe.devices.base import Buffer, Device
from gpupipe.devices.layouts import CONSTANTS
from gpupipe.drawing.draws import DrawList, Edits, coalesce
from gpupipe.pipeline.resources import prepare
from gpupipe.pipeline.resources.geometry import GeometryStore
from gpupipe.pipeline.resources.lights import NO_LIGHTS, LightStore
from gpupipe.pipeline.resources.materials import material_table, shading_features
from gpupipe.pipeline.resources.shaders import UniformStore
from gpupipe.pipeline.resources.textures import TextureStore
from gpupipe.pipeline.tuning import Tuning
from gpupipe.scene.graph import Scene
from gpupipe.scene.materials import PBR


class IdRange(NamedTuple):
    """Instances whose ids fit in a key together."""

    first_instance: int
    instance_count: int
    id_base: int


class SceneTables:
    """Recorded passes hold what is here, so a new `generation` outdates them all."""

    draws: DrawList

    def __init__(self, device: Device, tuning: Tuning) -> None:
        self._device, self._tuning = device, tuning
        self._textures = TextureStore(device)
        self._uniforms = UniformStore(device, self._textures)
        self.geometry = GeometryStore(device, self._uniforms, tuning.batch_triangles)
        self.lights = LightStore(device)
        self.generation = 0
        self.buffers: dict[str, Buffer] = {}  # By their names in the kernels' SceneTables.
        self.lighting = NO_LIGHTS
        self.page_bits = self.vertex_stride = 0
        self.has_cutouts = self.has_glints = False
        self.features: frozenset[str] = frozenset()
        self.shader_text = ""
        # Which kinds of instance there are, as (opacity, is points or lines).
        self.kinds: set[tuple[int, bool]] = set()
        self.shadow_kinds: set[tuple[int, bool]] = set()
        self.ranges: list[IdRange] = []
        self.first_ids = np.zeros(0, np.int64)
        self.group_count = self.meshlet_count = 0  # Over all instances.
        self.has_spans = False  # Whether any mesh has several groups.

    def is_current(self, scene: Scene) -> bool:
        """Whether the tables show `scene` as it stands."""
        return bool(self.buffers) and self.draws.is_current(scene)

    def update(self, scene: Scene) -> None:
        """Catch up with the scene."""
        with journal.lock:
            edits = self.draws.catch_up(scene) if self.buffers else None
            if edits == Edits():  # The edits were to other scenes.
                return
            if edits is None:
                self.buffers, self.draws, self.lights = (
                    {},
                    DrawList(scene),
                    LightStore(self._device),
                )
            self._apply(edits)

    def _apply(self, edits: Edits | None) -> None:
        """Upload what has changed in `draws` or, with no edits, all of it."""
        before = self.vertex_stride, self.lighting
        if edits is None:
            self._device.load([prepare.MESHLET, prepare.FIT])  # Side by side.
        changed_meshes = self.geometry.update(self.draws, edits)
        largest = max((batch.largest_meshlet for batch in self.geometry.batches), default=1)
        self.vertex_stride = layouts.round_up(largest, 16)
        with self._device.stopwatch.time("upload"):
            if edits is None:
                self.buffers["meshes"] = self._device.upload(self.geometry.table)
                self._number_instances()
            else:
                for rows in coalesce([slice(row, row + 1) for row in changed_meshes]):
                    self._write("meshes", self.geometry.table, rows)
                for rows in coalesce(edits.moved + edits.restyled):
                    self._instances["transform"][rows] = self.draws.transforms[rows].reshape(-1, 12)
                    self._instances["material"][rows] = self.draws.material_index[rows]
                    self._write("instances", self._instances, rows)
                for shader in edits.retuned:
                    self._uniforms.buffer(shader)
            is_restyled = edits is None or bool(edits.restyled)
            if is_restyled:
                self._upload_materials()
            self._update_lights(edits)
        self.generation += is_restyled or (self.vertex_stride, self.lighting) != before

    def _update_lights(self, edits: Edits | None) -> None:
        if edits is None or edits.restyled or edits.relit or self.draws.lights.has_shadows:
            self.lighting = self.lights.update(self.draws.lights, self.draws.box, self._has_pbr)

    def _write(self, name: str, table: Array, rows: slice) -> None:
        self._device.write(self.buffers[name], table[rows], rows.start * table.itemsize)

    def _number_instances(self) -> None:
        """Give each instance its ids, in order and starting on whole pages.

        One look in a table of pages then finds an id's instance, where a search would take twenty.
        Pages are at most half the mean instance, so few ids go to waste.
        """
        draws, counts = self.draws, self.draws.triangle_counts
        page_bits = max((draws.triangle_count // max(len(counts), 1)).bit_length() - 2, 0)
        pages = -(-counts >> page_bits)
        self.first_ids = starts(pages)[:-1] << page_bits
        first_group = starts(-(-counts // CONSTANTS["GROUP_TRIANGLES"]))
        self.group_count = int(first_group[-1])
        self.has_spans = bool(counts.max(initial=0) > CONSTANTS["GROUP_TRIANGLES"])
        self.meshlet_count = int((-(-counts // CONSTANTS["MESHLET_TRIANGLES"])).sum())
        self.ranges = _id_ranges(self.first_ids, self.first_ids + counts, self._tuning.id_bits)
        self._instances = layouts.records(
            "Instance",
            len(counts),
            transform=draws.transforms.reshape(-1, 12),
            first_id=self.first_ids,
            mesh=draws.mesh_index,
            material=draws.material_index,
            first_mark=first_group[:-1] & 0xFFFFFFFF,
        )
        owners = np.repeat(np.arange(len(counts), dtype=np.uint32), pages)
        self.buffers["instances"] = self._device.upload(self._instances)
        self.buffers["instance_of_page"] = self._device.upload(owners)
        self.page_bits = page_bits

    def _upload_materials(self) -> None:
        draws, used = self.draws, self.draws.materials_in_use()
        table, self.shader_text = material_table(draws.materials, self._textures, self._uniforms)
        self._has_pbr = any(isinstance(material, PBR) for material in used)
        self.buffers["materials"] = self._device.upload(table)
        self.has_cutouts = any(m.effective_alpha_mode in ("mask", "dither") for m in used)
        self.has_glints = any(material.has_glints for material in used)
        kind = 2 * draws.opacities() + draws.is_sprite
        blocks = table["blocks_light"][draws.material_index].astype(bool) & ~draws.is_sprite
        self.kinds, self.shadow_kinds = (
            {(k // 2, k % 2 == 1) for k in np.flatnonzero(np.bincount(among)).tolist()}
            for among in (kind, kind[blocks])
        )
        self.features = self._shading_features() | frozenset(["MANY_IDS"] * (len(self.ranges) > 1))

    def _shading_features(self) -> frozenset[str]:
        return shading_features(self.draws, bool(self.geometry.table["geometry"]["colors"].any()))


def _id_ranges(first_ids: Array, end_ids: Array, id_bits: int) -> list[IdRange]:
    if not len(end_ids) or end_ids[-1] < 1 << id_bits:
        return [IdRange(0, len(first_ids), 0)]
    ranges, first = [], 0
    while first < len(first_ids):
        base = int(first_ids[first]) - 1  # The id 0 marks the winners of earlier ranges.
        end = max(int(np.searchsorted(end_ids, base + (1 << id_bits))), first + 1)
        ranges.append(IdRange(first, end - first, base % 2**64))
        first = end
    return ranges
