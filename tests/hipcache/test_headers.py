"""Precompiled headers, and the front end that they let a class of targets share."""

import pytest

from tests.hipcache.project import HIPCACHE, MINI_HIP

VALUE = "static __device__ int value(int i) { return i + 1; }\n"


def family(header):
    units = {f"{name}.hip": '// A unit.\n#include "own.h"\n' for name in ("a", "b", "c")}
    return {
        **units,
        "unit.hip": '#include "sub/own.h"\n__global__ void k(int* p) { *p = value(*p); }\n',
        "own.h": '#pragma once\n#include "sub/../common.h"\n',
        "sub/own.h": '#pragma once\n#include "../common.h"\n',
        "common.h": MINI_HIP + header,
    }


@pytest.mark.parametrize(("row", "target"), [("5.7", "gfx803"), ("7.2", "gfx1201")])
def test_a_header_that_neighbours_share_is_precompiled(project, row, target):
    value = "static __device__ int value(int i) { return __FILE__[i] + %d; }\n"
    project.write(family(value % 1))
    before = project.compile("-MD", "-MF", "unit.d", row=row, target=target)
    assert project.events["header miss"] >= 2
    assert "common.h" in (project.folder / "unit.d").read_text()
    project.compile(source="a.hip", row=row, target=target)
    assert project.events["header miss"] == 0

    project.write(family(value % 2))
    assert project.compile(row=row, target=target) != before


def test_a_damaged_precompiled_header_is_never_read(project):
    project.write(family(VALUE))
    project.compile(source="a.hip")
    entries = (project.folder / "cache/v1/entries").glob("*/*")
    for header in [path for path in entries if path.read_bytes().startswith(b"CPCH")]:
        header.write_bytes(header.read_bytes()[:-4] + b"oops")
    project.run([*HIPCACHE, *project.command()])
    assert project.records[0]["uncached"] == "a precompiled header is damaged or gone"
    assert (project.folder / "unit.o").exists()


@pytest.mark.parametrize(
    "header",
    [
        "static __device__ int limit; inline void* address() { return &limit; }\n"
        "static __device__ int value(int i) { return limit + i; }\n",
        "static __device__ int value(int i) { return __BASE_FILE__[i]; }\n",
        VALUE + "#pragma GCC visibility push(hidden)\nint plain();\n",
    ],
    ids=["device variable used by the host", "base file", "open pragma"],
)
def test_a_header_that_clang_would_precompile_wrongly_is_not(project, header):
    files = family(header)
    if "push" in header:
        files["unit.hip"] += "int plain() { return 1; }\n#pragma GCC visibility pop\n"
    project.write(files)
    project.compile()
    assert project.events["check passed"] == 1


def test_one_front_end_serves_a_class(project):
    both = "#if !__HIP_DEVICE_COMPILE__ || __gfx1200__ || __gfx1201__\n" + VALUE + "#endif\n"
    project.write(family(both))
    project.compile(target="gfx1200")
    project.compile(target="gfx1201")
    assert (project.events["class front end hit"], project.events["back end miss"]) == (1, 0)
    assert project.events["header miss"] == 1  # the comparison; nothing more is precompiled


@pytest.mark.parametrize("neighbours", [True, False])
@pytest.mark.parametrize("order", [("gfx1200", "gfx1201"), ("gfx1201", "gfx1200")])
def test_a_unit_that_names_both_targets_alike_has_one_front_end(project, neighbours, order):
    both = "#if !__HIP_DEVICE_COMPILE__ || __gfx1200__ || __gfx1201__\n" + VALUE + "#endif\n"
    files = family("")
    files["unit.hip"] = '#include "own.h"\n#include "late.h"\n#warning mind\n'
    files["unit.hip"] += "__global__ void k(int* p) { *p = value(*p); }\n"
    if not neighbours:
        del files["a.hip"]  # too few are left for a precompiled header
    project.write(files)
    project.write({"late.h": both})
    for target in order:
        project.compile(target=target)
        assert f"when compiling for {target}" in project.output
    assert (project.events["class front end hit"], project.events["back end miss"]) == (1, 0)

    project.write({"late.h": both.replace("i + 1", "i\n#ifdef __gfx1201__\n+ 2\n#endif\n")})
    for target in order:
        project.compile(target=target)
        assert project.events["back end miss"] == 1


@pytest.mark.parametrize(
    ("header", "body"),
    [
        ("#ifdef __gfx1201__\n#define N 1\n#else\n#define N 2\n#endif\n", "*p = N;"),
        ("#define NAME __amdgcn_processor__\n", "*p = NAME[6];"),
        ("#define IS(n) __gfx##n##__\n", "#if IS(1201)\n*p = 1;\n#endif"),
        ('extern "C" __constant__ const int __oclc_ISA_version;\n', "*p = __oclc_ISA_version;"),
    ],
)
def test_a_unit_that_tells_the_targets_apart_has_its_own_front_end(project, header, body):
    code = f"#ifdef __HIP_DEVICE_COMPILE__\n{body}\n#endif"
    unit = f'#include "own.h"\n__global__ void k(int* p) {{\n{code}\n}}\n'
    project.write({**family(header), "unit.hip": unit})
    project.compile(target="gfx1200")
    project.compile(target="gfx1201")
    assert project.events["back end miss"] == 1


def test_forced_includes_are_precompiled_without_a_common_header(project):
    units = {f"{name}.hip": "__global__ void k() {}\n" for name in ("a", "b", "c", "unit")}
    project.write(units)
    for source in ("a.hip", "b.hip"):
        project.compile("-include", "/build/mini.h", source=source)
    assert (project.events["header hit"], project.events["header miss"]) == (3, 0)


def test_a_builds_own_precompiled_header_is_an_input(project):
    project.write({"unit.hip": "__global__ void k(int* p) { *p = N; }\n"})
    device = ["--cuda-device-only", "--no-gpu-bundle-output"]
    emit = ["-S", "-Xclang", "-emit-pch", "-Xclang", "-fno-pch-timestamp", "-o", "own.pch"]
    use = [*HIPCACHE, *project.command(*device, "-Xclang", "-include-pch", "-Xclang", "own.pch")]
    results = []
    for number in (1, 2):
        project.write({"n.h": f'#include "mini.h"\n#define N {number}\n'})
        project.run(project.command(*device, *emit, source="n.h"))
        for event in ("front end miss", "front end hit"):
            project.run(use)
            assert project.events[event] == 1
        results.append((project.folder / "unit.o").read_bytes())
    assert results[0] != results[1]
