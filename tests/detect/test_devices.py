"""Listings in a child process. The HIP libraries built here are test doubles; Vulkan is real."""

import os
import shlex
from pathlib import Path

import pytest

from buildfarm.client.detect.devices import hip_devices, hip_index, vulkan_devices
from buildfarm.client.detect.gpu import Gpu
from buildfarm.model.errors import HostError

DOUBLE = Path(__file__).parents[2] / "containers/doubles/hip_runtime.c"
EXTRA = r"""
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int hipDeviceGetPCIBusId(char *text, int size, int device) {
    if (getenv("CRASH") || getenv("HIP_VISIBLE_DEVICES")) abort();
    if (getenv("HANG")) sleep(60);
    puts("noise");
    fflush(stdout);
    snprintf(text, size, "0000:%02X:00.0", 0xC1 + device);
    return 0;
}
"""


@pytest.fixture(scope="module")
def runtime(toolchain, tmp_path_factory):
    folder, tools = tmp_path_factory.mktemp("hip"), toolchain("5.7", "linux")
    (folder / "double.c").write_text(f"#define hipDeviceGetPCIBusId replaced\n{DOUBLE.read_text()}")
    (folder / "extra.c").write_text(EXTRA)
    command = shlex.split("-shared -fPIC double.c extra.c -o libamdhip64.so.5")
    tools.run([*tools.cc, *command, *tools.link_flags], folder)
    return folder / "libamdhip64.so.5"


def listing(runtime, targets, timeout=30, **variables):
    return hip_devices(runtime, {**os.environ, "HIP_DOUBLE_DEVICE": targets, **variables}, timeout)


@pytest.mark.parametrize(("targets", "index"), [("gfx1036,gfx1030", 1), ("gfx1030,gfx1036", 0)])
def test_failure_14_the_index_comes_from_hip_s_own_list(runtime, targets, index):
    devices = listing(runtime, targets, HIP_VISIBLE_DEVICES="1")
    assert [device.target for device in devices] == targets.split(",")
    assert hip_index(Gpu("gfx1030"), devices) == index
    assert hip_index(Gpu("gfx803"), devices) is None


def test_twins_are_told_apart_by_address(runtime):
    devices = listing(runtime, "gfx900:xnack-,gfx900:xnack-")
    assert [(device.bus, device.xnack) for device in devices] == [(0xC1, False), (0xC2, False)]
    assert hip_index(Gpu("gfx900", address="0000:c2:00"), devices) == 1


def test_no_device_is_an_empty_list(runtime):
    assert listing(runtime, "") == ()


def test_a_crash_a_hang_and_a_bad_file_are_errors(runtime, tmp_path):
    with pytest.raises(HostError, match="crashed"):
        listing(runtime, "gfx803", CRASH="1")
    with pytest.raises(HostError, match=r"within 0\.5 s"):
        listing(runtime, "gfx803", timeout=0.5, HANG="1")
    with pytest.raises(HostError, match="No such file"):
        listing(tmp_path / "absent.so", "gfx803")


def test_failure_17_vulkan_is_asked_in_a_child_process():
    """Needs the Vulkan loader and Mesa's software driver."""
    software = next(device for device in vulkan_devices() if device.driver == "llvmpipe")
    assert (software.vendor, software.name[:8], software.driver_info[:4]) == (
        0x10005,
        "llvmpipe",
        "Mesa",
    )
    assert not software.shows(Gpu("gfx803", pci_id=software.pci_id))
    assert "libvulkan" not in Path("/proc/self/maps").read_text()


def test_a_loader_with_no_driver_lists_nothing(tmp_path):
    assert vulkan_devices({"VK_ICD_FILENAMES": str(tmp_path / "absent.json")}) == ()
