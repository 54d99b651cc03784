"""A scene on the device: its tables of meshes, instances, materials and lights."""

from typing import Any, NamedTuple

import numpy as np

from gpupipe.devices import layouts
from gpupipe.devices.base import Device
from gpupipe.devices.layouts import CONSTANTS
from gpupipe.pipeline.geometry import GeometryStore
from gpupipe.pipeline.materials import MaterialStore
from gpupipe.pipeline.tuning import Tuning
from gpupipe.scene.arrays import Array, starts
from gpupipe.scene.draws import DrawList, coalesce
from gpupipe.scene.graph import Scene


class IdRange(NamedTuple):
    """Instances whose ids fit in a key together. The names are Pipeline's."""

    first_instance: int
    instance_count: int
    id_base: int


class SceneTables:
    """`fields` and `features` are what the scene puts into launches, which freeze them."""

    draws: DrawList

    def __init__(self, device: Device, tuning: Tuning) -> None:
        self.geometry = GeometryStore(device, tuning.batch_triangles)
        self.fields: dict[str, Any] = {}
        self.features: frozenset[str] = frozenset()
        self.ranges: list[IdRange] = []
        self.first_ids = np.zeros(0, np.int64)
        self.group_count = self.cluster_count = 0  # Over all instances.
        self._device, self._tuning = device, tuning
        self._materials = MaterialStore(device)

    def is_current(self, scene: Scene) -> bool:
        """Whether the tables show `scene` as it stands."""
        return bool(self.fields) and self.draws.is_current(scene)

    def update(self, scene: Scene) -> bool:
        """Catch up with the scene. Gives whether launches made before are now out of date."""
        before = dict(self.fields)
        edits = self.draws.catch_up(scene) if self.fields else None
        if edits is None:
            self.fields, self.draws = {}, DrawList(scene)
        changed_meshes = self.geometry.update(self.draws, edits)
        largest = max((batch.largest_cluster for batch in self.geometry.batches), default=1)
        self.fields["vertex_stride"] = layouts.round_up(largest, 16)
        with self._device.stopwatch.time("upload"):
            if edits is None:
                self.fields["meshes"] = self._device.upload(self.geometry.table)
                self._number_instances()
            else:
                for rows in coalesce([slice(row, row + 1) for row in changed_meshes.tolist()]):
                    self._write("meshes", self.geometry.table, rows)
                for rows in coalesce(edits.moved + edits.restyled):
                    self._instances["transform"][rows] = self.draws.transforms[rows].reshape(-1, 12)
                    self._instances["material"][rows] = self.draws.material_index[rows]
                    self._write("instances", self._instances, rows)
            if edits is None or edits.restyled:
                self._upload_materials()
            if edits is None or edits.relit:
                self._upload_lights()
        return edits is None or bool(edits.restyled) or self.fields != before

    def _write(self, name: str, table: Array, rows: slice) -> None:
        self._device.write(self.fields[name], table[rows], rows.start * table.itemsize)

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
        self.cluster_count = int((-(-counts // CONSTANTS["CLUSTER_TRIANGLES"])).sum())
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
        self.fields.update(
            instances=self._device.upload(self._instances),
            instance_of_page=self._device.upload(owners),
            page_bits=page_bits,
        )

    def _upload_materials(self) -> None:
        table = self._materials.table(self.draws.materials)
        self.fields["materials"] = self._device.upload(table)
        used = table[np.bincount(self.draws.material_index, minlength=len(table)) > 0]
        features = {
            "LAYERS": used["alpha_mode"].any(),
            "MANY_IDS": len(self.ranges) > 1,
            "PAINTED": used["texture"].any() or self.geometry.table["geometry"]["colors"].any(),
            "COARSE_SHADING": np.isin(
                used["shading"], [CONSTANTS["FLAT"], CONSTANTS["GOURAUD"]]
            ).any(),
        }
        self.features = frozenset(name for name, is_used in features.items() if is_used)

    def _upload_lights(self) -> None:
        lights = self.draws.lights
        table = layouts.records(
            "WorldLight",
            len(lights.places),
            place=lights.places[:, :3],
            is_point=lights.places[:, 3],
            power=lights.powers,
        )
        if "world_lights" in self.fields:  # Lights that only moved keep their buffer.
            self._device.write(self.fields["world_lights"], table)
        else:
            self.fields.update(
                world_lights=self._device.upload(table),
                light_count=len(table),
                lights_in_view_space=lights.in_view_space,
                ambient=lights.ambient.tolist(),
            )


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
