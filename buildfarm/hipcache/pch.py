"""Precompiled headers, one for each kind of pass."""

import os
import zlib
from pathlib import Path

from .errors import Uncacheable
from .job import SYSTEM_FOLDERS, Job
from .passes import Context, Header, Outcome, bare, remembered, run_recorded
from .prefix import Prefix
from .store import digest

_TO_IR = ("-emit-llvm", "-disable-llvm-passes")
# Shows what a header's pragmas leave in force: visibility, sections, packing and arithmetic.
_PROBE = b"""struct HipcacheProbe { char a; float b; } hipcache_data = {1, 2};
float hipcache_code(float x) { return x * x + hipcache_data.b; }
"""


def precompile(context: Context, job: Job, prefix: Prefix) -> Header | None:
    """None if the header cannot be precompiled without changing what it means."""
    common = bare(job).without(["-main-file-name"], "-cuid=.*")
    identity: list[object] = [common.words, prefix]

    def compute() -> Outcome:
        path = context.scratch / "header.pch"
        making = common.plus("-emit-pch", "-fno-pch-timestamp", "-o", str(path))
        outcome = run_recorded(context, making, "-", stdin=prefix.source, language=job.language)
        # clang would store relative paths as absolute ones, which __builtin_FILE shows.
        usable = prefix.path in ("", *outcome.files) and all(
            file[0] == "/" for file in outcome.files
        )
        usable = usable and not _depends_on_includer(common, outcome.files)
        if not usable or not _is_faithful(context, common, job.language, prefix):
            return outcome
        data = path.read_bytes()
        key = digest(context.compiler, identity, outcome.inputs["files"], outcome.files)
        context.store.put_raw(key, data)
        return outcome._replace(result={"key": key, "checksum": zlib.crc32(data)})

    outcome = remembered(
        context, "header", identity, compute, lambda r: not r or context.store.touch(r["key"])
    )
    if not outcome.result:
        return None
    return Header(**outcome.result, prefix=prefix, cpu=job.value("-target-cpu"), outcome=outcome)


def _depends_on_includer(job: Job, files: list[str]) -> bool:
    system = tuple(job.values(*SYSTEM_FOLDERS))
    texts = {file: Path(file).read_bytes() for file in files}
    for file, text in {**texts, "": os.fsencode(" ".join(job.words))}.items():
        if b"__BASE_FILE__" in text or b"__INCLUDE_LEVEL__" in text:
            return True
        # A precompiled header does not keep the stack of pushed macros.
        if not file.startswith(system) and text.count(b"push_macro") > text.count(b"pop_macro"):
            return True
    return False


def _is_faithful(context: Context, job: Job, language: str, prefix: Prefix) -> bool:
    """Compiles the header both ways.

    clang does not save all its state: it forgets, for one, which device variables host code used.
    """
    texts = []
    output = context.scratch / "header.ll"
    for flags in ((), ("-include-pch", str(context.scratch / "header.pch"))):
        try:
            to_ir = job.plus(*flags, *_TO_IR, "-o", str(output), "-x", language, "-")
            to_ir.run(prefix.source + _PROBE)
            text: object = output.read_text("latin-1")
            if job.drops_dead_code:  # which a precompiled header puts in another order
                from .canonical import canonicalise

                text = canonicalise(str(text))
        except Uncacheable:
            return False
        texts.append(text)
    return texts[0] == texts[1]
