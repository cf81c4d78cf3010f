#include "long_sums.h"
#include "support.h"

enum { COLUMNS = 8, TERMS = 1 << 17 };

// The ones in the large term's own block may be lost.
#define SUM_TEST(name, first_of_a, first_of_b)                                                                         \
  TEST(the_error_does_not_grow_in_##name) {                                                                            \
    NEW(Mat, a, TERMS, COLUMNS);                                                                                       \
    NEW(Mat, b, COLUMNS, TERMS);                                                                                       \
    NEW(Ints, ends, COLUMNS);                                                                                          \
    NEW(Vec, s, COLUMNS);                                                                                              \
    SET(Mat, a, i == 0 ? (first_of_a) : 1);                                                                            \
    SET(Mat, b, j == 0 ? (first_of_b) : 1);                                                                            \
    SET(Ints, ends, (int32_t)(TERMS - 2 * i));                                                                         \
    OK(sum_##name(Q, &s, &a, &b, &ends));                                                                              \
    NEAR(Vec, s, 0x1p24 + TERMS, 0.25 * TERMS);                                                                        \
  }

SUM_TEST(rows, 1, 0x1p24F)
SUM_TEST(columns, 0x1p24F, 1)
SUM_TEST(whole, 0x1p24F, 1)
SUM_TEST(computed, 0x1p24F, 1)
SUM_TEST(two_indices, 0x1p24F, 1)
SUM_TEST(ragged, 0x1p24F, 1)
SUM_TEST(clause, 0x1p24F, 1)
SUM_TEST(bins, 0x1p24F, 1)
SUM_TEST(complex, 0x1p24F, 1)
SUM_TEST(team, 1, 0x1p24F)
SUM_TEST(product, 0x1p24F, 1)

// Threads cut a loop anywhere, so its remainders must give the bits of its body.
TEST(equal_sums_round_alike_all_along_a_loop) {
  NEW(Columns, a, 67, 64);
  NEW(Pairs, w, 67);
  NEW(Vec, s, 63);
  SET(Columns, a, 1.0F / (float)(i + 3));
  SET(Pairs, w, 1.0F / (float)(7 * j + i % 5 + 1));
  OK(sum_windows(Q, &s, &a, &w));
  const float first = READ(Vec, s)[0];
  SAME(Vec, s, first);
}

TEST(a_register_tile_rounds_as_its_remainder_does) {
  NEW(Vec, a, 5100);
  NEW(Mat, w, 5000, 5);
  NEW(Vec, s, 95);
  SET(Vec, a, 0.3F);
  SET(Mat, w, 1.0F / (float)(7 * j + i % 5 + 1));
  OK(sum_moments(Q, &s, &a, &w));
  const float first = READ(Vec, s)[0];
  SAME(Vec, s, first);
}
