# How long cells take, for dividing them among jobs. No figure here is part of a cell's inputs.
# `cold` is CPU-minutes for one target. `shared` is the same after another cell of its sharing group.
cores: 4 # a hosted runner of a public project; those of a private one have 2
setup_minutes: 10
other: {cold: 120}
packages:
  # Measured for the cell named, on the machine of docs/performance.md, and rounded up.
  llama.cpp: {cold: 36, shared: 24} # 7.2 gfx1201, then Windows; another target of a class takes 2
  llama.cpp-vulkan: {cold: 30} # Linux: 14, and llama.cpp's host code
  # Rough: from builds on that machine while it was busy.
  rocblas: {cold: 30, shared: 20} # 5.5.1 gfx803; `shared` is a guess
  tensile: {cold: 15} # 5.5.1 gfx1100; gfx803 was measured at 5
  hipblas: {cold: 1}
  llama-cpp-python: {cold: 1}
  hip-selftest: {cold: 1, shared: 0.5}
  # Guesses.
  zluda: {cold: 600}
  rocm-runtime: {cold: 20}
  hsa-runtime: {cold: 10}
  hsakmt: {cold: 1}
  rocm-comgr: {cold: 10}
  rocm-device-libs: {cold: 5}
  rocm-cmake: {cold: 1}
