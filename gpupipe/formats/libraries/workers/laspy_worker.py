"""Reads the cloud that the first argument names, and pickles its arrays to the second."""

import pickle
import sys
from pathlib import Path

import laspy
import numpy as np

_CHUNK = 1 << 20  # Points.


def main(cloud: str, result: str) -> None:
    """Gives float64 positions and uint16 colours, a chunk at a time. An error ends the process."""
    chunks, done = [], 0
    with laspy.open(cloud, read_evlrs=False) as file:
        header = file.header
        has_colors = "red" in header.point_format.dimension_names
        for points in file.chunk_iterator(_CHUNK):
            stored = np.stack([points.array[axis] for axis in "XYZ"], axis=1)
            channels = [points.array[name] for name in ("red", "green", "blue") if has_colors]
            chunks.append((stored * header.scales + header.offsets, np.transpose(channels)))
            done += len(points)
    if done < header.point_count:
        sys.exit(f"it has {done:,} of {header.point_count:,} points")
    with Path(result).open("wb") as stream:
        pickle.dump(chunks, stream, protocol=5)


if __name__ == "__main__":
    main(*sys.argv[1:])
