/* Reductions across blocks, in one launch: each block leaves its part in a workspace, and the last to finish joins the
 * parts in the order of the blocks. */
#ifndef HD_GPU_REDUCE_CUH
#define HD_GPU_REDUCE_CUH

#include "hd_gpu_team.cuh"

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

/* The counters go back to zero by themselves, unless a failed check made a block leave early. */
static inline hd_status hd_clear_counters(const hd_call *call, bool may_fail) {
  if (!may_fail) return HD_OK;
  const size_t bytes = HD_GPU_COUNTERS * sizeof(unsigned);
  return hd_cuda_status(call, cudaMemsetAsync(call->queue->counters, 0, bytes, hd_stream(call)));
}

/* ---- One result from a whole grid ---- */

template <class T> struct hd_reduction {
  T *parts;
  hd_post<T> *result; /* in pinned memory; null if nothing reads it */
  unsigned *counter;
};

/* Blocks for `threads` threads, or `waves` times what fills the device. The shape fixes the order of the joins, so it
 * does not depend on which of a loop's kernels runs. */
static inline hd_shape hd_reduction_shape(const hd_call *call, int64_t threads, int block, int waves) {
  const int64_t most = waves * hd_device_threads(call);
  return {hd_pieces(threads < most ? threads : most, block), block, 0};
}

/* For a kernel whose blocks loop over the work: at least one block, and few if each has much to join. */
template <class T> static hd_shape hd_fit_reduction(hd_shape shape) {
  const int64_t most = 1 + (1 << 19) / (int64_t)sizeof(T);
  shape.blocks = shape.blocks < 1 ? 1 : shape.blocks < most ? shape.blocks : most;
  return shape;
}

template <class T>
static hd_status hd_prepare_reduction(hd_call *call, hd_shape shape, bool wanted, hd_reduction<T> &reduction) {
  reduction = {nullptr, nullptr, call->queue->counters};
  if (shape.blocks > 1) HD_TRY(hd_workspace(call, HD_SLOT_PARTIALS, shape.blocks, &reduction.parts));
  if (!wanted) return HD_OK;
  HD_TRY(hd_result(call, &reduction.result));
  for (volatile unsigned long long &word : reduction.result->flagged) word = 0;
  return HD_OK;
}

/* Waits for the result of a reduction's one launch. That of a short one shows some microseconds before its stream
 * reports the end, so the host watches for it first, unless it must also learn whether the kernel failed. */
template <class T> static hd_status hd_await(hd_call *call, const hd_reduction<T> &reduction, bool may_fail) {
  T value;
  for (int words = 0; !may_fail && words < 1 << 17; words += hd_words<T>::count)
    if (reduction.result->read(value) && !hd_has_failed(call->fault)) return HD_OK;
  return hd_call_wait(call);
}

template <class T> static T hd_result_of(const hd_reduction<T> &reduction) {
  T value;
  reduction.result->read(value);
  return value;
}

/* Every thread of every block of N calls this once. A `continued` launch joins into the result of the one before. */
template <int N, class T>
HD_DEVICE void hd_reduce_grid(T value, const hd_reduction<T> &reduction, bool continued = false) {
  value = hd_reduce<N>(value);
  if (gridDim.x > 1) {
    if (threadIdx.x == 0) reduction.parts[blockIdx.x] = value;
    if (!hd_arrives_last(reduction.counter, gridDim.x)) return;
    value.reset();
    for (unsigned block = threadIdx.x; block < gridDim.x; block += N) value.join(reduction.parts[block]);
    value = hd_reduce<N>(value);
  }
  if (threadIdx.x != 0 || !reduction.result) return;
  T earlier;
  if (continued && reduction.result->read(earlier)) value.join(earlier);
  reduction.result->write(value);
}

/* ---- A result for each of many outputs, each cut into slices that threads share ---- */

enum { HD_SLICED_THREADS = 256 };

/* A block holds 2^slice_bits slices of each of its outputs, and 2^block_bits blocks share those outputs. The bits of
 * threadIdx.x from `low_bit` up count the slices, and the others the outputs. */
struct hd_slicing {
  int64_t groups; /* of the outputs that one block holds */
  int slice_bits, block_bits, low_bit;
  void *parts;
  unsigned *counters;

  __device__ int slices() const { return 1 << (slice_bits + block_bits); }
  __device__ int slice_in_block() const { return (int)(threadIdx.x >> low_bit) & ((1 << slice_bits) - 1); }
  __device__ int part() const { return (int)blockIdx.x & ((1 << block_bits) - 1); }
  __device__ int slice() const { return part() << slice_bits | slice_in_block(); }
  __device__ int outputs_in_block() const { return HD_SLICED_THREADS >> slice_bits; }
  __device__ int output_in_block() const {
    return (int)(low_bit ? threadIdx.x & ((1u << low_bit) - 1) : threadIdx.x >> slice_bits);
  }
  __device__ int64_t group() const { return hd_block() >> block_bits; }
  __device__ int64_t output(int64_t group) const { return group * outputs_in_block() + output_in_block(); }
};

/* Chooses the slices from the number of outputs and a typical length. Neighbouring threads take neighbouring slices if
 * those are `contiguous` in memory, else neighbouring outputs. Blocks share outputs only if `part_bytes` is not 0. */
static inline hd_status hd_prepare_slices(hd_call *call, int64_t outputs, int64_t length, bool contiguous,
                                          int part_bytes, hd_shape &shape, hd_slicing &slicing) {
  const int64_t full = hd_device_threads(call);
  int bits = 0;
  while (contiguous && bits < 5 && length > 4 << bits) bits++;
  const int64_t enough = contiguous ? 8 * full : full;
  const int64_t least_outputs = contiguous ? 1 : outputs < 16 ? outputs : 16;
  while (bits < 8 && outputs < enough >> bits && length >= 32 << bits && HD_SLICED_THREADS >> bits >= 2 * least_outputs)
    bits++;
  const int64_t groups = hd_pieces(outputs, HD_SLICED_THREADS >> bits);
  int block_bits = 0;
  while (part_bytes && groups > 0 && groups <= HD_GPU_COUNTERS &&
         (2 * groups * HD_SLICED_THREADS << block_bits) <= full && length >= (int64_t)64 << (bits + block_bits))
    block_bits++;
  shape = {groups << block_bits, HD_SLICED_THREADS, 0};
  slicing = {groups, bits, block_bits, contiguous ? 0 : 8 - bits, nullptr, call->queue->counters};
  if (block_bits == 0) return HD_OK;
  const size_t parts = (size_t)shape.blocks * (HD_SLICED_THREADS >> bits);
  return hd_call_workspace(call, HD_SLOT_PARTIALS, parts * part_bytes, &slicing.parts);
}

/* Gives every slice in the block the same join of its output's slices there. */
template <class T> HD_DEVICE void hd_join_in_block(T &value, const hd_slicing &slicing) {
  __shared__ T posted[HD_SLICED_THREADS];
  for (int bit = slicing.low_bit; bit < slicing.low_bit + slicing.slice_bits; bit++) {
    const unsigned partner = threadIdx.x ^ 1u << bit;
    T other;
    if (bit < 5) {
      other = hd_lanes<32>().fetch(value, (int)(partner % 32));
    } else {
      posted[threadIdx.x] = value;
      __syncthreads();
      other = posted[partner];
      __syncthreads();
    }
    const T second = partner < threadIdx.x ? value : other;
    if (partner < threadIdx.x) value = other;
    value.join(second);
  }
}

/* After that, joins across the blocks that share outputs. Only the last of them gets the result, and true. */
template <class T> HD_DEVICE bool hd_join_blocks(T &value, const hd_slicing &slicing) {
  const int64_t group = slicing.group();
  if (slicing.block_bits == 0) return true;
  const int blocks = 1 << slicing.block_bits;
  T *const parts = static_cast<T *>(slicing.parts) + slicing.output(group) * blocks;
  if (slicing.slice_in_block() == 0) parts[slicing.part()] = value;
  if (!hd_arrives_last(slicing.counters + group, blocks)) return false;
  value.reset();
  for (int part = slicing.slice_in_block(); part < blocks; part += 1 << slicing.slice_bits) value.join(parts[part]);
  hd_join_in_block(value, slicing);
  return true;
}

#endif
