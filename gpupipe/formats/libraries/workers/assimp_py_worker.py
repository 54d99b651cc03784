"""Reads the model that the first argument names, and pickles it as plain data to the second."""

import pickle
import sys
from pathlib import Path
from typing import Any

import assimp_py

_BASE_MEMORY, _MEMORY_PER_BYTE = 1 << 30, 1024


def plain_mesh(mesh: Any) -> dict[str, Any]:
    """Its arrays as bytes: float32, but for the uint32 `triangles`."""
    arrays = {
        "positions": mesh.vertices,
        "triangles": mesh.indices,
        "normals": mesh.normals,
        "uvs": (mesh.texcoords or [None])[0],
        "colors": (mesh.colors or [None])[0],
    }
    present = {name: bytes(array) for name, array in arrays.items() if array is not None}
    return {"arrays": present, "vertices": mesh.num_vertices, "material": mesh.material_index}


def plain_nodes(root: Any) -> list[tuple[int, str, Any, list[int]]]:
    """Depth first: each node's parent's place in the list, its name, its matrix and its meshes."""
    nodes: list[tuple[int, str, Any, list[int]]] = []
    waiting = [(-1, root)]
    while waiting:
        parent, node = waiting.pop()
        waiting += [(len(nodes), child) for child in reversed(node.children or ())]
        nodes.append((parent, node.name, node.transformation, list(node.mesh_indices or ())))
    return nodes


def main(model: str, result: str) -> None:
    """An error ends the process, with its message."""
    if sys.platform == "linux":  # Assimp takes a damaged count at its word.
        import resource

        most = _BASE_MEMORY + _MEMORY_PER_BYTE * Path(model).stat().st_size
        _, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
        resource.setrlimit(
            resource.RLIMIT_DATA, (most if ceiling < 0 else min(most, ceiling), ceiling)
        )
    steps = assimp_py.Process_Triangulate | assimp_py.Process_ValidateDataStructure
    scene = assimp_py.import_file(model, steps)
    plain = list(map(plain_mesh, scene.meshes)), scene.materials, plain_nodes(scene.root_node)
    Path(result).write_bytes(pickle.dumps(plain))


if __name__ == "__main__":
    main(*sys.argv[1:])
