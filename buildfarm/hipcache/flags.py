"""The driver flags whose effects hipcache knows. Any other goes to the plain compiler."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from .errors import Uncacheable

_WITH_VALUE = re.compile(
    r"-(?:[DIUxo]|M[FQT]|i(?:dirafter|macros|nclude|quote|system)|stdlib\+\+-isystem|target"
    r"|-sysroot|resource-dir|[LlB]|Xlinker)"
)
_FEATURES = """
    PI[CE] pi[ce] addrsig aligned-(?:allocation|new) approx-func associative-math
    asynchronous-unwind-tables builtin(?:-\\w+)? caret-diagnostics char8_t color-diagnostics
    common cuda-flush-denormals-to-zero cxx-exceptions data-sections declspec
    delete-null-pointer-checks diagnostics-color diagnostics-show-option emulated-tls exceptions
    fast-math finite-math-only function-sections gpu-approx-transcendentals
    gpu-flush-denormals-to-zero hip-fp32-correctly-rounded-divide-sqrt hip-new-launch-api
    honor-(?:infinities|nans) ident inline(?:-functions)? math-errno ms-extensions
    omit-frame-pointer operator-names permissive plt reciprocal-math rtti
    semantic-interposition (?:un)?signed-char signed-zeros sized-deallocation slp-vectorize
    stack-clash-protection stack-protector(?:-all|-strong)? strict-(?:aliasing|enums|overflow)
    threadsafe-statics trapping-math unroll-loops unsafe-math-optimizations unwind-tables
    vectorize visibility-inlines-hidden wrapv cf-protection
"""
_FEATURES_WITH_VALUE = """
    (?:bracket|constexpr|template)-depth cf-protection constexpr-steps
    (?:debug|file)-compilation-dir (?:debug|file|macro)-prefix-map denormal-fp-math
    diagnostics-color error-limit fp-contract gpu-default-stream message-length
    template-backtrace-limit use-ld visibility
"""
_ALONE = re.compile(
    rf"""-(?:
        c|w|pipe|pthread|pedantic(?:-errors)?|Qunused-arguments|no-canonical-prefixes
        |O[0-3sz]?|g[0-3]?|gdwarf(?:-[45])?|gline-tables-only|M(?:M?D|P)
        |[DIUxLlB].+|M[FQT].+|i(?:dirafter|quote|system).+|stdlib\+\+-isystem.+
        |W(?![ap],).*|Wp,-[DU][^,]+|-?std=.+|-?(?:stdlib|rtlib|unwindlib)=.+
        |nostd(?:inc(?:\+\+)?|lib(?:inc|\+\+)?)|nogpu(?:inc|lib)|cuid=.+|resource-dir=.+
        |static-lib(?:gcc|stdc\+\+)
        |f(?:no-)?(?:{"|".join(_FEATURES.split())})|f(?:{"|".join(_FEATURES_WITH_VALUE.split())})=.*
        |fno-(?:gpu-rdc|lto|openmp)
        |m(?:arch|tune|code-object-version|cmodel)=.+|m64|mthreads
        |m(?:no-)?(?:f16c|fma|bmi2?|s?sse[\d.]+|avx\w*|cumode|wavefrontsize64|unsafe-fp-atomics
            |amdgpu-ieee|ms-bitfields|omit-leaf-frame-pointer)
        |-(?:target|sysroot|gcc-(?:toolchain|install-dir)|(?:offload|cuda-gpu)-arch|driver-mode
            |(?:rocm|hip)(?:-device-lib)?-path|hip-(?:version|device-lib)
            |gpu-max-threads-per-block|offload-compression-level)=.+
        |-(?:no-)?(?:offload-compress|gpu-bundle-output)|-(?:cuda|offload)-(?:device|host)-only
        |-(?:start|end)-no-unused-arguments|-no-(?:default-config|offload-new-driver)|-hip-link
    )""",
    re.VERBOSE | re.DOTALL,
)
_FORWARDED = {
    "-mllvm": re.compile(
        r"--?(?:amdgpu-(?:early-inline-all|function-calls|kernarg-preload-count|spill-vgpr"
        r"|coerce-illegal-types|sroa|unroll-threshold-\w+)|enable-post-misched"
        r"|(?:inline|unroll|pragma-unroll)-threshold|greedy-reverse-local-assignment)(?:=\w+)?"
    ),
    "-Xclang": re.compile(
        r"-f(?:allow-half-arguments-and-returns|cuda-allow-variadic-functions|native-half-type)"
        r"|-mcode-object-version=\w+|-fno-pch-timestamp|-include-pch|[^-@].*\.pch"
    ),
    "-Xarch_host": _ALONE,
    "-Xarch_device": _ALONE,
    "-Xoffload-linker": re.compile(r"--build-id(?:=(?:sha1|md5|fast|none))?"),
}


def expand_response_files(arguments: list[str], depth: int = 0) -> Iterator[str]:
    for argument in arguments:
        if not argument.startswith("@"):
            yield argument
        elif depth > 8:
            raise Uncacheable("response files nest too deeply")
        else:
            words = shlex.split(Path(argument[1:]).read_text("utf-8-sig"))
            yield from expand_response_files(words, depth + 1)


def is_hip(arguments: list[str]) -> bool:
    pairs = zip(["", *arguments], arguments, strict=False)
    return any(
        word == "-xhip" or (word == "hip" if before == "-x" else word.endswith((".hip", ".hipi")))
        for before, word in pairs
    )


def only_source(arguments: list[str]) -> str:
    inputs = inputs_of(arguments)
    if len(inputs) != 1:
        raise Uncacheable("not one source file")
    return inputs[0]


def inputs_of(arguments: list[str]) -> list[str]:
    """The input files of a command line, all of whose flags must be known."""
    inputs = []
    words = iter(arguments)
    for word in words:
        if word in _FORWARDED:
            value = next(words, "")
            if not _FORWARDED[word].fullmatch(value):
                raise Uncacheable(f"unknown flag {word} {value}")
        elif _WITH_VALUE.fullmatch(word):
            next(words, "")
        elif not word.startswith("-"):
            inputs.append(word)
        elif not _ALONE.fullmatch(word):
            raise Uncacheable(f"unknown flag {word}")
    return inputs
