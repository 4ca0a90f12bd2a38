import re
from pathlib import Path

from conan import ConanFile
from conan.errors import ConanException
from conan.tools.files import save
from coopmat import check_driver_gate, check_shader_compiler
from llama_recipe import LlamaRecipe

BACKEND = "ggml/src/ggml-vulkan"
HEADERS = ("/usr/include/vulkan", "/usr/include/vk_video", "/usr/include/spirv")


class LlamaCppVulkan(ConanFile, LlamaRecipe):
    name = "llama.cpp-vulkan"
    description = "Runs large language models on a GPU through Vulkan"
    license = "MIT"
    homepage = "https://github.com/ggml-org/llama.cpp"
    package_type = "application"
    python_requires = "rocm-base/1.0"
    python_requires_extend = "rocm-base.RocmRecipe"
    settings = "os", "arch", "compiler", "build_type"
    exports = "coopmat.py"
    exports_sources = "cached_glslc.py"

    def build(self):
        self.apply_patches()
        check_driver_gate(Path(self.source_folder, BACKEND))
        sdk = Path(self.build_folder, "vulkan")
        headers = self.copy_headers(sdk / "include")
        variables = {
            **self.revision_variables(),
            **self.link_variables(),
            "Vulkan_INCLUDE_DIR": headers,
            "GGML_VULKAN_SPIRV_INCLUDE_DIR": headers,
            "Vulkan_LIBRARY": self.make_loader_stub(sdk),
            "Vulkan_GLSLC_EXECUTABLE": self.shader_compiler(sdk),
        }
        cmake = self.configure_cmake(variables=variables)
        check_shader_compiler(Path(self.build_folder, "compile_commands.json"))
        self.build_programs(cmake)

    def copy_headers(self, folder):
        """Apart from the image's C library, which would shadow the sysroot's."""
        folder.mkdir(parents=True, exist_ok=True)
        self.call("cp", "-rL", *HEADERS, folder)
        return folder

    def make_loader_stub(self, sdk):
        """It has Vulkan 1.2's functions alone, so the backend loads wherever ggml can run."""
        core, found, _ = (
            (sdk / "include/vulkan/vulkan_core.h").read_text().partition("#define VK_VERSION_1_3 ")
        )
        if not found:
            raise ConanException("vulkan_core.h has no section for Vulkan 1.3.")
        names = re.findall(r"VKAPI_CALL (vk\w+)\(", core)
        if self.for_windows:
            stub = sdk / "libvulkan-1.a"
            save(self, sdk / "loader.def", "\n".join(["LIBRARY vulkan-1.dll", "EXPORTS", *names]))
            self.call("llvm-dlltool", "-m", "i386:x86-64", "-d", sdk / "loader.def", "-l", stub)
        else:
            stub = sdk / "libvulkan.so"
            save(self, sdk / "loader.c", "".join(f"void {name}(void) {{}}\n" for name in names))
            options = ["-shared", "-nostdlib", "-fuse-ld=lld", "-Wl,-soname,libvulkan.so.1"]
            self.call("clang", *options, sdk / "loader.c", "-o", stub)
        return stub

    def shader_compiler(self, sdk):
        """SPIR-V is the same for both systems, so it goes through the compile cache."""
        cache = self.conf.get("user.buildfarm:cache")
        if not cache:
            return "/usr/bin/glslc"
        script = Path(self.export_sources_folder, "cached_glslc.py")
        save(
            self, sdk / "glslc", f'#!/bin/sh\nexec python3 -IS {script} {cache}/spirv glslc "$@"\n'
        )
        (sdk / "glslc").chmod(0o755)
        return sdk / "glslc"

    def package(self):
        self.package_programs()
        # A tool of the build, which lands among the programs when it cross-compiles.
        Path(self.package_folder, "bin/vulkan-shaders-gen").unlink(missing_ok=True)
        for name in ("libvulkan-dev", "spirv-headers"):
            notice = Path(self.package_folder, "licenses", f"{name}.txt")
            self.call("cp", f"/usr/share/doc/{name}/copyright", notice)
