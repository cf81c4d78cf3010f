/* The host's side of a launch: its size, its start, and the memory through which values come and go. */
#ifndef HD_GPU_LAUNCH_CUH
#define HD_GPU_LAUNCH_CUH

#include "hd_check.h"
#include "hd_gpu_tuning.cuh"

#include <cuda_runtime.h>
#include <math.h>
#include <string.h>
#include <type_traits>

#define HD_DEVICE static __device__ __forceinline__

/* In a rare branch, so that the compiler does not run it in every case and select its results. */
#define HD_KEEP_BRANCH asm volatile("")

/* Host code that is compiled once for a file, and not again in each entry. A call costs nothing beside a launch. */
#define HD_OUT_OF_LINE static __attribute__((noinline, unused))

enum { HD_SLOT_PARTIALS = 0, HD_SLOT_SCRATCH = 1, HD_SLOT_PRIVATE = 2, HD_SLOT_LOCALS = 3 };

/* Blocks past the limit of one grid dimension go in rows, so the last row may have some to spare. */
enum { HD_GRID_ROW = 1 << 30, HD_GRID_ROWS = 65535 };

struct hd_shape {
  int64_t blocks;
  int threads;
  size_t shared_bytes;
};

HD_INLINE int64_t hd_pieces(int64_t size, int64_t piece) { return size / piece + (size % piece != 0); }

/* The product of two counts, or INT64_MAX, which every launch refuses. */
static inline int64_t hd_times(int64_t a, int64_t b) {
  int64_t product;
  return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

HD_OUT_OF_LINE hd_status hd_cuda_status(const hd_call *call, cudaError_t error) {
  if (error == cudaSuccess) return HD_OK;
  cudaGetLastError();
  return hd_call_fail(call, error == cudaErrorMemoryAllocation ? HD_ERR_MEMORY : HD_ERR_DEVICE, "%s",
                      cudaGetErrorString(error));
}

static inline cudaStream_t hd_stream(const hd_call *call) { return (cudaStream_t)hd_call_stream(call); }

/* How many threads the device runs at once, if registers allow. */
static inline int64_t hd_device_threads(const hd_call *call) {
  return (int64_t)call->queue->gpu.multiprocessors * call->queue->gpu.threads_per_multiprocessor;
}

/* How many blocks of this shape the device runs at once. */
template <class Kernel> static int64_t hd_resident_blocks(const hd_call *call, Kernel kernel, hd_shape shape) {
  int each = 0;
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, shape.threads, shape.shared_bytes);
  return (int64_t)call->queue->gpu.multiprocessors * (each > 0 ? each : 1);
}

/* For a kernel whose blocks loop over the work: no more than `blocks`, but one if there is any work. Work that
 * would never end is left for the launch to refuse. */
static inline hd_shape hd_at_most(hd_shape shape, int64_t blocks) {
  if (shape.blocks > (int64_t)HD_GRID_ROW * HD_GRID_ROWS) return shape;
  if (shape.blocks > blocks && shape.blocks > 1) shape.blocks = blocks > 1 ? blocks : 1;
  return shape;
}

/* The same: no more threads than the device could run at once. It saves asking how many of a kernel's do. */
HD_OUT_OF_LINE hd_shape hd_fill_device(const hd_call *call, hd_shape shape) {
  return hd_at_most(shape, hd_pieces(hd_device_threads(call), shape.threads));
}

/* The same: no more than `waves` times the blocks that run at once. */
template <class Kernel> static hd_shape hd_in_waves(const hd_call *call, Kernel kernel, hd_shape shape, int waves) {
  if (shape.blocks <= (int64_t)waves * call->queue->gpu.multiprocessors) return shape;
  return hd_at_most(shape, waves * hd_resident_blocks(call, kernel, shape));
}

/* A thread for each item, in smaller blocks where full ones would leave multiprocessors idle. */
HD_OUT_OF_LINE hd_shape hd_thread_each(const hd_call *call, int64_t items, int threads) {
  const int64_t blocks = (int64_t)hd_tuning::spread_blocks * call->queue->gpu.multiprocessors;
  while (threads > 32 && items < threads * blocks) threads /= 2;
  return {hd_pieces(items, threads), threads, 0};
}

HD_DEVICE int64_t hd_block() { return (int64_t)blockIdx.y * HD_GRID_ROW + blockIdx.x; }
HD_DEVICE int64_t hd_thread() { return hd_block() * blockDim.x + threadIdx.x; }

/* A kernel of any type. An emulator of CUDA may need more than its address. */
#ifndef HD_ANY_KERNEL
#define HD_ANY_KERNEL const void *
#endif
using hd_kernel = HD_ANY_KERNEL;

HD_OUT_OF_LINE hd_status hd_start(const hd_call *call, hd_kernel kernel, hd_shape shape, void **arguments) {
  if (shape.blocks == 0) return HD_OK;
  const int64_t rows = hd_pieces(shape.blocks, HD_GRID_ROW);
  if (rows > HD_GRID_ROWS) return hd_call_fail(call, HD_ERR_ARGUMENT, "a loop has too many iterations for a GPU");
  const dim3 grid((unsigned)(rows > 1 ? (int64_t)HD_GRID_ROW : shape.blocks), (unsigned)rows);
  return hd_cuda_status(call, cudaLaunchKernel(kernel, grid, dim3((unsigned)shape.threads), arguments,
                                               shape.shared_bytes, hd_stream(call)));
}

/* The kernel alone decides the types of the arguments. */
template <class... Parameters>
static hd_status hd_launch(const hd_call *call, void (*kernel)(Parameters...), hd_shape shape,
                           std::decay_t<Parameters>... arguments) {
  void *addresses[] = {&arguments..., nullptr};
  return hd_start(call, hd_kernel(kernel), shape, addresses);
}

/* Pinned memory in which a kernel leaves a value for the host, `offset` bytes into the call's own. Only a launch that
 * the host waits for may write there. */
template <class T> static hd_status hd_result(hd_call *call, T **result, size_t offset = 0) {
  void *memory = nullptr;
  HD_TRY(hd_call_results(call, offset + sizeof(T), &memory));
  *result = reinterpret_cast<T *>(static_cast<char *>(memory) + offset);
  return HD_OK;
}

template <class T> static hd_status hd_workspace(hd_call *call, int slot, int64_t count, T **first) {
  void *memory = nullptr;
  HD_TRY(hd_call_workspace(call, slot, (size_t)hd_times(count, sizeof(T)), &memory));
  *first = static_cast<T *>(memory);
  return HD_OK;
}

/* A small fixed array of the host's, which a kernel takes by value. */
template <class T, int N> struct hd_fixed { T at[N]; };

template <int N, class T> static hd_fixed<T, N> hd_by_value(const T *first) {
  hd_fixed<T, N> copy;
  memcpy(copy.at, first, sizeof copy.at);
  return copy;
}

/* Copies between the host's own memory and the device. The host's side is free for other uses on return. */
static inline hd_status hd_copy_local(const hd_call *call, void *to, const void *from, size_t bytes) {
  return hd_cuda_status(call, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, hd_stream(call)));
}

#endif
