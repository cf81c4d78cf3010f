/* Random numbers and math functions on one CPU thread, beside scalar C; and on the GPU. */
#include "plain_functions.h"
#include "row.h"

#include "functions.h"

enum { POWER = BY_DEVICE(14, 26), N = 1 << POWER };

static void race_random(const char *name, Goal goal, __typeof__(uniform_numbers) *kernel,
                        __typeof__(plain_uniform_numbers) *plain) {
  const uint64_t key = 0x299f31d0a4093822;
  if (!row_begin((Row){name, text("2^%d", POWER), goal, 8.0 * N, .threads = 1})) return;
  OUTPUT(Numbers, y, N);
  while (next_round()) {
    HEDDLE(kernel(queue, &y, key));
    LAP(BY_DEVICE("Philox in C", "plain"), plain(peer_y, key, N));
  }
  CHECK(Numbers, y);
  row_end();
}

static void race_map(const char *name, __typeof__(map_exp) *kernel, __typeof__(plain_map_exp) *plain) {
  if (!row_begin((Row){name, text("2^%d", POWER), NO_GOAL, 16.0 * N, .threads = 1})) return;
  OUTPUT(Numbers, y, N);
  INPUT_IN(0.01, 1, Numbers, x, N);
  while (next_round()) {
    HEDDLE(kernel(queue, &y, &x));
    LAP(BY_DEVICE("scalar libm", "plain"), plain(peer_y, peer_x, N));
  }
  CHECK(Numbers, y);
  row_end();
}

#define RACE_MAP(name) race_map(#name, map_##name, plain_map_##name);

void functions_rows(void) {
  race_random("random_uniform", BY_DEVICE(RATIO(2), NO_GOAL), uniform_numbers, plain_uniform_numbers);
  race_random("random_normal", NO_GOAL, normal_numbers, plain_normal_numbers);
  MAPPED_FUNCTIONS(RACE_MAP)
}
