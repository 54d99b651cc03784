"""Imports point one way, as docs/architecture.md says."""

import ast
import tomllib
from pathlib import Path

import gpupipe as gp

PACKAGE = Path(gp.__file__).parent
ORDER = """
    __main__ cli bench lab viewer video dataset cluster stages raytrace renderer
    parts pipeline reference formats devices drawing scene maths common errors version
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
    assert not against


def test_a_wheel_holds_every_package():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
    folders = (file.parent.relative_to(PACKAGE.parent) for file in PACKAGE.rglob("__init__.py"))
    found = {".".join(folder.parts) for folder in folders}
    assert found | {"gpupipe.kernels"} == set(project["tool"]["setuptools"]["packages"])
