/* Parallel regions that keep the caller's floating-point state, that a call's loops can share, and that work in a child
 * of fork. */
#include "hd_internal.h"

#include "hd_cpu.h"
#include "hd_driver.h"
#include "hd_float_state.h"
#include "hd_threads.h"

#ifndef _OPENMP

int hd_max_threads(void) { return 1; }
void hd_parallel(hd_parallel_body *body, void *context) { body(context, 0, 1); }
void hd_thread_barrier(int threads) { (void)threads; }

/* NOLINTNEXTLINE(readability-non-const-parameter) */
hd_status hd_share_region(hd_call *call, hd_driver *driver, void *arguments, int fewest_loops, int64_t *least_size) {
  (void)fewest_loops, (void)least_size;
  call->has_region = true;
  return driver(call, arguments);
}

#else

#include "hd_team.h"

#include <omp.h>
#include <stdio.h>
#include <string.h>

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#define HAS_HAD_THREADS (!__libc_single_threaded)
#else
#define HAS_HAD_THREADS true
#endif

/* ---- Regions ---- */

typedef struct parallel_region {
  hd_parallel_body *body;
  void *context;
  hd_team *team;
  int threads;
  hd_float_state state;
  int old_flags, new_flags;
} parallel_region;

/* A thread's place in the innermost region that the runtime has opened. */
static __thread hd_member *member;
static __thread int64_t loops_shared;

/* The threads are the program's too, so each gets its own state back. */
static void run_region(parallel_region *region) {
  hd_arrival arrivals[region->threads];
  for (int thread = 0; thread < region->threads; thread++) arrivals[thread].round = 0;
  hd_team team = {.arrivals = arrivals, .for_leader = HD_BELL, .for_followers = HD_BELL};
  region->team = &team;
#pragma omp parallel num_threads(region->threads)
  {
    hd_float_state own;
    hd_get_float_state(&own);
    hd_set_float_state(&region->state);
    hd_member self = {.team = region->team, .thread = omp_get_thread_num(), .threads = omp_get_num_threads()};
    hd_member *const outer = member;
    member = &self;
    region->body(region->context, self.thread, self.threads);
    member = outer;
    const int flags = hd_raised_flags() & ~region->old_flags;
    if (flags) __atomic_fetch_or(&region->new_flags, flags, __ATOMIC_RELAXED);
    hd_set_float_state(&own);
  }
}

/* ---- After a fork ----
 *
 * libgomp keeps a pool for each thread that has opened a region. In a child, the thread that forked still has its
 * pool but none of the threads, and would wait for them for ever. So it hands its regions to a deputy, a new thread
 * that gets a pool of its own. */

typedef struct deputy_thread {
  pthread_mutex_t lock;
  pthread_cond_t changed;
  parallel_region *region; /* null while it has no work */
  bool started;
} deputy_thread;

static deputy_thread deputy;
static __thread bool had_threads_at_fork, pool_is_lost;

static void *serve_regions(void *unused) {
  pthread_mutex_lock(&deputy.lock);
  for (;;) {
    while (!deputy.region) pthread_cond_wait(&deputy.changed, &deputy.lock);
    run_region(deputy.region);
    deputy.region = NULL;
    pthread_cond_signal(&deputy.changed);
  }
  return unused;
}

static void delegate_region(parallel_region *region) {
  if (!deputy.started) {
    pthread_t thread;
    deputy.started = pthread_create(&thread, NULL, serve_regions, NULL) == 0;
    if (deputy.started) pthread_detach(thread);
  }
  if (!deputy.started) {
    region->body(region->context, 0, 1);
    return;
  }
  pthread_mutex_lock(&deputy.lock);
  deputy.region = region;
  pthread_cond_signal(&deputy.changed);
  while (deputy.region) pthread_cond_wait(&deputy.changed, &deputy.lock);
  pthread_mutex_unlock(&deputy.lock);
}

static void lose_pool(void) {
  pool_is_lost = true;
  deputy = (deputy_thread){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, NULL, false};
}

static void note_threads_at_fork(void) { had_threads_at_fork = pool_is_lost || HAS_HAD_THREADS; }

static void lose_pool_in_child(void) {
  if (had_threads_at_fork) lose_pool();
}

/* Whether Linux marks this process as forked with no exec since. */
static bool is_forked_child(void) {
  enum { FORKED_WITHOUT_EXEC = 0x40 };
  char line[256] = "";
  unsigned flags = 0;
  FILE *file = fopen("/proc/self/stat", "re");
  if (!file) return false;
  const char *after_name = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
  fclose(file);
  /* NOLINTNEXTLINE(cert-err34-c): the kernel writes these numbers */
  return after_name && sscanf(after_name, ") %*c %*d %*d %*d %*d %*d %u", &flags) == 1 && (flags & FORKED_WITHOUT_EXEC);
}

/* At load time, because the program's own regions make a pool too. A library may even be loaded after the fork. */
static __attribute__((constructor)) void watch_for_forks(void) {
  pthread_atfork(note_threads_at_fork, NULL, lose_pool_in_child);
  if (HAS_HAD_THREADS && is_forked_child()) lose_pool();
}

/* ---- One loop ---- */

static bool leads_idle_team(void) { return member && member->is_between_loops; }

int hd_max_threads(void) { return leads_idle_team() ? member->threads : omp_get_max_threads(); }

static void open_region(hd_parallel_body *body, void *context) {
  parallel_region region = {.body = body, .context = context, .threads = hd_max_threads()};
  hd_get_float_state(&region.state);
  region.old_flags = hd_raised_flags();
  if (pool_is_lost)
    delegate_region(&region);
  else
    run_region(&region);
  if (region.new_flags) hd_raise_flags(region.new_flags);
}

void hd_parallel(hd_parallel_body *body, void *context) {
  loops_shared++;
  if (leads_idle_team())
    hd_team_run(member, body, context);
  else if (hd_max_threads() == 1)
    body(context, 0, 1);
  else
    open_region(body, context);
}

/* A body that runs alone may be inside another region, whose barrier this must not be. */
void hd_thread_barrier(int threads) {
  if (threads > 1) hd_team_barrier(member);
}

/* ---- All the loops of a call ---- */

typedef struct driven_call {
  hd_call *call;
  hd_driver *driver;
  void *arguments;
  hd_status status;
} driven_call;

/* The first thread is the caller, so the driver finds its own workspaces, and leaves its message there. */
static void lead_or_follow(void *context, int thread, int threads) {
  (void)threads;
  if (thread > 0) {
    hd_team_follow(member);
    return;
  }
  driven_call *driven = context;
  member->is_between_loops = true;
  driven->status = driven->driver(driven->call, driven->arguments);
  hd_team_dismiss(member);
}

hd_status hd_share_region(hd_call *call, hd_driver *driver, void *arguments, int fewest_loops, int64_t *least_size) {
  call->has_region = true;
  int64_t size = 1;
  for (int i = 0; i < call->count; i++)
    if (call->operands[i].array->size > size) size = call->operands[i].array->size;
  const int64_t learnt = __atomic_load_n(least_size, __ATOMIC_RELAXED), before = loops_shared;
  const bool seems_large = learnt ? size >= learnt : (double)size >= HD_SMALL_WORK / 8;

  driven_call driven = {call, driver, arguments, HD_OK};
  if (seems_large && !member && !pool_is_lost && hd_max_threads() > 1)
    open_region(lead_or_follow, &driven);
  else
    driven.status = driver(call, arguments);

  const bool was_large = loops_shared - before >= fewest_loops;
  if (was_large != seems_large && driven.status == HD_OK && size < INT64_MAX / 2)
    __atomic_store_n(least_size, was_large ? size : size + size / 4 + 1, __ATOMIC_RELAXED);
  return driven.status;
}

#endif
