"""What an archive is: as its recipe declares, and as its binaries show."""

from typing import Literal

from buildfarm.model.value import Sha256, Value

MANIFEST_NAME = "manifest.json"

Evidence = Literal["unproven", "built", "loaded", "hardware"]
EVIDENCE_ORDER: tuple[Evidence, ...] = ("unproven", "built", "loaded", "hardware")


class PackageInfo(Value):
    """Declared by the recipe. The installer acts on these fields, never on a package's name."""

    summary: str
    license: str  # an SPDX expression
    homepage: str
    kind: Literal["program", "library", "kernels", "cuda-layer", "runtime", "wheel"]
    backend: Literal["hip", "vulkan"] = "hip"
    version_order: int = 0  # higher is newer
    programs: tuple[str, ...] = ()  # paths in the archive, without .exe; the first is the main one
    libraries: tuple[str, ...] = ()  # globs of libraries whose exports are recorded
    list_devices: tuple[str, ...] = ()  # a program and its arguments
    selftest: tuple[str, ...] = ()  # likewise
    fallback: str | None = None  # the package to offer where this one cannot work
    rocblas: str | None = None  # the ROCm release whose rocBLAS this is, holds or fits
    compiler_abi: Literal["gnu", "msvc"] = "gnu"
    cpu_level: int = 1  # x86-64-vN
    needs: tuple[str, ...] = ()  # taken from the SDK at run time, beyond its imports
    # What AMD's rocBLAS loads in turn, from the SDK. Other builds of rocBLAS may do without.
    rocblas_needs: tuple[str, ...] = ()
    serves: tuple[str, ...] = ()  # the targets that a cell with target `any` works on
    experimental: bool = False


class Facts(Value):
    """Read from the final archive by the audit."""

    targets: tuple[str, ...] = ()  # with their features, as in gfx900:xnack-
    code_object_versions: tuple[int, ...] = ()
    imports: tuple[str, ...] = ()  # libraries that the archive needs and does not hold
    sdk_symbols: dict[str, tuple[str, ...]] = {}  # what it takes from each SDK library among them
    exports: dict[str, tuple[str, ...]] = {}  # by path, for PackageInfo.libraries
    hip_major: int | None = None
    glibc: str | None = None
    glibcxx: str | None = None
    unpacked_size: int = 0


class ManifestFile(Value):
    path: str
    size: int = 0
    sha256: Sha256 | None = None  # None for a link
    executable: bool = False
    link: str | None = None


class Manifest(Value):
    """The first member of every archive."""

    format: Literal[1]
    cell: str
    inputs: Sha256  # the digest of the BuildSpec
    info: PackageInfo
    files: tuple[ManifestFile, ...]


class Trial(Value):
    """One run of an artifact, and on what."""

    evidence: Literal["loaded", "hardware"]
    command: str
    ran_on: str
    test_double: bool = False
