import math
import random
import struct
from itertools import pairwise

import pytest

CONVERTER = r"""
#include <cstdio>
template <class From, class To> void convert(const char *source, const char *result) {
    FILE *in = fopen(source, "rb"), *out = fopen(result, "wb");
    for (From value; fread(&value, sizeof value, 1, in);) {
        To converted = value;
        fwrite(&converted, sizeof converted, 1, out);
    }
    fclose(out);
}
int main() {
    convert<_Float16, float>("e", "e-f");
    convert<_Float16, double>("e", "e-d");
    convert<float, _Float16>("f", "f-e");
    convert<double, _Float16>("d", "d-e");
}
"""


def rounded(value, code):
    try:
        return struct.unpack(code, struct.pack(code, value))[0]
    except OverflowError:
        return math.copysign(math.inf, value)


def read_numbers(path, code):
    return [number for (number,) in struct.iter_unpack(code, path.read_bytes())]


@pytest.mark.parametrize("os", ["linux", "windows"])
def test_half_conversions_agree_with_ieee_754(toolchain, wine, tmp_path, os):
    (tmp_path / "e").write_bytes(struct.pack("65536H", *range(65536)))
    halves = read_numbers(tmp_path / "e", "e")
    steps = [*halves[:0x7C00], 65536.0]
    ties = [(low + high) / 2 for low, high in pairwise(steps)]
    near_ties = [tie * (1 + nudge) for tie in ties for nudge in (-1e-7, -1e-15, 0, 1e-15, 1e-7)]
    generator = random.Random(1)
    anywhere = [generator.uniform(-1, 1) * 2.0 ** generator.randint(-160, 140) for _ in range(9999)]
    for code in "fd":
        values = [rounded(value, code) for value in (*halves, *near_ties, *anywhere)]
        (tmp_path / code).write_bytes(struct.pack(f"{len(values)}{code}", *values))

    compiler = toolchain("5.7", os)
    (tmp_path / "main.cpp").write_text(CONVERTER)
    command = [*compiler.cxx, "-O3", "main.cpp", *compiler.link_flags, "-o", "convert.exe"]
    compiler.run(command, tmp_path)
    (wine if os == "windows" else compiler).run(["./convert.exe"], tmp_path)

    for source, result in ("ef", "ed", "fe", "de"):
        given = read_numbers(tmp_path / source, source)
        got = read_numbers(tmp_path / f"{source}-{result}", result)
        pairs = zip(given, got, strict=True)
        wrong = [(a, b) for a, b in pairs if rounded(a, result).hex() != b.hex()]
        assert wrong[:5] == [], f"{source} to {result}"
