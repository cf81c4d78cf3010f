/* The rounds of a race: one to warm up, some to find how many calls make a lap long enough, and the timed ones. */
#include "race.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>

enum { MIN_LAPS = 5, MAX_LAPS = 256 };
static const double LAP_SECONDS = BY_DEVICE(2e-3, 1e-3);
/* A slow entrant neither stretches its lap past this many lap times, nor the race past this many race times. */
static const double PATIENCE = BY_DEVICE(8, 20);

typedef struct {
  double seconds, began;
  int cold_rounds, round, laps, entrants;
  int64_t calls;
  bool abandoned;
  const char *name[MAX_ENTRANTS];
  double lap[MAX_ENTRANTS][MAX_LAPS];
} Race;

static Race race;
bool with_peers = true;

void race_begin(double seconds, int cold_rounds) {
  race = (Race){.seconds = seconds, .cold_rounds = cold_rounds, .calls = 1};
}

void race_abandon(void) { race.abandoned = true; }

/* Raises the calls in a lap if the round just run was too short to time well. */
static bool lengthen_laps(void) {
  double shortest = INFINITY, longest = 0;
  for (int e = 0; e < race.entrants; e++) {
    shortest = fmin(shortest, race.lap[e][race.laps]);
    longest = fmax(longest, race.lap[e][race.laps]);
  }
  double factor = fmin(fmin(LAP_SECONDS / shortest, PATIENCE * LAP_SECONDS / longest), 1000);
  if (factor < 1.5) return false;
  race.calls = llround(factor * (double)race.calls);
  return true;
}

static bool finished(void) {
  if (race.cold_rounds) return ++race.laps == race.cold_rounds;
  if (race.round == 1) {
    race.began = omp_get_wtime();
    return false;
  }
  race.laps = lengthen_laps() ? 0 : race.laps + 1;
  double spent = omp_get_wtime() - race.began;
  return race.laps == MAX_LAPS || (race.laps >= MIN_LAPS && spent >= race.seconds) ||
         (race.laps >= 1 && spent >= PATIENCE * race.seconds);
}

bool next_round(void) {
  if (race.abandoned || (race.round > 0 && finished())) return false;
  race.round++;
  race.entrants = 0;
  return true;
}

bool lap_is_wanted(void) { return with_peers || race.entrants == 0; }

bool lap_needs_lead_in(void) { return race.calls > 1 || (ON_GPU && race.round > 1); }

int64_t lap_start(const char *name) {
  race.name[race.entrants] = name;
  clock_start();
  return race.calls;
}

void lap_stop(void) { race.lap[race.entrants++][race.laps] = clock_stop(); }

static int ascending(const void *a, const void *b) {
  double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

int race_standings(Standing standings[MAX_ENTRANTS]) {
  for (int e = 0; e < race.entrants; e++) {
    qsort(race.lap[e], (size_t)race.laps, sizeof(double), ascending);
    standings[e] = (Standing){race.name[e], race.lap[e][BY_DEVICE(0, race.laps / 2)] / (double)race.calls};
  }
  return race.entrants;
}
