"""What the jobs on one machine share."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from buildfarm.engine.jobserver import Jobserver
from buildfarm.engine.runner import Runner
from buildfarm.engine.store import Store
from buildfarm.model.cell import Cell
from buildfarm.pipeline.sharing import Lanes


@dataclass(frozen=True, kw_only=True)
class Workshop:
    store: Store
    runner: Runner
    jobserver: Jobserver
    memory: int  # bytes that one container may use
    compile_caches: Path  # holds one cache for each source package and toolchain
    silence_limit: float
    check_compiles: bool = False
    report: Callable[[str, str], None]
    cancel: threading.Event = field(default_factory=threading.Event)
    lanes: Lanes = field(default_factory=Lanes)


def log_path(store: Store, cell: Cell) -> Path:
    return store.root / "logs" / f"{cell.slug}.log"


def job_folder(store: Store, cell: Cell) -> Path:
    """Kept after a failure, for `buildfarm shell`."""
    return store.root / "jobs" / cell.slug
