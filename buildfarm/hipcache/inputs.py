"""Everything a pass read, and every place where it would have found a header had one been there."""

import hashlib
import os
import re
import time
from collections import defaultdict
from pathlib import Path
from typing import TypedDict

from .errors import Uncacheable
from .job import SYSTEM_FOLDERS, USER_FOLDERS, Job

# Names on any directive count, since `__has_include` is often wrapped in a macro.
_DIRECTIVE = re.compile(rb"#[ \t]*(?:include|import|embed|if|elif|define)(?:[^\n\\]+|\\\r?\n?)*")
_HEADER_NAME = re.compile(rb'<([^\s<>"]+)>|"([^"\n]+)"')
_COMPUTED_INCLUDE = re.compile(rb"#[ \t]*include(?:_next)?[ \t]+\w")
_VOLATILE = re.compile(rb"__(?:DATE|TIME|TIMESTAMP)__")
_UNLISTED = ("", ".", "..")  # parts of a path that no folder's listing shows
_BINARY_INPUTS = ("-mlink-builtin-bitcode", "-mlink-bitcode-file", "-include-pch")


class Inputs(TypedDict):
    files: dict[str, str]  # path: digest
    present: dict[str, list[str]]  # folder: names
    absent: dict[str, list[str]]


class Files:
    """The file system as this run first saw it."""

    def __init__(self) -> None:
        self._started = time.time_ns()
        self._digests: dict[str, str | None] = {}
        self._listings: dict[str, frozenset[str]] = {}

    def digest(self, path: str) -> str | None:
        if path not in self._digests:
            try:
                with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a hot loop)
                    self._digests[path] = hashlib.sha256(file.read()).hexdigest()
            except OSError:
                self._digests[path] = None
        return self._digests[path]

    def listing(self, folder: str) -> frozenset[str]:
        if folder not in self._listings:
            try:
                self._listings[folder] = frozenset(os.listdir(folder or "."))  # noqa: PTH208
            except OSError:
                self._listings[folder] = frozenset()
        return self._listings[folder]

    def match(self, inputs: Inputs) -> bool:
        return (
            all(self.digest(path) == known for path, known in inputs["files"].items())
            and all(self.listing(f).issuperset(names) for f, names in inputs["present"].items())
            and all(self.listing(f).isdisjoint(names) for f, names in inputs["absent"].items())
        )

    def record(self, job: Job, paths: list[str], scratch: str) -> Inputs:
        """Describes a finished pass of `job` that read the sources and headers in `paths`."""
        if _VOLATILE.search(os.fsencode(" ".join(job.words))):
            raise Uncacheable("a macro on the command line uses the clock")
        folders = list(dict.fromkeys(job.values(*USER_FOLDERS, *SYSTEM_FOLDERS)))
        prefixes = [folder.rstrip("/") + "/" for folder in folders]
        found = {path[len(p) :] for path in paths for p in prefixes if path.startswith(p)}
        forced = {n for n in job.values("-include", "-imacros") if not n.startswith(scratch)}
        lookups: dict[str, set[str]] = defaultdict(set, {"": forced})
        searched = found | forced
        for path in paths:
            text = Path(path).read_bytes()
            if _VOLATILE.search(text) or b".incbin" in text:
                raise Uncacheable(f"{path} uses the clock or .incbin")
            directives = b"\n".join(_DIRECTIVE.findall(text))
            names = {os.fsdecode(a or b) for a, b in _HEADER_NAME.findall(directives)}
            searched |= names
            beside = lookups[os.path.dirname(path)]  # noqa: PTH120
            beside |= names | found if _COMPUTED_INCLUDE.search(directives) else names
        for folder in folders:
            lookups[folder] |= searched

        inputs = Inputs(files={}, present={}, absent={})
        for path in (*paths, *job.values(*_BINARY_INPUTS)):
            inputs["files"][path] = self.digest(path) or ""
            self._refuse_if_new(path)
        for folder, names in lookups.items():
            self._probe(folder, names, inputs)
        return inputs

    def _probe(self, folder: str, names: set[str], inputs: Inputs) -> None:
        below, absent, listing = defaultdict(set), set(), self.listing(folder)
        for name in names:
            first, _, rest = name.partition("/")
            if first in listing or first in _UNLISTED:
                below[first].add(rest)
            else:
                absent.add(first)
        if absent:
            inputs["absent"].setdefault(folder, []).extend(absent)
        for first, rests in below.items():
            path = os.path.join(folder, first) if first else "/"  # noqa: PTH118
            if first not in _UNLISTED:
                inputs["present"].setdefault(folder, []).append(first)
                if "" in rests and path not in inputs["files"] and Path(path).is_file():
                    self._refuse_if_new(path)
            if rests := rests - {""}:
                self._probe(path, rests, inputs)

    def _refuse_if_new(self, path: str) -> None:
        if Path(path).stat().st_ctime_ns >= self._started:
            raise Uncacheable(f"{path} changed during the compile")
