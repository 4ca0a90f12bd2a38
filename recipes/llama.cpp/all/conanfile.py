import shutil
from pathlib import Path

from conan import ConanFile
from conan.errors import ConanInvalidConfiguration
from conan.tools.files import copy, save
from llama_recipe import LlamaRecipe

IMPORTED = """\
if(NOT TARGET roc::{name})
  add_library(roc::{name} UNKNOWN IMPORTED)
  set_target_properties(roc::{name} PROPERTIES IMPORTED_LOCATION "{library}")
endif()
"""


class LlamaCpp(ConanFile, LlamaRecipe):
    name = "llama.cpp"
    description = "Runs large language models on an AMD GPU through HIP"
    license = "MIT"
    homepage = "https://github.com/ggml-org/llama.cpp"
    package_type = "application"
    python_requires = "rocm-base/1.0"
    python_requires_extend = "rocm-base.RocmRecipe"
    settings = "os", "arch", "compiler", "build_type", "rocm", "gfx"

    def validate(self):
        if not self.targets:
            raise ConanInvalidConfiguration("Name a target, as in -s gfx=gfx1201.")

    def build(self):
        self.apply_patches()
        variables = {
            **self.revision_variables(),
            **self.link_variables(),
            **self.link_bundled_blas(),
        }
        self.build_programs(self.configure_cmake(variables=variables))

    @property
    def bundled_blas(self):
        """hipBLAS with rocBLAS and its kernels, for a target that the SDK's own do not serve."""
        if "hipblas" not in self.dependencies:
            return None
        return Path(self.dependencies["hipblas"].package_folder)

    def link_bundled_blas(self):
        """The headers stay the SDK's, so that all targets share one compile of the host code."""
        folder, variables = Path(self.generators_folder, "blas"), {}
        for name in ("hipblas", "rocblas") if self.bundled_blas else ():
            pattern = f"lib/*{name}.lib" if self.for_windows else f"lib/lib{name}.so"
            (library,) = self.bundled_blas.glob(pattern)
            config = IMPORTED.format(name=name, library=library.as_posix())
            save(self, folder / f"{name}-config.cmake", config)
            variables[f"{name}_DIR"] = folder
        return variables

    def package(self):
        self.package_programs()
        if not self.bundled_blas:
            return
        programs = Path(self.package_folder, "bin")
        libraries = self.bundled_blas / ("bin" if self.for_windows else "lib")
        for library in libraries.glob("*blas.dll" if self.for_windows else "*blas.so.?"):
            shutil.copy(library, programs)
        copy(self, "rocblas/library/*", libraries, programs)
        copy(self, "licenses/*", self.bundled_blas, self.package_folder)
