/* Posted adds: atomic adds that give no old value, so that memory need not answer them. nvcc makes them by itself only
 * in a kernel with no fence, and any that checks or reduces has one. */
#ifndef HD_GPU_ATOMIC_CUH
#define HD_GPU_ATOMIC_CUH

#include "hd_atomic.h"
#include "hd_gpu_space.cuh"

#if defined(__NVCC__) && defined(__CUDA_ARCH__)
#define HD_POSTED_ADD(name, type, as, constraint, is_exact)                                                            \
  HD_DEVICE void hd_atomic_post_add_##name(type *place, type value) {                                                  \
    if (__isGlobal(place) && (is_exact)) {                                                                             \
      asm volatile("red.global.add." #as " [%0], %1;" ::"l"(__cvta_generic_to_global(place)), constraint(value)        \
                   : "memory");                                                                                        \
    } else {                                                                                                           \
      hd_atomic_add_##name(place, value);                                                                              \
    }                                                                                                                  \
  }
#else
#define HD_POSTED_ADD(name, type, as, constraint, is_exact)                                                            \
  HD_DEVICE void hd_atomic_post_add_##name(type *place, type value) { hd_atomic_add_##name(place, value); }
#endif

HD_POSTED_ADD(i32, int32_t, u32, "r", true)
HD_POSTED_ADD(u32, uint32_t, u32, "r", true)
HD_POSTED_ADD(i64, int64_t, u64, "l", true)
HD_POSTED_ADD(u64, uint64_t, u64, "l", true)
HD_POSTED_ADD(f32, float, f32, "f", fabsf(value) >= 0x1p-100F) /* see hd_atomic_add_f32 */
HD_POSTED_ADD(f64, double, f64, "d", true)

#endif
