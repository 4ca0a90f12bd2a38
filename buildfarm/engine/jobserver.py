"""A GNU make jobserver: one pool of cores for every build on this machine."""

import os
import select
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from buildfarm.engine.runner import POLL_SECONDS, Mount, hand_over
from buildfarm.model.errors import BuildError

FIFO = "/run/jobserver"


class Jobserver:
    def __init__(self, folder: Path, slots: int) -> None:
        path = folder / "jobserver"
        os.mkfifo(path, 0o600)
        hand_over(path, recursive=False)
        self.slots = slots
        self.mount = Mount(path, FIFO, writable=True)
        self.env = {"MAKEFLAGS": f"-j{slots} --jobserver-auth=fifo:{FIFO}"}
        self._fifo = os.open(path, os.O_RDWR | os.O_NONBLOCK)
        self._guard = threading.Lock()
        self._holders = 0
        self._refill()

    def __enter__(self) -> "Jobserver":
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._fifo)

    @contextmanager
    def slot(self, cancel: threading.Event) -> Iterator[None]:
        """The one core that a build owns without asking; it takes others from the pool itself."""
        while True:
            if cancel.is_set():
                raise BuildError("Cancelled.")
            if self._take():
                break
            select.select([self._fifo], [], [], POLL_SECONDS)
        try:
            yield
        finally:
            with self._guard:
                self._holders -= 1
                if self._holders:
                    os.write(self._fifo, b"+")
                else:
                    self._refill()  # a killed build never returns what it took

    def _take(self) -> bool:
        with self._guard, suppress(BlockingIOError):
            os.read(self._fifo, 1)
            self._holders += 1
            return True
        return False

    def _refill(self) -> None:
        with suppress(BlockingIOError):
            os.read(self._fifo, 1 << 16)
        os.write(self._fifo, b"+" * self.slots)
