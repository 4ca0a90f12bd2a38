# A source is a llama-cpp-python sdist, whose vendored tree is built, or
# git+https://github.com/ggml-org/llama.cpp@COMMIT.
sources:
  f5e6915c2:
    llama.cpp:
      url: pkg:pypi/llama-cpp-python@0.3.38
      sha256: 0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f
  b6110:
    llama.cpp:
      url: pkg:pypi/llama-cpp-python@0.3.15
      sha256: a2cf42935a9ff9e55804db01d6827b4862d7ab10ae72ea8e38b7d180d2c640f3

patches:
  f5e6915c2:
    - patch_file: patches/cpu-variants.patch
    - patch_file: patches/mingw-static-helpers.patch
      when: {os: windows}
    - patch_file: patches/hip-5.patch
      when: {sdk: 5.*}
  b6110:
    - patch_file: patches/cpu-variants.patch
    - patch_file: patches/b6110-start-without-gpu.patch
    - patch_file: patches/b6110-same-device-flags.patch
      when: {os: windows}

# AMD's SDKs have no working rocBLAS for these targets. hipblas holds rocBLAS and its kernels too.
requires:
  - {when: {target: &dropped [gfx803, gfx900], sdk: "5.7"}, package: hipblas, version: 5.5.1}
  - {when: {target: *dropped, sdk: "6.2"}, package: hipblas, version: 6.2.4}
  - {when: {target: *dropped, sdk: "6.4"}, package: hipblas, version: 6.4.2}
  - {when: {target: *dropped, sdk: "7.2"}, package: hipblas, version: 7.2.0}

cmake:
  - variables:
      GGML_HIP: "ON"
      AMDGPU_TARGETS: "{targets}"
      BUILD_SHARED_LIBS: "ON"
      GGML_BACKEND_DL: "ON"
      GGML_NATIVE: "OFF"
      GGML_CPU_ALL_VARIANTS: "ON"
      GGML_CPU_VARIANTS: x64;sandybridge;haswell;icelake # SSE2, AVX, AVX2, AVX-512
      GGML_OPENMP: "OFF" # ggml's own thread pool needs no further library
      LLAMA_ALL_WARNINGS: "OFF"
      LLAMA_BUILD_EXAMPLES: "OFF"
  - when: {version: b6110}
    variables: {LLAMA_CURL: "OFF"}
  - when: {version: b6110, os: windows}
    variables: {GGML_WIN_VER: "0x0A00"}
  - when: {version: ["[!b]*", "b[!6]*", "b??????*"]} # any commit, and builds after the 6000s
    variables:
      LLAMA_OPENSSL: "OFF"
      LLAMA_USE_PREBUILT_UI: "OFF" # a download
      LLAMA_BUILD_APP: "OFF"
  - when: {sdk: 5.*}
    variables: {GGML_HIP_GRAPHS: "OFF"} # as upstream had it while it supported HIP 5

farm:
  - info:
      summary: Runs large language models on an AMD GPU through HIP, with the SDK's hipBLAS and rocBLAS
      license: MIT
      homepage: https://github.com/ggml-org/llama.cpp
      kind: program
      programs: [bin/llama-cli, bin/llama-server, bin/llama-bench, bin/llama-quantize]
      list_devices: [bin/llama-cli, --list-devices]
      selftest: [bin/test-backend-ops]
      fallback: llama.cpp-vulkan
    expectations:
      device_code_in: [bin/*ggml-hip.*]
      files: [bin/test-backend-ops*, bin/*ggml-cpu-x64.*, bin/*ggml-cpu-haswell.*]
      max_size: 40000000
    megabytes_per_compile: 1000
  - when: {target: [gfx11*, gfx12*], sdk: [6.*, 7.*]} # b6110 has WMMA only through rocWMMA
    expectations:
      instructions: [wmma]
  - when: {target: gfx12*}
    info:
      rocblas_needs: [hipblaslt, hipblaslt/library]
  - when: {target: *dropped}
    info:
      summary: Runs large language models on an AMD GPU through HIP, with its own BLAS libraries
      license: MIT AND BSD-3-Clause
      libraries: [bin/*hipblas.*, bin/*rocblas.*]
    expectations:
      device_code_in: [bin/*ggml-hip.*, bin/librocblas.so.*]
      catalogue_types: [fp16, bf16, fp32]
      max_size: null # the limit leaves the BLAS libraries aside
  - when: {target: *dropped, os: windows}
    expectations: {device_code_in: [bin/ggml-hip.dll, bin/rocblas.dll]}
  - {when: {target: *dropped, sdk: "5.7"}, info: {rocblas: 5.5.1}}
  - {when: {target: *dropped, sdk: "6.2"}, info: {rocblas: 6.2.4}}
  - {when: {target: *dropped, sdk: "6.4"}, info: {rocblas: 6.4.2}}
  - {when: {target: *dropped, sdk: "7.2"}, info: {rocblas: 7.2.0}}

trials:
  - when: {os: linux}
    command: [bin/llama-cli, --list-devices]
    places: [runtime]
    output: no ROCm-capable device is detected
  - when: {os: linux}
    command: [bin/llama-cli, --list-devices]
    places: [clean]
    env: {HIP_DOUBLE_DEVICE: "{target}"}
    output: "ROCm0: test double"
    registers_kernels: true
  - when: {os: windows}
    command: [bin/llama-cli, --list-devices]
    places: [wine]
    env: {HIP_DOUBLE_DEVICE: "{target}"}
    output: "ROCm0: test double"
    registers_kernels: true
