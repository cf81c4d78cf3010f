/* The runtime's one way into OpenMP. Without OpenMP, everything runs in the calling thread. */
#ifndef HD_THREADS_H
#define HD_THREADS_H

#include "heddle.h"

/* The most threads that hd_parallel would use now. */
int hd_max_threads(void);

typedef void hd_parallel_body(void *context, int thread, int threads);

/* Runs `body` once in each thread, in the caller's floating-point modes, and gives the caller the flags that they
 * raise. The team is always the whole one, since libgomp ends the threads that a smaller team leaves idle: a body with
 * little to do lets the later threads return. It may get fewer than hd_max_threads, down to one. */
void hd_parallel(hd_parallel_body *body, void *context);

/* Waits for all the threads of a body. */
void hd_thread_barrier(int threads);

/* Where a share begins when `count` things are cut into `shares` runs of near equal length. */
static inline int64_t hd_share_start(int64_t count, int64_t share, int64_t shares) {
  const int64_t extra = count % shares;
  return count / shares * share + (share < extra ? share : extra);
}

#endif
