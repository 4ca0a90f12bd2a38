"""Decides who compiles: hipcache, ccache or the plain compiler."""

import json
import os
import shutil
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from .compiler import identify
from .errors import HipcacheError, Uncacheable
from .flags import expand_response_files, is_hip, only_source
from .settings import Settings
from .store import Store

CCACHE_SHARE = 0.2  # of HIPCACHE_MAX_SIZE


def open_store(settings: Settings) -> Store:
    return Store(settings.folder, int(settings.max_size * (1 - CCACHE_SHARE)))


def ccache_environment(settings: Settings) -> dict[str, str]:
    return {
        **{name: value for name, value in os.environ.items() if not name.startswith("CCACHE_")},
        "CCACHE_DIR": str(settings.folder / "ccache"),
        "CCACHE_MAXSIZE": f"{int(settings.max_size * CCACHE_SHARE) // 1024 + 1}Ki",
        "CCACHE_NODIRECT": "1",  # its direct mode overlooks a new header that shadows an old one
    }


def launch(command: list[str], settings: Settings) -> None:
    """Returns if the cache did the work. Otherwise this process becomes the compiler."""
    program = shutil.which(command[0])
    if program is None:
        raise HipcacheError(f"there is no compiler {command[0]!r}. Give its path, or fix PATH.")
    try:
        expanded = [command[0], *expand_response_files(command[1:])]
        store = open_store(settings)
    except (Uncacheable, OSError, ValueError) as error:
        sys.stderr.write(f"hipcache: not caching: {error}\n")
        _become(command)
    hip = is_hip(expanded[1:])
    if not hip and not _is_plain_compile(program, expanded):
        _become(command)

    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    started = time.monotonic()
    reason = ""
    try:
        if hip:
            from .plan import with_unit_id

            # The plain compiler gets the same id, so that it gives the same bytes if it takes over.
            command = [*command, *with_unit_id(expanded)[len(expanded) :]]
        else:
            only_source(expanded[1:])
        _compile(command, settings, store)
    except (Uncacheable, OSError) as error:
        reason = str(error)
    finally:
        store.events["uncached" if reason else "unit"] += 1
        with suppress(OSError):  # a full disk is no reason to fail a finished compile
            store.settle()
        if settings.log:
            _log(settings.log, expanded, store, reason, time.monotonic() - started)
    if reason and hip:
        _become(command)
    if reason:
        _become_ccache(program, command, settings, store)


def _is_plain_compile(program: str, command: list[str]) -> bool:
    """Through a wrapper such as hipcc, a .cpp file may be HIP, for which ccache can be stale."""
    offloads = "hip" in Path(program).name or any(
        word.startswith(("--offload", "--cuda", "--hip-link")) or word.endswith(".cu")
        for word in command
    )
    return "-c" in command and not offloads


def _compile(command: list[str], settings: Settings, store: Store) -> None:
    import tempfile

    from .plan import make_plan
    from .unit import compile_unit

    with tempfile.TemporaryDirectory(prefix="hipcache-") as folder:
        plan = make_plan(command, Path(folder))
        warnings = compile_unit(plan, settings, store, Path(folder))
        if settings.check:
            from .check import check

            try:
                check(command, plan, Path(folder))
            except (HipcacheError, Uncacheable, OSError) as error:
                store.events["check failed"] += 1
                raise HipcacheError(str(error)) from error
            store.events["check passed"] += 1
    sys.stderr.buffer.write(os.fsencode(warnings))


def _become_ccache(program: str, command: list[str], settings: Settings, store: Store) -> NoReturn:
    ccache = shutil.which("ccache")
    if ccache is None:
        _become(command)
    try:
        identity = identify(program, store)
    except OSError:
        _become(command)
    environment = {**ccache_environment(settings), "CCACHE_COMPILERCHECK": f"string:{identity}"}
    _become([ccache, *command], environment)


def _become(command: list[str], environment: dict[str, str] | None = None) -> NoReturn:
    sys.stderr.flush()
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execvpe(command[0], command, environment or os.environ)


def _log(path: str, command: list[str], store: Store, reason: str, seconds: float) -> None:
    times = os.times()
    record = {
        "output": command[command.index("-o") + 1] if "-o" in command[:-1] else None,
        "events": store.events,
        "uncached": reason or None,
        "seconds": round(seconds, 3),
        "own_cpu": round(times.user + times.system, 3),
        "compiler_cpu": round(times.children_user + times.children_system, 3),
    }
    with Path(path).open("ab", buffering=0) as log:
        log.write(json.dumps(record).encode() + b"\n")
