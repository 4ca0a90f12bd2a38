"""What the runtime's recipes share. The others hold a link to this file.

It goes with rocm-base's RocmRecipe, and acts on the `recipe` section of conandata.yml.
"""

import shutil
from pathlib import Path

from conan.errors import ConanInvalidConfiguration
from conan.tools.cmake import CMake
from conan.tools.files import copy

FLAGS = ("cflags", "cxxflags", "exelinkflags", "sharedlinkflags")
SYSROOT_FLAGS = ("--sysroot", "-L", "-lsdk-support")
# The projects' version scripts name symbols that only some of their configurations have.
LINK_FLAGS = ["-Wl,--undefined-version", "-Wl,--as-needed"]


class RuntimeRecipe:
    def export(self):
        shutil.copyfile(__file__, Path(self.export_folder, "runtime_recipe.py"))

    def validate(self):
        if self.settings.os != "Linux":
            raise ConanInvalidConfiguration("On Windows, the runtime comes with the driver.")

    def configure(self):
        """Builds for the toolchain's own system, as the LLVM that is linked in was."""
        for name in FLAGS:
            flags = self.conf.get(f"tools.build:{name}", default=[], check_type=list)
            kept = [flag for flag in flags if not flag.startswith(SYSROOT_FLAGS)]
            self.conf.define(f"tools.build:{name}", kept + (LINK_FLAGS if "link" in name else []))
        self.conf.unset("tools.cmake.cmaketoolchain:user_toolchain")

    def own_variables(self):
        return {}

    def build(self):
        recipe = self.conan_data["recipe"]
        for source, folder in recipe["folders"].items():
            self.unpack(source, folder)
        self.apply_patches()
        prefixes = [each.package_folder for each in self.dependencies.host.values()]
        prefixes.append(f"/usr/lib/llvm-{self.settings.compiler.version}")
        variables = {"CMAKE_PREFIX_PATH": ";".join(prefixes), **self.own_variables()}
        cmake = self.configure_cmake(variables=variables, build_script_folder=recipe.get("project"))
        cmake.build(target=recipe.get("targets"))

    def install(self):
        CMake(self).install()

    def package(self):
        """With the libraries that it loads, so that the archive runs by itself."""
        self.install()
        package = Path(self.package_folder)
        for unwanted in ("share", "lib/pkgconfig"):  # documents, and paths of this build
            shutil.rmtree(package / unwanted, ignore_errors=True)
        if libraries := [file for file in package.glob("lib/*.so*") if not file.is_symlink()]:
            self.call("llvm-strip", *sorted(libraries))
        for dependency in self.dependencies.host.values():
            root = Path(dependency.package_folder)
            copy(self, "*.so.*", root / "lib", package / "lib")
            copy(self, "*", root / "licenses", package / "licenses")
        self.package_licenses(**self.conan_data["recipe"]["licenses"])

    def package_info(self):
        """Consumers use the projects' own CMake packages."""
        self.cpp_info.set_property("cmake_find_mode", "none")
        self.cpp_info.builddirs = [""]
        if not Path(self.package_folder, "include").is_dir():
            self.cpp_info.includedirs = []
