# What every ROCm toolchain needs. Only included, so it has no lock.
include: [build-tools]
packages:
  - hipcc # brings the matching clang, lld and device libraries
  - libamdhip64-dev
  - libmimalloc3 # hipcache runs clang on it
  - rocm-cmake
  # For Tensile
  - libmsgpack-cxx-dev
  - python3-joblib
  - python3-msgpack
  # For wheels
  - python3-scikit-build-core
files_only: [libhipblas-dev, librocblas-dev]
