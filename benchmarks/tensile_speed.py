"""Times a cold `buildfarm build` of a tensile cell against stock TensileCreateLibrary.

Both get the same logic, image and cores. The farm's time includes unpacking, Conan, the audit
and packing; the stock time is TensileCreateLibrary alone. Their files must be equal.

    python -m benchmarks.tensile_speed [TARGET[+asm]] [--jobs N]
"""

import argparse
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

from benchmarks.measuring import cold_home, measure
from buildfarm.engine.bubblewrap import BubblewrapRunner
from buildfarm.engine.runner import WORK, Command, Mount, hand_over
from buildfarm.engine.store import Store
from buildfarm.matrix.loading import load_matrix
from buildfarm.model.paths import packaged_data
from buildfarm.pipeline.selection import select_tasks
from buildfarm.sources.fetch import fetch_source
from buildfarm.toolchain.sandbox import prepare_sandbox

sys.path.append(str(packaged_data() / "recipes/tensile/all/driver"))
import logic

MUST_REACH, AIM = 1.5, 2.5
MATRIX = packaged_data() / "matrix.yaml"
# The command line of rocBLAS's CMake.
STOCK = """python3 tensile/Tensile/bin/TensileCreateLibrary --merge-files --separate-architectures
    --lazy-library-loading --no-short-file-names --no-library-print-debug
    --code-object-version=default --cxx-compiler=hipcc --library-format=msgpack
    --architecture={target} --jobs={jobs} logic output HIP"""


def prepare_stock(task, store, folder, jobs):
    spec, (target,) = task.spec, task.spec.targets
    for source in spec.sources:
        (folder / source.name).mkdir(parents=True)
        tar = ["tar", "-xf", fetch_source(source, store), "--strip-components=1"]
        subprocess.run(tar, cwd=folder / source.name, check=True)
    tuned = logic.treatment(target, asm="asm" in task.cell.variants)
    schedule = logic.schedule_name(folder / "tensile", target)
    files = logic.select(folder / "rocblas" / logic.FOLDER, target, schedule, tuned)
    logic.write(files, folder / "logic")
    hand_over(folder)
    runner = BubblewrapRunner()
    sandbox = prepare_sandbox(task.files, spec.toolchain, spec.system, store, runner)
    command = Command(
        image=sandbox.image,
        argv=STOCK.format(target=target, jobs=jobs).split(),
        mounts=[Mount(folder, WORK, writable=True)],
    )

    def run():
        with (folder / "log").open("wb") as log:
            if runner.run(command, log):
                sys.exit((folder / "log").read_text(errors="replace")[-2000:])
        paths = (folder / "output/library").iterdir()
        return {p.name: p.read_bytes() for p in paths if p.name != "TensileManifest.txt"}

    return run


def prepare_farm(cell, store, home, jobs):
    env = cold_home(home, store)
    command = [sys.executable, "-m", "buildfarm", "build", cell, f"--matrix={MATRIX}", "--json"]
    command.append(f"--jobs={jobs}")

    def run():
        (built,) = json.loads(subprocess.check_output(command, env=env))["built"]
        print(f"{built['id']}: sha256 {built['sha256']}")
        with zipfile.ZipFile(built["path"]) as archive:
            names = (n for n in archive.namelist() if n.startswith("rocblas/") and n[-1] != "/")
            return {Path(name).name: archive.read(name) for name in names}

    return run


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("target", nargs="?", default="gfx803")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    cell = f"tensile@5.5.1/any/5.7/{options.target}"
    (task,) = select_tasks(load_matrix(MATRIX), [cell]).tasks
    store = Store()
    with store.in_use(), store.scratch() as scratch:
        stock = prepare_stock(task, store, scratch / "stock", options.jobs)
        farm = prepare_farm(cell, store, scratch / "home", options.jobs)
        theirs, expected = measure(stock)
        ours, found = measure(farm)
    print(f"stock {theirs}\nfarm  {ours}")
    if differing := sorted(n for n in expected | found if expected.get(n) != found.get(n)):
        sys.exit(f"{len(differing)} files differ from stock, such as {differing[0]}")
    ratio = theirs.wall / ours.wall
    print(f"{len(found)} files, all equal. {ratio:.2f}x (must reach {MUST_REACH}x, aim {AIM}x)")
    sys.exit(ratio < MUST_REACH)


if __name__ == "__main__":
    main()
