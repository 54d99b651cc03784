"""H.264 and GIF, through PyAV. Each frame is written as it comes, so memory stays flat."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import IO

import av
import numpy as np
from av.filter import Graph
from av.filter.context import FilterContext
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter
from PIL import Image

from gpupipe.common.arrays import Array, Size
from gpupipe.errors import FileError

_BT709, _SRGB_CURVE = 1, 13  # Their numbers in ITU-T H.273.
_CENTISECOND = Fraction(1, 100)  # A GIF's unit of time.
_INDEX_BYTES, _INDEX_BYTES_PER_FRAME = 4096, 48  # At worst, a frame has a row in all six tables.
_OPAQUE = 0xFF000000
_PALETTE_PIXELS = 1 << 18  # About how many of a frame's pixels vote on the palette.


@contextmanager
def errors_named(path: Path) -> Iterator[None]:
    """Turn FFmpeg's errors into ours."""
    try:
        yield
    except av.FFmpegError as error:
        raise FileError(f"cannot write {path}: {error.strerror}") from None


class Encoder:
    """An open video file. Give it (H,W,4) colours in order, and then finish it."""

    file: av.container.OutputContainer
    _stream: av.VideoStream
    _count = 0

    def add(self, color: Array) -> None:
        """Write the next frame."""
        raise NotImplementedError

    def finish(self) -> None:
        """Write what the codec still holds."""
        self.file.mux(self._stream.encode(None))


class Mp4(Encoder):
    """The kind that every player takes: 8-bit 4:2:0 H.264, with its index at the front."""

    def __init__(self, file: IO[bytes], size: Size, fps: float, frames: int) -> None:
        # Moving the index to the front afterwards would need the file's name, so leave it room.
        room = str(_INDEX_BYTES + _INDEX_BYTES_PER_FRAME * frames)
        self.file = av.open(file, "w", "mp4", options={"moov_size": room})
        rate = Fraction(fps).limit_denominator(1001)
        self._stream = self.file.add_stream("libx264", rate, {"crf": "18", "preset": "veryfast"})
        codec = self._stream.codec_context
        # 4:2:0 keeps one colour for each 2×2 pixels, so an odd side repeats its last row or column.
        self._padding = (0, size[1] % 2), (0, size[0] % 2), (0, 0)
        codec.width, codec.height = (side + side % 2 for side in size)
        codec.pix_fmt, codec.thread_type = "yuv420p", "FRAME"
        # Players guess at what is not tagged, and they guess differently.
        codec.colorspace, codec.color_range = _BT709, ColorRange.MPEG
        codec.color_primaries, codec.color_trc = _BT709, _SRGB_CURVE
        self._converter = VideoReformatter()

    def add(self, color: Array) -> None:
        if any(after for _, after in self._padding):
            color = np.pad(color, self._padding, "edge")
        frame = self._converter.reformat(
            _opaque(color),
            format="yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
        )
        frame.pts, self._count = self._count, self._count + 1
        self.file.mux(self._stream.encode(frame))


class Palette:
    """Chooses 255 colours for a whole GIF. With a palette for each frame, still parts flicker."""

    def __init__(self) -> None:
        self._graph: Graph | None = None

    def add(self, color: Array) -> None:
        """Count a frame's colours."""
        step = max(round((color.size / 4 / _PALETTE_PIXELS) ** 0.5), 1)
        frame = _opaque(np.ascontiguousarray(color[::step, ::step]))
        if self._graph is None:
            graph = self._graph = Graph()
            source = _source(graph, (frame.width, frame.height), "rgba")
            graph.link_nodes(source, graph.add("palettegen"), graph.add("buffersink")).configure()
        self._graph.vpush(frame)
        with suppress(av.BlockingIOError):  # It gives nothing yet, but asking makes it work.
            self._graph.vpull()

    def chosen(self) -> av.VideoFrame:
        """The palette, as 16×16 pixels."""
        assert self._graph is not None
        self._graph.vpush(None)
        return self._graph.vpull()


class Gif(Encoder):
    """An endless loop. It is not dithered: the noise would crawl over whatever moves."""

    def __init__(self, file: IO[bytes], size: Size, fps: float, palette: Palette) -> None:
        self._fps, colors = fps, palette.chosen()
        graph = self._graph = Graph()
        self._input, choices = _source(graph, size, "rgba"), _source(graph, (16, 16), "bgra")
        mapper = graph.add("paletteuse", "dither=none:diff_mode=rectangle")
        self._input.link_to(mapper, 0, 0)
        choices.link_to(mapper, 0, 1)
        mapper.link_to(graph.add("buffersink"))
        graph.configure()
        colors.pts = 0
        choices.push(colors)
        choices.push(None)
        self.file = av.open(file, "w", "gif", options={"loop": "0"})
        self._stream = self.file.add_stream("gif", 100)
        self._stream.width, self._stream.height = size
        self._stream.pix_fmt = "pal8"

    def add(self, color: Array) -> None:
        # Rounding each frame's start, and not its length, keeps time: 30 a second is 3, 4, 3.
        start, end = (round(100 * (self._count + i) / self._fps) for i in (0, 1))
        frame = _opaque(color)
        frame.pts, frame.time_base, self._count = start, _CENTISECOND, self._count + 1
        self._input.push(frame)
        for packet in self._stream.encode(self._graph.vpull()):
            packet.duration = end - start
            self.file.mux(packet)


def _source(graph: Graph, size: Size, pixels: str) -> FilterContext:
    return graph.add_buffer(width=size[0], height=size[1], format=pixels, time_base=_CENTISECOND)


def _opaque(color: Array) -> av.VideoFrame:
    """A frame as a page would show it: on white. MP4 has no alpha, and GIF's is all or nothing."""
    words = color.view("<u4")[..., 0]  # Alpha is the top byte.
    if words.min() < _OPAQUE:
        # Nearly all pixels are opaque or clear, so only the few others are blended.
        words = np.where(words < 1 << 24, np.uint32(0xFFFFFFFF), words)
        if len(partial := np.flatnonzero(words < _OPAQUE)):
            strip = Image.fromarray(color.reshape(1, -1, 4)[:, partial])
            blended = Image.alpha_composite(Image.new("RGBA", strip.size, "white"), strip)
            words.put(partial, np.asarray(blended).view("<u4"))
    return av.VideoFrame.from_numpy_buffer(words[..., None].view(np.uint8), format="rgba")
