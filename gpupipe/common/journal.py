"""A short record of which meshes and nodes were edited.

A renderer reads what is new since its last frame, so it never walks the scene to find changes.
"""

import threading
import weakref
from collections import deque
from itertools import islice
from typing import Any

# A reader that falls further behind than this rebuilds its tables, which by then costs no more.
_entries: deque[tuple[weakref.ref[Any], str]] = deque(maxlen=1 << 16)
# Held by each edit, and by whatever reads a scene into tables, so that none sees half an edit.
lock = threading.RLock()
clock = 0  # The number of edits so far.


def record(subject: object, what: str) -> None:
    """Note that the attribute `what` of `subject` has a new value."""
    global clock
    with lock:
        _entries.append((weakref.ref(subject), what))
        clock += 1


def since(then: int) -> tuple[int, set[tuple[Any, str]] | None]:
    """The clock now, and the edits after `then`, or None if they are no longer all on record."""
    with lock:
        if clock - then > len(_entries):
            return clock, None
        recent = islice(reversed(_entries), clock - then)
        return clock, {(subject(), what) for subject, what in recent}
