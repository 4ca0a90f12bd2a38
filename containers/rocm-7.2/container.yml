include: [rocm-tools]
suites: [sid, experimental]
packages: [glslc, libvulkan-dev, spirv-headers] # Vulkan cells share compiled host code with HIP ones
files_only: [libhipblas-common-dev]
llvm: 22
notices:
  hip: usr/share/doc/libamdhip64-dev/copyright
  rocm-device-libs: usr/share/doc/rocm-device-libs-22/copyright
