/* The program of `heddle check`. For each case it runs the reference, looks for loops whose order matters, and compares
 * every back end with the reference. It stops after the first case that fails. */
#include "hd_tool.h"

#include <math.h>

#include "hd_tool_magnify.h"

#define HD_USE_CALL
#include "hd_runtime.h"

#ifdef _OPENMP
#include <omp.h>
#endif

enum { JITTERS_A_ROUND = 4, MOST_JITTERS = 24, MAGNIFIED_THREADS = 3, MAGNIFIED_MULTIPROCESSORS = 2 };

int hd_tool_magnified;

/* A case while it is checked. Results are listed by argument, and are null for one that is not compared. */
typedef struct trial {
  test_case *c;
  char **wanted;
  char **farthest; /* null until a jittered run has given results */
  int jitters;
  bool unstable;
} trial;

static hd_status run(const hd_tool_kernel *build, const call *k, const char *back_end) {
  hd_queue *q = queue_of(back_end);
  const hd_status status = build[k->c->kernel].call(q, k->pointers);
  return status == HD_OK ? hd_queue_wait(q) : status;
}

static void free_results(const test_case *c, char **results) {
  for (int at = 0; results && at < c->argument_count; at++) free(results[at]);
  free(results);
}

/* Null if the call fails, which `status` then says. */
static char **results_of(test_case *c, const hd_tool_kernel *build, const char *name, hd_status *status) {
  announce(c, name);
  call k = call_make(c);
  *status = run(build, &k, "generic");
  char **results = *status == HD_OK ? allocate((size_t)c->argument_count, sizeof(char *)) : NULL;
  for (int at = 0; results && at < c->argument_count; at++)
    if (c->arguments[at].compared) results[at] = call_result(&k, at);
  call_destroy(&k);
  return results;
}

static void jitter_once(trial *t) {
  hd_status status;
  jitter_seed = (uint64_t)++t->jitters;
  char **results = results_of(t->c, hd_tool_traced, "jittered", &status);
  jitter_seed = 0;
  if (!t->farthest) {
    t->farthest = results;
    return;
  }
  for (int at = 0; results && at < t->c->argument_count; at++)
    if (results[at]) keep_farthest(&t->c->arguments[at], t->farthest[at], results[at], t->wanted[at]);
  free_results(t->c, results);
}

/* A result that hangs on a sign moves in only some jittered runs, so they go on while any difference is unexplained. */
static difference compare_with_jitter(trial *t, int position, const char *got) {
  standard s = {.wanted = t->wanted[position], .tolerance = t->c->tolerance};
  for (;;) {
    if (t->farthest) s = (standard){s.wanted, t->farthest[position], s.tolerance, input_size(t->c)};
    const difference d = compare(&t->c->arguments[position], got, s);
    if (d.count == 0 || t->jitters >= MOST_JITTERS) return d;
    for (int turn = 0; turn < JITTERS_A_ROUND; turn++) jitter_once(t);
  }
}

static bool agree_in_any_order(const trial *t, int position, const char *got) {
  const argument *a = &t->c->arguments[position];
  const size_t bytes = (size_t)a->elements * a->element_bytes;
  char *wanted = memcpy(allocate(bytes, 1), t->wanted[position], bytes), *mine = memcpy(allocate(bytes, 1), got, bytes);
  const standard s = {.wanted = wanted, .tolerance = t->c->tolerance};
  const bool differed = compare(a, mine, s).count > 0;
  sort_elements(a, wanted);
  sort_elements(a, mine);
  const bool agree = compare(a, mine, s).count == 0;
  if (agree && differed) say("reordered\t%d", position);
  free(wanted);
  free(mine);
  return agree;
}

static bool argument_agrees(trial *t, const call *k, int position, const char *name) {
  const argument *a = &t->c->arguments[position];
  char *got = call_result(k, position), place[PLACE_BYTES];
  difference d = {0};
  if (!t->c->any_order || !agree_in_any_order(t, position, got)) d = compare_with_jitter(t, position, got);
  free(got);
  if (d.far_off * 10 > a->elements) {
    t->unstable = true;
    d.count = 0;
  }
  if (d.count == 0) return true;
  call_locate(k, position, d.element, NULL, place);
  say("differs\t%s\t%d\t%s\t%d\t%lld\t%s\t%s\t%lld\t%lld", name, position, place, d.leaf, (long long)d.position, d.got,
      d.wanted, (long long)d.count, (long long)a->elements);
  return false;
}

static bool agrees(trial *t, const hd_tool_kernel *build, const char *name, const char *back_end) {
  announce(t->c, name);
  call k = call_make(t->c);
  bool good = run(build, &k, back_end) == HD_OK;
  if (!good) say("failed\t%s\t%s", name, hd_last_error());
  for (int at = 0; good && at < t->c->argument_count; at++) {
    good = !t->wanted[at] || isinf(t->c->tolerance) || argument_agrees(t, &k, at, name);
    if (!good || call_kept_within(&k, at)) continue;
    say("strayed\t%s\t%d", name, at);
    good = false;
  }
  call_destroy(&k);
  return good;
}

/* The same, on a machine that seems so small that the call takes the paths for large data. */
static bool agrees_magnified(trial *t, const char *back_end) {
  char name[64];
  snprintf(name, sizeof name, "%s (as for large data)", back_end);
  hd_queue *q = queue_of(back_end);
  const hd_gpu_facts real = q->gpu;
  if (real.multiprocessors > MAGNIFIED_MULTIPROCESSORS) q->gpu.multiprocessors = MAGNIFIED_MULTIPROCESSORS;
  q->gpu.l2_bytes = 0;
  hd_tool_magnified = 1;
#ifdef _OPENMP
  const int threads = omp_get_max_threads();
  omp_set_num_threads(MAGNIFIED_THREADS);
#endif
  const bool good = agrees(t, hd_tool_fast, name, back_end);
#ifdef _OPENMP
  omp_set_num_threads(threads);
#endif
  hd_tool_magnified = 0;
  q->gpu = real;
  return good;
}

static bool back_end_agrees(trial *t, const char *back_end) {
  if (!agrees(t, hd_tool_fast, back_end, back_end)) return false;
  return !t->c->magnified || strcmp(back_end, "debug") == 0 || agrees_magnified(t, back_end);
}

static bool is_free_of_conflicts(test_case *c) {
  announce(c, "traced");
  call k = call_make(c);
  trace_start();
  run(hd_tool_traced, &k, "generic");
  const conflict met = trace_finish();
  char place[PLACE_BYTES] = "";
  for (int at = 0; met.place && !place[0] && at < c->argument_count; at++) call_locate(&k, at, -1, met.place, place);
  if (met.place) say("conflict\t%s\t%s\t%d\t%d\t%d", place, met.between, met.writer, met.other, met.both_write);
  call_destroy(&k);
  return !met.place;
}

static bool is_free_of_races(trial *t) {
  const bool apart = is_free_of_conflicts(t->c);
  return agrees(t, hd_tool_reversed, "reversed", "generic") && apart;
}

static bool check_case(test_case *c) {
  hd_status status;
  trial t = {.c = c, .unstable = isinf(c->tolerance), .wanted = results_of(c, hd_tool_reference, "reference", &status)};
  if (!t.wanted) {
    say("refused\t%d\t%s\t%s", c->number, hd_status_name(status), hd_last_error());
    return true;
  }
  bool informative = false;
  for (int at = 0; at < c->argument_count; at++)
    informative = informative || (t.wanted[at] && is_informative(&c->arguments[at], t.wanted[at]));
  const bool independent = !c->traced || is_free_of_races(&t);
  bool good = independent;
  for (int at = 0; independent && at < back_end_count; at++) good &= back_end_agrees(&t, back_ends[at]);
  if (good) say("agreed\t%d\t%s", c->number, t.unstable ? "unstable" : informative ? "informative" : "idle");
  free_results(c, t.wanted);
  free_results(c, t.farthest);
  return good;
}

int main(int argc, char **argv) { return serve(argc, argv, check_case); }
