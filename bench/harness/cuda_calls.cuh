/* The shared stream, and a check for the status of any call to CUDA or one of its libraries. */
#ifndef BENCH_CUDA_CALLS_CUH
#define BENCH_CUDA_CALLS_CUH

#include "device.h"

#include <cuda_runtime.h>
#include <err.h>

inline cudaStream_t stream() { return static_cast<cudaStream_t>(device_stream()); }

inline void check_status(cudaError_t status, const char *call) {
  if (status != cudaSuccess) errx(1, "%s: %s", call, cudaGetErrorString(status));
}

template <typename LibraryStatus> void check_status(LibraryStatus status, const char *call) {
  if (status != 0) errx(1, "%s: status %d", call, static_cast<int>(status));
}

#define CUDA(...) check_status(__VA_ARGS__, #__VA_ARGS__)

/* Device memory of at least `bytes` for a library's own use. It only grows, so a timed call allocates nothing. */
inline void *workspace(size_t bytes) {
  static void *memory;
  static size_t capacity;
  if (bytes > capacity) {
    device_release(memory);
    memory = device_allocate(capacity = bytes, true);
  }
  return memory;
}

#endif
