"""Runs in a toolchain: makes /opt/sdk for one row and system, as sdk.json describes them.

The SDK holds the ROCm headers apart from the image's own, device bitcode, link stubs that have
only the row's symbols, and CMake packages for those.
"""

import json
import re
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path
from string import Template
from typing import Any

INPUTS = Path("/inputs")
SDK = Path("/opt/sdk")
SYSROOT = Path("/opt/sysroot")
DOUBLE_SOURCE = INPUTS / "containers/doubles/hip_runtime.c"
HEADER_FOLDERS = ("hip", "hipblas", "hipblas-common", "hsa", "rocblas")
VERSION_HEADERS = {
    "hip": "hip/hip_version.h",
    "hipblas": "hipblas/hipblas-version.h",
    "rocblas": "rocblas/internal/rocblas-version.h",
}
HIP_ERROR_NO_DEVICE = 100


def run(*argv: object) -> None:
    subprocess.run([str(argument) for argument in argv], check=True)


def copy_headers(windows: bool) -> None:
    for name in HEADER_FOLDERS:
        if Path("/usr/include", name).is_dir():
            shutil.copytree(Path("/usr/include", name), SDK / "include" / name, symlinks=True)
    if windows:
        # HIP takes `long` for 64 bits on every compiler but MSVC.
        guard = re.compile(r"_MSC_VER(?=\)?\s+static_assert\(sizeof\((unsigned )?long\))")
        for header in (SDK / "include/hip/amd_detail").glob("*.h"):
            header.write_text(guard.sub("_WIN32", header.read_text()))


def copy_bitcode(windows: bool) -> None:
    resources = subprocess.check_output(["clang", "-print-resource-dir"], text=True).strip()
    shutil.copytree(Path(resources, "amdgcn/bitcode"), SDK / "amdgcn/bitcode")
    for bitcode in (SDK / "amdgcn/bitcode").iterdir() if windows else ():
        # Linking refuses modules that disagree on wchar_t, though no device function uses it.
        text = subprocess.check_output(["llvm-dis", "-o", "-"], input=bitcode.read_bytes())
        narrowed = text.replace(b'!"wchar_size", i32 4', b'!"wchar_size", i32 2')
        subprocess.run(["llvm-as", "-o", bitcode], input=narrowed, check=True)


def windows_name(symbol: str) -> str:
    mangled = re.match(r"_Z(\d+)(.*)", symbol)
    return mangled[2][: int(mangled[1])] if mangled else symbol


def link_library(sdk: dict[str, Any], name: str, path: Path, behaviour: Path | None = None) -> None:
    """A library with the row's exports. Those that `behaviour` lacks only return an error."""
    nodes = defaultdict(list)
    for line in (INPUTS / f"containers/abi/{sdk['row']}/{name}.txt").read_text().split():
        symbol, _, node = line.partition("@")
        nodes[node].append(windows_name(symbol) if sdk["windows"] else symbol)
    symbols = sorted({symbol for members in nodes.values() for symbol in members})
    compiler = ["clang", *sdk["compile"], "-w", "-fPIC"]
    objects, defined = [], []
    if behaviour:
        run(*compiler, "-O1", "-c", behaviour, "-o", "behaviour.o")
        listing = ["llvm-nm", "--defined-only", "--format=just-symbols", "behaviour.o"]
        objects, defined = ["behaviour.o"], subprocess.check_output(listing, text=True).split()
    body = f"(void) {{ return {HIP_ERROR_NO_DEVICE}; }}\n"
    Path("stub.c").write_text("".join(f"int {s}{body}" for s in symbols if s not in defined))
    if sdk["windows"]:
        Path("exports.def").write_text(f"LIBRARY {path.name}\nEXPORTS\n" + "\n".join(symbols))
        exports = ["exports.def", f"-Wl,--out-implib,{SDK}/lib/lib{name}.a"]
    else:
        script = [f"{node} {{ {'; '.join(members)}; }};" for node, members in nodes.items() if node]
        Path("exports.map").write_text("\n".join(script) or "{ global: *; };")
        exports = ["-Wl,--version-script=exports.map", f"-Wl,-soname,{path.name}"]
    path.parent.mkdir(parents=True, exist_ok=True)
    run(*compiler, *sdk["link"], "-shared", "stub.c", *objects, *exports, "-o", path)


def make_stubs(sdk: dict[str, Any]) -> None:
    for name, file in sdk["libraries"].items():
        link_library(sdk, name, SDK / ("bin" if sdk["windows"] else "lib") / file)
        if not sdk["windows"]:
            (SDK / f"lib/lib{name}.so").symlink_to(file)
    if DOUBLE_SOURCE.exists():
        link_library(sdk, "amdhip64", SDK / "double" / sdk["libraries"]["amdhip64"], DOUBLE_SOURCE)


def make_support_library(sdk: dict[str, Any]) -> None:
    """What code from clang needs and the sysroots' libraries lack, or have in another form."""
    sources = sorted(INPUTS.glob("containers/scripts/support/*.cpp"))
    run("clang++", *sdk["compile"], *sdk["cxx"], "-O2", "-fvisibility=hidden", "-c", *sources)
    run("llvm-ar", "rcsD", SDK / "lib/libsdk-support.a", *(f"{s.stem}.o" for s in sources))


def write_cmake(sdk: dict[str, Any]) -> None:
    values = {
        "sdk": SDK,
        "suffix": ".a" if sdk["windows"] else ".so",
        "hip_flags": " ".join(sdk["hip"]),
        "cxx_flags": " ".join(sdk["compile"] + sdk["cxx"]),
    }

    def write(template: str, path: str, **more: str) -> None:
        text = (INPUTS / "containers/scripts/cmake" / template).read_text()
        (SDK / path).parent.mkdir(parents=True, exist_ok=True)
        (SDK / path).write_text(CMakeTemplate(text).substitute(values, **more))

    write("toolchain.cmake", "toolchain.cmake")
    write("hip-lang.cmake", "lib/cmake/hip-lang/hip-lang-config.cmake")
    for name, header in VERSION_HEADERS.items():
        text = (SDK / "include" / header).read_text()
        parts = re.findall(r"(?im)^#define \w*version_?(?:major|minor|patch)\s+(\d+)", text)
        config = f"lib/cmake/{name}/{name}-config"
        write("hip.cmake" if name == "hip" else "library.cmake", f"{config}.cmake", name=name)
        write("version.cmake", f"{config}-version.cmake", version=".".join(parts[:3]))


class CMakeTemplate(Template):
    delimiter = "@"


def main() -> None:
    sdk = json.loads((INPUTS / "sdk.json").read_text())
    for folder in ("lib", "licenses"):
        (SDK / folder).mkdir()
    for root, notices in ((Path("/"), sdk["notices"]), (SYSROOT, sdk["sysroot_notices"])):
        for name, path in notices.items():
            shutil.copyfile(root / path, SDK / "licenses" / f"{name}.txt")
    if SYSROOT.exists():
        make_support_library(sdk)
    if sdk["row"]:
        copy_headers(sdk["windows"])
        copy_bitcode(sdk["windows"])
        make_stubs(sdk)
        write_cmake(sdk)


if __name__ == "__main__":
    main()
