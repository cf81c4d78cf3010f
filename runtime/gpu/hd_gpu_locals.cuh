/* Private memory that does not belong in a thread's frame, which the driver would reserve for every thread that the
 * device can hold. It lies in a workspace for the threads that run, or in a block's shared memory. */
#ifndef HD_GPU_LOCALS_CUH
#define HD_GPU_LOCALS_CUH

#include "hd_gpu_launch.cuh"

/* Each of `threads` has `bytes`. The arrays of `width` neighbours are interleaved, so that their accesses coalesce. */
struct hd_locals {
  char *first;
  int64_t bytes, threads, width;
};

/* The first element of the array at `offset` in a thread's bytes. The others follow `width` apart. */
HD_DEVICE char *hd_own(const hd_locals &locals, int64_t width, int64_t thread, int64_t offset, int element_bytes) {
  return locals.first + (thread / width * locals.bytes + offset) * width + thread % width * element_bytes;
}

/* For a kernel whose blocks loop over the work: keeps the blocks whose locals fit in `most_bytes`, and at least one.
 * With a `width` of 0 the kernel takes blocks of any size and reads the width, so that block is made to fit too. */
HD_OUT_OF_LINE hd_status hd_prepare_locals(hd_call *call, hd_shape &shape, int64_t bytes, int width, int64_t most_bytes,
                                           hd_locals &locals) {
  const int64_t affordable = most_bytes / (bytes > 0 ? bytes : 1);
  while (width == 0 && shape.threads > 1 && shape.threads > affordable) shape.threads /= 2;
  if (width == 0) width = shape.threads < 32 ? shape.threads : 32;
  shape = hd_at_most(shape, affordable / shape.threads);
  locals = {nullptr, bytes, hd_times(shape.blocks, shape.threads), width};
  return hd_workspace(call, HD_SLOT_PRIVATE, hd_times(hd_pieces(locals.threads, width), hd_times(width, bytes)),
                      &locals.first);
}

/* Each thread clears and joins its copy of a large reduction's `bytes`. Beyond those that the cache holds, the threads
 * that take least time grow with the root of the work. */
static inline hd_shape hd_fit_copies(const hd_call *call, hd_shape shape, int64_t bytes, int per_root) {
  const double wanted = per_root * sqrt((double)shape.blocks * shape.threads / (double)bytes);
  return hd_at_most(shape, (int64_t)fmax(wanted, 0.5 * call->queue->gpu.l2_bytes / (double)bytes) / shape.threads);
}

/* How many copies of an array of `bytes`, up to one for each lane, fit in `most_bytes` of shared memory. */
static inline int64_t hd_shared_copies(int64_t bytes, int64_t most_bytes) {
  int64_t copies = 32;
  while (copies > 1 && hd_times(copies, bytes) > most_bytes) copies /= 2;
  return copies;
}

#endif
