/* How a generated loop runs on the CPU. Its indices form a box, and a worker, one for each instruction set, runs the
 * loop over any part of it. Small calls go straight to the worker; large ones are shared among OpenMP threads.
 *
 * A loop that carries values is cut in a way that depends on its size alone, and the parts are joined in order, so its
 * result is the same for any number of threads. */
#ifndef HD_CPU_H
#define HD_CPU_H

#include "hd_call.h"
#include "hd_copies.h"
#include "hd_simd.h"
#include "hd_tiling.h"

enum { HD_BOX_RANK = 4, HD_LINE_BYTES = 64 };

/* The call's workspaces: the threads' own memory, the parts' copies of what is carried, and a large struct of that. */
enum { HD_SLOT_THREADS, HD_SLOT_COPIES, HD_SLOT_TOTAL, HD_SLOT_IDENTITY };

/* Below this many simple operations, a parallel region costs more than it saves. `heddle check` sets this, and
 * HD_AS_IF_BYTES, to send small calls down the paths for large ones. */
#ifndef HD_SMALL_WORK
#define HD_SMALL_WORK 2e4
#endif

typedef struct hd_box {
  int64_t lo[HD_BOX_RANK], hi[HD_BOX_RANK], step[HD_BOX_RANK];
  int64_t terms; /* of each index's sum, if that can be sliced */
} hd_box;

typedef struct hd_task {
  const int64_t *lo, *hi; /* this worker's part of the box */
  void *carried;          /* the values that it adds into */
  char *workspace;        /* this thread's own, aligned to a cache line */
  hd_fault *fault;
  bool stream; /* the call moves more than the caches hold */
  bool alone;  /* no other thread meets its atomics, so they can be plain updates */
  int thread, threads;
  hd_copies *copies; /* null if each part must hand over its own */
  /* Of a sliced sum: each slice leaves its partial results, and the one past the last joins them. 0 slices is whole. */
  int64_t slice, slices;
  void *partials;
} hd_task;

typedef void hd_worker(const void *arguments, const hd_task *task);
typedef void hd_join(void *total, void *part);

/* Nanoseconds for an index of a loop in its last call, or 0 before the first. It only decides who runs the parts. */
typedef float hd_pace;

typedef struct hd_loop {
  hd_worker *workers[3]; /* by hd_isa */
  hd_worker *totals[3];  /* of a scan: they add up its values over a part, and change nothing else */
  hd_join *join;         /* joins the reductions */
  hd_join *advance;      /* joins the scans */
  size_t carried_bytes;
  int rank;
  int order[HD_BOX_RANK]; /* the dimensions, as they should be cut */
  int grain[HD_BOX_RANK]; /* a cut falls on a multiple of so many steps */
  int bytes_per_index;    /* 0 when loops inside make it unknown */
  int owners;             /* a bit for each dimension whose indices have their own elements to update */
  bool uneven;            /* some indices cost more than others */
  hd_pace *pace;          /* where only the data tell how much */
  int part_size;          /* the indices that a part of a reduction should have, if it matters */
  int slice_below;        /* with fewer indices than this, the terms of their sums are shared too */
  int partial_bytes;      /* for each index and slice */
} hd_loop;

#if HD_X86
#define HD_WORKERS(generic, avx2, avx512)                                                                              \
  { generic, avx2, avx512 }
#else
#define HD_WORKERS(generic, avx2, avx512)                                                                              \
  { generic, generic, generic }
#endif

#define hd_workspace_at(task, offset) ((task)->workspace + (offset))
#define hd_prefetch_past(p, bytes) hd_prefetch((const char *)(p) + (bytes))
#define hd_starts_line(p) ((uintptr_t)(p) % HD_LINE_BYTES == 0)
/* How many elements lie from `p` up to the next start of a cache line, and back to the last. */
#define hd_to_line(p) ((int64_t)(-(uintptr_t)(p) % HD_LINE_BYTES / sizeof *(p)))
#define hd_past_line(p) ((int64_t)((uintptr_t)(p) % HD_LINE_BYTES / sizeof *(p)))
#define hd_store_or_stream(p, v, stream)                                                                               \
  do {                                                                                                                 \
    __extension__ __auto_type const hd_stored = (v);                                                                   \
    if (stream)                                                                                                        \
      hd_stream(p, hd_stored);                                                                                         \
    else                                                                                                               \
      hd_store(p, hd_stored);                                                                                          \
  } while (0)

/* The length of the equal blocks, at most `most` and a multiple of `unit`, that `total` splits into. */
HD_HOST_INLINE int64_t hd_even_block(int64_t total, int64_t most, int64_t unit) {
  if (total <= 0) return unit;
  const int64_t blocks = (total + most - 1) / most, length = blocks > 1 ? (total + blocks - 1) / blocks : total;
  return (length + unit - 1) / unit * unit;
}

/* The first term of a task's slice, or with `past` of the next one. */
HD_HOST_INLINE int64_t hd_slice_start(const hd_task *task, int64_t terms, int past) {
  if (!task->slices) return past ? terms : 0;
  /* In fours, as a sweep takes its rows, and about where other loops over them are cut. */
  const int64_t slice = task->slice + past, each = terms / 4 / task->slices, extra = terms / 4 % task->slices;
  return slice >= task->slices ? terms : 4 * (slice * each + slice * extra / task->slices);
}

HD_HOST_INLINE bool hd_keeps_copy(const hd_task *task, void *array, void *own, int64_t elements, hd_addend addend) {
  return hd_keep_copy(task->copies, task->thread, (hd_kept){array, own, elements, addend, 0, elements});
}

/* Where a thread starts on `count` rows that all threads update, so that they do not queue for each cache line. */
HD_HOST_INLINE int64_t hd_staggered_start(const hd_task *task, int64_t count) {
  return task->alone ? 0 : count / task->threads * task->thread;
}

HD_HOST_INLINE void hd_box_set(hd_box *box, int dimension, int64_t lo, int64_t hi, int64_t step) {
  box->lo[dimension] = lo;
  box->hi[dimension] = hi;
  box->step[dimension] = step;
}

HD_HOST_INLINE int64_t hd_box_length(const hd_box *box, int dimension) {
  return box->hi[dimension] > box->lo[dimension] ? box->hi[dimension] - box->lo[dimension] : 0;
}

/* Makes `inner` run on through all of `outer`, for arrays in which each row begins where the one before it ends. */
HD_HOST_INLINE void hd_box_join(hd_box *box, int outer, int inner) {
  box->hi[inner] = box->lo[inner] + hd_box_length(box, inner) * hd_box_length(box, outer);
  box->hi[outer] = box->lo[outer] + 1;
}

hd_status hd_run_large(hd_call *call, const hd_loop *loop, const void *arguments, const hd_box *box, double work,
                       int64_t workspace_bytes, void *carried, const void *identity);

enum { HD_FOLLOWING_INDICES = 2048, HD_FOLLOWING_TERMS = 8192 };

/* Whether a small loop is cut up like the large ones of its call, since moving their arrays from cache to cache would
 * cost more than a barrier. A reduction must be cut by its size alone, and so is whenever there may be large ones. */
HD_HOST_INLINE bool hd_follows_large_loops(const hd_call *call, const hd_loop *loop, double indices) {
  if (!loop->bytes_per_index || loop->advance || loop->pace) return false;
  if (loop->join) return call->has_region && indices >= HD_FOLLOWING_TERMS;
  return call->has_spread && indices >= HD_FOLLOWING_INDICES;
}

/* `cost` is that of one index, in simple operations. `carried` holds the earlier values, and gets the results. */
HD_HOST_INLINE hd_status hd_run(hd_call *call, const hd_loop *loop, const void *arguments, const hd_box *box,
                                double cost, int64_t workspace_bytes, void *carried, const void *identity) {
  double indices = 1;
  for (int d = 0; d < loop->rank; d++) indices *= ((double)box->hi[d] - (double)box->lo[d]) / (double)box->step[d];
  const double work = cost * indices;
  if (HD_UNLIKELY(work >= HD_SMALL_WORK || workspace_bytes || loop->pace ||
                  hd_follows_large_loops(call, loop, indices)))
    return hd_run_large(call, loop, arguments, box, work, workspace_bytes, carried, identity);
  const hd_task task = {.lo = box->lo, .hi = box->hi, .carried = carried, .fault = call->fault, .alone = true};
  loop->workers[hd_call_isa(call)](arguments, &task);
  return HD_OK;
}

#endif
