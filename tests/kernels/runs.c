// Lists of indices with runs in them, which count up or stay the same.
#include "runs.h"

#include "support.h"

// Where the run that holds an entry starts. Runs have every length up to 70, and the last takes what is left.
static int64_t start_of_run(int64_t i) {
  int64_t start = 0;
  for (int64_t length = 1; length <= 70 && start + length <= i; ++length) start += length;
  return start;
}

static int key_of(int64_t i) { return noise(start_of_run(i)) + 8; }

TEST(updates_through_runs_of_one_key) {
  FOR_SIZES(n) {
    NEW(Keys, key, n);
    NEW(Vec, x, n);
    NEW(Vec, total, 18);
    NEW(Keys, last, 18);
    SET(Keys, key, key_of(i));
    SET(Vec, x, noise(i));
    int64_t sums[18] = {0}, lasts[18] = {0}, squares[18] = {0};
    for (int64_t i = 0; i < n; ++i) {
      const int k = key_of(i);
      sums[k] += 2 * (int64_t)noise(i);
      lasts[k] = i;
      squares[k] -= (int64_t)noise(i) * noise(i);
      squares[k + 1] += 1;
    }
    OK(by_key(Q, &total, &last, &key, &x));
    SAME(Vec, total, sums[i]);
    SAME(Keys, last, lasts[i]);
    OK(by_few_keys(Q, &total, &key, &x));
    SAME(Vec, total, squares[i]);
  }
}

TEST(a_run_outside_its_array_fails_though_it_adds_nothing) {
  NEW(Keys, key, 100);
  NEW(Vec, x, 100);
  NEW(Vec, total, 18);
  NEW(Keys, last, 19);
  SET(Keys, key, 18);
  REFUSED(finished(by_key(Q, &total, &last, &key, &x)), HD_ERR_BOUNDS);
  REFUSED(finished(by_few_keys(Q, &total, &key, &x)), HD_ERR_BOUNDS);
}

TEST(loads_through_runs_that_count_up) {
  FOR_SIZES(n) {
    NEW(Keys, at, n);
    NEW(Vec, x, n + 18);
    NEW(Vec, y, n);
    SET(Keys, at, key_of(i) + i - start_of_run(i));
    SET(Vec, x, noise(i));
    OK(around(Q, &y, &at, &x));
    const int32_t *const c = READ(Keys, at);
    SAME(Vec, y, noise(c[i]) + 2 * noise(c[i] + 1) + 4 * noise(c[i] + 2));
  }
}
