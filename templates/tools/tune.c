/* The program of `heddle tune`. It races one kernel's candidates against the first of them, in laps that each time
 * every candidate once, so that a change in the machine's load meets them all:
 *
 *   PROGRAM SECONDS FEWEST_LAPS, followed by what cases.c takes */
#include "hd_tool.h"

#include <math.h>
#include <unistd.h>

#include "hd_tool_limits.h"

enum { MOST_LAPS = 200 };

/* A candidate that takes so many times as long as the first gets no second lap, or is stopped. */
static const double HOPELESS = 2, ENDLESS = 20;
static double seconds;
static long fewest_laps;

/* Gives the candidate's time, which is infinite if the call fails. */
static double time_candidate(const stopwatch *watch, int candidate, double first_time) {
  char name[16];
  snprintf(name, sizeof name, "%d", candidate);
  announce(watch->call.c, name);
  if (candidate > 0) alarm(2 + (unsigned)(ENDLESS * first_time * watch->repeats));
  double time;
  if (stopwatch_time(watch, hd_tool_candidates[candidate], &time) == HD_OK) return time;
  say("failed\t%d\t%s", candidate, hd_last_error());
  return INFINITY;
}

static bool race(test_case *c) {
  int count = 0;
  while (hd_tool_candidates[count]) count++;
  announce(c, "0");
  stopwatch watch = stopwatch_make(c, back_ends[0]);
  const hd_status status = stopwatch_calibrate(&watch, hd_tool_candidates[0]);
  if (status != HD_OK) say("refused\t%d\t%s\t%s", c->number, hd_status_name(status), hd_last_error());
  bool *is_out = allocate((size_t)count, sizeof *is_out);
  const double start = hd_tool_seconds();
  double first_time = 0;
  for (int lap = 0; status == HD_OK && lap <= MOST_LAPS; lap++) {
    if (lap > fewest_laps && hd_tool_seconds() - start > seconds) break;
    /* Lap 0 warms each candidate up. The order turns round, so that none always follows the same other. */
    for (int turn = 0; turn < count; turn++) {
      const int candidate = lap % 2 ? count - 1 - turn : turn;
      if (is_out[candidate]) continue;
      const double time = time_candidate(&watch, candidate, first_time);
      if (candidate == 0) first_time = time;
      if (lap > 0 && isfinite(time)) say("timed\t%d\t%.17g", candidate, time);
      is_out[candidate] = isinf(time) || (lap == 1 && time > HOPELESS * first_time);
    }
  }
  free(is_out);
  stopwatch_destroy(&watch);
  return true;
}

int main(int argc, char **argv) {
  if (argc < 3) give_up("this program is run by the heddle command");
  seconds = strtod(argv[1], NULL);
  fewest_laps = strtol(argv[2], NULL, 10);
  return serve(argc - 2, argv + 2, race);
}
