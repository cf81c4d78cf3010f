/* Small changes to a benchmark kernel. A changed kernel is called once and checked against a peer; then it is raced
   against the unchanged one, and the ratio, scaled by the work of the two, must stay near 1. */
#ifndef BENCH_VARIANTS_H
#define BENCH_VARIANTS_H

#include "races.h"

typedef enum { RENAMED, REORDERED, ADDED, SMALLER, LARGER, CHANGES } Change;

#define SAME_SPEED RATIO(0.9)

static inline int64_t changed_size(Change change, int64_t n) { return n - (change == SMALLER) + (change == LARGER); }

/* Completes the row's label and goal. `added_work` is the work with the added term over that without. */
static inline bool begin_variant(Row row, Change change, double added_work) {
  static const char *const LABELS[] = {"renamed", "reordered", "added term", "size - 1", "size + 1"};
  row.size = LABELS[change];
  row.goal = SAME_SPEED;
  row.tuned_peer = true;
  if (change == ADDED) row.work = added_work;
  return row_begin(row);
}

/* Calls the kernel for `change`; the one with the added term takes `term` after the other arguments. */
#define CHANGED(change, unchanged, renamed, reordered, added, term, ...)                                               \
  ((change) == ADDED ? added(queue, __VA_ARGS__, term)                                                                 \
                     : ((change) == RENAMED     ? (renamed)                                                            \
                        : (change) == REORDERED ? (reordered)                                                          \
                                                : (unchanged))(queue, __VA_ARGS__))

/* Makes the changed call once, runs `check`, races the two calls and ends the row. */
#define FINISH_VARIANT(changed_call, check, unchanged_call)                                                            \
  expect_ok(changed_call);                                                                                             \
  check;                                                                                                               \
  while (next_round()) {                                                                                               \
    HEDDLE(changed_call);                                                                                              \
    LAP("unchanged", expect_ok(unchanged_call));                                                                       \
  }                                                                                                                    \
  row_end()

/* Gives a peer's result the added term, if that is the change. */
static inline void add_term(Change change, double *result, const double *term, int64_t count) {
  if (change == ADDED) plain_triad_f64(result, result, term, 1, count);
}

#endif
