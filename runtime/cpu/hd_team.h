/* The threads of one parallel region, and their barrier. Private to hd_threads.c.
 *
 * It is a gather and a broadcast: each follower marks its arrival on a cache line of its own, and the leader, once it
 * has seen them all, starts the next round. Between the two it may run serial code, and name the next body. OpenMP's
 * own barrier has all threads update one counter, and makes a system call each time. */
#ifndef HD_TEAM_H
#define HD_TEAM_H

#include "hd_cpu.h"
#include "hd_threads.h"

#include <pthread.h>
#include <sched.h>

/* A thread that waits spins for some microseconds, offers its core to others for about a millisecond, and sleeps. */
enum { HD_SPINS = 1024, HD_YIELDS = 4096 };

typedef struct hd_bell {
  _Alignas(HD_LINE_BYTES) int sleepers;
  pthread_mutex_t lock;
  pthread_cond_t rung;
} hd_bell;

#define HD_BELL                                                                                                        \
  { 0, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER }

typedef struct hd_arrival {
  _Alignas(HD_LINE_BYTES) uint64_t round;
} hd_arrival;

typedef struct hd_team {
  uint64_t round;
  hd_parallel_body *body; /* of this round; null dismisses the followers */
  void *context;
  hd_arrival *arrivals; /* by thread */
  hd_bell for_leader, for_followers;
} hd_team;

typedef struct hd_member {
  hd_team *team;
  int thread, threads;
  uint64_t round;        /* that it is in */
  bool is_between_loops; /* it leads, and the others wait for a body */
} hd_member;

static inline void hd_pause(void) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

static inline void hd_await_word(const uint64_t *word, uint64_t value, hd_bell *bell) {
  for (int asked = 0; asked < HD_SPINS + HD_YIELDS; asked++) {
    if (__atomic_load_n(word, __ATOMIC_ACQUIRE) == value) return;
    if (asked < HD_SPINS)
      hd_pause();
    else
      sched_yield();
  }
  pthread_mutex_lock(&bell->lock);
  __atomic_fetch_add(&bell->sleepers, 1, __ATOMIC_SEQ_CST);
  while (__atomic_load_n(word, __ATOMIC_SEQ_CST) != value) pthread_cond_wait(&bell->rung, &bell->lock);
  __atomic_fetch_sub(&bell->sleepers, 1, __ATOMIC_RELAXED);
  pthread_mutex_unlock(&bell->lock);
}

/* Sequential consistency ensures that a thread on its way to sleep either sees the word or is seen here. */
/* NOLINTNEXTLINE(readability-non-const-parameter): the atomic store writes it */
static inline void hd_post_word(uint64_t *word, uint64_t value, hd_bell *bell) {
  __atomic_store_n(word, value, __ATOMIC_SEQ_CST);
  if (!__atomic_load_n(&bell->sleepers, __ATOMIC_SEQ_CST)) return;
  pthread_mutex_lock(&bell->lock);
  pthread_cond_broadcast(&bell->rung);
  pthread_mutex_unlock(&bell->lock);
}

static inline void hd_team_arrive(const hd_member *self) {
  hd_post_word(&self->team->arrivals[self->thread].round, self->round + 1, &self->team->for_leader);
}

static inline void hd_team_await_round(hd_member *self) {
  hd_await_word(&self->team->round, ++self->round, &self->team->for_followers);
}

static inline void hd_team_gather(const hd_member *leader) {
  hd_arrival *arrivals = leader->team->arrivals;
  for (int thread = 1; thread < leader->threads; thread++) __builtin_prefetch(&arrivals[thread]);
  for (int thread = 1; thread < leader->threads; thread++)
    hd_await_word(&arrivals[thread].round, leader->round + 1, &leader->team->for_leader);
}

static inline void hd_team_start_round(hd_member *leader) {
  hd_post_word(&leader->team->round, ++leader->round, &leader->team->for_followers);
}

static inline void hd_team_barrier(hd_member *self) {
  if (self->thread == 0) {
    hd_team_gather(self);
    hd_team_start_round(self);
  } else {
    hd_team_arrive(self);
    hd_team_await_round(self);
  }
}

/* Runs each body that the leader names, until it is dismissed. */
static inline void hd_team_follow(hd_member *self) {
  for (hd_team_await_round(self); self->team->body; hd_team_await_round(self)) {
    self->team->body(self->team->context, self->thread, self->threads);
    hd_team_arrive(self);
  }
}

/* Has the whole team run a body, and waits for it. */
static inline void hd_team_run(hd_member *leader, hd_parallel_body *body, void *context) {
  leader->is_between_loops = false;
  leader->team->body = body;
  leader->team->context = context;
  hd_team_start_round(leader);
  body(context, 0, leader->threads);
  hd_team_gather(leader);
  leader->is_between_loops = true;
}

static inline void hd_team_dismiss(hd_member *leader) {
  leader->team->body = NULL;
  hd_team_start_round(leader);
}

#endif
