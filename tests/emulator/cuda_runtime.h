// As much of CUDA as Heddle uses, on the host, so that a machine with no GPU can run the generated kernels: g++
// compiles a .cu file against this header. Blocks run one after another, and their threads as fibers that switch only
// at barriers and shuffles. It shows wrong indices, missing barriers, deadlocks and misaligned accesses. It cannot show
// races between blocks, the memory model, or anything about nvcc.
#ifndef TESTS_EMULATOR_CUDA_RUNTIME_H
#define TESTS_EMULATOR_CUDA_RUNTIME_H

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#define __host__
#define __device__
#define __global__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __shared__ thread_local

using std::max;
using std::min;

struct alignas(8) uint2 {
  unsigned x, y;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};
struct uint3 {
  unsigned x, y, z;
};
struct dim3 : uint3 {
  dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : uint3{x, y, z} {}
};

extern __thread uint3 threadIdx, blockIdx, blockDim, gridDim;

namespace emulator {

struct votes {
  unsigned fetched, ballot;
};

// Waits for the lanes of `mask`, and gives the value of lane `from`, and which lanes gave one that is not zero.
votes meet_warp(unsigned mask, unsigned value, unsigned from);
int meet_block(bool vote); // gives how many voted

} // namespace emulator

inline void __syncthreads() { emulator::meet_block(false); }
inline int __syncthreads_or(int vote) { return emulator::meet_block(vote) > 0; }
inline int __syncthreads_count(int vote) { return emulator::meet_block(vote); }
inline void __syncwarp(unsigned mask = ~0U) { emulator::meet_warp(mask, 0, threadIdx.x % 32); }
inline unsigned __ballot_sync(unsigned mask, int vote) {
  return emulator::meet_warp(mask, vote, threadIdx.x % 32).ballot;
}
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }
inline unsigned __shfl_sync(unsigned mask, unsigned value, int from, int width = 32) {
  return emulator::meet_warp(mask, value, (threadIdx.x % 32 & -width) | (from & (width - 1))).fetched;
}
inline unsigned __shfl_down_sync(unsigned mask, unsigned value, int distance, int width) {
  const int rank = static_cast<int>(threadIdx.x) % width;
  return __shfl_sync(mask, value, rank + distance < width ? rank + distance : rank, width);
}
inline unsigned __shfl_up_sync(unsigned mask, unsigned value, int distance, int width) {
  const int rank = static_cast<int>(threadIdx.x) % width;
  return __shfl_sync(mask, value, rank >= distance ? rank - distance : rank, width);
}
inline void __threadfence() {}
inline void __threadfence_system() { std::atomic_thread_fence(std::memory_order_seq_cst); }
inline unsigned __sad(int a, int b, unsigned sum) { return sum + static_cast<unsigned>(a < b ? b - a : a - b); }
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __ffs(unsigned bits) { return __builtin_ffs((int)bits); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(static_cast<unsigned>(x)); }
inline unsigned __umulhi(unsigned a, unsigned b) { return (uint64_t)a * b >> 32; }
inline uint64_t __umul64hi(uint64_t a, uint64_t b) { return (unsigned __int128)a * b >> 64; }
inline unsigned atomicInc(unsigned *place, unsigned last) {
  return std::exchange(*place, *place >= last ? 0 : *place + 1);
}
inline unsigned atomicAdd(unsigned *place, unsigned amount) { return std::exchange(*place, *place + amount); }
void __nanosleep(unsigned nanoseconds);

enum cudaError_t {
  cudaSuccess,
  cudaErrorMemoryAllocation,
  cudaErrorInvalidConfiguration,
  cudaErrorNotReady,
  cudaErrorCooperativeLaunchTooLarge
};
enum cudaMemcpyKind {
  cudaMemcpyHostToHost,
  cudaMemcpyHostToDevice,
  cudaMemcpyDeviceToHost,
  cudaMemcpyDeviceToDevice,
  cudaMemcpyDefault
};
enum cudaMemoryType { cudaMemoryTypeUnregistered, cudaMemoryTypeDevice };
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize };
enum {
  cudaHostAllocMapped = 1,
  cudaHostAllocPortable = 2,
  cudaEventDisableTiming = 1,
  cudaEventDefault = 0,
  cudaEnableDefault = 0
};

// Each is its own value: a small device, so that short loops already go round their grids.
enum cudaDeviceAttr {
  cudaDevAttrMultiProcessorCount = 3,
  cudaDevAttrComputeCapabilityMajor = 7,
  cudaDevAttrComputeCapabilityMinor = 5,
  cudaDevAttrMaxThreadsPerMultiProcessor = 1024,
  cudaDevAttrMaxSharedMemoryPerBlockOptin = 65536,
  cudaDevAttrMaxSharedMemoryPerMultiprocessor = 65536,
  cudaDevAttrL2CacheSize = 1 << 20,
  cudaDevAttrKernelExecTimeout = 0,
  cudaDevAttrCooperativeLaunch = 0 // its blocks take turns
};

typedef struct emulated_stream *cudaStream_t;
typedef struct emulated_event *cudaEvent_t;
#define cudaStreamPerThread (reinterpret_cast<cudaStream_t>(2))

struct cudaPointerAttributes {
  cudaMemoryType type;
  int device;
};

enum cudaLaunchAttributeID { cudaLaunchAttributeCooperative };
struct cudaLaunchAttribute {
  cudaLaunchAttributeID id;
  struct {
    int cooperative;
  } val;
};

struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  size_t dynamicSmemBytes;
  cudaStream_t stream;
  cudaLaunchAttribute *attrs = nullptr;
  unsigned numAttrs = 0;
};

namespace emulator {

cudaError_t allocate(void **memory, size_t bytes);
cudaError_t allow_shared(const void *kernel, int bytes);
cudaError_t launch(const cudaLaunchConfig_t &config, const void *kernel, void (*thread)(const void *),
                   const void *context);

template <class Thread> cudaError_t launch(const cudaLaunchConfig_t &config, const void *kernel, const Thread &thread) {
  return launch(
      config, kernel, [](const void *context) { (*static_cast<const Thread *>(context))(); }, &thread);
}

template <class... Parameters, size_t... position>
void call(void (*kernel)(Parameters...), void **arguments, std::index_sequence<position...>) {
  kernel(*static_cast<Parameters *>(arguments[position])...);
}

// A kernel of any type, with the means to call it.
struct Kernel {
  const void *address;
  void (*run)(const void *address, void **arguments);

  template <class... Parameters>
  Kernel(void (*kernel)(Parameters...))
      : address((const void *)kernel), run([](const void *address, void **arguments) {
          call((void (*)(Parameters...))address, arguments, std::index_sequence_for<Parameters...>());
        }) {}
};
#define HD_ANY_KERNEL emulator::Kernel

template <class T> cudaError_t give(T *place, T value) {
  *place = value;
  return cudaSuccess;
}

} // namespace emulator

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config, void (*kernel)(Parameters...),
                               const Arguments &...arguments) {
  return emulator::launch(*config, (const void *)kernel, [&] { kernel(arguments...); });
}

inline cudaError_t cudaLaunchKernel(emulator::Kernel kernel, dim3 grid, dim3 block, void **arguments, size_t shared,
                                    cudaStream_t stream) {
  return emulator::launch({grid, block, shared, stream}, kernel.address,
                          [&] { kernel.run(kernel.address, arguments); });
}

template <class Kernel> cudaError_t cudaFuncSetAttribute(Kernel kernel, cudaFuncAttribute, int bytes) {
  return emulator::allow_shared((const void *)kernel, bytes);
}
template <class Kernel>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, Kernel, int threads, size_t) {
  return emulator::give(blocks, min(4, cudaDevAttrMaxThreadsPerMultiProcessor / threads));
}

template <class T> cudaError_t cudaMalloc(T **memory, size_t bytes) {
  return emulator::allocate((void **)memory, bytes);
}
template <class T> cudaError_t cudaHostAlloc(T **memory, size_t bytes, unsigned) { return cudaMalloc(memory, bytes); }
cudaError_t cudaFree(void *memory);
inline cudaError_t cudaFreeHost(void *memory) { return cudaFree(memory); }
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *p);

inline cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind, cudaStream_t) {
  memmove(to, from, bytes);
  return cudaSuccess;
}
inline cudaError_t cudaMemsetAsync(void *to, int byte, size_t bytes, cudaStream_t) {
  memset(to, byte, bytes);
  return cudaSuccess;
}

// Everything has finished when its call returns, and every error is that call's own.
inline cudaError_t cudaStreamCreate(cudaStream_t *stream) { return emulator::give(stream, cudaStream_t{}); }
inline cudaError_t cudaStreamDestroy(cudaStream_t) { return cudaSuccess; }
inline cudaError_t cudaStreamQuery(cudaStream_t) { return cudaSuccess; }
inline cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }
inline cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t) { return cudaSuccess; }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t);
cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end);
cudaError_t cudaEventDestroy(cudaEvent_t event);
inline cudaError_t cudaEventSynchronize(cudaEvent_t) { return cudaSuccess; }
inline cudaError_t cudaGetLastError() { return cudaSuccess; }
inline cudaError_t cudaPeekAtLastError() { return cudaSuccess; }
inline const char *cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorMemoryAllocation ? "out of memory" : "invalid configuration argument";
}

namespace emulator {

// A test may show more GPUs, which share the one memory. As in CUDA, selecting one or allocating on it makes a context.
extern int gpus;
extern std::atomic<unsigned> contexts; // a bit for each GPU
extern __thread int current_gpu;

} // namespace emulator

inline cudaError_t cudaGetDeviceCount(int *count) { return emulator::give(count, emulator::gpus); }
inline cudaError_t cudaGetDevice(int *device) { return emulator::give(device, emulator::current_gpu); }
cudaError_t cudaSetDevice(int ordinal);
cudaError_t cudaGetDriverEntryPoint(const char *name, void **function, unsigned long long, void *);
inline cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int) {
  return emulator::give<int>(value, attribute);
}

#endif
