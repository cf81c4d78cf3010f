/* The GPU's end of the ring buffer in hd_print.h. CUDA's own printf overwrites lines once its buffer is full. */
#ifndef HD_GPU_PRINT_CUH
#define HD_GPU_PRINT_CUH

#include "hd_atomic.h"
#include "hd_gpu_launch.cuh"
#include "hd_print.h"
#include "hd_scalar.h"

static __device__ __attribute__((noinline)) void hd_send_line(hd_fault *fault, const char *format,
                                                              const uint64_t *values, unsigned count) {
  hd_print_ring *ring = fault->ring;
  unsigned length = 0;
  while (format[length]) length++;
  const unsigned words = 1 + count + length / 8 + 1;
  const uint64_t start = hd_atomic_add_u64(ring->reserved, words);
  volatile uint64_t *slots = ring->words;
  for (;;) {
    const uint64_t ahead = start + words - *(volatile uint64_t *)&ring->consumed;
    if (ahead <= HD_PRINT_WORDS) break;
    /* Those far back in the line ask seldom, since each question crosses the bus. */
    __nanosleep(ahead < HD_PRINT_WORDS + 10000 ? 20000 : 1000000);
  }
  __threadfence_system();
  uint64_t at = start + 1;
  for (unsigned k = 0; k < count; k++) slots[at++ % HD_PRINT_WORDS] = values[k];
  for (unsigned first = 0; first < length; first += 8) {
    uint64_t text = 0;
    for (unsigned k = 0; k < 8 && first + k < length; k++) text |= (uint64_t)(unsigned char)format[first + k] << 8 * k;
    slots[at++ % HD_PRINT_WORDS] = text;
  }
  __threadfence_system();
  slots[start % HD_PRINT_WORDS] = (uint64_t)count << 32 | words;
}

template <class T> HD_DEVICE uint64_t hd_printed_word(T value) {
  static_assert(sizeof value == sizeof(uint64_t), "hd_print takes int64_t, uint64_t and double");
  uint64_t word;
  memcpy(&word, &value, sizeof word);
  return word;
}

/* The call must have used hd_print_open. */
template <size_t Bytes, class... Values>
HD_DEVICE void hd_print(hd_fault *fault, const char (&format)[Bytes], Values... values) {
  static_assert(Bytes / 8 + sizeof...(values) + 2 <= HD_PRINT_WORDS, "a printed line is too long for the GPU's buffer");
  const uint64_t words[] = {hd_printed_word(values)..., 0};
  hd_send_line(fault, format, words, sizeof...(values));
}

#endif
