"""Hands each replay its cameras and its outputs' addresses, as View structs in host memory."""

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from gpupipe.common.arrays import Array, Size
from gpupipe.devices import layouts
from gpupipe.devices.base import Device
from gpupipe.drawing.view import View, make_view
from gpupipe.scene.camera import Camera
from gpupipe.scene.cameras import Cameras

_SIZE = layouts.dtype("View").itemsize
_ADDRESSES = struct.Struct("9Q")  # Two of marks, and seven of outputs.
_NUMBERS = layouts.leading_numbers("View", up_to="old_marks")
# For one view, this is far quicker than NumPy.
_CAMERA = struct.Struct("=" + "".join(_NUMBERS[name].char for name in _NUMBERS.names or ()))
_FIRST_ADDRESS = layouts.round_up(_CAMERA.size, 8)


class HostViews:
    """Kernels read them where they lie."""

    def __init__(self, device: Device, views: int) -> None:
        self._buffer, memory = device.mapped(views * _SIZE)
        self.pointer = layouts.PerView(self._buffer.address, _SIZE)
        self._bytes, self._rows = memory.data, memory.reshape(views, _SIZE)

    def post(self, views: View | Array, addresses: list[int]) -> None:
        """The addresses are the first view's. begin_frame works out the others'."""
        _ADDRESSES.pack_into(self._bytes, _FIRST_ADDRESS, *addresses)
        if isinstance(views, View):
            _CAMERA.pack_into(self._bytes, 0, *_numbers(views))
        else:
            self._rows[:, : _CAMERA.size] = views
            self._rows[1:, _FIRST_ADDRESS:] = self._rows[0, _FIRST_ADDRESS:]


def pack_views(cameras: Sequence[Camera], size: Size, box: list[list[float]]) -> Array:
    """A row of bytes for each camera."""
    if isinstance(cameras, Cameras):
        packed = np.empty(len(cameras), _NUMBERS)
        numbers = _numbers(make_view(cameras.stacked, size, box))
        for name, number in zip(_NUMBERS.names or (), numbers, strict=True):
            packed[name] = number
    else:
        packed = np.array([_numbers(make_view(one, size, box)) for one in cameras], _NUMBERS)
    return packed.view(np.uint8).reshape(len(cameras), -1)


def _numbers(view: View) -> tuple[Any, ...]:
    return (*view.eye, *view.rotation, *view.projection, *view.shift, *view[4:])
