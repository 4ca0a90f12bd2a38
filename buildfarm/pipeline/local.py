"""Building on this machine."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

import psutil

from buildfarm.engine.jobserver import Jobserver
from buildfarm.engine.native import Turns
from buildfarm.engine.runners import choose_runner
from buildfarm.engine.store import Store
from buildfarm.model.errors import BuildfarmError, HostError
from buildfarm.model.record import BuildRecord
from buildfarm.pipeline.farm import Settings, Submit
from buildfarm.pipeline.job import build
from buildfarm.pipeline.native_job import native_task
from buildfarm.pipeline.results import PassedTrials, stored_build, trials_key, with_stored_trials
from buildfarm.pipeline.tasks import Task
from buildfarm.pipeline.trial import run_trials
from buildfarm.pipeline.workshop import Workshop, log_path

MAX_WAITING = 64  # cells that wait for their turn, while later ones use the cores


def slots_for(megabytes_per_compile: int, cores: int, memory: int) -> int:
    return max(1, min(cores, memory // (megabytes_per_compile << 20)))


@contextmanager
def open_workshop(
    store: Store,
    settings: Settings,
    megabytes_per_compile: int,
    report: Callable[[str, str], None] = lambda cell, stage: None,
) -> Iterator[Workshop]:
    memory = settings.memory or psutil.virtual_memory().available
    cores = settings.jobs or len(psutil.Process().cpu_affinity() or [0])
    slots, runner = slots_for(megabytes_per_compile, cores, memory), choose_runner(settings.runner)
    pool = Jobserver if runner.isolated else Turns
    with store.scratch() as scratch, pool(scratch, slots) as jobserver:
        yield Workshop(
            store=store,
            runner=runner,
            jobserver=jobserver,
            memory=memory,
            compile_caches=(store.root if settings.compile_cache else scratch) / "compile",
            silence_limit=settings.silence_limit,
            check_compiles=settings.check_compiles,
            report=report,
        )


@contextmanager
def local_builder(
    tasks: Sequence[Task], store: Store, settings: Settings, report: Callable[[str, str], None]
) -> Iterator[Submit]:
    largest = max(task.megabytes_per_compile for task in tasks)
    with open_workshop(store, settings, largest, report) as shop:
        pool = ThreadPoolExecutor(shop.jobserver.slots + MAX_WAITING)

        def submit(task: Task, required: Sequence[BuildRecord]) -> "Future[BuildRecord]":
            return pool.submit(complete, task, required, shop)

        try:
            yield submit
        finally:
            shop.cancel.set()
            pool.shutdown(cancel_futures=True)


def complete(task: Task, required: Sequence[BuildRecord], shop: Workshop) -> BuildRecord:
    """Does what the store lacks of a task: its build, its trials or both."""
    store, path = shop.store, log_path(shop.store, task.cell)
    task = task if shop.runner.isolated else native_task(task)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with store.exclusive(task.cell.slug), path.open("ab") as log:
            try:
                record = stored_build(task, store, verify=True)
                if record is None:
                    log.truncate(0)
                    record = build(task, required, shop, log)
                    store.save(task.key, record)
                if tried := with_stored_trials(task, record, store):
                    return tried
                trials = run_trials(task, record, shop, log)
                store.save(trials_key(task, record), PassedTrials(trials=trials))
                return record.model_copy(update={"trials": trials})
            except BuildfarmError as error:
                log.write(f"\nbuildfarm: {error}\n".encode())
                raise
    except OSError as error:
        raise HostError(str(error), f"Check the free space in {store.root}.") from error
