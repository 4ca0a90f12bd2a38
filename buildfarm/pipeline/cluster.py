"""Building on Dask workers. The job graph stays here, and so do the keys."""

import asyncio
import threading
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from distributed import Client, KilledWorker

from buildfarm.engine.graph import LostJobError
from buildfarm.engine.store import Store
from buildfarm.model.errors import BuildError, BuildfarmError, HostError
from buildfarm.model.files import write_atomically
from buildfarm.model.record import BuildRecord
from buildfarm.model.value import Blob
from buildfarm.pipeline import worker as remote
from buildfarm.pipeline.addresses import require_private
from buildfarm.pipeline.farm import Submit
from buildfarm.pipeline.parcels import check_record, keep_record
from buildfarm.pipeline.sharing import sharing_group
from buildfarm.pipeline.tasks import Task
from buildfarm.pipeline.workshop import log_path
from buildfarm.sources.checkout import checkout_key
from buildfarm.sources.fetch import fetch_source

MAX_IN_FLIGHT = 256
POLL_SECONDS = 1


@contextmanager
def cluster_builder(
    scheduler: str, store: Store, report: Callable[[str, str], None]
) -> Iterator[Submit]:
    require_private(scheduler)
    try:
        client = Client(scheduler, set_as_default=False)
    except (OSError, TypeError) as error:  # Dask raises TypeError for TLS without certificates
        message = f"Cannot reach the scheduler {scheduler}: {error}"
        raise HostError(message, "See docs/cluster.md.") from error
    with client:
        cluster, pool = Cluster(client, store, report), ThreadPoolExecutor(MAX_IN_FLIGHT)

        def submit(task: Task, required: Sequence[BuildRecord]) -> "Future[BuildRecord]":
            return pool.submit(cluster.build, task, required)

        try:
            yield submit
        finally:
            cluster.cancel.set()
            pool.shutdown(cancel_futures=True)


class Cluster:
    def __init__(self, client: Client, store: Store, report: Callable[[str, str], None]) -> None:
        self.cancel = threading.Event()
        self._client, self._store, self._report = client, store, report
        self._placing = threading.Lock()
        self._homes: dict[tuple[str, str], str] = {}  # the worker of each builder and group
        self._load: Counter[str] = Counter()

    def build(self, task: Task, required: Sequence[BuildRecord]) -> BuildRecord:
        worker = self._place(task)
        try:
            return self._build_on(worker, task, required)
        finally:
            with self._placing:
                self._load[worker] -= 1

    def _build_on(self, worker: str, task: Task, required: Sequence[BuildRecord]) -> BuildRecord:
        store = self._store
        paths = {source: fetch_source(source, store) for source in task.spec.sources}
        checkouts = {
            checkout_key(source): Blob(sha256=path.name, size=path.stat().st_size)
            for source, path in paths.items()
            if source.sha256 is None
        }
        missing = self._ask(worker, remote.missing_inputs, task, required, checkouts)
        # What this machine lacks too, the worker downloads by itself.
        for sha256 in filter(store.has, missing):
            self._send(worker, sha256)
        self._report(task.spec.cell, f"sent to {self._workers().get(worker, {}).get('name')}")
        result = self._run(worker, task, required)
        write_atomically(log_path(store, task.cell), self._ask(worker, remote.read_log, task))
        if isinstance(result, BuildfarmError):
            raise result
        record = BuildRecord.model_validate_json(result)
        check_record(task, record)
        for blob in filter(None, (record.archive, record.conan_package)):
            self._receive(worker, blob)
        keep_record(task, record, store)
        return record

    def _place(self, task: Task) -> str:
        """Where the group already is, else where its cache is, else on the least busy worker."""
        builder, group = task.spec.builder, sharing_group(task)
        with self._placing:
            resources = {address: w["resources"] for address, w in self._workers().items()}
            able = [
                address
                for address, has in resources.items()
                if has.get(builder) and has["memory"] >= task.megabytes_per_compile << 20
            ]
            if not able:
                raise HostError(
                    f"None of the {len(resources)} workers can take it: it needs a "
                    f"{builder.title()} worker with {task.megabytes_per_compile} MB of memory.",
                    "Start one with `buildfarm worker`.",
                )
            if self._homes.get((builder, group)) not in able:
                warm = self._client.run(remote.is_warm, group, workers=able, on_error="ignore")
                self._homes[builder, group] = min(
                    able,
                    key=lambda a: (not warm.get(a), (self._load[a] + 1) / resources[a]["cores"]),
                )
            self._load[worker := self._homes[builder, group]] += 1
            return worker

    def _run(self, worker: str, task: Task, required: Sequence[BuildRecord]) -> Any:
        key = f"{task.cell.slug}-{uuid.uuid4().hex}"
        future = self._client.submit(remote.work, task, required, key, key=key, workers=[worker])
        try:
            # Dask would keep a lost worker's task waiting for it, for ever.
            while worker in self._workers():
                if self.cancel.is_set():
                    raise BuildError("Cancelled.")
                try:
                    return future.result(POLL_SECONDS)
                except (asyncio.TimeoutError, TimeoutError):
                    continue
                except (KilledWorker, CancelledError):
                    break
            raise _lost(worker)
        finally:
            future.release()

    def _send(self, worker: str, sha256: str) -> None:
        path, transfer = self._store.path(sha256), uuid.uuid4().hex
        blob = Blob(sha256=sha256, size=path.stat().st_size)
        with path.open("rb") as file:
            for offset in range(0, blob.size, remote.CHUNK):
                self._ask(
                    worker, remote.write_chunk, blob, offset, file.read(remote.CHUNK), transfer
                )

    def _receive(self, worker: str, blob: Blob) -> None:
        transfer = uuid.uuid4().hex
        for offset in range(0, blob.size, remote.CHUNK):
            content = self._ask(worker, remote.read_chunk, blob.sha256, offset)
            remote.receive(self._store, blob, offset, content, transfer)

    def _ask(self, worker: str, function: Callable[..., object], *arguments: object) -> Any:
        if self.cancel.is_set():
            raise BuildError("Cancelled.")
        try:
            return self._client.run(function, *arguments, workers=[worker])[worker]
        except (OSError, KeyError) as error:
            raise _lost(worker) from error

    def _workers(self) -> dict[str, dict[str, Any]]:
        try:
            identity = self._client.sync(self._client.scheduler.identity, n_workers=-1)
        except (OSError, AttributeError) as error:  # a closed client has no scheduler
            raise HostError("The scheduler went away.", "Start it again, and rerun.") from error
        workers: dict[str, dict[str, Any]] = identity["workers"]
        for address in workers:
            require_private(address)
        return workers


def _lost(worker: str) -> LostJobError:
    return LostJobError(f"The worker {worker} was lost.", "Check that machine, and run this again.")
