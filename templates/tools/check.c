/* The program of `heddle check`. For each case it runs the reference, looks for loops whose order matters, and compares
 * every back end with the reference. It stops after the first case that fails. */
#include "hd_tool.h"

#include <math.h>

enum { NUDGES = 3 };

/* A case while it is checked. Results are listed by argument, and are null for one that is not compared. */
typedef struct trial {
  test_case *c;
  char **wanted;
  char **nudged[NUDGES]; /* made when first needed; null where the reference refused the inputs */
  bool has_nudged, unstable;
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

/* Null if the reference fails, which `status` then says. */
static char **reference_results(test_case *c, uint64_t nudge_seed, hd_status *status) {
  announce(c, "reference");
  call k = call_make(c, nudge_seed);
  *status = run(hd_tool_reference, &k, "generic");
  char **results = *status == HD_OK ? allocate((size_t)c->argument_count, sizeof(char *)) : NULL;
  for (int at = 0; results && at < c->argument_count; at++)
    if (c->arguments[at].compared) results[at] = call_result(&k, at);
  call_destroy(&k);
  return results;
}

static difference compare_with_nudged(trial *t, int position, const char *got) {
  char *nudged[NUDGES + 1] = {NULL};
  for (int at = 0, count = 0; at < NUDGES; at++) {
    hd_status status;
    if (!t->has_nudged) t->nudged[at] = reference_results(t->c, (uint64_t)at + 1, &status);
    if (t->nudged[at]) nudged[count++] = t->nudged[at][position];
  }
  t->has_nudged = true;
  return compare(&t->c->arguments[position], got, t->wanted[position], nudged, t->c->tolerance);
}

static bool agree_in_any_order(const trial *t, int position, char *got) {
  const argument *a = &t->c->arguments[position];
  char *wanted = allocate((size_t)a->elements, a->element_bytes);
  memcpy(wanted, t->wanted[position], (size_t)a->elements * a->element_bytes);
  sort_elements(a, wanted);
  sort_elements(a, got);
  const bool agree = compare(a, got, wanted, (char *[]){NULL}, t->c->tolerance).count == 0;
  free(wanted);
  return agree;
}

static bool argument_agrees(trial *t, const call *k, int position, const char *name) {
  const argument *a = &t->c->arguments[position];
  char *got = call_result(k, position), place[PLACE_BYTES];
  difference d = compare(a, got, t->wanted[position], (char *[]){NULL}, t->c->tolerance);
  if (d.count > 0) d = compare_with_nudged(t, position, got);
  if (d.far_off * 10 > a->elements) {
    t->unstable = true;
    d.count = 0;
  }
  const bool reordered = d.count > 0 && t->c->any_order && agree_in_any_order(t, position, got);
  free(got);
  if (reordered) say("reordered\t%d", position);
  if (reordered || d.count == 0) return true;
  call_locate(k, position, d.element, NULL, place);
  say("differs\t%s\t%d\t%s\t%d\t%lld\t%s\t%s\t%lld\t%lld", name, position, place, d.leaf, (long long)d.position, d.got,
      d.wanted, (long long)d.count, (long long)a->elements);
  return false;
}

static bool agrees(trial *t, const hd_tool_kernel *build, const char *name, const char *back_end) {
  announce(t->c, name);
  call k = call_make(t->c, 0);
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

static bool is_free_of_conflicts(test_case *c) {
  announce(c, "traced");
  call k = call_make(c, 0);
  run(hd_tool_traced, &k, "generic");
  const conflict met = trace_finish();
  char place[PLACE_BYTES];
  for (int at = 0; met.place && at < c->argument_count; at++)
    if (call_locate(&k, at, -1, met.place, place))
      say("conflict\t%d\t%s\t%d\t%d\t%d", at, place, met.writer, met.other, met.both_write);
  call_destroy(&k);
  return !met.place;
}

static bool check_case(test_case *c) {
  hd_status status;
  trial t = {.c = c, .unstable = isinf(c->tolerance), .wanted = reference_results(c, 0, &status)};
  if (!t.wanted) {
    say("refused\t%d\t%s\t%s", c->number, hd_status_name(status), hd_last_error());
    return true;
  }
  bool informative = false;
  for (int at = 0; at < c->argument_count; at++)
    informative = informative || (t.wanted[at] && is_informative(&c->arguments[at], t.wanted[at]));
  const bool apart = is_free_of_conflicts(c);
  const bool independent = agrees(&t, hd_tool_reversed, "reversed", "generic") && apart;
  bool good = independent;
  for (int at = 0; independent && at < back_end_count; at++)
    good &= agrees(&t, hd_tool_fast, back_ends[at], back_ends[at]);
  if (good) say("agreed\t%d\t%s", c->number, t.unstable ? "unstable" : informative ? "informative" : "idle");
  free_results(c, t.wanted);
  for (int at = 0; at < NUDGES; at++) free_results(c, t.nudged[at]);
  return good;
}

int main(int argc, char **argv) { return serve(argc, argv, check_case); }
