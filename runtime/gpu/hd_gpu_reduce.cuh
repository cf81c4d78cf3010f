/* Reductions across blocks, in one launch: each block leaves its part in a workspace, and the last to finish joins the
 * parts in the order of the blocks. */
#ifndef HD_GPU_REDUCE_CUH
#define HD_GPU_REDUCE_CUH

#include "hd_gpu_team.cuh"

/* What a queue's counters count: the blocks of a reduction that have finished, the outputs in each tier of a backlog,
 * the blocks that will add no more to it, and for each group of outputs the blocks that have finished their slices. */
enum { HD_COUNT_REDUCED = 0, HD_COUNT_DEFERRED = 1, HD_COUNT_ANNOUNCED = 5, HD_COUNT_GROUPS = 8 };

/* Whether this block is the last of `blocks` to come here. If so it sees what the others wrote before they came. */
HD_DEVICE bool hd_arrives_last(unsigned *counter, unsigned blocks) {
  __syncthreads();
  bool last = false;
  if (threadIdx.x == 0) {
    __threadfence();
    last = atomicInc(counter, blocks - 1) == blocks - 1;
    __threadfence();
  }
  return __syncthreads_or(last);
}

/* The counters go back to zero by themselves, unless a failed check made a block leave early. So a launch that may
 * fail leaves its set behind, and the sets are cleared together when they run out. */
HD_OUT_OF_LINE hd_status hd_renew_counters(const hd_call *call) {
  hd_queue *q = call->queue;
  q->counters += HD_GPU_COUNTERS;
  if (q->counters < q->counter_sets + HD_GPU_COUNTER_SETS * HD_GPU_COUNTERS) return HD_OK;
  q->counters = q->counter_sets;
  const size_t bytes = sizeof(unsigned) * HD_GPU_COUNTER_SETS * HD_GPU_COUNTERS;
  return hd_cuda_status(call, cudaMemsetAsync(q->counters, 0, bytes, hd_stream(call)));
}

template <class T> struct hd_reduction {
  T *parts;
  hd_post<T> *result; /* in pinned memory; null if nothing reads it */
  unsigned *counter;
};

/* For a kernel whose blocks loop over the work: at least one block, and few if each has much to join. */
static inline hd_shape hd_fit_reduction(hd_shape shape, int64_t carry_bytes) {
  if (shape.blocks < 1) shape.blocks = 1;
  return hd_at_most(shape, 1 + hd_tuning::joined_bytes / carry_bytes);
}

template <class T>
static hd_status hd_prepare_reduction(hd_call *call, hd_shape shape, bool wanted, hd_reduction<T> &reduction) {
  reduction = {nullptr, nullptr, call->queue->counters + HD_COUNT_REDUCED};
  if (shape.blocks > 1) HD_TRY(hd_workspace(call, HD_SLOT_PARTIALS, shape.blocks, &reduction.parts));
  if (!wanted) return HD_OK;
  HD_TRY(hd_result(call, &reduction.result));
  for (volatile unsigned long long &word : reduction.result->flagged) word = 0;
  return HD_OK;
}

/* Waits for the result of a reduction's one launch. That of a short one shows some microseconds before its stream
 * reports the end, so the host watches for it first. A fault shows before the result does. */
template <class T> static hd_status hd_await(hd_call *call, const hd_reduction<T> &reduction) {
  T value;
  for (int words = 0; words < 1 << 17; words += hd_words<T>::count)
    if (reduction.result->read(value) && !hd_has_failed(call->fault)) return HD_OK;
  return hd_call_wait(call);
}

template <class T> static T hd_result_of(const hd_reduction<T> &reduction) {
  T value;
  reduction.result->read(value);
  return value;
}

/* Every thread of every block of N calls this once; of 2^`block_bits` blocks that share their outputs, only those of
 * the last. It is true in one thread, whose value is then the join of all. */
template <int N, class T> HD_DEVICE bool hd_join_grid(T &value, const hd_reduction<T> &reduction, int block_bits) {
  const unsigned parts = gridDim.x >> block_bits;
  value = hd_reduce<N>(value);
  if (parts > 1) {
    if (threadIdx.x == 0) reduction.parts[blockIdx.x >> block_bits] = value;
    if (!hd_arrives_last(reduction.counter, parts)) return false;
    value.reset();
    for (unsigned part = threadIdx.x; part < parts; part += N) value.join(reduction.parts[part]);
    value = hd_reduce<N>(value);
  }
  return threadIdx.x == 0;
}

/* The same, and posts the result for the host. A `continued` launch joins into the result of the one before. */
template <int N, class T>
HD_DEVICE void hd_reduce_grid(T value, const hd_reduction<T> &reduction, bool continued = false, int block_bits = 0) {
  if (!hd_join_grid<N>(value, reduction, block_bits) || !reduction.result) return;
  T earlier;
  if (continued && reduction.result->read(earlier)) value.join(earlier);
  reduction.result->write(value);
}

/* In place of hd_reduce_grid, where blocks are short-lived. To count itself a block must wait for its stores, so many
 * just leave their parts, for hd_launch_join. */
template <int N, class T> HD_DEVICE void hd_leave_part(T value, const hd_reduction<T> &reduction) {
  if (gridDim.x < hd_tuning::joined_apart_blocks) return hd_reduce_grid<N>(value, reduction);
  value = hd_reduce<N>(value);
  if (threadIdx.x == 0) reduction.parts[blockIdx.x] = value;
}

enum { HD_JOINING_THREADS = 512 };

/* A block that failed has left no part. */
template <class T>
static __global__ void __launch_bounds__(HD_JOINING_THREADS)
    hd_join_kernel(hd_reduction<T> reduction, unsigned parts, const hd_fault *fault) {
  if (fault && __syncthreads_or(threadIdx.x == 0 && hd_has_failed(fault))) return;
  T value;
  value.reset();
#pragma unroll 8
  for (unsigned part = threadIdx.x; part < parts; part += HD_JOINING_THREADS) value.join(reduction.parts[part]);
  value = hd_reduce<HD_JOINING_THREADS>(value);
  if (threadIdx.x == 0) reduction.result->write(value);
}

template <class T>
static hd_status hd_launch_join(const hd_call *call, hd_shape shape, const hd_reduction<T> &reduction, bool may_fail) {
  if (shape.blocks < hd_tuning::joined_apart_blocks || !reduction.result) return HD_OK;
  const hd_fault *const fault = may_fail ? call->fault : nullptr;
  return hd_launch(call, hd_join_kernel<T>, {1, HD_JOINING_THREADS, 0}, reduction, (unsigned)shape.blocks, fault);
}

#endif
