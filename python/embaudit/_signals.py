"""Lets Ctrl-C and SIGTERM stop a call in good order. The program's own handlers stay as they are."""

import faulthandler
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from . import _scratch


@contextmanager
def stoppable() -> Iterator[None]:
    in_main = threading.current_thread() is threading.main_thread()
    with unwinding_on_sigterm() if in_main else ctrl_c.watching():
        yield


@contextmanager
def unwinding_on_sigterm() -> Iterator[None]:
    """SIGTERM still ends the process, but only after the binary has stopped and the files are gone."""
    if signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return

    def unwind(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        sys.exit(128 + number)

    signal.signal(signal.SIGTERM, unwind)
    try:
        yield
    finally:
        if signal.signal(signal.SIGTERM, signal.SIG_DFL) is not unwind:  # it has run
            _scratch.remove_all()
            signal.raise_signal(signal.SIGTERM)


class CtrlC:
    """Tells other threads of a Ctrl-C, which Python raises only in the main one.

    Only the main thread may set a handler too. But any thread may ask faulthandler to write to a pipe
    on a signal, and then to call the handler that was there.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._stopped: dict[int, bool] = {}  # for each thread that is watching
        self._pipe = (-1, -1)

    @contextmanager
    def watching(self) -> Iterator[None]:
        thread = threading.get_ident()
        if thread in self._stopped or not callable(signal.getsignal(signal.SIGINT)):
            yield
            return
        with self._lock:
            if not self._stopped:
                self._listen()
            self._hear()
            self._stopped[thread] = False
        try:
            yield
        finally:
            with self._lock:
                del self._stopped[thread]
                if not self._stopped:
                    faulthandler.unregister(signal.SIGINT)
                    for end in self._pipe:
                        os.close(end)

    def check(self) -> None:
        """Raises KeyboardInterrupt if this thread is watching, and Ctrl-C has come since it began."""
        if (thread := threading.get_ident()) in self._stopped:
            with self._lock:
                self._hear()
            if self._stopped[thread]:
                raise KeyboardInterrupt

    def _listen(self) -> None:
        self._pipe = os.pipe()
        for end in self._pipe:
            os.set_blocking(end, False)
        faulthandler.register(signal.SIGINT, self._pipe[1], all_threads=False, chain=True)
        signal.siginterrupt(signal.SIGINT, True)  # or the main thread would sleep through it

    def _hear(self) -> None:
        with suppress(BlockingIOError):
            while os.read(self._pipe[0], 1 << 16):
                self._stopped.update(dict.fromkeys(self._stopped, True))


ctrl_c = CtrlC()
