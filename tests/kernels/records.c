// Records have C's layout and are copied whole, and reducers join them.
#include "records.h"
#include "support.h"

typedef struct {
  uint8_t kind;
  double x[3];
  int32_t id;
  struct {
    double lo, hi;
  } seen;
  float m[2][2];
  bool alive;
} PlainParticle;

_Static_assert(sizeof(Particle) == sizeof(PlainParticle), "a record has C's size");
_Static_assert(offsetof(Particle, seen) == offsetof(PlainParticle, seen), "and C's padding");

static Particle particle(int64_t i) {
  const double v = noise(i);
  return (Particle){(uint8_t)(i % 4), {v, v + 1, v + 2}, (int32_t)i, {-1, 1}, {{1, 2}, {3, 4}}, false};
}

static void expect_particle(Particle got, Particle wanted) {
  EQUAL(got.kind, wanted.kind);
  EQUAL(got.id, wanted.id);
  EQUAL(got.seen.lo, wanted.seen.lo);
  EQUAL(got.seen.hi, wanted.seen.hi);
  EQUAL(got.alive, wanted.alive);
  for (int d = 0; d < 3; ++d) EQUAL(got.x[d], wanted.x[d]);
  for (int e = 0; e < 4; ++e) EQUAL(got.m[e / 2][e % 2], wanted.m[e / 2][e % 2]);
}

TEST(fields_of_elements) {
  FOR_SIZES(n) {
    GUARDED(Particles, ps, n);
    SET(Particles, ps, particle(i));
    OK(update_fields(Q, &ps, (Range){-3, 5}));
    const Particle *got = READ(Particles, ps);
    for (int64_t i = 0; i < n; ++i) {
      Particle wanted = particle(i);
      for (int d = 0; d < 3; ++d) wanted.x[d] = fmin(fmax(wanted.x[d] + d, -3), 5);
      wanted.seen = (Range){(double)i, 5};
      wanted.m[1][i % 2] += 1;
      wanted.alive = i % 4 > 1;
      expect_particle(got[i], wanted);
    }
  }
}

TEST(whole_records_are_values) {
  FOR_SIZES(n) {
    GUARDED(Particles, from, n);
    GUARDED(Particles, to, n);
    SET(Particles, from, particle(i));
    OK(copy_reversed(Q, &to, &from));
    const Particle *got = READ(Particles, to);
    for (int64_t i = 0; i < n; ++i) {
      Particle wanted = particle(n - 1 - i);
      wanted.seen = i % 2 ? (Range){1, -1} : (Range){wanted.x[0], wanted.x[0] + 100};
      expect_particle(got[i], wanted);
    }
  }
}

TEST(an_assignment_reads_all_fields_before_it_writes_any) {
  NEW(Ranges, r, 19, 3);
  OK(Ranges_fill(Q, &r, (Range){1, 2}));
  OK(swap_ends(Q, &r));
  EACH_CELL(Ranges, r, HD_READ, EQUAL(element->lo, 2), EQUAL(element->hi, 1));
}

TEST(records_come_in_by_value_and_go_back_with_out) {
  NEW(Particles, ps, 5);
  SET(Particles, ps, particle(i));
  Particle old;
  OK(pick(Q, &ps, 3, particle(77), &old));
  expect_particle(old, particle(3));
  expect_particle(READ(Particles, ps)[3], particle(77));
}

TEST(reducers_join_records_and_scalars) {
  FOR_SIZES(n) {
    NEW(Vec, x, n);
    SET(Vec, x, 6 * (i + 2));
    Range all;
    int64_t common;
    OK(bounds_of(Q, &x, (Range){20, 21}, &all, &common));
    EQUAL(all.lo, n ? 12 : 20);
    EQUAL(all.hi, n > 2 ? 6 * (n + 1) : 21);
    EQUAL(common, n > 1 ? 6 : 12 * n);
  }
}

TEST(a_scan_takes_a_reducer) {
  FOR_SIZES(n) {
    NEW(Vec, x, n);
    NEW(Vec, width, n);
    SET(Vec, x, i % 2 ? i : -i);
    OK(running_bounds(Q, &width, &x));
    SAME(Vec, width, i ? 2 * i - 1 : 0);
  }
}

TEST(teams_reduce_and_broadcast_records) {
  NEW(Ranges, r, 5, 2);
  Range all;
  OK(team_bounds(Q, &r, &all));
  EQUAL(all.lo, 0);
  EQUAL(all.hi, 94);
  EACH_CELL(Ranges, r, HD_READ, EQUAL(element->lo, i + 5 * j), EQUAL(element->hi, j ? 10 : 94));
}
