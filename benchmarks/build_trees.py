"""CMake build trees as the farm configures them, for Ninja alone to build."""

import json
import re
import sys
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from benchmarks.measuring import measure
from buildfarm.engine.runner import WORK
from buildfarm.engine.store import Store
from buildfarm.matrix.loading import load_matrix
from buildfarm.pipeline.farm import Settings, run_tasks
from buildfarm.pipeline.job import job_command, seed
from buildfarm.pipeline.local import open_workshop
from buildfarm.pipeline.selection import select_tasks
from buildfarm.pipeline.workshop import job_folder
from buildfarm.sources.fetch import fetch_source

BUILD = "recipe/build/Release"
CONFIGURED = 75
STOP_ONCE_CONFIGURED = f"""
import pathlib, sys
from conan.tools.cmake import CMake
def note_goals(self, target=None):
    pathlib.Path("goals").write_text(" ".join(target or ()))
    sys.exit({CONFIGURED})
CMake.build = note_goals
"""
# A HIP unit gets the id that hipcache gives it, so that the two sides' objects can be compared.
CCACHE_LAUNCHER = """#!/usr/bin/python3 -IS
import os, sys
sys.path.insert(0, "/opt/hipcache/lib")
command = sys.argv[1:]
if "hip" in command or "-xhip" in command:
    sys.pycache_prefix = "/cache/bytecode"
    from hipcache.plan import with_unit_id
    command = with_unit_id(command)
os.execvpe("ccache", ["ccache", *command], {**os.environ, "CCACHE_DIR": "/cache/ccache"})
"""
FIRST_INCLUDE = re.compile(r"(?:\s|//.*\n|/\*(?:[^*]|\*(?!/))*\*/)*#include.*\n")


def built_folder(task, home):
    return job_folder(Store(home / "cache"), task.cell) / "work" / BUILD


class Unit(NamedTuple):
    output: str
    source: str


class Tree:
    def __init__(self, task, shop, stock):
        self.task, self.shop = task, shop
        self.folder = job_folder(shop.store, task.cell)
        self.build_folder = built_folder(task, shop.store.root.parent)
        self.command = job_command(task, shop)
        sources = {source.pin: fetch_source(source, shop.store) for source in task.spec.sources}
        required = run_tasks(task.requires, Store(), Settings(), lambda cell, stage: None)
        seed(self.folder, task, sources, list(required.values()), shop)
        if stock:
            (self.folder / "launcher/hipcache").write_text(CCACHE_LAUNCHER)
        with (self.folder / "work/recipe/conanfile.py").open("a") as conanfile:
            conanfile.write(STOP_ONCE_CONFIGURED)
        self.configuring, _ = measure(lambda: self.run(*self.command.argv, status=CONFIGURED))
        self.goals = (self.build_folder / "goals").read_text().split()
        listing = self.ninja("-t", "commands", *self.goals)
        found = re.findall(r"(?m) -o ((\S+)\.o(?:bj)?) (?:-x \S+ )?-c (\S+)$", listing)
        # By a name that is the same on both systems.
        self.units = {name: Unit(output, source) for output, name, source in found}

    def run(self, *argv, status=0):
        jobserver = self.shop.jobserver
        command = replace(
            self.command,
            argv=argv,
            mounts=[*self.command.mounts, jobserver.mount],
            env={**self.command.env, **jobserver.env, "HIPCACHE_LOG": f"{WORK}/hipcache.log"},
        )
        with jobserver.slot(self.shop.cancel), (self.folder / "log").open("wb") as log:
            failed = self.shop.runner.run(command, log) != status
        output = (self.folder / "log").read_text(errors="replace")
        return sys.exit(output[-3000:]) if failed else output

    def ninja(self, *arguments):
        script = f'cd {BUILD} && . generators/conanbuild.sh && exec ninja "$@"'
        return self.run("sh", "-c", script, "ninja", *arguments)

    def build(self, units):
        if units:
            self.ninja(*(unit.output for unit in units))

    def precompile_headers(self, units):
        """By building the HIP and C++ units with nothing left in them but their first #include."""
        paths = {unit: self.folder / "work" / Path(unit.source).relative_to(WORK) for unit in units}
        # A generated source is not there yet.
        units = [unit for unit, path in paths.items() if path.suffix != ".c" and path.exists()]
        texts = {paths[unit]: paths[unit].read_text() for unit in units}
        for path, text in texts.items():
            path.write_text(first[0] if (first := FIRST_INCLUDE.match(text)) else "")
        self.build(units)
        for path, text in texts.items():
            path.write_text(text)

    def misses(self):
        records = map(json.loads, (self.folder / "work/hipcache.log").read_text().splitlines())
        return Counter(event for record in records for event in record["events"] if "miss" in event)


@contextmanager
def configured_trees(selector, matrix, home, *, stock=False):
    """With `stock`, ccache takes hipcache's place. Either keeps its cache in `home`."""
    tasks = select_tasks(load_matrix(matrix), [selector]).tasks
    megabytes = max(task.megabytes_per_compile for task in tasks)
    with open_workshop(Store(home / "cache"), Settings(), megabytes) as shop:
        yield [Tree(task, shop, stock) for task in tasks]
