"""Estimates a cold run of the whole matrix on a cluster, from .github/costs.yml. Nothing is built.

    python -m benchmarks.matrix_estimate [MACHINES ...] [--cores N]

As with `--scheduler`, a sharing group stays on one machine, which builds one cell at a time.
"""

import argparse
from collections import defaultdict

from buildfarm.export.github.costs import load_costs
from buildfarm.matrix.loading import load_matrix
from buildfarm.model.paths import packaged_data
from buildfarm.pipeline.selection import select_tasks
from buildfarm.pipeline.sharing import sharing_group
from buildfarm.pipeline.tasks import with_requirements

SERIAL_MINUTES = 0.5  # of each cell: configuring, linking, packing, the audit and its trials


def group_of(task):
    return task.spec.builder, sharing_group(task)


def estimate(tasks, costs, machines, cores):
    """Minutes until the last cell is done."""
    free, homes, finished, waiting = [0.0] * machines, {}, {}, list(tasks)

    def earliest_start(task):
        ready = max((finished[other.spec.cell] for other in task.requires), default=0)
        home = homes.get(group_of(task))
        return max(ready, min(free) if home is None else free[home])

    while waiting:
        possible = (t for t in waiting if all(r.spec.cell in finished for r in t.requires))
        task = min(possible, key=earliest_start)
        start, group = earliest_start(task), group_of(task)
        minutes = costs.cpu_minutes(task, after_its_group=group in homes) / cores + SERIAL_MINUTES
        home = homes.setdefault(group, free.index(min(free)))
        free[home] = finished[task.spec.cell] = start + minutes
        waiting = [other for other in waiting if other is not task]
    return max(free)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("machines", nargs="*", type=int, default=[1, 8, 64])
    parser.add_argument("--cores", type=int, default=16)
    options = parser.parse_args()
    matrix = load_matrix(packaged_data() / "matrix.yaml")
    costs = load_costs(matrix)
    tasks = with_requirements(select_tasks(matrix, ["*/*/*/*+*"], any_builder=True).tasks).values()
    groups, hours = set(), defaultdict(float)
    for task in tasks:
        group = group_of(task)
        hours[task.cell.package] += costs.cpu_minutes(task, after_its_group=group in groups) / 60
        groups.add(group)
    print(f"{len(tasks)} cells in {len(groups)} groups, {sum(hours.values()):.0f} CPU-hours")
    for package in sorted(hours, key=hours.get, reverse=True)[:5]:
        print(f"  {package}: {hours[package]:.0f}")
    for machines in options.machines:
        print(f"{machines:3} machines: {estimate(tasks, costs, machines, options.cores):.0f} min")


if __name__ == "__main__":
    main()
