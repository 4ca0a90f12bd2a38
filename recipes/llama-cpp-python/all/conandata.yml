sources:
  0.3.38:
    llama-cpp-python:
      url: pkg:pypi/llama-cpp-python@0.3.38
      sha256: 0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f
  0.3.15:
    llama-cpp-python:
      url: pkg:pypi/llama-cpp-python@0.3.15
      sha256: a2cf42935a9ff9e55804db01d6827b4862d7ab10ae72ea8e38b7d180d2c640f3

patches:
  0.3.38: &patches
    - patch_file: patches/load-backends.patch
  0.3.15: *patches

# The bindings mirror C structures, so each takes the very revision that its sdist vendors.
requires:
  - when: {version: 0.3.38}
    package: llama.cpp
    version: f5e6915c2
  - when: {version: 0.3.15}
    package: llama.cpp
    version: b6110

farm:
  - info:
      summary: Python bindings for llama.cpp, with its HIP backend
      license: MIT
      homepage: https://github.com/abetlen/llama-cpp-python
      kind: wheel
    expectations:
      device_code_in: [llama_cpp/lib/*ggml-hip.*]
      files: [llama_cpp/lib/*mtmd.*, llama_cpp/lib/*ggml-cpu-haswell.*]
  - when: {target: [gfx11*, gfx12*], version: 0.3.38}
    expectations:
      instructions: [wmma]
  - when: {target: gfx12*}
    info:
      rocblas_needs: [hipblaslt, hipblaslt/library]

trials:
  - when: {os: linux}
    command:
      - /usr/bin/python3
      - -c
      - import llama_cpp.mtmd_cpp; print("offload", llama_cpp.llama_supports_gpu_offload())
    places: [clean]
    image: python
    env: {PYTHONPATH: /opt/archive, HIP_DOUBLE_DEVICE: "{target}"}
    output: offload True
    registers_kernels: true
