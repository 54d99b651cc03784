"""A compiler that fails, in any way, is named, and leaves nothing behind that lasts."""

import pytest

import gpupipe as gp
from gpupipe.devices import open_device
from gpupipe.devices.cxx import find_compiler
from gpupipe.devices.sources import Module
from tests.support import wrap_compiler

MODULE = Module("cpu/runtime.cpp")


@pytest.mark.parametrize("command", ["/no/such/compiler", "false", "g++ 'unclosed"])
def test_a_compiler_that_does_not_start_is_named(monkeypatch, command):
    monkeypatch.setenv("CXX", command)
    with pytest.raises(gp.BackendError, match="CXX") as raised:
        gp.Renderer(backend="cpu")
    assert command in str(raised.value)


@pytest.mark.parametrize(
    "fault, cause",
    [
        ("echo internal compiler error >&2; exit 4", r"(?s)exit status 4.*internal compiler error"),
        ('echo half > "$output"; kill -KILL $$', "SIGKILL.*memory"),
        ("exit 0", "wrote no"),
        ('echo rubbish > "$output"; exit 0', "cannot be loaded"),
    ],
    ids=["fails", "is killed", "writes nothing", "writes rubbish"],
)
def test_a_compiler_that_fails_once_does_no_lasting_harm(tmp_path, monkeypatch, fault, cause):
    wrap_compiler(tmp_path, monkeypatch, f'[ -e "{tmp_path}/mended" ] || {{ {fault}; }}')
    device = open_device("cpu")
    with pytest.raises(gp.CompileError, match=cause):
        device.load([MODULE])
    assert not list(tmp_path.glob("cache/*/*"))
    (tmp_path / "mended").touch()
    device.load([MODULE])
    assert len(list(tmp_path.glob("cache/*/*"))) == 1


def test_a_stub_on_the_path_does_not_hide_ziglang(tmp_path, monkeypatch):
    pytest.importorskip("ziglang")
    (stub := tmp_path / "g++").write_text("#!/bin/sh\necho no developer tools >&2\nexit 1\n")
    stub.chmod(0o755)
    monkeypatch.delenv("CXX", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "ziglang" in find_compiler().command


@pytest.mark.parametrize("form", ["{}", '"{}" -O1'])
def test_a_path_keeps_its_backslashes_and_spaces(tmp_path, monkeypatch, form):
    (path := tmp_path / r"Program Files\LLVM\bin\clang++").write_text("#!/bin/sh\n")
    path.chmod(0o755)
    monkeypatch.setenv("CXX", form.format(path))
    assert find_compiler().command[0] == str(path)
