"""Imports point one way, as docs/architecture.md says."""

import ast
from pathlib import Path

import gpupipe as gp

PACKAGE = Path(gp.__file__).parent
ORDER = """
    __main__ cli bench lab viewer video dataset cluster station
    stages raytrace renderer frames frame outputs retrace engines
    parts pipeline reference explanation labels formats devices scene stopwatch errors version
""".split()  # noqa: SIM905


def test_each_package_imports_only_those_after_it():
    against = set()
    for file in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        own = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("gpupipe"):
                for name in node.module.split(".")[1:2] or [one.name for one in node.names]:
                    if ORDER.index(name) < ORDER.index(own):
                        against.add((file.name, name))
    assert against == {("graph.py", "formats")}  # For Scene.from_trimesh alone.
