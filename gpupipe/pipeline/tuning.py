"""Numbers that change how fast a frame is drawn, and never what it shows."""

from dataclasses import dataclass

from gpupipe.devices.layouts import CONSTANTS


@dataclass(frozen=True)
class Tuning:
    """Tests set extreme values here, to reach rare paths with small scenes."""

    small_pixels: int  # A thread draws a triangle whose rectangle has at most this many pixels,
    medium_pixels: int  # a warp draws one with at most this many, and tiles draw the rest.
    occlusion_meshlets: int  # With fewer meshlets, a second pass costs more than it saves.
    ray_samples: int = 4  # A meshlet near this few pixel centres is tested against their rays.
    by_tiles: bool = False  # The CPU's schedule, in kernels/cpu/, in place of the GPU's.
    first_capacity: int = 1 << 20  # The most items that any queue starts with room for.
    chunk_meshlets: int = 1 << 16  # Meshlets between an unfused Vertex and Raster.
    batch_triangles: int = 1 << 23  # Small meshes are prepared together, up to this size.
    batch_samples: int = 1 << 19  # Views are drawn together, up to this many samples in all.
    id_bits: int = CONSTANTS["ID_BITS"]

    def medium_limit(self, image_pixels: int) -> int:
        """Each tile looks at every large triangle, so in a big image fewer count as large."""
        return self.medium_pixels * max(image_pixels >> 22, 1)


TUNINGS = {
    "cuda": Tuning(
        small_pixels=32,
        medium_pixels=2048,
        occlusion_meshlets=16384,
        batch_samples=1 << 26,
    ),
    "cpu": Tuning(
        small_pixels=CONSTANTS["CPU_SMALL_PIXELS"],
        medium_pixels=0,
        occlusion_meshlets=16384,
        by_tiles=True,
        chunk_meshlets=2048,
    ),
    "simt": Tuning(
        small_pixels=16,
        medium_pixels=256,
        occlusion_meshlets=8,
        chunk_meshlets=2048,
    ),
}
