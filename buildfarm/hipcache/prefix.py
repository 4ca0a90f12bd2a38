"""Picks the header to precompile: one that a unit and its neighbours all start with.

The choice depends on the sources alone, never on what the cache has seen.
"""

import os
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from .job import SYSTEM_FOLDERS, Job

_SAMPLE = 12
_ENOUGH_UNITS = 4
_BLANK = r"(?:\s|//[^\n\\]*\n|/\*(?:[^*]|\*(?!/))*\*/)*"
_ONCE = re.compile(rf"{_BLANK}#[ \t]*pragma[ \t]+once\b")
_INCLUDE = re.compile(rf'{_BLANK}#[ \t]*include[ \t]*(?:"([^"\n]+)"|<([^>\n]+)>)')
_GUARD = re.compile(rf"{_BLANK}#[ \t]*ifndef[ \t]+(\w+){_BLANK}#[ \t]*define[ \t]+\1\b")


class Prefix(NamedTuple):
    path: str  # spelled as clang will spell it, which __FILE__ shows
    directive: str

    @property
    def source(self) -> bytes:
        return os.fsencode(self.directive)


# Every precompiled header also holds what -include names, clang's HIP wrapper among it.
FORCED_ONLY = Prefix("", "")


def choose_prefix(job: Job, source: str, wanted: str) -> Prefix | None:
    """`wanted` is auto, off, or the file names of headers, separated by commas."""
    # Debug information records how a header was reached.
    if wanted == "off" or job.has("-debug-info-kind=.*|-iquote|-imacros|-include-pch"):
        return None
    if job.language == "c":  # its headers are quick to parse
        return None
    includes = _FirstIncludes(job)
    chain = [
        prefix
        for prefix in includes.chain(source)
        if prefix.path[0] == "/" and _is_read_once(prefix.path)
    ]
    if wanted != "auto":
        names = [name.strip() for name in wanted.split(",")]
        return next((prefix for prefix in chain if Path(prefix.path).name in names), None)
    folder, suffix = os.path.dirname(source) or ".", Path(source).suffix  # noqa: PTH120
    units = sorted(path.name for path in Path(folder).iterdir() if path.suffix == suffix)
    sample = units[:: max(1, len(units) // _SAMPLE)]
    counts = Counter(p.path for unit in sample for p in includes.chain(f"{folder}/{unit}"))
    enough = max(_ENOUGH_UNITS, 0.75 * max((counts[p.path] for p in chain), default=0))
    forced = FORCED_ONLY if len(units) >= _ENOUGH_UNITS and job.values("-include") else None
    return next((prefix for prefix in chain if counts[prefix.path] >= enough), forced)


class _FirstIncludes:
    def __init__(self, job: Job) -> None:
        self._system = [f for option in SYSTEM_FOLDERS for f in job.values(option)]
        # clang ignores -I for a folder that is also a system folder.
        system = set(map(os.path.realpath, self._system))
        self._user = [f for f in job.values("-I") if os.path.realpath(f) not in system]
        self._known: dict[str, tuple[Prefix, bool] | None] = {}

    def chain(self, path: str) -> list[Prefix]:
        """The header that `path` includes before all else, then that header's, and so on."""
        chain: list[Prefix] = []
        while len(chain) < 16:
            if path not in self._known:
                self._known[path] = self._first(path)
            first = self._known[path]
            if first is None:
                break
            chain.append(first[0])
            if first[1]:
                break
            path = first[0].path
        return chain

    def _first(self, path: str) -> tuple[Prefix, bool] | None:
        """The header, and whether it is one of the system's."""
        text = _read(path)
        once = _ONCE.match(text)
        include = _INCLUDE.match(text, once.end() if once else 0)
        if not include:
            return None
        name = include[1] or include[2]
        beside = os.path.join(os.path.dirname(path), name)  # noqa: PTH118, PTH120
        if include[1] and Path(beside).is_file():
            return Prefix(beside, f'#include "{beside}"\n'), False
        for folder in (*self._user, *self._system):
            found = os.path.join(folder, name)  # noqa: PTH118
            if Path(found).is_file():
                return Prefix(found, f"#include <{name}>\n"), folder in self._system
        return None


def _read(path: str) -> str:
    try:
        return os.fsdecode(Path(path).read_bytes()).removeprefix("\ufeff")
    except OSError:
        return ""


def _is_read_once(path: str) -> bool:
    """The unit includes the header again after the precompiled copy, which must do nothing."""
    text = _read(path)
    if _ONCE.match(text):
        return True
    if not _GUARD.match(text):
        return False
    depth = 0
    for directive in re.finditer(r"(?m)^[ \t]*#[ \t]*(if|endif|el)", text):
        depth += {"if": 1, "endif": -1, "el": 0}[directive[1]]
        if depth == 1 and directive[1] == "el":
            return False
        if depth == 0:
            return re.fullmatch(_BLANK, text[directive.end() :] + "\n") is not None
    return False
