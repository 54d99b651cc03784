"""Many views of a scene as a folder of files, by a job that can be stopped and started again."""

from gpupipe.dataset.job import Summary, render_dataset

__all__ = ["Summary", "render_dataset"]
