"""Timing, for the benchmarks. Run each from the checkout, as `python -m benchmarks.NAME`."""

import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import NamedTuple

import psutil

RUNS = 7


def best_seconds(command: list[str]) -> float:
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    return min(times)


class Figures(NamedTuple):
    wall: float
    cpu: float
    megabytes: int

    def __str__(self):
        return f"{self.wall:7.1f} s wall {self.cpu:7.1f} s CPU {self.megabytes:6} MB"


def measure(function):
    """Counts the whole machine's CPU time and memory, since containers are not our children."""

    def busy():
        times = psutil.cpu_times()
        return times.user + times.nice + times.system

    started, cpu = time.monotonic(), busy()
    free = least = psutil.virtual_memory().available
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(function)
        while wait([future], timeout=0.5).not_done:
            least = min(least, psutil.virtual_memory().available)
    return Figures(time.monotonic() - started, busy() - cpu, (free - least) >> 20), future.result()


def cold_home(home, store):
    """The environment of a home with the images and downloads, but nothing built or compiled."""
    (home / "cache").mkdir(parents=True, exist_ok=True)
    for name in ("blobs", "images", "locks"):
        with suppress(FileExistsError):
            (home / "cache" / name).symlink_to(store.root / name)
    return {**os.environ, "BUILDFARM_HOME": str(home)}
