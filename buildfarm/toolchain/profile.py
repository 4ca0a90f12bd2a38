"""How a toolchain builds for a system and a row: compiler flags, and the Conan profile."""

import json
from dataclasses import dataclass

from buildfarm.model.platform import Row, System
from buildfarm.toolchain.container import Flags, Lock

SDK = "/opt/sdk"
SYSROOT = "/opt/sysroot"
BUILD_ENV = {
    "SOURCE_DATE_EPOCH": "315532800",  # 1980, the first date that zip can hold
    "PYTHONHASHSEED": "0",
    "COMPRESSED_BUNDLE_FORMAT_VERSION": "2",  # runtimes before mid-2025 cannot load clang 22's 3
}
PREFIX_MAPS = ("/build/recipe/src/=", "/build/=", "/opt/=")


@dataclass(frozen=True)
class Platform:
    toolchain: Lock
    system: System | None
    sysroot: Lock | None
    row: Row | None

    @property
    def windows(self) -> bool:
        return self.system is not None and "windows" in self.system.triple

    @property
    def flags(self) -> Flags:
        own = self.sysroot.declaration.flags if self.sysroot else Flags()
        target = [f"--target={self.system.triple}"] if self.system else []
        # Of several maps that fit, clang takes the last.
        maps = [f"-ffile-prefix-map={entry}" for entry in reversed(PREFIX_MAPS)]
        return Flags(
            compile=(*target, *own.compile, *maps),
            cxx=own.cxx,
            link=(*own.link, f"-L{SDK}/lib", *(["-lsdk-support"] if self.sysroot else [])),
        )

    @property
    def hip_flags(self) -> tuple[str, ...]:
        if self.row is None:
            return ()
        return (
            f"--rocm-path={SDK}",
            f"--rocm-device-lib-path={SDK}/amdgcn/bitcode",
            f"--hip-version={self.row.hip_version}",
            f"-mcode-object-version={self.row.code_object_version}",
            *(["--offload-compress"] if self.row.loads_compressed else []),
        )

    def sdk_description(self) -> str:
        """What containers/scripts/make_sdk.py reads."""
        libraries = self.row.libraries if self.row else {}
        description = {
            "row": self.row and self.row.name,
            "windows": self.windows,
            "libraries": {
                name: names.windows[0] if self.windows else names.linux
                for name, names in libraries.items()
            },
            **self.flags.model_dump(),
            "hip": self.hip_flags,
            "notices": self.toolchain.declaration.notices,
            "sysroot_notices": self.sysroot.declaration.notices if self.sysroot else {},
        }
        return json.dumps(description, indent=1)

    def build_profile(self) -> str:
        return _render({"settings": self._settings("Linux")})

    def host_profile(self, targets: tuple[str, ...], options: dict[str, str]) -> str:
        settings = self._settings("Windows" if self.windows else "Linux")
        flags = self.flags
        conf: dict[str, object] = {
            "tools.build:compiler_executables": {
                "c": "clang",
                "cpp": "clang++",
                "rc": "llvm-windres",
            },
            "tools.build:cflags": list(flags.compile),
            "tools.build:cxxflags": [*flags.compile, *flags.cxx],
            "tools.build:exelinkflags": list(flags.link),
            "tools.build:sharedlinkflags": list(flags.link),
            "tools.build:jobs": 0,  # given -j, Ninja ignores the jobserver
            "tools.build.cross_building:can_run": False,
            "tools.cmake.cmaketoolchain:generator": "Ninja",
            "user.buildfarm:sdk": SDK,
        }
        if self.row:
            settings["rocm"] = self.row.name
            conf["tools.cmake.cmaketoolchain:user_toolchain"] = [f"{SDK}/toolchain.cmake"]
            conf["user.buildfarm:hip_flags"] = list(self.hip_flags)
            conf["user.buildfarm:code_object_version"] = self.row.code_object_version
        if targets:
            settings["gfx"] = ",".join(sorted(targets))
        return _render(
            {
                "settings": settings,
                "options": {f"&:{name}": value for name, value in options.items()},
                "conf": {name: str(value) for name, value in conf.items()},
                "buildenv": BUILD_ENV,
            }
        )

    def _settings(self, os: str) -> dict[str, str]:
        return {
            "os": os,
            "arch": "x86_64",
            "build_type": "Release",
            "compiler": "clang",
            "compiler.version": str(self.toolchain.declaration.llvm),
            "compiler.libcxx": "libstdc++11",
        }


def _render(sections: dict[str, dict[str, str]]) -> str:
    return "\n".join(
        f"[{section}]\n" + "".join(f"{name}={value}\n" for name, value in entries.items())
        for section, entries in sections.items()
    )
