/* The GPU's limits: the faster of reading and copying its memory, and independent multiply-adds in registers. For f64
 * that includes the tensor cores, which contractions use. */
#include <algorithm>
#include <cstdio>

#include "hd_tool_limits.h"

namespace {

constexpr int THREADS = 256, CHAINS = 8, STEPS = 4096, READS = 8;
constexpr size_t MOST_BYTES = size_t(1) << 31;

__device__ double sink;

__global__ void copy(int4 *to, const int4 *from) {
  const size_t at = size_t(blockIdx.x) * THREADS + threadIdx.x;
  to[at] = from[at];
}

__global__ void read_all(const int4 *from) {
  int total = 0;
#pragma unroll
  for (int k = 0; k < READS; k++) {
    const int4 v = from[(size_t(blockIdx.x) * READS + k) * THREADS + threadIdx.x];
    total += v.x + v.y + v.z + v.w;
  }
  if (total == -1) sink = total;
}

template <typename Real> __global__ void multiply_adds(Real factor) {
  Real x[CHAINS], total = 0;
  for (int k = 0; k < CHAINS; k++) x[k] = Real(threadIdx.x + k);
#pragma unroll 32
  for (int step = 0; step < STEPS; step++)
    for (int k = 0; k < CHAINS; k++) x[k] = x[k] * factor + Real(1);
  for (int k = 0; k < CHAINS; k++) total += x[k];
  if (total == -1) sink = total;
}

/* Each step of a chain is 16 x 8 x 4 multiply-adds a warp. Older GPUs have no such instruction. */
__global__ void matrix_multiply_adds(double a) {
#if __CUDA_ARCH__ >= 800
  double c[CHAINS][4] = {}, total = 0;
  for (int k = 0; k < CHAINS; k++) c[k][0] = c[k][2] = threadIdx.x + k;
  for (int step = 0; step < STEPS; step++) {
#pragma unroll
    for (int k = 0; k < CHAINS; k++) {
#if __CUDA_ARCH__ >= 900
      asm volatile(
          "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %4}, {%4}, {%0, %1, %2, %3};"
          : "+d"(c[k][0]), "+d"(c[k][1]), "+d"(c[k][2]), "+d"(c[k][3])
          : "d"(a));
#else
      for (int half = 0; half < 4; half += 2)
        asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%2}, {%0, %1};"
                     : "+d"(c[k][half]), "+d"(c[k][half + 1])
                     : "d"(a));
#endif
    }
  }
  for (int k = 0; k < CHAINS; k++) total += c[k][0] + c[k][1] + c[k][2] + c[k][3];
  if (total == -1) sink = total;
#endif
}

/* The best rate at which `launch` does `amount` of something; 0 if it fails. */
template <typename Launch> double rate(double amount, double seconds, Launch launch) {
  constexpr int LAUNCHES = 4;
  double best = 0;
  const double begin = hd_tool_seconds();
  for (int round = 0; round < 2 || hd_tool_seconds() - begin < seconds; round++) {
    const double start = hd_tool_seconds();
    for (int k = 0; k < LAUNCHES; k++) launch();
    if (cudaGetLastError() != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess) return 0;
    best = std::max(best, LAUNCHES * amount / (hd_tool_seconds() - start));
  }
  return best;
}

double byte_rate(double seconds) {
  size_t available = 0, total = 0, bytes = MOST_BYTES;
  cudaMemGetInfo(&available, &total);
  while (bytes > available / 2) bytes /= 2;
  int4 *memory;
  if (cudaMalloc(&memory, bytes) != cudaSuccess) return 0;
  cudaMemset(memory, 1, bytes);
  const size_t count = bytes / sizeof(int4);
  const double copied =
      rate(bytes, seconds, [=] { copy<<<count / 2 / THREADS, THREADS>>>(memory, memory + count / 2); });
  const double read = rate(bytes, seconds, [=] { read_all<<<count / READS / THREADS, THREADS>>>(memory); });
  cudaFree(memory);
  return std::max(copied, read);
}

} // namespace

hd_tool_limits hd_tool_gpu_limits(double seconds) {
  hd_tool_limits limits = {};
  int ordinal;
  cudaDeviceProp device;
  if (cudaGetDevice(&ordinal) != cudaSuccess || cudaGetDeviceProperties(&device, ordinal) != cudaSuccess) return limits;
  snprintf(limits.name, sizeof limits.name, "%s", device.name);
  const int blocks = 32 * device.multiProcessorCount;
  const double steps = double(blocks) * THREADS * CHAINS * STEPS;
  limits.bytes = byte_rate(seconds / 2);
  limits.f32 = rate(2 * steps, seconds / 2, [=] { multiply_adds<<<blocks, THREADS>>>(0.5f); });
  limits.f64 = rate(2 * steps, seconds / 2, [=] { multiply_adds<<<blocks, THREADS>>>(0.5); });
  cudaFuncAttributes built;
  if (cudaFuncGetAttributes(&built, matrix_multiply_adds) == cudaSuccess && built.ptxVersion >= 80) {
    const double operations = 2 * steps * 16 * 8 * 4 / 32;
    limits.f64 =
        std::max(limits.f64, rate(operations, seconds / 2, [=] { matrix_multiply_adds<<<blocks, THREADS>>>(0.5); }));
  }
  return limits;
}
