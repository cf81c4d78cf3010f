/* Finds iterations of an independent loop that meet: one changes an element that another reads or writes. Running the
 * loop backwards does not show all of those; `y[index[i]] += 1` comes out the same in any serial order.
 *
 * A clock ticks at each iteration, and each place remembers when it was last read and written. An earlier access is
 * another iteration's if it came after a loop that is still running began, and before its present iteration did. */
#include "hd_tool.h"

enum { MOST_LOOPS = 256, FIRST_CAPACITY = 1 << 10, LAST_CAPACITY = 1 << 22 };

typedef struct use {
  int64_t time; /* 0: never */
  int site;
} use;

typedef struct history {
  const void *place;
  use read, written, changed;
} history;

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

/* Null for a new place once the table is as large as it may get. */
static history *history_of(const void *place) {
  if (2 * used >= capacity && capacity < LAST_CAPACITY) resize(capacity ? 4 * capacity : FIRST_CAPACITY);
  history *h = slot_of(place);
  if (h->place) return h;
  if (2 * used >= capacity) return NULL;
  used++;
  h->place = place;
  return h;
}

static bool is_anothers(use earlier) {
  for (int depth = 0; depth < open_loops; depth++)
    if (earlier.time >= loop_start[depth] && earlier.time < iteration_start[depth]) return true;
  return false;
}

/* Another iteration's use is kept, since it is the one that a later access of this iteration would meet. */
static void remember(use *last, int site) {
  if (!is_anothers(*last)) *last = (use){now, site};
}

static void report(const void *place, int writer, int other, bool both_write) {
  if (!found.place) found = (conflict){place, writer, other, both_write};
}

void hd_trace_enter(int depth) {
  loop_start[depth] = iteration_start[depth] = ++now;
  open_loops = depth + 1;
}

void hd_trace_iteration(int depth) { iteration_start[depth] = ++now; }
void hd_trace_leave(int depth) { open_loops = depth; }

const void *hd_trace_read(const void *place, int site) {
  history *h = open_loops ? history_of(place) : NULL;
  if (!h) return place;
  if (is_anothers(h->changed)) report(place, h->changed.site, site, false);
  remember(&h->read, site);
  return place;
}

/* Storing the value that is there already, such as a flag that many iterations set, changes nothing. */
void hd_trace_write(void *place, const void *value, size_t bytes, int site) {
  history *h = open_loops ? history_of(place) : NULL;
  if (h && memcmp(place, value, bytes) != 0) {
    if (is_anothers(h->written)) report(place, h->written.site, site, true);
    if (is_anothers(h->read)) report(place, site, h->read.site, false);
    remember(&h->changed, site);
  }
  if (h) remember(&h->written, site);
  memcpy(place, value, bytes);
}

conflict trace_finish(void) {
  const conflict first = found;
  free(table);
  table = NULL;
  capacity = used = 0;
  open_loops = 0;
  found = (conflict){0};
  return first;
}
