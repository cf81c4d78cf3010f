/* The program of `heddle bench`. It counts a case's work on the reference, and then times it on each back end, with its
 * arrays already on that side. Its first argument is how many seconds to spend on each measurement:
 *
 *   PROGRAM SECONDS limits BACK_END      or      PROGRAM SECONDS followed by what cases.c takes */
#include "hd_tool.h"

#include <math.h>

#include "hd_tool_limits.h"

enum { FEWEST_BATCHES = 3, MOST_BATCHES = 1000 };

static double seconds;

static struct {
  const test_case *c;
  double f32, f64, bytes;
} counted;

void hd_count_operations(int64_t f32, int64_t f64) {
  counted.f32 += (double)f32;
  counted.f64 += (double)f64;
}

/* A launch that comes back to an element need not move it again. */
void hd_count_traffic(int position, int64_t bytes) {
  const argument *a = &counted.c->arguments[position];
  counted.bytes += fmin((double)bytes, (double)a->elements * (double)a->element_bytes);
}

void hd_count_local_traffic(int64_t bytes, int64_t array_bytes) {
  counted.bytes += fmin((double)bytes, (double)array_bytes);
}

static bool count_work(test_case *c) {
  announce(c, "reference");
  call k = call_make(c);
  counted.c = c;
  counted.f32 = counted.f64 = counted.bytes = 0;
  const hd_status status = hd_tool_counted[c->kernel].call(queue_of("generic"), k.pointers);
  if (status == HD_OK)
    say("counted\t%.17g\t%.17g\t%.17g", counted.bytes, counted.f32, counted.f64);
  else
    say("refused\t%d\t%s\t%s", c->number, hd_status_name(status), hd_last_error());
  call_destroy(&k);
  return status == HD_OK;
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void time_case(test_case *c, const char *back_end) {
  announce(c, back_end);
  const hd_tool_kernel *kernel = &hd_tool_fast[c->kernel];
  stopwatch watch = stopwatch_make(c, back_end);
  must(stopwatch_calibrate(&watch, kernel));
  int batches = 0;
  static double times[MOST_BATCHES];
  const double start = hd_tool_seconds();
  while (batches < FEWEST_BATCHES || (batches < MOST_BATCHES && hd_tool_seconds() - start < seconds)) {
    announce(c, back_end);
    must(stopwatch_time(&watch, kernel, &times[batches++]));
  }
  qsort(times, (size_t)batches, sizeof *times, ascending);
  say("timed\t%s\t%.17g\t%.17g\t%lld", back_end, times[batches / 2], times[0], (long long)batches * watch.repeats);
  stopwatch_destroy(&watch);
}

static bool bench_case(test_case *c) {
  if (!count_work(c)) return true;
  for (int at = 0; at < back_end_count; at++) time_case(c, back_ends[at]);
  return true;
}

static hd_tool_limits limits_of(const char *back_end) {
  queue_of(back_end);
#ifdef HD_CUDA
  if (strcmp(back_end, "cuda") == 0) return hd_tool_gpu_limits(seconds);
#endif
  return hd_tool_cpu_limits(back_end, seconds);
}

int main(int argc, char **argv) {
  if (argc < 2) give_up("this program is run by the heddle command");
  seconds = strtod(argv[1], NULL);
  if (argc != 4 || strcmp(argv[2], "limits") != 0) return serve(argc - 1, argv + 1, bench_case);
  const hd_tool_limits limits = limits_of(argv[3]);
  if (limits.bytes == 0 || limits.f32 == 0 || limits.f64 == 0) give_up("the device's limits could not be measured");
  say("limits\t%s\t%.17g\t%.17g\t%.17g", limits.name, limits.bytes, limits.f32, limits.f64);
  return 0;
}
