/* Resident launches: all the blocks run at once, for a whole serial loop, and meet at barriers. CUDA starts a
 * cooperative launch only when it has room for every block, so other work on the GPU delays it but cannot deadlock it.
 */
#ifndef HD_GPU_RESIDENT_CUH
#define HD_GPU_RESIDENT_CUH

#include "hd_gpu_launch.cuh"
#include "hd_gpu_team.cuh"

enum { HD_RESIDENT_TOTAL_BYTES = 128 };

/* Each thread has a copy. */
struct hd_grid_meeting {
  unsigned *counters; /* the queue's: two words for the arrivals at barriers, and one for the blocks that have ended */
  char *parts;        /* two rows with a place for each block's total, which the barriers use in turn */
  const hd_fault *fault; /* null if no thread can fail */
  uint64_t passed;
};

/* A GPU that drives a display stops a kernel after a few seconds, and a whole loop may take longer. */
static inline bool hd_can_reside(const hd_call *call) {
  int has_watchdog = 1;
  cudaDeviceGetAttribute(&has_watchdog, cudaDevAttrKernelExecTimeout, call->queue->gpu.ordinal);
  return !has_watchdog;
}

/* `shape.blocks` would give each iteration a thread. It takes one block for each multiprocessor at most, or two if each
 * thread then still has a few iterations. The kernel's first parameter is its hd_grid_meeting. */
template <class... Parameters, class... Arguments>
static hd_status hd_launch_resident(hd_call *call, void (*kernel)(hd_grid_meeting, Parameters...), hd_shape shape,
                                    bool may_fail, const Arguments &...arguments) {
  const int64_t each = call->queue->gpu.multiprocessors;
  int cooperative = 0;
  cudaDeviceGetAttribute(&cooperative, cudaDevAttrCooperativeLaunch, call->queue->gpu.ordinal);
  if (!cooperative || shape.blocks <= 2)
    shape.blocks = 1;
  else if (shape.blocks > each)
    shape.blocks = shape.blocks >= 4 * each && hd_resident_blocks(call, kernel, shape) >= 2 * each ? 2 * each : each;

  char *memory = nullptr;
  HD_TRY(hd_workspace(call, HD_SLOT_PARTIALS, 2 * shape.blocks * HD_RESIDENT_TOTAL_BYTES, &memory));
  const hd_grid_meeting meeting = {call->queue->counters, memory, may_fail ? call->fault : nullptr, 0};
  if (shape.blocks == 1) return hd_launch(call, kernel, shape, meeting, arguments...);

  cudaLaunchAttribute together = {};
  together.id = cudaLaunchAttributeCooperative;
  together.val.cooperative = 1;
  cudaLaunchConfig_t config = {};
  config.blockDim = dim3((unsigned)shape.threads);
  config.stream = hd_stream(call);
  config.attrs = &together;
  config.numAttrs = 1;
  /* A process may have only a share of the GPU. */
  for (;; shape.blocks /= 2) {
    config.gridDim = dim3((unsigned)shape.blocks);
    const cudaError_t error = cudaLaunchKernelEx(&config, kernel, meeting, arguments...);
    if (error != cudaErrorCooperativeLaunchTooLarge || shape.blocks == 1) return hd_cuda_status(call, error);
    cudaGetLastError();
  }
}

/* A thread that fails has left the kernel. The rest of its block then misses it here, and leaves too. */
HD_DEVICE bool hd_block_is_whole(const hd_grid_meeting &meeting) {
  if (meeting.fault) return __syncthreads_count(1) == (int)blockDim.x;
  __syncthreads();
  return true;
}

/* A barrier of the block, which tells whether one of its threads has given up. A plain one is faster. */
HD_DEVICE bool hd_block_gives_up(const hd_grid_meeting &meeting, bool failed) {
  if (meeting.fault) return __syncthreads_or(failed);
  __syncthreads();
  return false;
}

/* A release and an acquire, which cost much less than full fences. */
HD_DEVICE void hd_arrive(uint64_t *arrivals) {
#ifdef __CUDA_ARCH__
  asm volatile("red.release.gpu.add.u64 [%0], 1;" : : "l"(arrivals) : "memory");
#else
  __atomic_fetch_add(arrivals, 1, __ATOMIC_RELEASE);
#endif
}

HD_DEVICE uint64_t hd_arrived(const uint64_t *arrivals) {
#ifdef __CUDA_ARCH__
  uint64_t count;
  asm volatile("ld.acquire.gpu.u64 %0, [%1];" : "=l"(count) : "l"(arrivals) : "memory");
  return count;
#else
  return __atomic_load_n(arrivals, __ATOMIC_ACQUIRE);
#endif
}

/* For one thread of each block. It gives up if some thread has failed, which it seldom asks: that crosses the bus. */
HD_DEVICE bool hd_await_blocks(const hd_grid_meeting &meeting) {
  if (gridDim.x == 1) return true;
  uint64_t *arrivals = reinterpret_cast<uint64_t *>(meeting.counters);
  const uint64_t all = (meeting.passed + 1) * gridDim.x;
  hd_arrive(arrivals);
  for (unsigned asked = 1; hd_arrived(arrivals) < all; asked++)
    if (asked % 1024 == 0 && meeting.fault && hd_has_failed(meeting.fault)) return false;
  return true;
}

/* A lane's share of the blocks' totals. Small ones are all loaded before any is joined, to wait for memory once. */
template <class T> HD_DEVICE T hd_join_parts(const T *parts, unsigned lane) {
  constexpr int at_once = sizeof(T) <= 16 ? 5 : 1;
  T value, loaded[at_once];
  value.reset();
  for (unsigned first = lane; first < gridDim.x; first += 32 * at_once) {
#pragma unroll
    for (int k = 0; k < at_once; k++) {
      loaded[k].reset();
      if (first + 32 * k < gridDim.x) loaded[k] = parts[first + 32 * k];
    }
#pragma unroll
    for (int k = 0; k < at_once; k++) value.join(loaded[k]);
  }
  return value;
}

/* The last block to end puts the counters back to zero. */
HD_DEVICE void hd_leave_grid(const hd_grid_meeting &meeting) {
  if (gridDim.x == 1 || threadIdx.x != 0 || atomicInc(meeting.counters + 2, gridDim.x - 1) != gridDim.x - 1) return;
  __threadfence();
  *reinterpret_cast<uint64_t *>(meeting.counters) = 0;
}

/* These two give false if the thread must leave the kernel. */
HD_DEVICE bool hd_grid_barrier(hd_grid_meeting &meeting) {
  if (!hd_block_is_whole(meeting)) return false;
  const bool failed = threadIdx.x == 0 && !hd_await_blocks(meeting);
  meeting.passed++;
  return gridDim.x == 1 || !hd_block_gives_up(meeting, failed);
}

/* A barrier that also gives every thread the join of all their values, with the same bits. The first warp of each block
 * joins its warps, and then all the blocks. */
template <int N, class T> HD_DEVICE bool hd_grid_total(hd_grid_meeting &meeting, T &value) {
  static_assert(sizeof(T) <= HD_RESIDENT_TOTAL_BYTES && N % 32 == 0, "a resident loop's total");
  __shared__ T of_warps[N / 32], total;
  const hd_lanes<32> lanes;
  if (meeting.fault && !hd_block_is_whole(meeting)) return false;
  lanes.reduce(value);
  if (lanes.rank == 0) of_warps[threadIdx.x / 32] = value;
  __syncthreads();

  bool failed = false;
  if (threadIdx.x < 32) {
    value.reset();
    if (lanes.rank < N / 32) value = of_warps[lanes.rank];
    lanes.reduce(value);
    if (gridDim.x > 1) {
      T *parts = reinterpret_cast<T *>(meeting.parts + meeting.passed % 2 * gridDim.x * HD_RESIDENT_TOTAL_BYTES);
      if (lanes.rank == 0) {
        parts[blockIdx.x] = value;
        failed = !hd_await_blocks(meeting);
      }
      __syncwarp();
      value = hd_join_parts(parts, lanes.rank);
      lanes.reduce(value);
    }
    if (lanes.rank == 0) total = value;
  }
  meeting.passed++;
  if (hd_block_gives_up(meeting, failed)) return false;
  value = total;
  return true;
}

#endif
