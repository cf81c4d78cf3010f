/* The device of device.h when it is the first CUDA GPU. Data is made and compared there, and times come from events. */
#include "cuda_calls.cuh"
#include "elements.h"

namespace {

constexpr int BLOCKS = 2048, THREADS = 256;
constexpr int64_t WORKERS = int64_t{BLOCKS} * THREADS;

__global__ void fill(Span span, uint64_t seed, double low, double high) {
  for (int64_t i = blockIdx.x * THREADS + threadIdx.x; i < span.count; i += WORKERS)
    set_random(span, i, seed, low, high);
}

/* Doubles that are not negative are ordered as their bits are. */
__device__ void raise_to(double *maximum, double value) {
  if (value > *maximum) atomicMax(reinterpret_cast<long long *>(maximum), __double_as_longlong(value));
}

__global__ void compare(Span got, const void *wanted, double *maxima) {
  double gap = 0, magnitude = 0;
  for (int64_t i = blockIdx.x * THREADS + threadIdx.x; i < got.count; i += WORKERS)
    widen_maxima(got, wanted, i, &gap, &magnitude);
  raise_to(&maxima[0], gap);
  raise_to(&maxima[1], magnitude);
}

cudaEvent_t started, stopped;

} // namespace

const char *device_name(void) {
  static cudaDeviceProp properties;
  CUDA(cudaGetDeviceProperties(&properties, 0));
  return properties.name;
}

void *device_stream(void) {
  static cudaStream_t shared;
  if (!shared) CUDA(cudaStreamCreate(&shared));
  return shared;
}

double device_free_bytes(void) {
  size_t free_bytes = 0, total = 0;
  CUDA(cudaMemGetInfo(&free_bytes, &total));
  return static_cast<double>(free_bytes);
}

void *device_allocate(size_t bytes, bool /*tuned*/) {
  void *memory = nullptr;
  CUDA(cudaMalloc(&memory, bytes));
  return memory;
}

void device_release(void *memory) { CUDA(cudaFree(memory)); }

void device_copy(void *to, const void *from, size_t bytes) {
  CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream()));
}

void device_fill(Span span, uint64_t seed, double low, double high) {
  fill<<<BLOCKS, THREADS, 0, stream()>>>(span, seed, low, high);
  CUDA(cudaGetLastError());
}

double device_difference(Span got, const void *wanted) {
  double maxima[2] = {0, 0};
  static auto *on_device = static_cast<double *>(device_allocate(sizeof maxima, true));
  device_copy(on_device, maxima, sizeof maxima);
  compare<<<BLOCKS, THREADS, 0, stream()>>>(got, wanted, on_device);
  CUDA(cudaGetLastError());
  device_copy(maxima, on_device, sizeof maxima);
  CUDA(cudaStreamSynchronize(stream()));
  return relative_gap(maxima[0], maxima[1]);
}

void clock_start(void) {
  if (!started) {
    CUDA(cudaEventCreate(&started));
    CUDA(cudaEventCreate(&stopped));
  }
  CUDA(cudaEventRecord(started, stream()));
}

double clock_stop(void) {
  float milliseconds = 0;
  CUDA(cudaEventRecord(stopped, stream()));
  CUDA(cudaEventSynchronize(stopped));
  CUDA(cudaGetLastError());
  CUDA(cudaEventElapsedTime(&milliseconds, started, stopped));
  return 1e-3 * milliseconds;
}
