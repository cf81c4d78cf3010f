/* Times calls of a kernel, for `heddle bench` and `heddle tune`. */
#include "hd_tool.h"

#include <time.h>

#include "hd_tool_limits.h"

enum { MOST_REPEATS = 1 << 20, MOST_REPEATS_IN_PLACE = 32 };

static const double BATCH_SECONDS = 2e-3;

double hd_tool_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

stopwatch stopwatch_make(test_case *c, const char *back_end) {
  const stopwatch watch = {queue_of(back_end), call_make(c), allocate((size_t)c->argument_count, sizeof(hd_array)), 1};
  for (int at = 0; at < c->argument_count; at++)
    if (c->arguments[at].restored) must(hd_array_deep_copy(&watch.originals[at], &watch.call.operands[at].array));
  return watch;
}

void stopwatch_destroy(stopwatch *watch) {
  for (int at = 0; at < watch->call.c->argument_count; at++) hd_array_destroy(&watch->originals[at]);
  free(watch->originals);
  call_destroy(&watch->call);
}

static void restore_array(hd_queue *q, hd_array *a, const hd_array *original) {
  if (!a->type->inner) {
    must(hd_array_copy(q, a, original));
    return;
  }
  hd_array *handles = hd_array_host_data(a);
  const hd_array *originals = hd_array_host_data(original);
  for (int64_t at = 0; at < a->size; at++) restore_array(q, &handles[at], &originals[at]);
}

/* What the calls read and write is first set back, so that every batch does the same work, and values neither overflow
 * nor decay into slow subnormal numbers. */
hd_status stopwatch_time(const stopwatch *watch, const hd_tool_kernel *kernel, double *seconds) {
  const call *k = &watch->call;
  for (int at = 0; at < k->c->argument_count; at++) {
    const argument *a = &k->c->arguments[at];
    if (k->operands[at].value) memcpy(k->operands[at].value, a->contents, a->element_bytes);
    if (a->restored) restore_array(watch->queue, &k->operands[at].array, &watch->originals[at]);
  }
  must(hd_queue_wait(watch->queue));
  const double start = hd_tool_seconds();
  hd_status status = HD_OK;
  for (int turn = 0; turn < watch->repeats && status == HD_OK; turn++) status = kernel->call(watch->queue, k->pointers);
  if (status == HD_OK) status = hd_queue_wait(watch->queue);
  *seconds = (hd_tool_seconds() - start) / watch->repeats;
  return status;
}

hd_status stopwatch_calibrate(stopwatch *watch, const hd_tool_kernel *kernel) {
  const test_case *c = watch->call.c;
  int most = c->steered ? 1 : MOST_REPEATS;
  for (int at = 0; at < c->argument_count; at++)
    if (c->arguments[at].restored && most > MOST_REPEATS_IN_PLACE) most = MOST_REPEATS_IN_PLACE;
  double seconds;
  hd_status status = stopwatch_time(watch, kernel, &seconds);
  for (; status == HD_OK && watch->repeats < most; watch->repeats *= 2) {
    status = stopwatch_time(watch, kernel, &seconds);
    if (watch->repeats * seconds >= BATCH_SECONDS) break;
  }
  return status;
}
