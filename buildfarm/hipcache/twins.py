"""Shows that source code cannot tell a target from its stand-in, so one front end serves both.

The precompiled header is preprocessed for each and compared. In the rest of the unit, the names
that could tell them apart are poisoned, so that clang itself refuses any use of them. If it does,
the whole unit is preprocessed and compared, which takes longer.
"""

import re

from .job import Job
from .passes import Context, Outcome, bare, remembered, run_recorded
from .prefix import Prefix
from .targets import Share


def for_stand_in(job: Job, share: Share) -> Job:
    own, other = share.target.name, share.stand_in.name
    libraries = [f"/oclc_isa_version_{name.removeprefix('gfx')}.bc" for name in (own, other)]
    words = job.words.copy()
    for i, option in enumerate(job.words[:-1]):
        if option == "-target-cpu":
            words[i + 1] = other
        elif option == "-mlink-builtin-bitcode":
            words[i + 1] = words[i + 1].replace(libraries[0], libraries[1])
    return Job(words)


def poison(share: Share) -> str:
    return "".join(f"#undef {name}\n#pragma GCC poison {name}\n" for name in _telltales(share))


def _telltales(share: Share) -> list[str]:
    macros = [f"__{member.name}__" for member in share.members]
    return [
        *macros,
        "__amdgcn_processor__",
        "__amdgcn_target_id__",
        "__builtin_amdgcn_processor_is",
    ]


def header_reads_alike(context: Context, job: Job, prefix: Prefix, share: Share) -> bool:
    common = bare(job).without(["-main-file-name"], "-cuid=.*")

    def compute() -> Outcome:
        return compare(context, common, share, "-", prefix.source)

    identity: list[object] = [common.words, prefix, share]
    return bool(remembered(context, "header", identity, compute, lambda _: True).result)


def compare(context: Context, job: Job, share: Share, source: str, stdin: bytes = b"") -> Outcome:
    """The result says whether the source reads alike for the target and its stand-in.

    Their device libraries, too, must differ in nothing but the version's value.
    """
    output = context.scratch / "twin.out"
    telltale = "|".join(_telltales(share))

    def view(job: Job, version: int) -> tuple[Outcome, list[str]]:
        preprocess = job.plus("-E", "-dD", "-o", str(output))
        outcome = run_recorded(context, preprocess, source, stdin=stdin)
        texts = [
            re.sub(rf"(?m)^#define (?:{telltale}) .*", "", output.read_text("latin-1"), count=3)
        ]
        for library in job.values("-mlink-builtin-bitcode"):
            if "/oclc_isa_version_" in library:
                reader = [*job.words[:2], "-triple", job.value("-triple"), "-emit-llvm"]
                Job(reader).plus("-o", str(output), "-x", "ir", library).run()
                text = re.sub(r"(?m)^(?:;|source_filename).*", "", output.read_text("latin-1"))
                texts.append(text.replace(f" constant i32 {version},", " constant VERSION,"))
        return outcome, texts

    outcome, own = view(job, share.target.isa_version)
    theirs, other = view(for_stand_in(job, share), share.stand_in.isa_version)
    outcome.inputs["files"].update(theirs.inputs["files"])
    return outcome._replace(result=own == other and not re.search(telltale, own[0]))
