"""What every runner does: run one command in an image, with nothing else of the host."""

import os
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Protocol

from buildfarm.model.errors import BuildError

WORK = "/build"
PATH = "/usr/local/bin:/usr/bin:/bin"
NOBODY = 65534
# The top-level names of an image that a sandbox shows. Each is a folder or a link.
SYSTEM_FOLDERS = ("usr", "etc", "bin", "sbin", "lib", "lib64")
POLL_SECONDS = 0.25


@dataclass(frozen=True)
class Image:
    """An unpacked root, or a ready OCI image that only an engine can run."""

    root: Path | None = None
    reference: str | None = None


@dataclass(frozen=True)
class Mount:
    source: Path
    target: str
    writable: bool = False


@dataclass(frozen=True, kw_only=True)
class Command:
    image: Image
    argv: Sequence[str]
    mounts: Sequence[Mount] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    cpus: int | None = None
    memory: int | None = None  # bytes
    silence_limit: float = 3600  # seconds without output after which it counts as hung
    cancel: threading.Event = field(default_factory=threading.Event)
    on_output: Callable[[], None] = lambda: None  # called when the log has grown

    @property
    def environment(self) -> dict[str, str]:
        fixed = {"PATH": PATH, "HOME": "/tmp", "LC_ALL": "C.UTF-8"}
        return {**fixed, "TZ": "UTC", **self.env}


class Runner(Protocol):
    name: str
    isolated: bool

    def run(self, command: Command, log: BinaryIO) -> int:
        """Appends the output to `log` and returns the exit status. Leaves no process behind."""

    def interact(self, command: Command) -> int:
        """Runs the command on this process's terminal."""


def is_root() -> bool:
    return os.name == "posix" and os.geteuid() == 0


def hand_over(folder: Path, *, recursive: bool = True) -> None:
    """A farm run by root builds as nobody, who must own what the build writes to."""
    if is_root():
        for path in (folder, *(folder.rglob("*") if recursive else ())):
            os.chown(path, NOBODY, NOBODY, follow_symlinks=False)


def supervise(command: Command, log: BinaryIO, wait: Callable[[float], int | None]) -> int:
    """Waits for the exit status. Raises if the command is cancelled or hangs."""
    size, last_output = -1, time.monotonic()
    while (status := wait(POLL_SECONDS)) is None:
        if command.cancel.is_set():
            raise BuildError("Cancelled.")
        if (new_size := os.fstat(log.fileno()).st_size) != size:
            size, last_output = new_size, time.monotonic()
            command.on_output()
        elif time.monotonic() - last_output > command.silence_limit:
            raise BuildError(
                f"Stopped as hung: it printed nothing for {command.silence_limit:g} s.",
                "If it is only slow, raise --silence-limit.",
            )
    return status
