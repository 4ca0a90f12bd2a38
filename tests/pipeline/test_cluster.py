import hashlib
import json
import os
import shutil
import signal

import pytest
from distributed import LocalCluster
from distributed.security import Security

from buildfarm.cli.main import INTERRUPTED
from buildfarm.engine.store import Store
from buildfarm.model.errors import BuildError, FetchError, HostError, InputError
from buildfarm.model.value import Blob
from buildfarm.pipeline.worker import receive
from tests.farms import new_home, running, wait_until
from tests.sources.repositories import Upstream

PAUSE = ["sleep", "0.2987"]
PAUSED = 'self.run("until [ -e /cache/go ]; do sleep 0.2987; done"); self.compile()'


class Workers:
    """Real worker processes, each with a home of its own."""

    def __init__(self, farm, cluster):
        self.farm, self.cluster, self.address = farm, cluster, cluster.scheduler_address
        self.processes = {}

    def home(self, name):
        return self.farm.folder / f"worker-{name}"

    def start(self, *names):
        for name in names:
            env = {**os.environ, "BUILDFARM_HOME": str(new_home(self.home(name)))}
            self.processes[name] = self.farm.start("worker", self.address, "--name", name, env=env)
        for name in names:
            assert any("Working for" in line for line in self.processes[name].stderr)

    def building(self, slug):
        return [n for n in self.processes if (self.home(n) / "cache/jobs" / slug / "work").exists()]

    def let_go(self, name):
        wait_until(lambda: list(self.home(name).glob("cache/compile/program-*")))
        (next(self.home(name).glob("cache/compile/program-*")) / "go").touch()


def scheduler(**options):
    return LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0", **options)


@pytest.fixture
def workers(farm):
    with scheduler() as cluster:
        workers = Workers(farm, cluster)
        yield workers
        for process in workers.processes.values():
            process.kill()
            process.communicate()


def test_a_lost_workers_cell_is_built_elsewhere_and_a_compile_error_is_not(farm, workers):
    farm.add("library")
    farm.add("program", PAUSED, requires=[{"package": "library"}])
    farm.add("broken", files={"src/main.c": "int main(void) { return missing; }"})
    workers.start("a", "b")
    release = farm.start("release", "*", "--scheduler", workers.address, "--json")
    wait_until(lambda: running(PAUSE) and list(farm.store.root.glob("logs/broken*")))
    [first] = workers.building("program-1.0-linux-any-any")
    [second] = workers.processes.keys() - {first}
    workers.processes[first].kill()
    workers.let_go(second)

    output, progress = release.communicate()
    assert release.returncode == BuildError.exit_code
    assert progress.count("program@1.0/linux/any/any: sent to") == 2
    assert progress.count("broken@1.0/linux/any/any: sent to") == 1
    assert "undeclared identifier 'missing'" in progress
    _, program = json.loads(output)["artifacts"]
    verify = farm.start("verify", program["path"], "--key", farm.repo / "farm.pub")
    assert verify.communicate()[0].startswith("Verified program@1.0")
    assert not [path for name in "ab" for path in workers.home(name).glob("**/keys")]

    farm.write("recipes/program/all/src/main.c", "int main(void) { return 0; }")
    del workers.processes[first]
    workers.start("c")
    _, progress = farm.start("build", "program", "--scheduler", workers.address).communicate()
    assert f"program@1.0/linux/any/any: sent to {second}" in progress  # where its cache is


def test_a_worker_needs_no_way_to_a_git_source(farm, workers, buildfarm):
    upstream = Upstream(farm.folder / "upstream")
    upstream.commit({"from-git.c": "int main(void) { return 0; }"})
    build = 'self.unpack("code"); self.compile("from-git.c")'
    farm.add("program", build, sources={"1.0": {"code": {"url": upstream.pin()}}})
    assert buildfarm("fetch", "program").exit_code == 0
    shutil.rmtree(upstream.folder)
    workers.start("a")
    _, progress = farm.start("build", "program", "--scheduler", workers.address).communicate()
    assert "1 succeeded" in progress


@pytest.mark.parametrize(("sent", "status"), [("SIGINT", INTERRUPTED), ("SIGKILL", -9)])
def test_stopping_the_coordinator_stops_the_workers_container(farm, workers, sent, status):
    farm.add("program", 'self.run("sleep 98706")')
    workers.start("a")
    build = farm.start("build", "program", "--scheduler", workers.address)
    wait_until(lambda: running(["sleep", "98706"]))
    build.send_signal(getattr(signal, sent))
    build.communicate()
    assert build.returncode == status
    wait_until(lambda: not running(["sleep", "98706"]))
    assert workers.processes["a"].poll() is None


def test_over_tls_a_cell_that_no_worker_can_take_is_reported_at_once(farm, monkeypatch, tmp_path):
    security = Security.temporary()
    for name, text in (("cert", security.tls_ca_file), ("key", security.tls_client_key)):
        (tmp_path / name).write_text(text)
        for role in ("CLIENT", "WORKER"):
            variable = f"DASK_DISTRIBUTED__COMM__TLS__{role}__{name.upper()}"
            monkeypatch.setenv(variable, str(tmp_path / name))
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TLS__CA_FILE", str(tmp_path / "cert"))
    farm.matrix["rules"] = [
        {"match": {"package": "program"}, "builder": "windows", "reason": "MSVC"}
    ]
    farm.add("program")
    with scheduler(protocol="tls", security=security) as cluster:
        workers = Workers(farm, cluster)
        workers.start("a")
        build = farm.start("build", "program", "--scheduler", workers.address)
        assert "None of the 1 workers can take it: it needs a Windows" in build.communicate()[1]
        assert build.returncode == HostError.exit_code
    workers.processes["a"].communicate(timeout=60)  # it ends with its scheduler


@pytest.mark.parametrize("command", [["build", "program", "--scheduler"], ["worker"]])
def test_off_loopback_tls_is_required_before_anything_connects(farm, buildfarm, command):
    farm.add("program")
    result = buildfarm(*command, "tcp://scheduler.invalid:8786")
    assert result.exit_code == InputError.exit_code
    assert "tls://" in result.stderr


def test_a_file_that_arrives_damaged_is_not_stored():
    blob = Blob(sha256=hashlib.sha256(b"sent").hexdigest(), size=4)
    with pytest.raises(FetchError, match="arrived damaged"):
        receive(Store(), blob, 0, b"seNt", "transfer")
    assert not Store().has(blob.sha256)
    receive(Store(), blob, 0, b"sent", "transfer")
    assert Store().has_intact(blob.sha256)
