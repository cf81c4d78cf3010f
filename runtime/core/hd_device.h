/* The runtime's view of memory and devices: blocks, strided copies, and the table of functions through which it reaches
 * the CUDA and debug devices. Private to the runtime; include it before any system header. */
#ifndef HD_DEVICE_H
#define HD_DEVICE_H

#ifndef _DEFAULT_SOURCE
#define _DEFAULT_SOURCE 1 /* NOLINT: -std=c11 hides POSIX otherwise */
#endif

#include "hd_call.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { HD_ALIGNMENT = 64 };

/* The byte that the debug device leaves in stale memory. It reads as NaN in floats and as -1 in integers. */
enum { HD_POISON = 0xff };

/* Puts some context in front of this thread's message. */
hd_status hd_fail_within(hd_status status, const char *format, ...) __attribute__((cold, format(printf, 2, 3)));

/* Memory that the runtime owns; {0} is none. */
typedef struct hd_block {
  char *memory;
  size_t bytes;
} hd_block;

hd_status hd_host_allocate(hd_block *block, size_t bytes, bool zero);
void hd_host_release(hd_block *block);

/* A copy of a box of `unit`-byte pieces between places that share no byte. Strides count bytes. */
typedef struct hd_copy {
  char *to;
  const char *from;
  int64_t unit;
  int rank;
  int64_t extent[HD_MAX_RANK], to_stride[HD_MAX_RANK], from_stride[HD_MAX_RANK];
  bool one_thread;
} hd_copy;

/* Rewrites a copy of a box that is not empty with the fewest dimensions and the largest unit, ordered so that the
 * target's strides are positive and descend. The functions that run a copy are fastest on this form. */
void hd_copy_simplify(hd_copy *copy);
/* The dimension along which the source is dense, if the target is dense along the last; else -1. */
int hd_copy_transposed_dimension(const hd_copy *copy);
void hd_host_copy(const hd_copy *copy);

typedef struct hd_device hd_device;

/* One in-order line of work on one device. */
typedef struct hd_lane {
  const hd_device *device; /* null for the host */
  int ordinal;
  void *stream;
  void *baton; /* for a stream that is another one in each thread: an event that follows all the lane's work */
} hd_lane;

/* What a device keeps for each queue. */
typedef struct hd_lane_resources {
  bool owns_stream;
  void *event;
  hd_fault *fault; /* where its kernels record a failure; null if they run on the host */
} hd_lane_resources;

/* The calling thread's own device state, put back after a kernel call. */
typedef struct hd_thread_state {
  int ordinal, error;
} hd_thread_state;

/* `move`, `copy` and `fill` may return before they are done; a lane runs them in order. */
struct hd_device {
  const char *name;
  bool poisons;      /* whether stale copies are overwritten, so that reading one shows */
  void *side_stream; /* for the transfers that belong to no queue */
  hd_status (*allocate)(const hd_lane *lane, hd_block *block, size_t bytes);
  void (*release)(const hd_lane *lane, hd_block *block);
  hd_status (*move)(const hd_lane *lane, void *to, const void *from, size_t bytes, hd_direction direction);
  hd_status (*copy)(const hd_lane *lane, const hd_copy *copy);
  hd_status (*fill)(const hd_lane *lane, const hd_copy *copy); /* `from` is one unit on the host */

  /* The rest are null for a device that works in the calling thread, on host memory. */
  hd_status (*open)(hd_lane *lane, hd_lane_resources *resources, hd_queue *q); /* a negative ordinal: the default */
  void (*close)(hd_lane *lane, hd_lane_resources *resources, hd_queue *q);
  hd_status (*wait)(const hd_lane *lane);
  hd_status (*order)(const hd_lane *later, const hd_lane *earlier, void *event);
  hd_status (*check_pointer)(const hd_lane *lane, const void *p);
  hd_status (*allocate_pinned)(const hd_lane *lane, hd_block *block, size_t bytes);
  void (*release_pinned)(const hd_lane *lane, hd_block *block);
  hd_status (*enter)(const hd_lane *lane, hd_thread_state *saved);
  hd_status (*check_launches)(const hd_thread_state *saved, const char *kernel);
  void (*leave)(const hd_lane *lane, const hd_thread_state *saved);

  /* Timing, which never fails a call. `mark` makes the event if it is null. `time_between` gives false while the lane
   * has not reached `end`, and a time of 0 if it cannot be had. */
  void (*mark)(const hd_lane *lane, void **event);
  bool (*time_between)(const hd_lane *lane, void *start, void *end, bool wait, int64_t *nanoseconds);
  void (*forget_mark)(const hd_lane *lane, void *event);
};

/* This process's rank among all those of its MPI job, and among those on its node; -1 outside a job. */
int hd_rank_in_job(void);
int hd_rank_on_node(void);

const hd_device *hd_debug_device(void);
#ifdef HD_CUDA
const hd_device *hd_cuda_device(void);
int hd_cuda_device_count(void);
#endif

#ifdef __cplusplus
}
#endif

#endif
