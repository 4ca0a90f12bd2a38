"""Times llama.cpp's builds against upstream's CMake, Ninja and ccache, and compares their objects.

    python -m benchmarks.llama_speed FOLDER [W1 W2 W3 W4] [--sample UNITS [--seed N]]

docs/performance.md has the works and the method. FOLDER keeps the caches and figures, so that a
stopped run goes on, and a sample of W2 or W3 can follow a whole W1. Delete it to measure afresh.
"""

import argparse
import json
import random
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.build_trees import built_folder, configured_trees
from benchmarks.measuring import Figures, cold_home, measure
from buildfarm.engine.store import Store, remove_tree
from buildfarm.model.paths import packaged_data

FOUR, TWO, ONE = "llama.cpp/*/7.2/gfx120*", "llama.cpp/*/7.2/rdna4", "llama.cpp/linux/7.2/gfx1201"
UNUSED_FUNCTION = (
    "conanfile.py",
    "self.apply_patches()",
    'self.apply_patches(); self.edit("ggml/src/ggml-cuda/common.cuh", r"\\Z", '
    '"static __device__ inline int unused_twice(int x) { return 2 * x; }\\n")',
)
NEIGHBOURING_PIN = (
    "conandata.yml",
    "0.3.38\n      sha256: 0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f",
    "0.3.36\n      sha256: 832db0699007f1be95a7e41ef12e88926b02ba836461e36a36372db2760c1a2e",
)
ITS_PATCH = ("patches/mingw-static-helpers.patch", " server-connect.cpp", " server-http.cpp")


class Work(NamedTuple):
    must_reach: float
    cells: dict[str, str]  # by side
    changes: tuple[tuple[str, str, str], ...] = ()  # to the recipe, after W1: file, old, new


WORKS = {
    "W1": Work(2, {"stock": TWO, "farm": FOUR}),
    "W2": Work(3, {"stock": TWO, "farm": FOUR}, (UNUSED_FUNCTION,)),
    "W3": Work(2, {"stock": TWO, "farm": FOUR}, (NEIGHBOURING_PIN, ITS_PATCH)),
    "W4": Work(1.15, {"stock": ONE, "farm": ONE}),
}


class Run:
    def __init__(self, folder, sample, seed, cells):
        self.folder, self.sample, self.seed, self.cells = folder.resolve(), sample, seed, cells

    def once(self, name, compute):
        path = self.folder / f"{name}.json"
        if not path.exists():
            path.write_text(json.dumps(compute()))
        return json.loads(path.read_text())

    def matrix(self, name):
        """Beside a copy of the recipe, with the work's changes."""
        recipe = self.folder / name / "recipes/llama.cpp"
        shutil.copytree(packaged_data() / "recipes/llama.cpp", recipe, dirs_exist_ok=True)
        for file, old, new in WORKS[name].changes:
            text = (recipe / "all" / file).read_text()
            assert old in text, f"{file} has changed, and {name} must follow it"
            (recipe / "all" / file).write_text(text.replace(old, new))
        return Path(shutil.copy(packaged_data() / "matrix.yaml", self.folder / name))

    def units(self, tree):
        """A sample is spread evenly over the names, so that it has its share of each kind."""

        def draw():
            names, offset = sorted(tree.units), random.Random(self.seed).random()
            return [names[int((n + offset) * len(names) / self.sample)] for n in range(self.sample)]

        names = self.once(f"sample-{self.sample}-{self.seed}", draw) if self.sample else tree.units
        return [tree.units[name] for name in dict.fromkeys(names) if name in tree.units]

    def home(self, name, side):
        return self.folder / (f"{side}-one" if name == "W4" else side)

    def figures(self, name, side):
        work, matrix, home = WORKS[name], self.matrix(name), self.home(name, side)
        cells = self.cells or work.cells[side]
        if not work.changes:
            remove_tree(home)
        env = cold_home(home, Store())
        if side == "farm" and not self.sample:
            command = [sys.executable, "-m", "buildfarm", "build", cells, f"--matrix={matrix}"]
            return measure(lambda: subprocess.run(command, env=env, check=True))[0]
        with configured_trees(cells, matrix, home, stock=side == "stock") as trees:
            if self.sample:
                return self.extrapolate(trees, side)
            return measure(lambda: [tree.ninja(*tree.goals) for tree in trees])[0]

    def extrapolate(self, trees, side):
        """What is paid once counts once. The units' CPU time is scaled up, and fills all cores."""
        wall = cpu = megabytes = 0
        for tree in trees:
            units = self.units(tree)
            if side == "farm":
                headers, _ = measure(partial(tree.precompile_headers, units))
                wall += tree.configuring.wall + headers.wall
                cpu += tree.configuring.cpu + headers.cpu
            sampled, _ = measure(partial(tree.build, units))
            scaled = sampled.cpu * len(tree.units) / len(units)
            wall, cpu = wall + scaled / tree.shop.jobserver.slots, cpu + scaled
            megabytes = max(megabytes, sampled.megabytes)
        return Figures(wall, cpu, megabytes)

    def time(self, name, side):
        result = self.once(
            f"{name}-{side}", lambda: {"sample": self.sample, "figures": self.figures(name, side)}
        )
        extent = f"from a sample of {result['sample']} units" if result["sample"] else "whole"
        print(f"{name} {side:5} {Figures(*result['figures'])}, {extent}", flush=True)
        return result["sample"], result["figures"][0]

    def check(self, work):
        """Has hipcache put the stock side's objects together from what the farm's cells stored."""
        compared, cells = 0, self.cells or WORKS[work].cells["stock"]
        with configured_trees(cells, self.matrix(work), self.home(work, "farm")) as trees:
            for tree in trees:
                units, stock = self.units(tree), built_folder(tree.task, self.home(work, "stock"))
                tree.build(units)
                if tree.misses():
                    sys.exit(f"{work} left {tree.task.cell} more to compile: {tree.misses()}")
                for name, _ in units:
                    if (tree.build_folder / name).read_bytes() != (stock / name).read_bytes():
                        sys.exit(f"{tree.build_folder / name} differs from {stock / name}")
                compared += len(units)
        return compared

    def reaches_target(self, name):
        (extent, stock), (same_extent, farm) = (self.time(name, s) for s in ("stock", "farm"))
        if extent != same_extent:
            sys.exit(f"The two sides of {name} did different work. Use an empty folder.")
        compared = self.once(f"{name}-check", partial(self.check, name))
        print(f"{name}: all {compared} objects equal the stock ones")
        print(f"{name}: {stock / farm:.2f}x (must reach {WORKS[name].must_reach}x)", flush=True)
        return stock / farm >= WORKS[name].must_reach


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="on the file system of buildfarm's cache")
    parser.add_argument("works", nargs="*", help="of W1 to W4; W2 and W3 include W1")
    parser.add_argument("--sample", type=int, metavar="UNITS")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cells", help="other cells for W4, such as rocBLAS's")
    options = parser.parse_args()
    names = {name.upper() for name in options.works or WORKS}
    if names - WORKS.keys():
        parser.error(f"the works are {', '.join(WORKS)}")
    if options.cells and names != {"W4"}:
        parser.error("--cells goes with W4 alone")
    names |= {"W1"} if names - {"W4"} else set()
    options.folder.mkdir(parents=True, exist_ok=True)
    run = Run(options.folder, options.sample, options.seed, options.cells)
    with Store().in_use():
        reached = [run.reaches_target(name) for name in sorted(names)]
    return not all(reached)


if __name__ == "__main__":
    sys.exit(main())
