"""Lets Ctrl-C stop a long call into C. Python handles signals only while it runs its own code."""

import ctypes
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

_ShouldStop = ctypes.CFUNCTYPE(ctypes.c_bool)


def interruptible(call: Callable[..., Any], *arguments: Any) -> None:
    """Run `call(*arguments, should_stop)`, which asks `should_stop()` now and then.

    Asking runs any signal's handler. If that raises, the answer is yes, and this raises too.
    """
    raised: list[BaseException] = []

    # ctypes swallows what a callback raises, and a handler runs on entering a function, before any
    # `try`. A generator is entered where it left off, which is inside one.
    def answers() -> Iterator[bool]:
        try:
            yield False  # Python 3.11 can miss a `try` that opens with a loop.
            while True:
                yield False
        except GeneratorExit:
            pass
        except BaseException as error:
            raised.append(error)

    should_stop = partial(next, answers(), True)
    if not should_stop():
        call(*arguments, _ShouldStop(should_stop))
    if raised:
        raise raised.pop()
