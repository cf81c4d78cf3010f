// Reductions, scans and broadcasts mean the same for any team or warp size.
#include "collectives.h"
#include "support.h"

static const struct {
  int64_t size;
  hd_status (*kernel)(hd_queue *, Table *, Longs *);
} teams[] = {{1, team_of_1},     {3, team_of_3},       {32, team_of_32},    {33, team_of_33},
             {127, team_of_127}, {1000, team_of_1000}, {1024, team_of_1024}};

TEST_EACH(team_collectives, COUNT_OF(teams)) {
  const int64_t size = teams[_i].size, count = 11;
  NEW(Table, r, count, size, 5);
  NEW(Longs, place, 1);
  OK(teams[_i].kernel(Q, &r, &place));
  const int64_t *got = READ(Table, r);
  SAME(Table, r,
       LIST(size * (size + 1) / 2 + size * i, j * (j + 1) / 2, 10 * ((i + 2) % size) + i, -1,
            got[i * size * 5 + 4] + j)[k]);
  SAME(Longs, place, count * size);
  int64_t bases_seen = 0;
  for (int64_t t = 0; t < count; ++t) bases_seen |= INT64_C(1) << (got[t * size * 5 + 4] / size);
  EQUAL(bases_seen, (1 << count) - 1);
}

static int64_t in_warps(int64_t width, int64_t team, int64_t member, int64_t column) {
  const int64_t first = member / width * width, lane = member - first;
  return LIST(width * (first + team) + width * (width - 1) / 2, lane * first + lane * (lane - 1) / 2, first + width - 1,
              7 * (member ^ (width - 1)), first)[column];
}

TEST_EACH(warp_collectives, 3) {
  const int64_t width = LIST(1, 4, 32)[_i];
  NEW(Table, r, 9, 3 * width, 5);
  OK((_i == 0 ? warps_of_1 : _i == 1 ? warps_of_4 : warps_of_32)(Q, &r));
  SAME(Table, r, in_warps(width, i, j, k));
}

TEST(every_operator_and_collectives_in_funcs_and_loops) {
  NEW(Longs, r, 11);
  OK(every_operator(Q, &r));
  SAME(Longs, r, LIST(32, -5, 64, 63, 40, false, true, true, 780, -40, 136)[i]);
}

TEST(two_scans_in_a_row) {
  NEW(Table, r, 3, 4, 2);
  OK(scan_twice(Q, &r));
  SAME(Table, r, LIST(0, 4, 9, 15)[j] + (i - 2) * j);
}

TEST(reserved_runs_tile_the_whole) {
  GUARDED(Longs, owner, 820);
  NEW(Longs, place, 1);
  OK(reserve_runs(Q, &owner, &place));
  SAME(Longs, place, 820);
  SAME(Longs, owner, 1);
}
