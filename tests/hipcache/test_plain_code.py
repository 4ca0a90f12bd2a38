import shlex

import pytest

from tests.hipcache.project import HIPCACHE

SOURCE = "#include <value.h>\nint get(void) { return VALUE; }\n"


def command(project, source, *flags, os="linux"):
    compiler = project.toolchain("7.2", os).cxx
    language = "c" if source.endswith(".c") else "c++"
    return [*HIPCACHE, *compiler, "-O2", "-c", "-x", language, source, "-o", "unit.o", *flags]


@pytest.mark.parametrize("os", ["linux", "windows"])
@pytest.mark.parametrize(("source", "stage"), [("unit.c", "c"), ("unit.cpp", "c++")])
def test_a_hit_is_the_plain_compilers_object(project, os, source, stage):
    project.write({source: SOURCE, "include/value.h": "#define VALUE 1\n"})
    argv = command(project, source, "-Iinclude", "-g", "-MMD", "-MF", "unit.d", os=os)
    for outcome in ("miss", "hit"):
        project.run(argv, os, HIPCACHE_CHECK="1")
        assert (project.events[f"{stage} {outcome}"], project.events["check passed"]) == (1, 1)
        assert "include/value.h" in (project.folder / "unit.d").read_text()


@pytest.mark.parametrize(
    ("flags", "env"), [(["-Inear", "-Ifar"], {}), ([], {"C_INCLUDE_PATH": "near:far"})]
)
@pytest.mark.parametrize("changed", ["far/value.h", "near/value.h"])
def test_a_changed_or_shadowed_header_is_noticed(project, flags, env, changed):
    project.write({"unit.c": SOURCE, "far/value.h": "#define VALUE 1\n", "near/other.h": ""})
    project.run(command(project, "unit.c", *flags), **env)
    before = (project.folder / "unit.o").read_bytes()
    project.write({changed: "#define VALUE 2\n"})
    project.run(command(project, "unit.c", *flags), **env)
    assert project.events["c miss"] == 1
    assert (project.folder / "unit.o").read_bytes() != before


def test_parallel_jobs_compile_it_once(project):
    project.write({"unit.cpp": "#include <map>\nstd::map<int, int> table;\n"})
    jobs = [shlex.join(command(project, "unit.cpp", "-o", f"{i}.o")) for i in range(3)]
    project.run(["sh", "-c", " & ".join([*jobs, "wait"])])
    assert (project.events["c++ miss"], project.events["c++ hit"]) == (1, 2)


@pytest.mark.parametrize("os", ["linux", "windows"])
def test_a_header_that_neighbours_share_is_precompiled(project, os):
    unit = '#include "common.h"\nstd::string NAME(Table& t) { return t[__FILE__] + where(); }\n'
    header = """#pragma once
    #include <map>
    #include <string>
    using Table = std::map<std::string, std::string>;
    static Table defaults{{"size", "%d"}};
    inline std::string where() { return __FILE__ + defaults["size"]; }
    """
    project.write({f"{name}.cpp": unit.replace("NAME", name) for name in "abcd"})
    for size, source, event in ((1, "a", "miss"), (1, "b", "hit"), (2, "b", "miss")):
        project.write({"common.h": header % size})
        argv = command(project, f"/build/{source}.cpp", "-MMD", "-MF", "unit.d", os=os)
        project.run(argv, os, HIPCACHE_CHECK="1")
        assert project.events == {f"header {event}": 1, "c++ miss": 1, "check passed": 1, "unit": 1}
        assert "common.h" in (project.folder / "unit.d").read_text()
