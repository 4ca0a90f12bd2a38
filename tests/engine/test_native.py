import json
import sys
import threading
from contextlib import suppress

import psutil
import pytest

from buildfarm.engine.native import NativeRunner, Turns
from buildfarm.engine.runner import WORK, Command, Image, Mount, hand_over
from buildfarm.model.errors import BuildError, HostError
from buildfarm.model.paths import packaged_data
from tests.farms import wait_until
from tests.windows_python import windows_python

SLEEPER = """
import subprocess, sys, time
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
print(child.pid, flush=True)
time.sleep(60)
"""


def run(folder, code, **options):
    mounts = [Mount(folder, WORK, writable=True)]
    command = Command(image=Image(), argv=[sys.executable, "-c", code], mounts=mounts, **options)
    with (folder / "log").open("wb") as log:
        return NativeRunner().run(command, log)


def test_it_runs_in_the_work_folder_without_the_users_flags(tmp_path, monkeypatch):
    for name in ("RUSTFLAGS", "CXXFLAGS", "HIP_PATH"):
        monkeypatch.setenv(name, "the user's")
    code = "import os, json; print(json.dumps([os.getcwd(), list(os.environ)])); exit(3)"
    assert run(tmp_path, code, env={"OURS": "1"}) == 3
    folder, names = json.loads((tmp_path / "log").read_text())
    assert folder == str(tmp_path)
    assert {"RUSTFLAGS", "CXXFLAGS", "HIP_PATH", "OURS"} & set(names) == {"HIP_PATH", "OURS"}


def test_a_cancelled_build_leaves_no_process(tmp_path):
    cancel, log = threading.Event(), tmp_path / "log"

    def cancel_once_started():
        wait_until(lambda: log.exists() and log.read_text().endswith("\n"))
        cancel.set()

    threading.Thread(target=cancel_once_started, daemon=True).start()
    with pytest.raises(BuildError, match="Cancelled"):
        run(tmp_path, SLEEPER, cancel=cancel)
    with suppress(psutil.NoSuchProcess):
        child = psutil.Process(int(log.read_text()))
        wait_until(lambda: child.status() == psutil.STATUS_ZOMBIE, seconds=10)


def test_builds_take_turns(tmp_path):
    cancel = threading.Event()
    threading.Timer(0.2, cancel.set).start()
    with Turns(tmp_path, 4) as turns:
        with turns.slot(threading.Event()), pytest.raises(BuildError), turns.slot(cancel):
            pass
        with turns.slot(threading.Event()):
            assert turns.env["CMAKE_BUILD_PARALLEL_LEVEL"] == "4"


def test_it_does_not_cross_build(buildfarm):
    result = buildfarm("build", "hip-selftest/windows/7.2/gfx1201", "--runner", "native")
    assert result.exit_code == HostError.exit_code
    assert "not for the native runner on Linux" in result.stderr


def test_the_farm_plans_and_runs_a_job_on_windows_python(wine, tmp_path):
    python = windows_python()
    bytecode = python.with_name(f"{python.name}-bytecode")
    bytecode.mkdir(exist_ok=True)
    hand_over(bytecode)
    mounts = [Mount(python, "/opt/python"), Mount(bytecode, "/opt/bytecode", writable=True)]
    for name in ("buildfarm", "tests", "recipes", "containers", "matrix.yaml"):
        mounts.append(Mount(packaged_data() / name, f"/opt/checkout/{name}"))
    variables = {
        "BUILDFARM_HOME": r"Z:\build\home",
        "PYTHONPATH": r"Z:\opt\checkout",
        "PYTHONPYCACHEPREFIX": r"Z:\opt\bytecode",
    }
    command = ["/opt/python/python.exe", "-m", "tests.engine.native_on_windows"]
    assert "all held" in wine.run(command, tmp_path, variables, mounts=mounts).stdout
