"""One cell's build: fetch, compile in the sandbox, then pack and audit."""

import errno
import os
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path
from typing import BinaryIO

from packageurl import PackageURL

from buildfarm.engine.jobserver import Jobserver
from buildfarm.engine.runner import WORK, Command, Mount, hand_over
from buildfarm.engine.store import remove_tree
from buildfarm.model.errors import BuildError
from buildfarm.model.record import BuildRecord, Component
from buildfarm.pipeline.conan_home import conan_home_files
from buildfarm.pipeline.failure import first_error, ran_out_of_memory
from buildfarm.pipeline.launcher import LAUNCHER, LAUNCHER_FOLDER, write_launcher
from buildfarm.pipeline.native_job import native_command, native_home
from buildfarm.pipeline.seal import seal
from buildfarm.pipeline.sharing import is_nearly_compiled
from buildfarm.pipeline.tasks import BASE_RECIPE, Task, recipe_path
from buildfarm.pipeline.workshop import Workshop, job_folder, log_path
from buildfarm.sources.fetch import fetch_source
from buildfarm.toolchain.inputs import SCRIPTS, Files, lock_in, locks_in, write_files
from buildfarm.toolchain.profile import SDK
from buildfarm.toolchain.sandbox import prepare_sandbox

NEARLY_FULL = 1 << 20
CONF = {
    "user.buildfarm:sources": "/sources",
    "user.buildfarm:notices": f"{SDK}/licenses",
    "user.buildfarm:launcher": LAUNCHER,
    "user.buildfarm:cache": "/cache",
}


def build(
    task: Task, required: Sequence[BuildRecord], shop: Workshop, log: BinaryIO
) -> BuildRecord:
    """`required` holds every cell that this one needs, directly or not."""
    store, spec, folder = shop.store, task.spec, job_folder(shop.store, task.cell)
    shop.report(spec.cell, "fetching")
    sources = {source.pin: fetch_source(source, store) for source in spec.sources}
    turn = ExitStack()

    def end_turn_early() -> None:
        if is_nearly_compiled(log_path(store, task.cell), shop.jobserver.slots):
            turn.close()

    command = replace(job_command(task, shop), on_output=end_turn_early)
    turn.enter_context(shop.lanes.turn(task))
    with turn, shop.jobserver.slot(shop.cancel):
        started = _now()
        shop.report(spec.cell, "building")
        seed(folder, task, sources, required, shop)
        status = _compile(command, shop.jobserver, shop, log)
        if status and ran_out_of_memory(status, log_path(store, task.cell)):
            shop.report(spec.cell, "ran out of memory; building one unit at a time")
            seed(folder, task, sources, required, shop)
            with type(shop.jobserver)(folder, 1) as single, single.slot(shop.cancel):
                status = _compile(command, single, shop, log)
        if status and shutil.disk_usage(folder).free < NEARLY_FULL:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))  # the log may have had no room
        if status:
            raise BuildError(
                first_error(log_path(store, task.cell)),
                f"See `buildfarm logs {spec.cell}`, or `buildfarm shell {spec.cell}`.",
            )
        turn.close()
        shop.report(spec.cell, "auditing")
        sealed = seal(folder, spec, store)
    record = BuildRecord(
        format=1,
        spec=spec,
        **dict(sealed),
        components=_components(task.files) if shop.runner.isolated else (),
        dependencies={other.spec.cell: other.archive.sha256 for other in required},
        runner=shop.runner.name,
        isolated=shop.runner.isolated,
        used_compile_cache=shop.runner.isolated and shop.compile_caches.parent == store.root,
        started=started,
        finished=_now(),
    )
    remove_tree(folder)
    return record


def job_command(task: Task, shop: Workshop) -> Command:
    spec, cell, folder = task.spec, task.cell, job_folder(shop.store, task.cell)
    if not shop.runner.isolated:
        return native_command(task, folder, shop)
    sandbox = prepare_sandbox(task.files, spec.toolchain, spec.system, shop.store, shop.runner)
    # A build can write anything here, so no other upstream's build ever reads it.
    scope = spec.cache_scope or cell.package
    cache = shop.compile_caches / f"{scope}-{lock_in(task.files, spec.toolchain).digest()[:16]}"
    cache.mkdir(parents=True, exist_ok=True)
    hand_over(cache, recursive=False)
    return Command(
        image=sandbox.image,
        argv=["python3", f"/inputs/{SCRIPTS}/build_cell.py", cell.package, cell.version],
        mounts=[
            *sandbox.mounts,
            Mount(folder / "inputs", "/inputs"),
            Mount(folder / "sources", "/sources"),
            Mount(folder / "launcher", LAUNCHER_FOLDER),
            Mount(folder / "work", WORK, writable=True),
            Mount(cache, "/cache", writable=True),
        ],
        env={
            "CONAN_HOME": f"{WORK}/conan",
            "HIPCACHE_DIR": "/cache/hipcache",
            **({"HIPCACHE_CHECK": "1"} if shop.check_compiles else {}),
        },
        cpus=min(shop.jobserver.slots, os.cpu_count() or 1),
        memory=shop.memory,
        silence_limit=shop.silence_limit,
        cancel=shop.cancel,
    )


def _compile(command: Command, jobserver: Jobserver, shop: Workshop, log: BinaryIO) -> int:
    mounts, env = [*command.mounts, jobserver.mount], {**command.env, **jobserver.env}
    return shop.runner.run(replace(command, mounts=mounts, env=env), log)


def seed(
    folder: Path,
    task: Task,
    sources: dict[str, Path],
    required: Sequence[BuildRecord],
    shop: Workshop,
) -> None:
    isolated, store = shop.runner.isolated, shop.store
    remove_tree(folder)
    folder.mkdir(mode=0o700, parents=True)
    work = folder / "work"
    write_files(folder / "inputs", task.files)
    write_files(work / "base", _below(task.files, BASE_RECIPE))
    write_files(work / "recipe", _below(task.files, recipe_path(task.cell.package)))
    home = conan_home_files(task.files, CONF) if isolated else native_home(task, folder)
    write_files(work / "conan", home)
    write_files(work / "dependencies", {})
    for other in required:
        assert other.conan_package is not None
        package = other.conan_package.sha256
        shutil.copyfile(store.path(package), work / "dependencies" / f"{package}.tgz")
    write_files(folder / "sources", {})
    for name, path in sources.items():
        os.link(path, folder / "sources" / name)
    if isolated:
        write_launcher(folder / "launcher")
        hand_over(work)


def _below(files: Files, folder: str) -> Files:
    prefix = f"{folder}/"
    return {path.removeprefix(prefix): c for path, c in files.items() if path.startswith(prefix)}


def _components(files: Files) -> tuple[Component, ...]:
    components = (
        Component(
            name=package.name,
            version=package.version,
            purl=PackageURL(kind, vendor, package.name, package.version).to_string(),
            sha256=package.sha256,
        )
        for lock in locks_in(files)
        for kind, vendor, packages in (("deb", "debian", lock.packages), ("pypi", "", lock.wheels))
        for package in packages
    )
    return tuple(dict.fromkeys(components))


def _now() -> str:
    return f"{datetime.now(timezone.utc):%Y-%m-%dT%H:%M:%SZ}"
