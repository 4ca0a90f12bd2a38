import json
import os
import signal
import subprocess

import pytest

from buildfarm.cli.main import INTERRUPTED
from buildfarm.model.errors import BuildError, HostError
from tests.engines import AS_ROOT
from tests.farms import new_home, running, wait_until

# Compiles through the cache, then waits until a test lets it go on.
PAUSED = """
flags = self.conf.get("tools.build:cflags")
self.call(self.launcher, "clang", *flags, "-c", Path(self.source_folder, "main.c"), "-o", "main.o")
self.call(self.launcher, "--stats", "--json")
self.run("echo pausing$((1+1)); until [ -e /cache/go ]; do sleep 0.1987; done")
self.compile()
"""


def let_go(farm):
    [cache] = (farm.store.root / "compile").iterdir()
    (cache / "go").touch()


def built(buildfarm, *arguments):
    result = buildfarm("build", *arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)["built"][-1], result.stderr


@pytest.mark.parametrize(
    ("runner", "sent", "status"),
    [("bubblewrap", "SIGKILL", -9), ("docker", "SIGINT", INTERRUPTED)],
    indirect=["runner"],
)
def test_a_stopped_release_leaves_nothing_running_and_resumes(
    farm, buildfarm, runner, sent, status
):
    farm.add("program", PAUSED)
    process = farm.start("release", "program")
    farm.wait_for_log("program", "pausing2")
    process.send_signal(getattr(signal, sent))
    assert process.wait() == status
    wait_until(lambda: not any(running(["sleep", "0.1987"]) for _ in range(5)))
    assert not farm.repo.exists()
    let_go(farm)
    assert buildfarm("release", "program").exit_code == 0
    assert '"c hit": 1' in buildfarm("logs", "program").stdout


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_a_release_stopped_in_every_stage_still_ends_whole(farm, buildfarm, sent):
    farm.add("program", trials=[{"command": ["bin/program"], "places": ["clean"]}])
    for stage in ("fetching", "auditing", "trying", "done"):
        with farm.start("release", "program") as process:
            if any(line.endswith(f": {stage}\n") for line in process.stderr):
                process.send_signal(sent)
            assert "Traceback" not in process.communicate()[1]
    [artifact] = json.loads(buildfarm("release", "program", "--json").stdout)["artifacts"]
    assert (artifact["revision"], artifact["evidence"]) == (1, "loaded")
    assert buildfarm("verify", artifact["path"], "--key", farm.repo / "farm.pub").exit_code == 0


def test_a_full_disk_is_named_and_caches_nothing(farm, buildfarm, monkeypatch):
    farm.add(
        "program", package='Path(self.package_folder, "data").write_bytes(os.urandom(5 << 20))'
    )
    built(buildfarm, "program")  # so that the images exist
    disk = farm.folder / "disk"
    disk.mkdir()
    mount = [*AS_ROOT, "mount", "-t", "tmpfs", "small", disk, "-o"]
    subprocess.run([*mount, "size=1m"], check=True)
    try:
        monkeypatch.setenv("BUILDFARM_HOME", str(new_home(disk / "home")))
        for size in ("4m", "14m"):  # full while building, then while packing
            subprocess.run([*mount, f"remount,size={size}"], check=True)
            result = buildfarm("release", "program")
            assert result.exit_code == HostError.exit_code
            assert "No space left on device" in result.stderr
            assert not farm.repo.exists() and not (farm.store.root / "results").exists()
        subprocess.run([*mount, "remount,size=64m"], check=True)
        assert buildfarm("release", "program").exit_code == 0
    finally:
        subprocess.run([*AS_ROOT, "umount", "--lazy", disk], check=True)


def test_two_farms_on_one_home_build_once_and_gc_waits_its_turn(farm, buildfarm):
    farm.add("program", PAUSED)
    farms = [farm.start("release", "program", "--json") for _ in range(2)]
    farm.wait_for_log("program", "pausing2")
    refused = buildfarm("gc", "--all")
    assert refused.exit_code == HostError.exit_code
    let_go(farm)
    (first, first_progress), (second, second_progress) = (each.communicate() for each in farms)
    assert [each.returncode for each in farms] == [0, 0]
    assert first == second
    assert (first_progress + second_progress).count(": building") == 1


def test_a_hung_build_is_stopped(farm, buildfarm):
    farm.add("program", 'self.run("sleep 98705")')
    result = buildfarm("build", "program", "--silence-limit", "4")
    assert result.exit_code == BuildError.exit_code
    assert "Stopped as hung" in result.stderr


def test_a_compiler_killed_for_memory_is_tried_again_alone(farm, buildfarm, engine, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", engine.address)
    hoard = "python3 -c \"import time; x = b'x' * (300 << 20); time.sleep(2)\""
    farm.add(
        "program",
        'self.call("ninja", "-f", Path(self.source_folder, "hoard.ninja")); self.compile()',
        files={"src/hoard.ninja": f"rule r\n command = {hoard}\nbuild a: r\nbuild b: r\n"},
    )
    path = farm.folder / "recipes/program/all/conandata.yml"
    path.write_text(path.read_text().replace('"info"', '"megabytes_per_compile": 100, "info"'))
    _, progress = built(buildfarm, "program", "--runner=docker", "--memory=0.5", "-j2")
    assert "ran out of memory" in progress


def test_a_damaged_result_is_built_again_and_gc_keeps_only_the_newest(farm, buildfarm):
    farm.add("program")
    first, _ = built(buildfarm, "program")
    farm.store.path(first["sha256"]).chmod(0o644)
    os.truncate(first["path"], 100)
    again, progress = built(buildfarm, "program")
    assert ": building" in progress
    assert again == first

    farm.write("recipes/program/all/src/main.c", "int main(void) { return 0; }")
    newest, _ = built(buildfarm, "program")
    download = farm.store.add_bytes(b"a locked package")
    assert buildfarm("gc").exit_code == 0
    assert not farm.store.has(first["sha256"])
    assert farm.store.has(newest["sha256"]) and farm.store.has(download)
    assert "up to date" in built(buildfarm, "program")[1]
