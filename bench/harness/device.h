/* What differs between the CPU and the GPU, for the harness and the peers: memory, random data, comparison and the
   clock. device_cpu.c and device_cuda.cu implement it; a failure prints its cause and ends the program. */
#ifndef BENCH_DEVICE_H
#define BENCH_DEVICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef HD_CUDA
#define BY_DEVICE(cpu, gpu) gpu
#else
#define BY_DEVICE(cpu, gpu) cpu
#endif
#define ON_GPU BY_DEVICE(false, true)

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { ELEMENT_F64, ELEMENT_F32, ELEMENT_I32, ELEMENT_U8 } Element;

/* Contiguous elements in the device's memory. */
typedef struct {
  void *data;
  int64_t count;
  Element element;
} Span;

const char *device_name(void);

/* The CUDA stream that Heddle and the peers share; null on the CPU. */
void *device_stream(void);

/* Bytes that can still be allocated. */
double device_free_bytes(void);

/* On the CPU, `tuned` memory is aligned and in huge pages, as a library's user would arrange; the rest is malloc's. */
void *device_allocate(size_t bytes, bool tuned);
void device_release(void *memory);
void device_copy(void *to, const void *from, size_t bytes);

/* Values uniform in [low, high), which depend only on the seed and the position. */
void device_fill(Span span, uint64_t seed, double low, double high);

/* The largest difference over the largest wanted magnitude; infinite if either side holds a NaN. */
double device_difference(Span got, const void *wanted);

void clock_start(void);
double clock_stop(void);

#ifdef __cplusplus
}
#endif

#endif
