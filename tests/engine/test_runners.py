import re
import subprocess
import sys
import threading
from dataclasses import replace

import pytest

from buildfarm.engine.bubblewrap import HUGE_PAGES, BubblewrapRunner
from buildfarm.engine.docker_engine import DockerRunner
from buildfarm.engine.runner import WORK, Command, Image, Mount, hand_over
from buildfarm.engine.runners import choose_runner
from buildfarm.model.errors import BuildError, HostError
from buildfarm.toolchain.declarations import read_lock
from buildfarm.toolchain.image import ensure_image
from tests.engines import private_engine
from tests.farms import running, wait_until
from tests.toolchains import DATA, SHARED_STORE


@pytest.fixture(scope="module")
def image():
    return ensure_image(read_lock(DATA, "clean-linux"), SHARED_STORE, BubblewrapRunner())


@pytest.fixture
def sh(image, tmp_path):
    for name in ("work", "sources"):
        (tmp_path / name).mkdir()
        hand_over(tmp_path / name)
    mounts = [
        Mount(tmp_path / "work", WORK, writable=True),
        Mount(tmp_path / "sources", "/sources"),
    ]

    def run(runner, script, **options):
        command = Command(image=image, argv=["bash", "-c", script], mounts=mounts)
        with (tmp_path / "log").open("wb") as log:
            status = runner.run(replace(command, **options), log)
        return status, (tmp_path / "log").read_text()

    return run


def test_output_status_and_files_come_back(runner, sh, tmp_path):
    assert sh(runner, "echo out; echo made > file; exit 7") == (7, "out\n")
    assert sh(runner, "echo err >&2") == (0, "err\n")
    assert (tmp_path / "work/file").read_text() == "made\n"


def test_output_is_noticed_while_the_build_runs(runner, sh, tmp_path):
    def answer():
        if "ready" in (tmp_path / "log").read_text():
            (tmp_path / "work/answer").touch()

    script = "echo ready; until [ -e answer ]; do sleep 0.1; done"
    assert sh(runner, script, on_output=answer, silence_limit=30) == (0, "ready\n")


def test_a_build_has_only_a_loopback_interface(runner, sh):
    _, interfaces = sh(runner, "tail -n +3 /proc/net/dev | cut -d: -f1; tail -n +2 /proc/net/route")
    tunnels = {"sit0", "tunl0", "ip6tnl0"}  # some kernels put these, down, in every namespace
    assert set(interfaces.split()) - tunnels == {"lo"}


def test_a_build_is_not_root_and_has_no_capabilities(runner, sh):
    _, output = sh(runner, "id -u; grep -E '^(CapEff|NoNewPrivs)' /proc/self/status")
    user, *status = output.split()
    assert user != "0"
    assert status == ["CapEff:", "0" * 16, "NoNewPrivs:", "1"]


def test_a_build_sees_nothing_of_the_host(runner, sh, tmp_path, monkeypatch):
    monkeypatch.setenv("SIGNING_TOKEN", "hunter2")
    (tmp_path / "key.pem").write_text("hunter2")
    _, output = sh(runner, f"env; cat /proc/*/environ {tmp_path}/key.pem", env={"GIVEN": "yes"})
    assert "GIVEN=yes" in output
    assert "hunter2" not in output


@pytest.mark.parametrize("path", ["/sources/file", "/usr/file", "/etc/file", "/file"])
def test_only_the_work_folder_is_writable(runner, sh, path):
    status, output = sh(runner, f"touch {path}")
    assert status != 0
    assert "Read-only file system" in output


def test_a_builds_variables_never_reach_what_runs_before_it(runner, sh):
    _, output = sh(runner, "true", env={"LD_SHOW_AUXV": "1"})
    users = re.findall(r"AT_UID:\s+(\d+)", output)
    assert users and "0" not in users


def test_a_silent_build_is_stopped_with_its_children(runner, sh):
    with pytest.raises(BuildError, match="hung"):
        sh(runner, "sleep 98701 & sleep 98701", silence_limit=1)
    wait_until(lambda: not running(["sleep", "98701"]))


def test_cancelling_stops_the_build(runner, sh):
    cancel = threading.Event()
    threading.Timer(1, cancel.set).start()
    with pytest.raises(BuildError, match="Cancelled"):
        sh(runner, "sleep 98702; true", cancel=cancel)
    wait_until(lambda: not running(["sleep", "98702"]))


def test_a_build_ends_when_its_farm_is_killed(runner, image):
    script = f"""
import sys, pathlib
from buildfarm.engine.runner import *
from buildfarm.engine.runners import choose_runner
command = Command(image=Image(pathlib.Path({str(image.root)!r})), argv=["sleep", "98703"])
choose_runner({runner.name!r}).run(command, sys.stdout.buffer)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.DEVNULL) as farm:
        wait_until(lambda: running(["sleep", "98703"]))
        farm.kill()
    wait_until(lambda: not running(["sleep", "98703"]))


def test_docker_enforces_memory_and_cpu_limits(engine, sh):
    runner = DockerRunner(engine.client)
    hoard = "head -c 200M /dev/zero | tail > /dev/null"
    assert sh(runner, hoard, memory=400 << 20)[0] == 0
    assert sh(runner, hoard, memory=50 << 20)[0] == 137
    quota = "cat /sys/fs/cgroup/cpu.max /sys/fs/cgroup/cpu*/cpu.cfs_quota_us 2>/dev/null"
    assert sh(runner, quota, cpus=1)[1].split()[0] == "100000"


def test_a_ready_image_runs_on_an_engine_only(engine, sh, image):
    root = subprocess.check_output(["tar", "-c", "--exclude=usr/share", "-C", image.root, "."])
    engine.client.api.import_image_from_data(root, "ready", "1")
    ready = Image(reference=engine.client.images.get("ready:1").id)
    assert sh(DockerRunner(engine.client), "echo inside", image=ready) == (0, "inside\n")
    with pytest.raises(HostError, match="needs a container engine"):
        sh(BubblewrapRunner(), "true", image=ready)


def test_an_engine_is_preferred_only_while_it_answers(sh, monkeypatch):
    with private_engine() as engine:
        monkeypatch.setenv("DOCKER_HOST", engine.address)
        runner = choose_runner()
        assert runner.name == "docker"

        def stop_mid_build():
            wait_until(lambda: running(["sleep", "98704"]))
            engine.stop()

        threading.Thread(target=stop_mid_build).start()
        with pytest.raises(HostError, match="container engine"):
            sh(runner, "sleep 98704; true")
        wait_until(lambda: not running(["sleep", "98704"]) and engine.process.poll() is not None)
        assert choose_runner().name == "bubblewrap"
        with pytest.raises(HostError, match="No Docker or Podman engine"):
            choose_runner("docker")


def test_malloc_can_see_whether_there_are_huge_pages(runner, sh):
    setting = HUGE_PAGES / "enabled"
    expected = setting.read_text() if setting.exists() else ""
    assert sh(runner, f"cat {setting} 2>/dev/null")[1] == expected
