// The _Float16 conversions that clang calls on a CPU without F16C.
//
// The Linux sysroot's libgcc lacks them. MinGW's has their names, but passes _Float16 in an integer
// register where clang uses an SSE one: they would link, and return garbage. So links get these first.
#include <stdint.h>

namespace {

constexpr uint16_t INFINITE = 0x7c00, QUIET_NAN = 0x7e00;

// To nearest, ties to even, whatever the rounding mode.
uint64_t shift_rounding(uint64_t value, int bits) {
    return (value + (1ull << (bits - 1)) - 1 + (value >> bits & 1)) >> bits;
}

uint16_t half_magnitude(int exponent, uint64_t fraction) {
    if (exponent == 1024) return fraction ? QUIET_NAN | fraction >> 42 : INFINITE;
    if (exponent > 15) return INFINITE;
    if (exponent < -25) return 0;
    if (exponent < -14) return shift_rounding(1ull << 52 | fraction, 28 - exponent);
    return shift_rounding(uint64_t(exponent + 15) << 52 | fraction, 42);
}

} // namespace

extern "C" _Float16 __truncdfhf2(double value) {
    auto bits = __builtin_bit_cast(uint64_t, value);
    uint16_t magnitude = half_magnitude(int(bits >> 52 & 0x7ff) - 1023, bits & ((1ull << 52) - 1));
    return __builtin_bit_cast(_Float16, uint16_t((bits >> 48 & 0x8000) | magnitude));
}

extern "C" _Float16 __truncsfhf2(float value) { return __truncdfhf2(value); }

extern "C" float __extendhfsf2(_Float16 value) {
    uint32_t bits = __builtin_bit_cast(uint16_t, value), magnitude = bits & 0x7fff;
    if (magnitude < 0x400)
        magnitude = __builtin_bit_cast(uint32_t, float(magnitude) * 0x1p-24f);
    else if (magnitude < INFINITE)
        magnitude = (magnitude << 13) + ((127 - 15) << 23);
    else
        magnitude = magnitude << 13 | (magnitude == INFINITE ? 0x7f800000 : 0x7fc00000);
    return __builtin_bit_cast(float, (bits & 0x8000) << 16 | magnitude);
}

extern "C" double __extendhfdf2(_Float16 value) { return __extendhfsf2(value); }
