"""Which cells share compiled code, and so belong on one machine, one after another."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from buildfarm.hipcache.targets import CLASSES
from buildfarm.pipeline.tasks import Task

STAND_INS = {target.name: members[0].name for members in CLASSES for target in members}
# Under a hundred steps, it may be a helper's build that comes before the real work.
NINJA_PROGRESS = re.compile(rb"\n\[(\d{1,9})/(\d{3,9})\] ")


def sharing_group(task: Task) -> str:
    """Equal for cells that differ only in system, variant, or target within a class."""
    cell, spec = task.cell, task.spec
    targets = sorted({STAND_INS.get(target, target) for target in spec.targets})
    return "-".join((spec.cache_scope or cell.package, cell.version, spec.toolchain, *targets))


def is_nearly_compiled(log: Path, slots: int) -> bool:
    """Ninja's last steps leave cores free, on which the next cell can configure and catch up."""
    with log.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 4096))
        progress = NINJA_PROGRESS.findall(file.read())
    return any(int(done) + slots >= 0.95 * int(steps) for done, steps in progress)


class Lanes:
    """Side by side, such cells would go in step, with one compiling and the rest waiting for it.

    Their cores would idle, because Ninja looks for a free one only when a job of its own ends.
    """

    def __init__(self) -> None:
        self._locks: dict[object, threading.Lock] = {}
        self._compiled: set[str] = set()

    @contextmanager
    def turn(self, task: Task) -> Iterator[None]:
        cell, spec = task.cell, task.spec
        host_code = (spec.cache_scope or cell.package, spec.toolchain, cell.os)
        # Tensile has no host code, and so no system.
        host_lane = self._lock(host_code) if spec.system else threading.Lock()
        group = sharing_group(task)
        with host_lane, ExitStack() as device_lane:
            device_lane.enter_context(self._lock(group))
            if group in self._compiled:  # nothing is left to wait for
                device_lane.close()
            yield
            self._compiled.add(group)

    def _lock(self, name: object) -> threading.Lock:
        return self._locks.setdefault(name, threading.Lock())
