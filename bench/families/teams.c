/* Team kernels beside plain loops for the same jobs. On the CPU none may be slower. */
#include "plain.h"
#include "plain_teams.h"
#include "row.h"

#include "teams.h"

enum { EDGE = BY_DEVICE(4000, 8000), LENGTH = EDGE * EDGE };

static bool begin(const char *name, int rank, double bytes_per_element) {
  const char *size = rank == 2 ? text("%d^2", EDGE) : text("%d", LENGTH);
  return row_begin((Row){name, size, BY_DEVICE(RATIO(1), NO_GOAL), bytes_per_element * LENGTH});
}

static void race_row_norms(void) {
  if (!begin("row_norms", 2, 8)) return;
  OUTPUT(Samples, norms, EDGE);
  INPUT(Grid, a, EDGE, EDGE);
  while (next_round()) {
    HEDDLE(row_norms(queue, &norms, &a));
    LAP("plain", plain_row_norms(peer_norms, peer_a, EDGE));
  }
  CHECK(Samples, norms);
  row_end();
}

static void race_grid(const char *name, __typeof__(row_prefixes) *kernel, __typeof__(plain_row_prefixes) *plain) {
  if (!begin(name, 2, 16)) return;
  OUTPUT(Grid, b, EDGE, EDGE);
  INPUT(Grid, a, EDGE, EDGE);
  while (next_round()) {
    HEDDLE(kernel(queue, &b, &a));
    LAP("plain", plain(peer_b, peer_a, EDGE));
  }
  CHECK(Grid, b);
  row_end();
}

static void race_histogram(void) {
  if (!begin("histogram", 1, 4)) return;
  OUTPUT(Keys, counts, HISTOGRAM_BINS);
  INPUT_IN(0, HISTOGRAM_BINS, Keys, keys, LENGTH);
  while (next_round()) {
    HEDDLE(histogram(queue, &counts, &keys));
    LAP("plain", plain_histogram(peer_counts, peer_keys, LENGTH));
  }
  CHECK(Keys, counts);
  row_end();
}

static void race_samples(const char *name, __typeof__(smooth) *kernel, __typeof__(plain_smooth) *plain, int64_t outputs,
                         int64_t inputs) {
  if (!begin(name, 1, 8 * (double)(inputs + outputs) / LENGTH)) return;
  OUTPUT(Samples, y, outputs);
  INPUT(Samples, x, inputs);
  while (next_round()) {
    HEDDLE(kernel(queue, &y, &x));
    LAP("plain", plain(peer_y, peer_x, outputs));
  }
  CHECK(Samples, y);
  row_end();
}

void teams_rows(void) {
  race_row_norms();
  race_grid("row_prefixes", row_prefixes, plain_row_prefixes);
  race_grid("patch_transpose", patch_transpose, plain_transpose);
  race_histogram();
  race_samples("smooth", smooth, plain_smooth, LENGTH, LENGTH + 2);
  race_samples("tree_sums", tree_sums, plain_run_sums, LENGTH / TREE_RUN, LENGTH);
}
