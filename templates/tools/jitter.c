/* Monte Carlo arithmetic: a run of the reference in which each operation on reals is off by a few ulp, at random. How
 * far a result then moves is how far a fused multiply-add or another order of summing may rightly move it. */
#include "hd_tool.h"

uint64_t jitter_seed;

/* A value with this many zeros at the end of its significand is taken to be exact, as a count or a half is. */
enum { EXACT_BITS_F64 = 24, EXACT_BITS_F32 = 12 };

/* From -1 to 1. It depends on the value, and not on who asks, so the members of a team still agree. */
static double offset(uint64_t bits, int site) {
  return (double)(int64_t)mixed(mixed(jitter_seed, (uint64_t)site), bits) * 0x1p-63;
}

double hd_jitter_f64(double value, int site) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  if (!jitter_seed || bits % (1U << EXACT_BITS_F64) == 0) return value;
  return value + value * (0x1p-49 * offset(bits, site));
}

float hd_jitter_f32(float value, int site) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  if (!jitter_seed || bits % (1U << EXACT_BITS_F32) == 0) return value;
  return (float)(value * (1 + 0x1p-21 * offset(bits, site)));
}
