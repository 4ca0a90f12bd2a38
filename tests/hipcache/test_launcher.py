import json
import shlex
import zlib

from tests.hipcache.project import HIPCACHE, KERNEL


def test_an_unknown_flag_goes_to_the_plain_compiler(project):
    project.write({"unit.hip": KERNEL})
    command = project.command("-DVALUE=1", "-fgpu-rdc")
    project.run(command)
    plain = (project.folder / "unit.o").read_bytes()
    project.run([*HIPCACHE, *command])
    assert project.records[0]["uncached"] == "unknown flag -fgpu-rdc"
    assert (project.folder / "unit.o").read_bytes() == plain


def test_errors_are_the_plain_compilers(project):
    project.write({"unit.hip": KERNEL})
    plain = project.run(project.command(), check=False)
    ours = project.run([*HIPCACHE, *project.command()], check=False)
    assert (ours.returncode, ours.stdout) == (1, plain.stdout)


def test_warnings_come_back_on_a_hit(project):
    project.write({"unit.hip": KERNEL + "#warning look here\n", "flags": "\ufeff-DVALUE=1\r\n"})
    for _ in range(2):
        project.compile("@flags")
        assert project.output.count("warning: look here") == 2
    assert project.events["host hit"] == 1


def test_the_checking_mode_catches_a_wrong_entry(project):
    project.write({"unit.hip": KERNEL})
    project.compile("-DVALUE=0x12345678")
    for entry in (project.folder / "cache").glob("*/entries/*/*"):
        data = zlib.decompress(entry.read_bytes())
        entry.write_bytes(zlib.compress(data.replace(b"\x78\x56\x34\x12", b"\x78\x56\x34\x13")))
    argv = [*HIPCACHE, *project.command("-DVALUE=0x12345678")]
    done = project.run(argv, check=False, HIPCACHE_CHECK="1")
    assert done.returncode == 1
    assert "gfx1201 machine code" in done.stdout
    assert not (project.folder / "unit.o").exists()


def test_damaged_entries_are_compiled_again(project):
    project.write({"unit.hip": KERNEL})
    good = project.compile("-DVALUE=1")
    for entry in (project.folder / "cache").glob("*/entries/*/*"):
        if b"ELF" in zlib.decompress(entry.read_bytes()):
            entry.write_bytes(entry.read_bytes()[:-9])
    assert project.compile("-DVALUE=1") == good
    assert (project.events["back end miss"], project.events["host miss"]) == (1, 1)


def test_parallel_jobs_compute_each_result_once(project):
    project.write({"unit.hip": KERNEL})
    jobs = [
        shlex.join(
            [*HIPCACHE, *project.command("-DVALUE=1", "-cuid=1", "-o", f"{i}.o", target=target)]
        )
        for i, target in enumerate(["gfx1200", "gfx1201"] * 2)
    ]
    project.run(["sh", "-c", " & ".join([*jobs, "wait"])])
    events = project.events
    assert (events["unit"], events["front end miss"]) == (4, 2)
    assert (events["back end miss"], events["host miss"]) == (1, 1)


def test_one_source_links_twice_with_different_macros(project):
    project.write({"unit.hip": KERNEL})
    for name in ("one", "two"):
        flags = ["-DVALUE=1", f"-Dfill={name}", "-fPIC", "-o", f"{name}.o"]
        project.run([*HIPCACHE, *project.command(*flags)])
    project.run(["ld.lld", "-shared", "one.o", "two.o", "-o", "both.so"])
    symbols = project.run(["llvm-nm", "both.so"]).stdout
    assert symbols.count("__hip_cuid_") == 2


def test_a_saved_cache_gives_hits_elsewhere(project):
    project.write({"unit.hip": KERNEL, "plain.c": "int one(void) { return 1; }\n"})
    plain = [*HIPCACHE, "clang", "-c", "plain.c", "-o", "plain.o", "-fstack-size-section"]
    project.compile("-DVALUE=1")
    project.run(plain)
    project.run([*HIPCACHE, "--save", "saved.tar"])
    (project.folder / "cache").rename(project.folder / "old")

    project.run([*HIPCACHE, "--restore", "saved.tar"])
    project.compile("-DVALUE=1")
    project.run(plain)
    events = json.loads(project.run([*HIPCACHE, "--stats", "--json"]).stdout)["events"]
    assert (events["front end hit"], events["host hit"], events["back end miss"]) == (1, 1, 0)
    ccache = project.run(["ccache", "-d", "cache/ccache", "--print-stats"]).stdout
    assert "preprocessed_cache_hit\t1" in ccache
