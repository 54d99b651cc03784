"""The manual's samples run as they stand, its commands parse, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
import typer.main

import gpupipe as gp
from gpupipe.cli.main import app
from tests.formats.files import Gltf, obj_text, ply_bytes, ply_mesh, stl_binary

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BOX = gp.shapes.box()
CORNERS = BOX.positions[BOX.triangles]


def blocks(page, language):
    """Each block, below as many blank lines as make errors cite the page's own."""
    text = page.read_text()
    return [
        "\n" * text.count("\n", 0, block.start(1)) + block[1]
        for block in re.finditer(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    ]


def pages_with(language):
    chosen = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.name)


def glb():
    """A box with an animation named Walk and a camera named front."""
    file = Gltf().show(CORNERS.reshape(-1, 3))
    file.animate(0, "translation", [0, 0.5], [(0, 0, 0), (0, 0.2, 0)])
    file.json["animations"][0]["name"] = "Walk"
    lens = file.add("cameras", type="perspective", perspective={"yfov": 0.8, "znear": 0.1})
    file.add("nodes", camera=lens, name="front", translation=[0, 0, 5])
    return file.glb()


STAND_INS = {
    "glb": glb,
    "obj": lambda: obj_text(BOX.positions, BOX.triangles).encode(),
    "ply": lambda: ply_bytes("binary_little_endian", ply_mesh(BOX.positions, BOX.triangles)),
    "stl": lambda: stl_binary(CORNERS),
}


@pytest.mark.slow
@pages_with("python")
def test_the_python_blocks_of_a_page_run_in_turn(page, tmp_path, monkeypatch):
    """The folder is empty but for a stand-in for each model file that the page loads.

    A block that needs the reader's own hardware or data is fenced as `py`, and is not run.
    """
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for block in blocks(page, "python"):
        for name, kind in re.findall(rf'"(\w+\.({"|".join(STAND_INS)}))"', block):
            if not Path(name).exists():
                Path(name).write_bytes(STAND_INS[kind]())
        exec(compile(block, page, "exec"), namespace)


@pages_with("py")
def test_a_block_that_is_not_run_is_still_python(page):
    for block in blocks(page, "py"):
        compile(block, page, "exec")


@pages_with("sh")
def test_commands_and_their_options_exist(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ")
    for line in re.findall(r"^gpupipe (.*)", lines, re.MULTILINE):
        command, words = typer.main.get_command(app), shlex.split(line, comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {name for one in command.params for name in one.opts + one.secondary_opts}
        assert {w.partition("=")[0] for w in words if re.match("--?[a-z]", w)} <= {*known, "--help"}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "notebooks/README.md"], ids=lambda p: p.name)
def test_links_lead_to_files_and_headings_that_exist(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings}
