/* triad and dot, far out of cache. */
#include "races.h"

#include "stream.h"

#include <math.h>

/* A sum of n random products is about sqrt(n), which scales the tolerance. */
#define DEFINE_RACES(real, tolerance)                                                                                  \
  void race_triad_##real(Row row, int64_t n) {                                                                         \
    row.bytes = 3 * sizeof(Vec_##real##_value) * (double)n;                                                            \
    if (!row_begin(row)) return;                                                                                       \
    OUTPUT(Vec_##real, a, n);                                                                                          \
    INPUT(Vec_##real, b, n);                                                                                           \
    INPUT(Vec_##real, c, n);                                                                                           \
    while (next_round()) {                                                                                             \
      HEDDLE(triad_##real(queue, &a, &b, &c, 0.75));                                                                   \
      LAP("plain", plain_triad_##real(peer_a, peer_b, peer_c, 0.75, n));                                               \
    }                                                                                                                  \
    CHECK(Vec_##real, a);                                                                                              \
    row_end();                                                                                                         \
  }                                                                                                                    \
  void race_dot_##real(Row row, int64_t n) {                                                                           \
    row.bytes = 2 * sizeof(Vec_##real##_value) * (double)n;                                                            \
    if (!row_begin(row)) return;                                                                                       \
    INPUT(Vec_##real, x, n);                                                                                           \
    INPUT(Vec_##real, y, n);                                                                                           \
    Vec_##real##_value got = NAN, wanted = NAN;                                                                        \
    while (next_round()) {                                                                                             \
      HEDDLE(dot_##real(queue, &x, &y, &got));                                                                         \
      LAP(VECTOR_PEER, wanted = peer_dot_##real(peer_x, peer_y, n));                                                   \
      CPU_ONLY(LAP("plain simd", simd_dot_##real(peer_x, peer_y, n)));                                                 \
    }                                                                                                                  \
    check_number(got, wanted, sqrt((double)n) * (tolerance));                                                          \
    row_end();                                                                                                         \
  }

DEFINE_RACES(f64, 1e-10)
DEFINE_RACES(f32, 1e-3)

void stream_rows(void) {
  const int power = BY_DEVICE(25, 27);
  race_triad_f64((Row){"triad", text("2^%d", power), BY_DEVICE(RATIO(1.25), SHARE(1))}, 1L << power);
  race_dot_f64((Row){"dot", text("2^%d", power), BY_DEVICE(RATIO(1.1), SHARE(1))}, 1L << power);
  race_triad_f32((Row){"triad f32", text("2^%d", power + 1), NO_GOAL}, 2L << power);
  race_dot_f32((Row){"dot f32", text("2^%d", power + 1), NO_GOAL}, 2L << power);
}
