"""What llama.cpp and llama.cpp-vulkan share."""

import re
import shutil
from io import StringIO
from pathlib import Path

from conan.errors import ConanException
from conan.tools.files import copy, save

PROGRAMS = ("llama-cli", "llama-server", "llama-bench", "llama-quantize", "test-backend-ops")
LICENSES = ("licenses/LICENSE-*", "vendor/**/LICENSE*")


class LlamaRecipe:
    """Goes with rocm-base's RocmRecipe."""

    def export(self):
        """`exports` would keep a link to this file as a link."""
        shutil.copyfile(__file__, Path(self.export_folder, "llama_recipe.py"))

    def source(self):
        url = self.conan_data["sources"][str(self.version)]["llama.cpp"]["url"]
        if sdist := re.match(r"pkg:pypi/llama-cpp-python@([^?#]+)", url):
            vendored = f"llama_cpp_python-{sdist[1]}/vendor/llama.cpp"
            self.unpack("llama.cpp", members=[vendored], strip=3)
        else:
            self.unpack("llama.cpp")

    def revision_variables(self):
        """What `--version` prints. Upstream asks git, which a pinned source does not bring."""
        build = re.fullmatch(r"b(\d{1,6})", str(self.version))
        return {
            "LLAMA_BUILD_NUMBER": build[1] if build else "0",
            "LLAMA_BUILD_COMMIT": self.version,
        }

    def link_variables(self):
        """Upstream leaves out -pthread in places, which glibc needs before 2.34."""
        script = Path(self.generators_folder, "link.cmake")
        save(self, script, "link_libraries(-pthread)\n")
        return {"CMAKE_PROJECT_llama.cpp_INCLUDE": script}

    def build_programs(self, cmake):
        cmake.build(target=list(PROGRAMS))
        self.check_cpu_variants()

    def check_cpu_variants(self):
        """Under SOURCE_DATE_EPOCH, ggml turns its vector extensions off without a word."""
        for variant, wanted in (("x64", False), ("haswell", True)):
            (library,) = Path(self.build_folder, "bin").glob(f"*ggml-cpu-{variant}.*")
            listing = StringIO()
            symbol = "--disassemble-symbols=ggml_vec_dot_q4_0_q8_0"
            self.call("llvm-objdump", symbol, library, stdout=listing)
            if bool(re.search(r"vpmaddubsw\s.*%ymm", listing.getvalue())) != wanted:
                raise ConanException(f"{library.name} {'lacks' if wanted else 'needs'} AVX2.")

    def package_programs(self):
        folder = Path(self.package_folder, "bin")
        copy(self, "*", Path(self.build_folder, "bin"), folder)
        self.call(
            "llvm-strip", *(file for file in sorted(folder.iterdir()) if not file.is_symlink())
        )
        source = Path(self.source_folder)
        vendored = {
            file.name.partition("-")[2] or file.parent.name: file
            for pattern in LICENSES
            for file in source.glob(pattern)
        }
        self.package_licenses(**{**vendored, "llama.cpp": "LICENSE"})

    def package_info(self):
        self.cpp_info.includedirs = []
        self.cpp_info.libdirs = []
