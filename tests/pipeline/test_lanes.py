import threading

import pytest

from buildfarm.matrix.loading import load_matrix
from buildfarm.model.paths import packaged_data
from buildfarm.pipeline.selection import select_one
from buildfarm.pipeline.sharing import Lanes
from buildfarm.pipeline.tasks import Planner

PLANNER = Planner(load_matrix(packaged_data() / "matrix.yaml"))


@pytest.mark.parametrize(
    ("first", "second", "waits"),
    [
        ("llama.cpp/linux/7.2/gfx1200", "llama.cpp/windows/7.2/gfx1201", True),  # device code
        ("llama.cpp/linux/7.2/gfx1200", "llama.cpp-vulkan/linux", True),  # host code
        ("llama.cpp/linux/7.2/gfx1200", "llama.cpp/windows/7.2/gfx1100", False),
        ("tensile@5.5.1/any/5.7/gfx803", "tensile@5.5.1/any/5.7/gfx900", False),
    ],
)
def test_only_cells_that_share_compiled_code_take_turns(first, second, waits):
    first, second = (PLANNER.task(select_one(PLANNER.matrix, cell)) for cell in (first, second))
    lanes, entered = Lanes(), threading.Event()

    def enter():
        with lanes.turn(second):
            entered.set()

    with lanes.turn(first):
        threading.Thread(target=enter).start()
        assert entered.wait(0.2 if waits else 60) != waits
    assert entered.wait(60)
