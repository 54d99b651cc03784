"""The CUDA sources. This file makes the folder a package, so that a wheel carries it."""
