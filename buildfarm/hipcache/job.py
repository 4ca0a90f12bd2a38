"""One command that the driver would run."""

import os
import re
import subprocess
from collections.abc import Collection
from pathlib import Path

from .errors import Uncacheable

USER_FOLDERS = ("-iquote", "-I")
SYSTEM_FOLDERS = (
    "-isystem",
    "-c-isystem",
    "-cxx-isystem",
    "-internal-isystem",
    "-internal-externc-isystem",
    "-idirafter",
)

# Debug information names everything; clang heeds -ffp-contract=fast only with source code; and a
# build that brings its own precompiled header is tuned for the time of a single cold compile.
_IN_ONE_PIECE = r"-debug-info-kind=.*|-ffp-contract=fast|-include-pch"

# Spares clang page faults: glibc grows its heap in huge pages, and mimalloc keeps what is freed.
_ALLOCATION = {
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=0x4000000"
    ":glibc.malloc.mmap_threshold=0x2000000",
    "MIMALLOC_PURGE_DELAY": "-1",
}
_MIMALLOC = Path("/usr/lib/x86_64-linux-gnu/libmimalloc.so.3")  # faster still, where installed


class Job:
    def __init__(self, words: list[str]) -> None:
        self.words = words

    @property
    def source(self) -> str:
        return self.words[-1]

    @property
    def language(self) -> str:
        return self.words[-2]

    def values(self, *options: str) -> list[str]:
        """What follows each of these options, in the order of the command."""
        return [b for a, b in zip(self.words, self.words[1:], strict=False) if a in options]

    def value(self, option: str) -> str:
        return (self.values(option) or [""])[-1]

    def has(self, pattern: str) -> bool:
        return any(map(re.compile(pattern).fullmatch, self.words))

    @property
    def drops_dead_code(self) -> bool:
        """A device pass whose optimiser first drops what no kernel or variable reaches."""
        return self.has("-O[123sz]") and self.has("-amdgpu-internalize-symbols")

    @property
    def is_split(self) -> bool:
        """A device pass that is run as a front end and a back end."""
        return self.drops_dead_code and not self.has(_IN_ONE_PIECE)

    def without(self, options: Collection[str] = (), pattern: str = "(?!)") -> "Job":
        """Drops `options` with their values, and the words that match `pattern`."""
        matches = re.compile(pattern, re.DOTALL).fullmatch
        kept = []
        words = iter(self.words)
        for word in words:
            if word in options:
                next(words)
            elif not matches(word):
                kept.append(word)
        return Job(kept)

    def plus(self, *words: str) -> "Job":
        return Job([*self.words, *words])

    def run(self, stdin: bytes = b"") -> str:
        """Returns the warnings. Errors are left for the plain compiler to report its way."""
        preload = {"LD_PRELOAD": str(_MIMALLOC)} if _MIMALLOC.exists() else {}
        env = {**_ALLOCATION, **preload, **os.environ}
        done = subprocess.run(self.words, input=stdin, env=env, capture_output=True, check=False)
        messages = done.stderr.decode(errors="surrogateescape")
        if done.returncode:
            error = re.search(r".*error.*", messages)
            raise Uncacheable(f"a pass failed: {error[0] if error else done.returncode}")
        return messages
