"""The rocblas and hipblas recipes' own parts. Whole builds are the `proof` set's."""

import socket

import pytest

from buildfarm.binaries.linkage import read_linkage
from buildfarm.engine.runner import Mount
from buildfarm.matrix.loading import load_matrix
from buildfarm.model.errors import FetchError
from buildfarm.pipeline.selection import select_one
from buildfarm.pipeline.tasks import Planner
from tests.toolchains import DATA

SUPPORT = Mount(DATA.find("recipes/rocblas/all/support"), "/opt/support")
MATRIX = load_matrix(DATA.find("matrix.yaml"))


@pytest.fixture(scope="module")
def planner():
    return Planner(MATRIX)


def cells_of(package):
    return [p for p in MATRIX.all_cells() if p.cell.package == package and not p.excluded]


def test_each_library_gets_the_kernels_of_its_own_sources_and_target(planner):
    cells = cells_of("rocblas")
    versions = {planned.cell.version for planned in cells}
    assert versions == {"5.5.1", "5.7.1", "6.2.4", "6.4.2", "7.1.1", "7.2.0"}
    for planned in cells:
        library = planner.task(planned).spec
        (kernels,) = library.dependencies
        cell = planned.cell
        assert kernels.cell == f"tensile@{cell.version}/any/{cell.sdk}/{cell.target}"
        assert {s.sha256 for s in kernels.sources} <= {s.sha256 for s in library.sources}
        assert library.info.rocblas == kernels.info.rocblas == cell.version


def test_each_hipblas_holds_the_rocblas_of_its_release_and_no_solver(planner):
    cells = cells_of("hipblas")
    assert len(cells) == len([p for p in cells_of("rocblas") if not p.cell.variants]) > 0
    for planned in cells:
        spec = planner.task(planned).spec
        assert [d.cell for d in spec.dependencies] == [spec.cell.replace("hipblas", "rocblas")]
        assert spec.info.rocblas == planned.cell.version
        assert spec.options["BUILD_WITH_SOLVER"] == "OFF"


def test_only_msvc_cells_claim_its_abi_and_need_a_windows_builder(planner):
    kinds = {
        (p.cell.variants, p.builder, planner.task(p).spec.info.compiler_abi)
        for p in cells_of("rocblas")
    }
    assert kinds == {((), "linux", "gnu"), (("msvc",), "windows", "msvc")}


def test_the_default_of_the_5_7_row_is_the_version_that_has_been_built():
    assert select_one(MATRIX, "hipblas/windows/5.7/gfx803").cell.version == "5.5.1"


def test_a_source_out_of_reach_is_named_with_what_to_do(farm, buildfarm, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        result = buildfarm("build", "tensile@6.2.4/any/6.2/gfx900")
    assert result.exit_code == FetchError.exit_code
    assert "Cannot download https://github.com/ROCm/" in result.stderr
    assert "`buildfarm fetch` on a machine that reaches it" in result.stderr


def test_hip_5s_launch_function_is_imported_by_its_plain_name_on_windows(toolchain, tmp_path):
    (tmp_path / "main.cpp").write_text(
        "#include <hip/hip_runtime.h>\n#include <hip/hip_ext.h>\n"
        "int main() { return hipExtModuleLaunchKernel(0, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0); }\n"
    )
    compiler = toolchain("5.7", "windows")
    command = [*compiler.cxx, "-D__HIP_PLATFORM_AMD__", "-I/opt/sdk/include", "main.cpp"]
    command += ["-include", "/opt/support/launch.h", *compiler.link_flags, "-lamdhip64"]
    compiler.run([*command, "-o", "main.exe"], tmp_path, mounts=[SUPPORT])
    imports = read_linkage(tmp_path / "main.exe").imports
    assert imports["amdhip64.dll"] == ("hipExtModuleLaunchKernel",)
