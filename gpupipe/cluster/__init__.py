"""Several GPUs or machines, through Dask distributed. See docs/scaling.md."""
