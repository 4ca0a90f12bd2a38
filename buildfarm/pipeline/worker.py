"""A Dask worker of the farm, and what a coordinator asks of it. It never sees a key."""

import asyncio
import hashlib
import os
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

import psutil
from distributed import Worker, get_worker

from buildfarm.engine.runners import choose_runner
from buildfarm.engine.store import Store
from buildfarm.model.errors import BuildfarmError, FetchError, HostError
from buildfarm.model.record import BuildRecord
from buildfarm.model.value import Blob, Value
from buildfarm.pipeline.addresses import require_private
from buildfarm.pipeline.farm import Settings
from buildfarm.pipeline.local import complete, open_workshop
from buildfarm.pipeline.selection import THIS_BUILDER
from buildfarm.pipeline.sharing import sharing_group
from buildfarm.pipeline.tasks import Task
from buildfarm.pipeline.workshop import log_path
from buildfarm.toolchain.image import image_folder
from buildfarm.toolchain.inputs import locks_in

CHUNK = 16 << 20
CONNECT_SECONDS = 60

_settings = Settings()


class WarmCache(Value):
    """Marks that this machine has compiled for a sharing group."""


def serve(scheduler: str, name: str | None, settings: Settings, say: Callable[[str], None]) -> None:
    """Builds one cell at a time, on all its cores, until the scheduler closes."""
    global _settings
    _settings = settings
    on_loopback = require_private(scheduler)
    choose_runner(settings.runner)  # fail now, not at the first cell
    resources = {
        THIS_BUILDER: 1,
        "cores": settings.jobs or os.cpu_count() or 1,
        "memory": settings.memory or psutil.virtual_memory().available,
    }

    async def run() -> None:
        async with Worker(
            scheduler,
            name=name,
            host="127.0.0.1" if on_loopback else None,
            nthreads=1,
            resources=resources,
            memory_limit=0,  # Dask's limit is on its own data, and builds are other processes
            dashboard_address="127.0.0.1:0",
            death_timeout=CONNECT_SECONDS,
        ) as worker:
            say(f"Working for {scheduler} as {worker.name}")
            await worker.finished()

    try:
        asyncio.run(run())
    except (asyncio.TimeoutError, RuntimeError) as error:
        message = f"Cannot join {scheduler}: {error.__cause__ or error}"
        raise HostError(message, "Check the address and the TLS settings.") from error


def is_warm(group: str) -> bool:
    return Store().load(WarmCache, _warm_key(group)) is not None


def missing_inputs(
    task: Task, required: Sequence[BuildRecord], checkouts: dict[str, Blob]
) -> list[str]:
    """A git source's pin names no file, so `checkouts` says which file holds each."""
    store = Store()
    digests = [source.sha256 for source in task.spec.sources]
    for key, blob in checkouts.items():
        store.save(key, blob)
        digests.append(blob.sha256)
    digests += [record.conan_package.sha256 for record in required if record.conan_package]
    for lock in locks_in({**task.files, **task.trial_files}):
        if not image_folder(lock, store).is_dir():
            digests += [package.sha256 for package in (*lock.packages, *lock.wheels)]
    return [sha256 for sha256 in dict.fromkeys(digests) if sha256 and not store.has_intact(sha256)]


def read_chunk(sha256: str, offset: int) -> bytes:
    with Store().path(sha256).open("rb") as file:
        file.seek(offset)
        return file.read(CHUNK)


def write_chunk(blob: Blob, offset: int, content: bytes, transfer: str) -> None:
    receive(Store(), blob, offset, content, transfer)


def receive(store: Store, blob: Blob, offset: int, content: bytes, transfer: str) -> None:
    """The last chunk brings the file into the store, if it is what its digest says."""
    partial = store.root / "scratch" / transfer
    partial.parent.mkdir(parents=True, exist_ok=True)
    with partial.open("ab" if offset else "wb") as file:
        file.write(content)
    if offset + CHUNK >= blob.size and not store.adopt_if_pinned(partial, blob.sha256):
        partial.unlink()
        raise FetchError(f"The file {blob.sha256} arrived damaged.", "Check the sender's disk.")


def read_log(task: Task) -> bytes:
    path: Path = log_path(Store(), task.cell)
    return path.read_bytes() if path.exists() else b""


def work(task: Task, required: Sequence[BuildRecord], key: str) -> str | BuildfarmError:
    """Returns the record as JSON. A failed build is a result, which nothing should retry."""
    worker, store, ended = get_worker(), Store(), threading.Event()

    def watch(cancel: threading.Event) -> None:
        # Dask cannot stop a thread: it only marks the task, also when its client is gone.
        while not ended.wait(0.25):
            state = worker.state.tasks.get(key)
            if state is None or state.state == "cancelled" or worker.status.name != "running":
                cancel.set()

    try:
        with store.in_use(), open_workshop(store, _settings, task.megabytes_per_compile) as shop:
            threading.Thread(target=watch, args=(shop.cancel,), daemon=True).start()
            record = complete(task, required, shop)
        store.save(_warm_key(sharing_group(task)), WarmCache())
        return record.model_dump_json()
    except BuildfarmError as error:
        return error
    finally:
        ended.set()


def _warm_key(group: str) -> str:
    return hashlib.sha256(group.encode()).hexdigest()
