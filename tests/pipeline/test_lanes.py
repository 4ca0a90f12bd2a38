import threading

import pytest

from buildfarm.matrix.loading import load_matrix
from buildfarm.model.paths import packaged_data
from buildfarm.pipeline.selection import select_one
from buildfarm.pipeline.sharing import Lanes, is_nearly_compiled
from buildfarm.pipeline.tasks import Planner

PLANNER = Planner(load_matrix(packaged_data() / "matrix.yaml"))


def task(cell):
    return PLANNER.task(select_one(PLANNER.matrix, cell))


def assert_turns(lanes, first, second, waits):
    first, second, entered = task(first), task(second), threading.Event()

    def enter():
        with lanes.turn(second):
            entered.set()

    with lanes.turn(first):
        threading.Thread(target=enter).start()
        assert entered.wait(0.2 if waits else 60) != waits
    assert entered.wait(60)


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
    assert_turns(Lanes(), first, second, waits)


@pytest.mark.parametrize(("second", "waits"), [("windows", False), ("linux", True)])
def test_systems_go_side_by_side_once_the_device_code_is_compiled(second, waits):
    lanes = Lanes()
    with lanes.turn(task("llama.cpp/linux/7.2/gfx1200")):
        pass
    assert_turns(lanes, "llama.cpp/linux/7.2/gfx1201", f"llama.cpp/{second}/7.2/gfx1200", waits)


def test_a_failed_cell_leaves_the_device_code_to_the_next():
    lanes = Lanes()
    with pytest.raises(OSError), lanes.turn(task("llama.cpp/linux/7.2/gfx1200")):
        raise OSError
    assert_turns(lanes, "llama.cpp/linux/7.2/gfx1201", "llama.cpp/windows/7.2/gfx1200", True)


@pytest.mark.parametrize(
    ("last_lines", "slots", "expected"),
    [
        ("-- Configuring done", 2, False),
        ("[380/425] Building CXX object", 2, False),
        ("[380/425] Building CXX object", 32, True),
        ("[410/425] Building CXX object\nwarning: unused", 2, True),
        ("[5/425] Performing build step\n[2/2] Linking the generator", 2, False),
        ("note: see [410/425] above", 2, False),
    ],
)
def test_a_turn_ends_during_ninjas_last_steps(tmp_path, last_lines, slots, expected):
    (tmp_path / "log").write_text("+ conan build\n" * 1000 + last_lines + "\n")
    assert is_nearly_compiled(tmp_path / "log", slots) == expected
