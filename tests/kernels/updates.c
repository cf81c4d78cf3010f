// An update through an index that is data loses nothing, although the spec names no atomic.
#include "updates.h"
#include "support.h"

#define KEYS(n)                                                                                                        \
  use_threads(4);                                                                                                      \
  NEW(Ints, key, n);                                                                                                   \
  SET(Ints, key, (int32_t)i % 3)

// A small call, and one in which threads contend. Each of three elements gets a third.
static int64_t third_for(int large) { return large ? test_large(100001, 4001) : 13; }

TEST_EACH(every_form_of_update, 2) {
  const int64_t third = third_for(_i), n = 3 * third;
  KEYS(n);
  NEW(Vec, sum, 3);
  NEW(Floats, less, 3);
  NEW(Longs, product, 3);
  NEW(Ints, bits, 3);
  NEW(Longs, least, 3);
  NEW(Vec, most, 3);
  SET(Longs, product, 1);
  OK(finished(every_form(Q, &sum, &less, &product, &bits, &least, &most, &key)));
  uint64_t products[3] = {1, 1, 1};
  int32_t parities[3] = {0};
  for (int64_t i = 0; i < n; ++i) products[i % 3] *= i % 1000 < 3 ? 3 : 1, parities[i % 3] ^= 1 << i % 7;
  SAME(Vec, sum, 2 * third);
  SAME(Floats, less, (float)-third);
  SAME(Longs, product, (int64_t)products[i]);
  SAME(Ints, bits, parities[i]);
  SAME(Longs, least, 3 - n - i);
  SAME(Vec, most, n - 3 + i);
}

TEST_EACH(every_type_of_element, 2) {
  const int64_t third = third_for(_i);
  KEYS(3 * third);
  NEW(Bytes, count, 3);
  NEW(Bytes, most, 3);
  NEW(Flags, seen, 3);
  NEW(Waves, total, 3);
  NEW(Waves, turned, 3);
  NEW(Cells, cells, 3);
  SET(Waves, turned, 1);
  OK(finished(every_type(Q, &count, &most, &seen, &total, &turned, &cells, &key)));
  SAME(Bytes, count, (uint8_t)third);
  SAME(Bytes, most, _i ? 199 : 36 + i);
  SAME(Flags, seen, i == 1);
  for (int p = 0; p < 3; ++p) {
    const double *sum = (const double *)&READ(Waves, total)[p], *product = (const double *)&READ(Waves, turned)[p];
    ck_assert(sum[0] == third && sum[1] == 2 * third);
    ck_assert(product[0] == 0 && product[1] == 1); // a quarter turn, one time more than a multiple of four
    EQUAL(READ(Cells, cells)[p].mass, third);
    EQUAL(READ(Cells, cells)[p].count, (int16_t)-third);
  }
}

// All but the first four take the key for a subscript.
static hd_status (*const counters[])(hd_queue *, Vec *, const Ints *) = {
    by_remainder, by_choice,        by_search,          by_a_func,          beside_a_plain_one,
    in_tiles,     in_a_fixed_array, once_for_each_team, once_for_each_warp, through_scratch};

TEST_EACH(however_the_element_is_picked, 2 * COUNT_OF(counters)) {
  const int64_t third = _i % 2 ? test_large(20001, 301) : 13;
  KEYS(3 * third);
  GUARDED(Vec, y, 3);
  OK(finished(counters[_i / 2](Q, &y, &key)));
  SAME(Vec, y, third);
  WRITE(Ints, key)[third] = 3;
  if (_i / 2 >= 4) REFUSED(finished(counters[_i / 2](Q, &y, &key)), HD_ERR_BOUNDS);
}

TEST(an_update_that_only_simplifying_makes_uniform_happens_for_each_member) {
  NEW(Vec, y, 4);
  SET(Vec, y, 0);
  OK(finished(for_each_member(Q, &y)));
  SAME(Vec, y, 3 * 8);
}

TEST(data_picks_the_inner_array) {
  KEYS(3 * third_for(1));
  NEW(Ragged, rows, 3);
  for (int p = 0; p < 3; ++p) OK(Vec_create(&WRITE(Ragged, rows)[p], 1));
  OK(finished(in_inner_arrays(Q, &rows, &key)));
  for (int p = 0; p < 3; ++p) SAME(Vec, WRITE(Ragged, rows)[p], third_for(1));
}

TEST(a_unique_index_has_its_value_and_is_checked) {
  NEW(Ints, key, 100);
  GUARDED(Vec, y, 100);
  SET(Ints, key, 99 - (int32_t)i);
  OK(finished(promised(Q, &y, &key)));
  SAME(Vec, y, 99 - i);
  WRITE(Ints, key)[3] = 100;
  REFUSED(finished(promised(Q, &y, &key)), HD_ERR_BOUNDS);
}

TEST(a_complex_product_meets_other_updates) {
  const int64_t third = third_for(1);
  KEYS(3 * third);
  NEW(Waves, z, 9);
  SET(Waves, z, 1);
  OK(finished(turned_and_scaled(Q, &z, &key)));
  for (int p = 0; p < 3; ++p) {
    const double *turned = (const double *)&READ(Waves, z)[p], *sum = (const double *)&READ(Waves, z)[p + 3];
    ck_assert(turned[0] == 0 && turned[1] == -1);
    ck_assert(sum[0] == third + 1 && sum[1] == 2 * third);
    const double *bounds = (const double *)&READ(Waves, z)[p + 6];
    ck_assert(bounds[0] == third - 1 && bounds[1] == 1 - third);
  }
}
