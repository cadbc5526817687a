"""Makes Ctrl-C end a command in one way, whatever code it lands in."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class _Pressed(KeyboardInterrupt):
    """A plain KeyboardInterrupt that passes through `exec` makes Python ignore our exit status."""


@contextmanager
def dependable_ctrl_c() -> Iterator[None]:
    """Raises KeyboardInterrupt even if a library turns it into another error, or drops it."""
    pressed, earlier_hook = threading.Event(), sys.unraisablehook

    def interrupt(*_: object) -> None:
        pressed.set()
        raise _Pressed

    def press_again(dropped: "sys.UnraisableHookArgs") -> None:
        if dropped.exc_type is _Pressed:
            threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
        else:
            earlier_hook(dropped)

    earlier_handler = signal.getsignal(signal.SIGINT)
    if earlier_handler != signal.SIG_IGN:  # as in a shell's background job
        signal.signal(signal.SIGINT, interrupt)
    sys.unraisablehook = press_again
    try:
        yield
    except Exception as error:
        if pressed.is_set():
            raise KeyboardInterrupt from error
        raise
    finally:
        signal.signal(signal.SIGINT, earlier_handler)
        sys.unraisablehook = earlier_hook
