"""The fixed-point grid on which the rasterizer works."""

SUBPIXELS = 256  # Vertices snap to this fraction of a pixel.
