"""The llama.cpp recipes' own logic, on the pinned source. Whole builds are the `proof` set's."""

import runpy
import shutil
import subprocess
import tarfile
import zipfile

import pytest
from conan.errors import ConanException

from buildfarm.matrix.loading import load_matrix
from buildfarm.model.paths import packaged_data
from buildfarm.pipeline.selection import select_one
from buildfarm.pipeline.tasks import Planner
from buildfarm.sources.fetch import fetch_source
from tests.toolchains import SHARED_STORE

HIP = packaged_data() / "recipes/llama.cpp/all"
VULKAN = packaged_data() / "recipes/llama.cpp-vulkan/all"
WHEEL = packaged_data() / "recipes/llama-cpp-python/all"
PATCH = ["patch", "-p1", "-F0", "-si"]
COOPMAT = runpy.run_path(str(VULKAN / "coopmat.py"))
BACKEND = "ggml/src/ggml-vulkan"


@pytest.fixture(scope="module")
def plan():
    matrix = load_matrix(packaged_data() / "matrix.yaml")
    planner = Planner(matrix)
    return lambda selector: planner.task(select_one(matrix, selector))


@pytest.fixture(scope="module")
def tree(plan, tmp_path_factory):
    """The ggml folder of the revision that the Vulkan package pins."""
    folder = tmp_path_factory.mktemp("llama")
    (source,) = plan("llama.cpp-vulkan/linux").spec.sources
    with tarfile.open(fetch_source(source, SHARED_STORE), "r|*") as archive:
        for member in archive:
            _, found, rest = member.name.partition("/ggml/src/")
            if found and member.isfile():
                path = folder / "ggml/src" / rest
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(archive.extractfile(member).read())
    return folder


def test_the_two_recipes_hold_the_same_shared_patches():
    shared = [p.relative_to(VULKAN) for p in VULKAN.glob("patches/*")]
    shared = [path for path in shared if (HIP / path).exists()]
    assert len(shared) >= 2
    for path in shared:
        assert (HIP / path).read_bytes() == (VULKAN / path).read_bytes(), path


@pytest.mark.parametrize("os", ["linux", "windows"])
def test_vulkan_and_hip_builds_differ_only_in_their_backend(plan, os):
    hip, vulkan = plan(f"llama.cpp/{os}/7.2/gfx1201").spec, plan(f"llama.cpp-vulkan/{os}").spec
    differing = {name for name, _ in hip.options.items() ^ vulkan.options.items()}
    assert differing == {"GGML_HIP", "AMDGPU_TARGETS", "GGML_VULKAN"}
    assert (vulkan.sources, vulkan.toolchain) == (hip.sources, hip.toolchain)


@pytest.mark.parametrize("row", ["5.7", "6.2", "6.4", "7.2"])
def test_a_wheel_takes_the_libraries_of_its_own_sdist(plan, row):
    wheel = plan(f"llama-cpp-python/linux/{row}/gfx1100").spec
    (libraries,) = wheel.dependencies
    assert [s.sha256 for s in libraries.sources] == [s.sha256 for s in wheel.sources]


@pytest.mark.parametrize("row", ["5.7", "6.2", "6.4", "7.2"])
def test_only_dropped_cards_bundle_blas_and_name_its_release(plan, row):
    spec = plan(f"llama.cpp/linux/{row}/gfx900").spec
    (hipblas,) = spec.dependencies
    assert hipblas.cell.startswith("hipblas@")
    assert spec.info.rocblas == hipblas.info.rocblas
    assert plan(f"llama.cpp/linux/{row}/gfx1100").spec.dependencies == ()


def test_only_rdna4_needs_hipblaslt(plan):
    for cell in ("llama.cpp/linux/7.2/rdna4", "llama-cpp-python/windows/7.2/gfx1201"):
        assert plan(cell).spec.info.rocblas_needs == ("hipblaslt", "hipblaslt/library")
    assert not plan("llama.cpp/linux/7.2/rdna3").spec.info.rocblas_needs


def test_the_pinned_source_keeps_cooperative_matrices_off_where_they_are_false(tree):
    assert COOPMAT["check_driver_gate"](tree / BACKEND) is None


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("AMD_RDNA3 || arch == vk_device_architecture::AMD_RDNA4;", "AMD_RDNA2;"),
        ("|| arch == vk_device_architecture::AMD_RDNA4;", "|| true;"),
        ("return arch == vk_device_architecture::AMD_RDNA3", "return arch != x::AMD_RDNA3"),
        (" || driver_props.driverID == vk::DriverId::eAmdOpenSource) {", ") {"),
        ("if (!ggml_vk_khr_cooperative_matrix_support", "// if (!ggml_vk_khr_cooperative_matrix"),
        ("bool ggml_vk_khr_cooperative_matrix_support", "bool renamed"),
    ],
)
def test_a_weakened_driver_gate_fails_the_build(tree, tmp_path, old, new):
    text = (tree / BACKEND / "ggml-vulkan.cpp").read_text()
    assert old in text
    (tmp_path / "ggml-vulkan.cpp").write_text(text.replace(old, new))
    with pytest.raises(ConanException, match="AMD's own drivers"):
        COOPMAT["check_driver_gate"](tmp_path)


def test_a_shader_compiler_without_cooperative_matrices_fails_the_build(tmp_path):
    commands = tmp_path / "compile_commands.json"
    commands.write_text('[{"command": "clang++ -DGGML_VULKAN_COOPMAT2_GLSLC_SUPPORT -c a.cpp"}]')
    with pytest.raises(ConanException, match="newer glslc"):
        COOPMAT["check_shader_compiler"](commands)


def test_cached_shaders_follow_their_includes_and_flags(toolchain, tmp_path):
    (tmp_path / "cached_glslc.py").write_bytes((VULKAN / "cached_glslc.py").read_bytes())
    (tmp_path / "glslc").write_text('#!/bin/sh\necho "$@" >> calls\nexec glslc "$@"\n')
    (tmp_path / "glslc").chmod(0o755)
    (tmp_path / "a.comp").write_text(
        '#version 450\n#include "size.glsl"\nlayout(local_size_x = SIZE) in;\nvoid main() {}\n'
    )

    def compile_shader(size, *flags):
        """Its SPIR-V or None, and how often glslc has really compiled."""
        (tmp_path / "size.glsl").write_text(f"#define SIZE {size}\n")
        (tmp_path / "a.spv").unlink(missing_ok=True)
        argv = ["python3", "cached_glslc.py", "cache", "./glslc", "a.comp", "-o", "a.spv", *flags]
        failed = toolchain("7.2", "linux").run(argv, tmp_path, check=False).returncode
        code = None if failed else (tmp_path / "a.spv").read_bytes()
        return code, (tmp_path / "calls").read_text().count("-o a.spv")

    first, _ = compile_shader(8)
    assert first.startswith(b"\x03\x02\x23\x07")
    assert compile_shader(8) == (first, 1)
    (entry,) = (tmp_path / "cache").iterdir()
    entry.write_bytes(entry.read_bytes()[:-4])
    assert compile_shader(8) == (first, 2)
    assert compile_shader(16)[0] not in (first, None)
    assert compile_shader(8, "-O")[0] not in (first, None)
    assert compile_shader("nonsense")[0] is None


BFLOAT16_CHECK = r"""
#include <cmath>
#include <initializer_list>
#include "hip/hip_runtime.h"
#include "hip/hip_bfloat16.h"
#include "ggml/src/ggml-cuda/vendors/hip-5.h"

int main() {
    for (uint32_t high = 0; high <= 0xffff; high++) {
        for (uint32_t low : {0, 1, 0x7fff, 0x8000, 0x8001, 0xffff}) {
            const float value = __builtin_bit_cast(float, high << 16 | low);
            const float ours = nv_bfloat16(value), amds = float(hip_bfloat16(value));
            if (std::isnan(value) ? !std::isnan(ours) : ours != amds) return 1;
        }
    }
}
"""


def test_the_hip_5_port_rounds_bfloat16_as_amd_does(toolchain, tree):
    tc = toolchain("5.7", "linux")
    subprocess.run([*PATCH, HIP / "patches/hip-5.patch"], cwd=tree, check=True)
    (tree / "check.cpp").write_text(BFLOAT16_CHECK)
    hip = [*tc.hip_flags, "--cuda-host-only", "-x", "hip"]
    tc.run([*tc.cxx, *tc.link_flags, *hip, "-std=c++17", "check.cpp", "-o", "check"], tree)
    assert tc.run(["./check"], tree, check=False).returncode == 0


@pytest.mark.parametrize(("row", "tag"), [("5.7", "manylinux_2_31_x86_64"), ("7.2", "win_amd64")])
def test_the_wheel_is_tagged_for_its_libraries_and_holds_them(plan, toolchain, tmp_path, row, tag):
    (source,) = plan(f"llama-cpp-python/linux/{row}/gfx1100").spec.sources
    sdist = ["tar", "-xf", fetch_source(source, SHARED_STORE), "--strip-components=1"]
    subprocess.run([*sdist, "--exclude=vendor", "--exclude=.git*"], cwd=tmp_path, check=True)
    subprocess.run([*PATCH, WHEEL / "patches/load-backends.patch"], cwd=tmp_path, check=True)
    shutil.copytree(WHEEL / "wheel", tmp_path / "wheel")
    for path in ("libraries/libllama.so.1", "third-party/hip.txt"):
        (tmp_path / path).parent.mkdir()
        (tmp_path / path).write_text("a stand-in")
    argv = ["python3", "/build/wheel/build_wheel.py", tag, "/build/libraries", "out"]
    toolchain(row, "linux").run(argv, tmp_path)
    (path,) = tmp_path.glob(f"out/*-py3-none-{tag}.whl")
    with zipfile.ZipFile(path) as wheel:
        info = "-".join(path.name.split("-")[:2]) + ".dist-info"
        assert f"Tag: py3-none-{tag}" in wheel.read(f"{info}/WHEEL").decode()
        assert wheel.read("llama_cpp/lib/libllama.so.1") == b"a stand-in"
        assert wheel.read(f"{info}/licenses/third-party/hip.txt") == b"a stand-in"
        assert b"_load_backends()" in wheel.read("llama_cpp/llama_cpp.py")
