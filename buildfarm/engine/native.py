"""The native runner: this machine's own programs, with no isolation."""

import os
import re
import shutil
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import psutil

from buildfarm.engine.bubblewrap import wait_for
from buildfarm.engine.jobserver import FIFO, Jobserver
from buildfarm.engine.runner import POLL_SECONDS, WORK, Command, Mount, supervise
from buildfarm.model.errors import BuildError

# A user's own settings, which would end up in what is published.
NOT_INHERITED = re.compile(r"CONAN_.*|(C|CPP|CXX|LD|MAKE|(CARGO_\w+_)?RUST)FLAGS|_?(CL|LINK)_?")


class NativeRunner:
    """A command's image and limits mean nothing here, and its one mount is where it starts."""

    name = "native"
    isolated = False

    def run(self, command: Command, log: BinaryIO) -> int:
        log.flush()
        with subprocess.Popen(
            _arguments(command),
            cwd=_work(command),
            env=_environment(command),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        ) as process:
            # Gathered while it runs, since an orphan can no longer be traced to it.
            started = {root := psutil.Process(process.pid)}

            def wait(seconds: float) -> int | None:
                with suppress(psutil.Error):
                    started.update(root.children(recursive=True))
                return wait_for(process, seconds)

            try:
                return supervise(command, log, wait)
            finally:
                wait(0)
                for each in started:
                    with suppress(psutil.Error):  # also if its id has gone to another process
                        each.kill()

    def interact(self, command: Command) -> int:
        return subprocess.call(_arguments(command), cwd=_work(command), env=_environment(command))


class Turns(Jobserver):
    """Windows has no FIFO to share cores through, so one build at a time has them all."""

    def __init__(self, folder: Path, slots: int) -> None:
        self.slots = slots
        self.mount = Mount(folder, FIFO)
        self.env = dict.fromkeys(("CMAKE_BUILD_PARALLEL_LEVEL", "CARGO_BUILD_JOBS"), str(slots))
        self._guard = threading.Lock()

    def __exit__(self, *_: object) -> None:
        pass

    @contextmanager
    def slot(self, cancel: threading.Event) -> Iterator[None]:
        while True:
            if cancel.is_set():
                raise BuildError("Cancelled.")
            if self._guard.acquire(timeout=POLL_SECONDS):
                break
        try:
            yield
        finally:
            self._guard.release()


def _arguments(command: Command) -> list[str]:
    """Windows would look for the program on this process's PATH, not on the command's."""
    program, *rest = command.argv
    return [shutil.which(program, path=command.env.get("PATH")) or program, *rest]


def _work(command: Command) -> Path:
    return next(mount.source for mount in command.mounts if mount.target == WORK)


def _environment(command: Command) -> dict[str, str]:
    inherited = {k: v for k, v in os.environ.items() if not NOT_INHERITED.fullmatch(k)}
    return {**inherited, **command.env}
