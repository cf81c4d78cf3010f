/* Runs rows: picks them by the filter, owns the peers' memory, keeps the checks' findings and judges the result. */
#include "row.h"

#include "results.h"

#include <err.h>
#include <math.h>
#include <omp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MAX_PEER_BUFFERS = 16, TEXT_BYTES = 256 };

hd_queue *queue;

static const size_t ELEMENT_BYTES[] = {[ELEMENT_F64] = 8, [ELEMENT_F32] = 4, [ELEMENT_I32] = 4, [ELEMENT_U8] = 1};
/* Room for another order of summation, but not for a product in less precision. Integers must be equal. */
static const double TOLERANCE[] = {[ELEMENT_F64] = 1e-10, [ELEMENT_F32] = 5e-5, [ELEMENT_I32] = 0, [ELEMENT_U8] = 0};

static struct {
  const char *filter;
  double seconds_per_row, copy_rate;
  int threads;
  bool any_wrong;
} run;

typedef struct {
  Result result;
  char name[TEXT_BYTES], size[TEXT_BYTES], failure[2 * TEXT_BYTES];
  bool checked;
  uint64_t seed;
  int buffers;
  void *buffer[MAX_PEER_BUFFERS];
} OpenRow;

static OpenRow current;

static struct {
  double log_sum;
  int begun, measured;
} mean;

const char *text(const char *format, ...) {
  static char buffers[8][TEXT_BYTES];
  static unsigned turn;
  char *buffer = buffers[turn++ % 8];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(buffer, TEXT_BYTES, format, arguments);
  va_end(arguments);
  return buffer;
}

void insist_ok(hd_status status) {
  if (status != HD_OK) errx(1, "%s", hd_last_error());
}

/* Bytes read plus bytes written per second, by a copy far larger than any cache. */
static double measure_copy_rate(void) {
  const size_t bytes = (size_t)1 << 30;
  void *from = device_allocate(bytes, true), *to = device_allocate(bytes, true);
  device_fill((Span){from, (int64_t)(bytes / sizeof(double)), ELEMENT_F64}, 0, -1, 1);
  race_begin(run.seconds_per_row, 0);
  while (next_round()) LAP("copy", device_copy(to, from, bytes));
  device_release(from);
  device_release(to);
  Standing standings[MAX_ENTRANTS];
  race_standings(standings);
  return 2 * (double)bytes / standings[0].seconds;
}

void rows_open(const char *family, const char *filter, const char *results_path, double seconds_per_row) {
  run.filter = filter;
  run.seconds_per_row = seconds_per_row;
  run.threads = omp_get_max_threads();
  insist_ok(ON_GPU ? hd_queue_from_stream(&queue, device_stream()) : hd_queue_create(&queue, "cpu"));
  run.copy_rate = ON_GPU ? measure_copy_rate() : 0;
  results_open(family, results_path, run.copy_rate);
}

int rows_close(void) {
  results_close();
  hd_queue_destroy(queue);
  return run.any_wrong;
}

static bool wanted(const Row *row) {
  char label[2 * TEXT_BYTES];
  snprintf(label, sizeof label, "%s %s", row->name, row->size);
  for (const char *word = run.filter;; word++) {
    size_t length = strcspn(word, ",");
    if (memmem(label, strlen(label), word, length)) return true;
    word += length;
    if (!*word) return false;
  }
}

const char *unless_linked(void (*function)(void), const char *peer) { return function || !with_peers ? NULL : peer; }

bool row_begin(Row row) {
  mean.begun++;
  if (!wanted(&row)) return false;
  current = (OpenRow){.result.row = row};
  Row *kept = &current.result.row;
  kept->name = strncpy(current.name, row.name, TEXT_BYTES - 1);
  kept->size = strncpy(current.size, row.size, TEXT_BYTES - 1);
  kept->threads = row.threads ? row.threads : run.threads;
  if (!with_peers) kept->goal = NO_GOAL;
  if (row.missing || (row.footprint > 0 && row.footprint > 0.8 * device_free_bytes())) {
    current.result.verdict = "skipped";
    current.result.note = row.missing ? text("%s is not installed", row.missing)
                                      : text("needs %.0f GB of free memory", row.footprint / 0.8e9);
    results_add(&current.result);
    return false;
  }
  omp_set_num_threads(kept->threads);
  /* A GPU is slower for a moment after the gigabytes of the last row are freed, so large rows run for longer. */
  race_begin(run.seconds_per_row * (ON_GPU && row.footprint > 0 ? 20 : 1), row.cold_rounds);
  return true;
}

void row_fail(const char *why) {
  if (!current.failure[0]) snprintf(current.failure, sizeof current.failure, "%s", why);
  race_abandon();
}

void row_set_goal(Goal goal) { current.result.row.goal = with_peers ? goal : NO_GOAL; }

void row_set_generated_bytes(double bytes) { current.result.generated_bytes = bytes; }

static void check_error(double error, double tolerance) {
  if (!with_peers) return;
  current.checked = true;
  if (!(error <= tolerance)) row_fail(text("the result is off by %.3g, where %.3g is allowed", error, tolerance));
}

void check_span(Span got, const void *wanted) {
  if (!got.data) errx(1, "%s", hd_last_error());
  if (with_peers) check_error(device_difference(got, wanted), TOLERANCE[got.element]);
}

void check_number(double got, double wanted, double tolerance) { check_error(fabs(got - wanted), tolerance); }

void fill_random(Span span, double low, double high) {
  if (!span.data) errx(1, "%s", hd_last_error());
  device_fill(span, ++current.seed, low, high);
}

void *peer_memory(size_t bytes) {
  if (current.buffers == MAX_PEER_BUFFERS) errx(1, "%s has over %d peer buffers", current.name, MAX_PEER_BUFFERS);
  return current.buffer[current.buffers++] = device_allocate(bytes, current.result.row.tuned_peer);
}

void *peer_output(Span like) {
  size_t bytes = (size_t)like.count * ELEMENT_BYTES[like.element];
  void *copy = peer_memory(bytes);
  device_copy(copy, like.data, bytes);
  return copy;
}

void *peer_input(Span like) {
  return ON_GPU || !with_peers || current.result.row.tuned_peer ? like.data : peer_output(like);
}

static const char *verdict_of(const Result *result) {
  Goal goal = result->row.goal;
  if (goal.kind == GOAL_NONE) return "measured";
  bool met = goal.kind == GOAL_SECONDS ? result->seconds <= goal.value
                                       : (goal.kind == GOAL_RATIO ? result->ratio : result->share) >= goal.value;
  return met ? "met" : "short";
}

static void take_times(Result *result) {
  Standing standings[MAX_ENTRANTS];
  int entrants = race_standings(standings);
  result->seconds = standings[0].seconds;
  if (ON_GPU) result->share = result->row.bytes / run.copy_rate / result->seconds;
  if (entrants < 2) return;
  result->peer = standings[1];
  for (int e = 2; e < entrants; e++)
    if (standings[e].seconds < result->peer.seconds) result->peer = standings[e];
  result->ratio = (result->row.work > 0 ? result->row.work : 1) * result->peer.seconds / result->seconds;
  mean.log_sum += log(result->ratio);
  mean.measured++;
}

void row_end(void) {
  Result *result = &current.result;
  if (with_peers && !current.checked) row_fail("the result was not checked");
  if (current.failure[0]) {
    run.any_wrong = true;
    result->verdict = "wrong";
    result->note = current.failure;
  } else {
    take_times(result);
    result->verdict = verdict_of(result);
  }
  results_add(result);
  while (current.buffers > 0) device_release(current.buffer[--current.buffers]);
}

void mean_begin(void) { memset(&mean, 0, sizeof mean); }

void mean_end(const char *name, Goal goal) {
  if (mean.measured < mean.begun) return;
  Result result = {.row = {.name = name, .size = "geometric mean", .goal = goal, .threads = current.result.row.threads},
                   .ratio = exp(mean.log_sum / mean.measured)};
  result.verdict = verdict_of(&result);
  results_add(&result);
}
