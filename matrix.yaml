# yaml-language-server: $schema=buildfarm/matrix/matrix.schema.json
# What the farm builds. docs/matrix.md describes every key.
format: 1

systems:
  linux:
    triple: x86_64-unknown-linux-gnu
    sysroot: sysroot-linux
    glibc: "2.31"
    glibcxx: 3.4.28
    libraries:
      [ld-linux-x86-64.so.2, libc.so.6, libdl.so.2, libgcc_s.so.1, libm.so.6, libpthread.so.0,
       librt.so.1, libstdc++.so.6, libutil.so.1]
  windows:
    triple: x86_64-w64-windows-gnu
    sysroot: sysroot-windows
    libraries:
      [api-ms-win-core-*.dll, api-ms-win-crt-*.dll, advapi32.dll, bcrypt.dll, bcryptprimitives.dll,
       crypt32.dll, dbghelp.dll, kernel32.dll, ntdll.dll, ole32.dll, oleaut32.dll, psapi.dll,
       shell32.dll, shlwapi.dll, ucrtbase.dll, user32.dll, userenv.dll, version.dll, ws2_32.dll]

# A row is an SDK's ABI, under the names that AMD gives its libraries.
rows:
  "5.7":
    toolchain: rocm-5.7
    hip_version: 5.7.31921
    code_object_version: 4 # version 5 is faulty in some Windows drivers for Polaris and Vega
    loads_code_objects: [4, 5]
    loads_compressed: false
    libraries:
      amdhip64: {linux: libamdhip64.so.5, windows: [amdhip64.dll]}
      rocblas: {linux: librocblas.so.3, windows: [rocblas.dll]}
      hipblas: {linux: libhipblas.so.1, windows: [hipblas.dll]}
  "6.2":
    toolchain: rocm-6.4
    hip_version: 6.2.41134
    code_object_version: 5
    loads_code_objects: [4, 5]
    loads_compressed: false
    libraries: &hip-6-libraries
      amdhip64: {linux: libamdhip64.so.6, windows: [amdhip64_6.dll]}
      rocblas: {linux: librocblas.so.4, windows: [rocblas.dll]}
      hipblas: {linux: libhipblas.so.2, windows: [hipblas.dll]}
  "6.4":
    toolchain: rocm-6.4
    hip_version: 6.4.43484
    code_object_version: 5
    loads_code_objects: [4, 5, 6]
    loads_compressed: true
    libraries: *hip-6-libraries
  "7.2":
    toolchain: rocm-7.2
    hip_version: 7.2.53211
    code_object_version: 5 # only generic targets need 6
    loads_code_objects: [4, 5, 6]
    loads_compressed: true
    libraries:
      amdhip64: {linux: libamdhip64.so.7, windows: [amdhip64_7.dll]}
      rocblas: {linux: librocblas.so.5, windows: [rocblas.dll]}
      hipblas: {linux: libhipblas.so.3, windows: [libhipblas.dll, hipblas.dll]}

targets: [gfx803, gfx900, gfx1100, gfx1101, gfx1102, gfx1103, gfx1150, gfx1151, gfx1200, gfx1201]

# A package that lists a group among its targets gets one archive for all its members.
groups:
  rdna3: [gfx1100, gfx1101, gfx1102]
  rdna4: [gfx1200, gfx1201]

# A row's default version is the first one listed for it.
packages:
  hip-selftest:
    versions:
      "1.0": {}
    variants:
      fp8: {targets: gfx12*}

  llama.cpp:
    targets: ["*", rdna3, rdna4]
    track: {release: "*"}
    versions:
      b6110: {sdk: "5.7"}
      f5e6915c2: {}

  llama.cpp-vulkan:
    sdk: any
    targets: any
    toolchain: rocm-7.2
    track: {release: "*"}
    versions:
      f5e6915c2: {}

  llama-cpp-python:
    versions:
      0.3.38: {sdk: ["6.2", "6.4", "7.2"]}
      0.3.15: {sdk: "5.7"}

  tensile:
    os: any
    versions:
      5.5.1: {sdk: "5.7", targets: [gfx803, gfx900, gfx1100]}
      5.7.1: &blas-5-7 {sdk: "5.7", targets: [gfx803, gfx900, gfx1100, gfx1101, gfx1102]}
      6.2.4: &blas-6-2 {sdk: "6.2", targets: [gfx803, gfx900, gfx1100, gfx1101, gfx1102]}
      6.4.2: &blas-6-4 {sdk: "6.4", targets: [gfx803, gfx900, gfx1100, gfx1101, gfx1102, gfx1151, gfx12*]}
      7.2.0: {sdk: "7.2"}
      7.1.1: {sdk: "7.2"}
    variants:
      asm: {targets: gfx803}

  rocblas:
    versions: &blas-versions
      5.5.1: {sdk: "5.7", targets: [gfx803, gfx900]}
      5.7.1: *blas-5-7
      6.2.4: *blas-6-2
      6.4.2: *blas-6-4
      7.2.0: {sdk: "7.2"}
      7.1.1: {sdk: "7.2"}
    variants:
      msvc: {os: windows, versions: [5.7.*, 6.*, 7.*]}

  hipblas:
    versions: *blas-versions

  zluda:
    targets: any # it compiles kernels at run time; its metadata lists the cards it serves
    toolchain: rust
    track: {branch: master}
    versions:
      7-preview.11: {sdk: ["6.4", "7.2"]}
      3.9.5: {os: windows, sdk: ["5.7", "6.2"]} # lshqqytiger's fork
    variants:
      d4r: {versions: 7-*}
      forum: {versions: 3.*, sdk: "6.2"}

  # The runtime for Linux. rocm-runtime holds the libraries of the others.
  rocm-runtime:
    os: linux
    sdk: "5.7"
    targets: any
    toolchain: rocm-5.7-runtime
    versions: {5.7.1: {}}
  hsa-runtime: {os: linux, sdk: "5.7", targets: any, toolchain: rocm-5.7-runtime, versions: {6.1.2: {}}}
  hsakmt: {os: linux, sdk: "5.7", targets: any, toolchain: rocm-5.7-runtime, versions: {6.2.4: {}}}
  rocm-comgr: {os: linux, sdk: "5.7", targets: any, toolchain: rocm-5.7-runtime, versions: {6.0.20231212: {}}}
  rocm-device-libs: {os: linux, sdk: "5.7", targets: any, toolchain: rocm-5.7-runtime, versions: {6.0.20231212: {}}}
  rocm-cmake: {os: any, sdk: "5.7", targets: any, versions: {6.3.2: {}}}

rules:
  - match: {sdk: ["5.7", "6.2"], target: [gfx115*, gfx12*]}
    reason: RDNA 3.5 and RDNA 4 need SDK 6.4 or later. Use the 6.4 or 7.2 row.

  - match: {os: windows, sdk: ["6.4", 7.*], target: [gfx803, gfx900]}
    reason: >
      The Windows driver for Polaris and Vega has only the HIP 5 runtime.
      Use the 5.7 row, or Vulkan.

  - match: {sdk: 7.*, target: gfx803}
    reason: The stock ROCm 7 runtime rejects gfx803 cards. Use an earlier row, or Vulkan.

  - match: {os: windows, sdk: "6.2", target: [gfx803, gfx900]}
    opt_in: hip5-driver-on-6.2
    experimental: true
    reason: >
      The Windows driver for Polaris and Vega has only the HIP 5 runtime,
      so SDK 6.2 is experimental on them. Use the 5.7 row.

  - match: {package: llama.cpp, version: f5e6915c2, sdk: "5.7", target: gfx11*}
    reason: The port to HIP 5 is for Polaris and Vega. On RDNA 3, use the 6.2 row or a later one.

  - match: {package: rocblas, variant: msvc}
    builder: windows
    reason: Only MSVC's ABI gives the C++ exports that AMD's rocSOLVER imports.

  - match: {package: zluda, os: windows}
    builder: windows
    reason: ZLUDA's build scripts run what they compile, so it cannot be cross-built.

  - match: {package: zluda, version: 3.*}
    opt_in: zluda-fork
    reason: This fork continues code that ZLUDA's author withdrew on legal grounds.

  - match: {package: zluda, variant: forum}
    opt_in: hip5-driver-on-6.2
    experimental: true
    reason: >
      This puts the HIP 5 nvcuda.dll among HIP 6 libraries, which can load two runtimes into one
      process. Use the 5.7 row.

# The rules' opt_in names that this farm accepts. --opt-in NAME adds one for a single run.
opt_in: []

sets:
  quick:
    - tensile@5.5.1/any/5.7/gfx803
    - hip-selftest/linux/5.7/gfx803
    - hip-selftest/windows/5.7/gfx803
  proof:
    - quick
    - llama.cpp@b6110/*/5.7/gfx803
    - llama.cpp@f5e6915c2/linux/5.7/gfx900
    - llama.cpp/linux/6.2/gfx1100
    - llama.cpp/*/7.2/gfx120*
    - llama.cpp-vulkan
    - llama-cpp-python@0.3.15/linux/5.7/gfx803
    - tensile@5.5.1/any/5.7/*+*
    - rocblas@5.5.1/*/5.7/gfx803
    - hipblas@5.5.1/*/5.7/gfx803
    - rocblas@5.5.1/linux/5.7/gfx900
    - hipblas@5.5.1/linux/5.7/gfx900
    - hip-selftest/*/6.2/gfx1100
    - hip-selftest/*/6.4/gfx1200
    - hip-selftest/*/7.2/gfx1201+*
    - rocm-runtime
    - hsa-runtime
    - hsakmt
    - rocm-comgr
    - rocm-device-libs
    - rocm-cmake

# Makers' own archives that `buildfarm install --from` accepts.
third_party:
  - package: zluda
    version: 3.9.5
    os: windows
    sdk: "5.7"
    url: https://github.com/lshqqytiger/ZLUDA/releases/download/rel.5e717459179dc272b7d7d23391f0fad66c7459cf/ZLUDA-windows-rocm5-amd64.zip
    # As aktalascloud/polaris-gfx803-rx580-zluda-rocm-hip-comfyui-windows pins it; not recomputed.
    sha256: 5bb87c5c1e32d27b0a2ed4c0d21b472a08a391aba27b7e5bdf329a3cff818f50
    serves: [gfx803, gfx900]

known_bad_drivers: []
