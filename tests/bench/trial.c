/* Rows for harness.sh, each named for the verdict that it must get. */
#include "row.h"

#include <math.h>

enum { COUNT = 5000 };

static hd_status bump(double *x) {
  for (int i = 0; i < COUNT; i++) x[i] += 1;
  return HD_OK;
}

/* Both sides update in place, so they agree only if they were called equally often. */
static void trial(Row row, double damage, bool check, hd_status status) {
  if (!row_begin(row)) return;
  Span ours = {peer_memory(COUNT * sizeof(double)), COUNT, ELEMENT_F64};
  fill_random(ours, -1, 1);
  double *theirs = peer_output(ours);
  while (next_round()) {
    HEDDLE((bump(ours.data), status));
    LAP("plain", bump(theirs));
  }
  ((double *)ours.data)[COUNT / 3] += damage;
  if (check) check_span(ours, theirs);
  row_end();
}

void trial_rows(void) {
  hd_queue *none = NULL;
  trial((Row){"met", "ratio", RATIO(1e-30)}, 0, true, HD_OK);
  trial((Row){"met", "time", WITHIN(1e30)}, 0, true, HD_OK);
  trial((Row){"short", "ratio", RATIO(1e30)}, 0, true, HD_OK);
  trial((Row){"measured", "no goal", NO_GOAL}, 0, true, HD_OK);
  trial((Row){"wrong", "one element", NO_GOAL}, 0.01, true, HD_OK);
  trial((Row){"wrong", "one NaN", NO_GOAL}, NAN, true, HD_OK);
  trial((Row){"wrong", "no check", NO_GOAL}, 0, false, HD_OK);
  trial((Row){"wrong", "a failed call", NO_GOAL}, 0, true, hd_queue_create(&none, "no such device"));
  trial((Row){"skipped", "no peer", NO_GOAL, .missing = "a \"library\""}, 0, true, HD_OK);
  trial((Row){"skipped", "no memory", NO_GOAL, .footprint = 1e30}, 0, true, HD_OK);
}
