"""Progress on standard error: a bar on a terminal, and now and then a line in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

PATIENCE = 0.5  # Seconds. Shorter work shows no progress.
LOG_SECONDS = 10


@contextmanager
def progress_bar(label: str, unit: str = "") -> Iterator[Callable[[float, float], None]]:
    """Gives a function to call with (done, total). They are shown too if they have a `unit`."""
    last, is_terminal = time.monotonic(), sys.stderr.isatty()
    bar: Progress | None = None

    def show(done: float, total: float) -> None:
        nonlocal bar, last
        count = f"{done:,} of {total:,} {unit}" if unit else ""
        if bar is not None:
            bar.update(bar.task_ids[0], completed=done, total=total, count=count)
        elif done < total and time.monotonic() - last >= (PATIENCE if is_terminal else LOG_SECONDS):
            last = time.monotonic()
            if is_terminal:
                bar = _new_bar()
                bar.update(bar.add_task(label, total=total, count=count), completed=done)
                shown.enter_context(bar)
            else:
                print(f"{label}: {count or f'{done / total:.0%}'}", file=sys.stderr, flush=True)

    with ExitStack() as shown:  # Wipes the bar, before any error is printed over it.
        yield show


def _new_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    return Progress(
        *Progress.get_default_columns(),
        TextColumn("{task.fields[count]}"),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
