/* Times several ways of doing one job, interleaved:

     while (next_round()) {
       LAP("first", first(...));
       LAP("second", second(...));
     }

   Every entrant is called equally often, so results that are updated in place can be compared afterwards. An entrant's
   time is that of its best lap on the CPU and of its median lap on the GPU, per call. */
#ifndef BENCH_RACE_H
#define BENCH_RACE_H

#include "device.h"

enum { MAX_ENTRANTS = 4 };

/* When false, only the first entrant of a race runs, and nothing is checked. */
extern bool with_peers;

typedef struct {
  const char *name;
  double seconds;
} Standing;

/* With `cold_rounds` above 0 the race is that many single calls with no warming up; else it runs for `seconds`. */
void race_begin(double seconds, int cold_rounds);
bool next_round(void);
void race_abandon(void);

/* Fills in the entrants in the order of their laps, and returns how many there were. */
int race_standings(Standing standings[MAX_ENTRANTS]);

bool lap_is_wanted(void);
bool lap_needs_lead_in(void);
int64_t lap_start(const char *name);
void lap_stop(void);

/* The untimed lead-in call brings the entrant's data back into cache, and keeps a GPU busy while the lap is queued. */
#define LAP(name, call)                                                                                                \
  do {                                                                                                                 \
    if (!lap_is_wanted()) break;                                                                                       \
    if (lap_needs_lead_in()) (call);                                                                                   \
    for (int64_t calls_left = lap_start(name); calls_left > 0; calls_left--) (call);                                   \
    lap_stop();                                                                                                        \
  } while (0)

#endif
