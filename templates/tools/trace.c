/* Finds races: one iteration, team or member changes an element that another reads or writes, with nothing to order the
 * two. Running backwards does not show all of those; `y[unique(index[i])] += 1` comes out the same in any order.
 *
 * A clock ticks at each iteration, team and barrier, and each place remembers when it was last read and written. An
 * earlier access is another iteration's if it came after a loop that is still running began, and before its present
 * iteration did. Another member's is unordered if it came after the last barrier that both have passed. */
#include "hd_tool.h"

enum { MOST_LOOPS = 256, MOST_MEMBERS = 1024, FIRST_CAPACITY = 1 << 10, LAST_CAPACITY = 1 << 22 };

typedef struct use {
  int64_t time; /* 0: never */
  int site, member;
} use;

typedef struct history {
  const void *place;
  use read, written, changed;
} history;

typedef struct gate {
  int64_t openings, time;
} gate;

static struct {
  int64_t start; /* 0 outside a league */
  int64_t team, team_start;
  int member, warp;
  gate team_gate, warp_gates[MOST_MEMBERS];
  struct {
    int64_t of_team, of_warp;
  } passed[MOST_MEMBERS];
} league;

static bool tracing;
static history *table;
static size_t capacity, used;
static int64_t now, loop_start[MOST_LOOPS], iteration_start[MOST_LOOPS];
static int open_loops;
static conflict found;

static history *slot_of(const void *place) {
  size_t at = (size_t)mixed(0, (uintptr_t)place) & (capacity - 1);
  while (table[at].place && table[at].place != place) at = (at + 1) & (capacity - 1);
  return &table[at];
}

static void resize(size_t wanted) {
  history *old = table;
  const size_t old_capacity = capacity;
  table = allocate(wanted, sizeof *table);
  capacity = wanted;
  for (size_t at = 0; at < old_capacity; at++)
    if (old[at].place) *slot_of(old[at].place) = old[at];
  free(old);
}

/* Null where nothing can race, and for a new place once the table is as large as it may get. */
static history *history_of(const void *place) {
  if (!tracing || (!open_loops && !league.start)) return NULL;
  if (2 * used >= capacity && capacity < LAST_CAPACITY) resize(capacity ? 4 * capacity : FIRST_CAPACITY);
  history *h = slot_of(place);
  if (h->place) return h;
  if (2 * used >= capacity) return NULL;
  used++;
  h->place = place;
  return h;
}

/* Who made an earlier access, if nothing orders it before the present one; else null. */
static const char *rival(use earlier, int sharing) {
  for (int depth = sharing > 0 ? sharing : 0; depth < open_loops; depth++)
    if (earlier.time >= loop_start[depth] && earlier.time < iteration_start[depth]) return "iteration";
  if (sharing >= 0 || !league.start || earlier.time < league.start) return NULL;
  if (earlier.time < league.team_start) return sharing == HD_SHARED_BY_ALL ? "team" : NULL;
  if (earlier.member == league.member || earlier.time < league.team_gate.time) return NULL;
  const int warp = league.member / league.warp;
  return earlier.member / league.warp == warp && earlier.time < league.warp_gates[warp].time ? NULL : "member";
}

/* A rival's use is kept, since it is the one that a later access of this iteration would meet. */
static void remember(use *last, int site, int sharing) {
  if (!rival(*last, sharing)) *last = (use){now, site, league.member};
}

static void report(const char *between, const void *place, int writer, int other, bool both_write) {
  if (between && !found.place) found = (conflict){place, between, writer, other, both_write};
}

void hd_trace_launch(void) { league.start = open_loops = 0; }

void hd_trace_enter(int depth) {
  loop_start[depth] = iteration_start[depth] = ++now;
  open_loops = depth + 1;
}

void hd_trace_iteration(int depth) { iteration_start[depth] = ++now; }
void hd_trace_leave(int depth) { open_loops = depth; }

void hd_trace_member(int64_t team, int64_t member, int warp) {
  if (!league.start || team != league.team) league.team_start = ++now;
  if (!league.start) league.start = now;
  league.team = team;
  league.warp = warp;
  league.passed[member].of_team = league.team_gate.openings;
  league.passed[member].of_warp = league.warp_gates[member / warp].openings;
  hd_trace_resume(member);
}

void hd_trace_resume(int64_t member) {
  league.member = (int)member;
  open_loops = 0;
}

void hd_trace_barrier(int64_t member, bool whole_team) {
  gate *g = whole_team ? &league.team_gate : &league.warp_gates[member / league.warp];
  const int64_t passed = whole_team ? ++league.passed[member].of_team : ++league.passed[member].of_warp;
  if (passed > g->openings) *g = (gate){passed, ++now};
  hd_trace_resume(member);
}

const void *hd_trace_read(const void *place, int site, int sharing) {
  history *h = history_of(place);
  if (!h) return place;
  report(rival(h->changed, sharing), place, h->changed.site, site, false);
  remember(&h->read, site, sharing);
  return place;
}

/* Storing the value that is there already, such as a flag that many iterations set, changes nothing. */
void hd_trace_write(void *place, const void *value, size_t bytes, bool is_unique, int site, int sharing) {
  history *h = history_of(place);
  if (h && (is_unique || memcmp(place, value, bytes) != 0)) {
    report(rival(h->written, sharing), place, h->written.site, site, true);
    report(rival(h->read, sharing), place, site, h->read.site, false);
    remember(&h->changed, site, sharing);
  }
  if (h) remember(&h->written, site, sharing);
  memcpy(place, value, bytes);
}

void trace_start(void) {
  tracing = true;
  found = (conflict){0};
}

conflict trace_finish(void) {
  free(table);
  table = NULL;
  capacity = used = 0;
  tracing = false;
  return found;
}
