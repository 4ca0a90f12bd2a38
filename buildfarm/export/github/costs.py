"""How long cells take. Kept apart from the recipes, so that a new figure builds nothing again."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from pydantic import Field

from buildfarm.matrix.matrix import Matrix
from buildfarm.model.value import Value
from buildfarm.model.yaml_file import YamlFile, suggest
from buildfarm.pipeline.sharing import sharing_group
from buildfarm.pipeline.tasks import Task

COSTS_FILE = ".github/costs.yml"

Minutes = Annotated[float, Field(ge=0, le=1_000_000)]


class Cost(Value):
    """CPU-minutes for one target."""

    cold: Minutes
    shared: Minutes | None = None  # after another cell of its sharing group; by default as cold


class Costs(Value):
    cores: Annotated[int, Field(ge=1)] = 4
    setup_minutes: Minutes = 10  # for each toolchain's image
    other: Cost = Cost(cold=120)
    packages: dict[str, Cost] = {}

    def cpu_minutes(self, task: Task, *, after_its_group: bool) -> float:
        cost = self.packages.get(task.cell.package, self.other)
        # The native runner has no compile cache.
        is_warm = after_its_group and task.spec.builder == "linux"
        each = cost.shared if is_warm and cost.shared is not None else cost.cold
        return each * max(1, len(task.spec.targets))

    def minutes(self, tasks: Iterable[Task]) -> float:
        """On the clock, for one machine that builds them all."""
        groups, toolchains, cpu = set(), set(), 0.0
        for task in tasks:
            group = sharing_group(task)
            cpu += self.cpu_minutes(task, after_its_group=group in groups)
            groups.add(group)
            toolchains.add(task.spec.toolchain)
        return cpu / self.cores + self.setup_minutes * len(toolchains)


def load_costs(matrix: Matrix, path: Path | None = None) -> Costs:
    beside = matrix.path.parent / COSTS_FILE
    if path is None and not beside.exists():
        return Costs()
    file = YamlFile(path or beside)
    costs = file.validate(Costs)
    for name in costs.packages:
        if name not in matrix.packages:
            hint = suggest(name, matrix.packages)
            raise file.error(("packages", name), "the matrix has no such package", hint)
    return costs
