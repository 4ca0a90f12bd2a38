"""Runs a pass over source code, unless the store has its result for the same inputs."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from . import depfile
from .errors import Uncacheable
from .inputs import Files, Inputs
from .job import Job
from .prefix import Prefix
from .settings import Settings
from .store import Store, digest

_REMEMBERED = 8  # states of a unit's inputs
_RULES = 2  # raise when the same inputs should give another result


class Outcome(NamedTuple):
    inputs: Inputs
    files: list[str]  # sources and headers, for the dependency file
    warnings: str
    result: Any


class Header(NamedTuple):
    """A precompiled header in the store."""

    key: str
    checksum: int
    prefix: Prefix
    cpu: str
    outcome: Outcome

    def verified_path(self, store: Store) -> str:
        path, checksum = store.path(self.key), 0
        with suppress(FileNotFoundError), path.open("rb") as file:
            while block := file.read(1 << 16):  # fresh memory for all of it costs more than the sum
                checksum = zlib.crc32(block, checksum)
        if checksum != self.checksum:
            path.unlink(missing_ok=True)
            raise Uncacheable("a precompiled header is damaged or gone")
        return str(path)


class Context(NamedTuple):
    settings: Settings
    store: Store
    files: Files
    scratch: Path
    compiler: str
    waits: bool = True  # for a result that another job is computing


def bare(job: Job) -> Job:
    """The job without its source, its outputs, and what only differs between runs."""
    options = ("-o", "-fcuda-include-gpubinary", "-source-date-epoch", *depfile.OPTIONS)
    return Job(job.words[:-3]).without(options, f"-emit-obj|{depfile.FLAGS}")


def run_recorded(
    context: Context,
    job: Job,
    source: str,
    header: Header | None = None,
    stdin: bytes = b"",
    language: str = "hip",
) -> Outcome:
    """Runs `job` and notes what it read, apart from what `header` covers."""
    listing = context.scratch / "read.d"
    recording = job.plus("-dependency-file", str(listing), "-MT", "unit", "-sys-header-deps")
    if header:
        recording = recording.plus("-include-pch", header.verified_path(context.store))
    warnings = recording.plus("-x", language, source).run(stdin)
    covered = {"-", *(header.outcome.files if header else ())}
    ours = f"{context.scratch}/"
    files = [
        f for f in depfile.read_depfile(listing) if f not in covered and not f.startswith(ours)
    ]
    return Outcome(context.files.record(job, files, ours), files, warnings, None)


def remembered(
    context: Context,
    stage: str,
    identity: list[object],
    compute: Callable[[], Outcome],
    is_stored: Callable[[Any], bool],
) -> Outcome:
    """`is_stored` says whether the entries that a result refers to are still there."""
    store = context.store
    key = digest(_RULES, stage, context.compiler, str(Path.cwd()), identity)

    def find() -> Outcome | None:
        for outcome in map(Outcome._make, store.get_json(key) or []):
            if context.files.match(outcome.inputs) and is_stored(outcome.result):
                return outcome
        return None

    def compute_and_remember() -> Outcome:
        outcome = compute()
        store.put_json(key, [outcome, *(store.get_json(key) or [])][:_REMEMBERED])
        return outcome

    return store.once(stage, key, find, compute_and_remember, wait=context.waits)
