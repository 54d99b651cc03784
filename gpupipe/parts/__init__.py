"""Scenes that are too large for a device, drawn in parts. The merge is in kernels/parts/."""
