"""The two tables in a dataset's folder: dataset.json and objects.json. See docs/datasets.md."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from gpupipe.common.arrays import Size
from gpupipe.dataset.names import stays_inside
from gpupipe.drawing.settings import OUTPUTS
from gpupipe.errors import FileError
from gpupipe.formats.source import open_text
from gpupipe.formats.writers.outputs import ARRAY_FORMATS, extension
from gpupipe.scene.graph import Scene
from gpupipe.scene.node import Node

RECORD, OBJECTS = "dataset.json", "objects.json"
FORMAT, VERSION = "gpupipe dataset", 1


class ViewEntry(NamedTuple):
    """One view."""

    name: str
    file: str  # Below each output's folder, and with no extension.
    size: Size


@dataclass(frozen=True)
class Record:
    """What a job sets out to write. It is written before any frame, and never changes after."""

    outputs: dict[str, str]  # Each one's extension.
    settings: dict[str, Any]
    views: list[ViewEntry]

    def files_of(self, view: int) -> dict[str, str]:
        """A view's file for each output, from the dataset's folder."""
        stem = self.views[view].file
        return {name: f"{name}/{stem}.{kind}" for name, kind in self.outputs.items()}

    def frame_files(self) -> list[str]:
        """Those of all views."""
        return [file for view in range(len(self.views)) for file in self.files_of(view).values()]

    def differences(self, other: "Record") -> list[str]:
        """The names of whatever makes the other a different job."""
        ours, theirs = (
            one.settings | {"outputs": one.outputs, "views": one.views} for one in (self, other)
        )
        return [key for key in ours | theirs if ours.get(key) != theirs.get(key)]

    def encode(self) -> bytes:
        """The contents of dataset.json."""
        head = {"format": FORMAT, "version": VERSION, "outputs": self.outputs}
        return _table(
            head | {"settings": self.settings}, "views", [v._asdict() for v in self.views]
        )

    @staticmethod
    def read(path: Path) -> "Record":
        """A dataset.json. It says which files may be deleted, so it is not taken on trust."""
        try:
            with open_text(path) as file:
                data = json.load(file)
            if data["format"] == FORMAT and data["version"] != VERSION:
                raise FileError(
                    f"{path} has version {data['version']!r:.20}, and this gpupipe reads version "
                    f"{VERSION}: update gpupipe, or choose another folder"
                )
            views = [
                ViewEntry(view["name"], view["file"], tuple(view["size"])) for view in data["views"]
            ]
            record = Record(dict(data["outputs"]), dict(data["settings"]), views)
            if data["format"] == FORMAT and record._names_only_its_own():
                return record
        except (ValueError, KeyError, TypeError, RecursionError):
            pass
        raise FileError(f"{path} is damaged, or is not gpupipe's: choose another folder")

    def _names_only_its_own(self) -> bool:
        known = [(name, extension(name, kind)) for name in OUTPUTS for kind in ARRAY_FORMATS]
        return all(pair in known for pair in self.outputs.items()) and all(
            stays_inside(view.file) for view in self.views
        )


def encode_objects(scene: Scene) -> bytes:
    """The contents of objects.json: for each node with a mesh, its run of ids and its name."""
    names: dict[Node | None, str] = {None: ""}
    rows, first = [], 0
    for node in scene.nodes:
        names[node] = str(node.name or names[node.parent])  # A part is named after its whole.
        if node.mesh is not None and (count := node.instance_count):
            rows.append({"id": first, "count": count, "name": names[node]})
            first += count
    return _table({"version": VERSION}, "objects", rows)


def _table(head: dict[str, Any], key: str, rows: list[dict[str, Any]]) -> bytes:
    """JSON with a line for each row, which people can read and search."""
    lines = "".join(f' "{name}": {json.dumps(value)},\n' for name, value in head.items())
    listed = ",\n".join(f"  {json.dumps(row)}" for row in rows)
    return f'{{\n{lines} "{key}": [\n{listed}\n ]\n}}\n'.encode()
