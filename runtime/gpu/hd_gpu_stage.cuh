/* Copies between global and shared memory. From sm_80 on, those into shared memory pass through no register and end
 * later: a thread closes a group of them, and waits for its groups before the barrier that shows them to the block. */
#ifndef HD_GPU_STAGE_CUH
#define HD_GPU_STAGE_CUH

#include "hd_gpu.cuh"

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define HD_ASYNC_COPIES 1
#else
#define HD_ASYNC_COPIES 0
#endif

/* Starts to copy N scalars that are aligned as a whole. If they are not `wanted`, it writes zeros and reads nothing. */
template <int N, class T> HD_DEVICE void hd_fetch(T *to, const T *from, bool wanted = true) {
#if HD_ASYNC_COPIES
  constexpr int bytes = N * sizeof(T);
  if constexpr (bytes >= 4) {
    const unsigned place = (unsigned)__cvta_generic_to_shared(to), read = wanted ? bytes : 0;
    if constexpr (bytes == 16)
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(place), "l"(from), "r"(read) : "memory");
    else
      asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(place), "l"(from), "n"(bytes), "r"(read)
                   : "memory");
  } else
#endif
    *reinterpret_cast<hd_run<T, N> *>(to) = hd_load_run<N>(from, wanted);
}

HD_DEVICE void hd_close_fetches() {
#if HD_ASYNC_COPIES
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/* Waits for all but each thread's latest OPEN groups, and then for the block. */
template <int OPEN> HD_DEVICE void hd_await_fetches() {
#if HD_ASYNC_COPIES
  asm volatile("cp.async.wait_group %0;" ::"n"(OPEN) : "memory");
#endif
  __syncthreads();
}

/* How a block of THREADS holds up to MOST consecutive scalars in shared memory: ROW of them every PITCH. If those
 * differ, both are multiples of 16 bytes. */
template <unsigned THREADS, unsigned MOST, unsigned ROW, unsigned PITCH> struct hd_slabs {
  template <class T> HD_DEVICE void fetch(T *shared, const T *global, unsigned count) {
    constexpr unsigned lanes = 16 / sizeof(T);
    if (is_wide(global, count)) {
#pragma unroll
      for (unsigned first = 0; first < MOST; first += THREADS * lanes) {
        const unsigned at = first + threadIdx.x * lanes;
        if (at < MOST) hd_fetch<lanes>(shared + padded(at), global + at);
      }
    } else {
#pragma unroll 1
      for (unsigned at = threadIdx.x; at < count; at += THREADS) hd_fetch<1>(shared + padded(at), global + at);
    }
  }

  template <class T> HD_DEVICE void store(T *global, const T *shared, unsigned count) {
    constexpr unsigned lanes = 16 / sizeof(T);
    using run = hd_moved<T, lanes>;
    if (is_wide(global, count)) {
#pragma unroll
      for (unsigned first = 0; first < MOST; first += THREADS * lanes) {
        const unsigned at = first + threadIdx.x * lanes;
        if (at < MOST) *reinterpret_cast<run *>(global + at) = *reinterpret_cast<const run *>(shared + padded(at));
      }
    } else {
#pragma unroll 1
      for (unsigned at = threadIdx.x; at < count; at += THREADS) global[at] = shared[padded(at)];
    }
  }

private:
  HD_DEVICE unsigned padded(unsigned at) { return at + at / ROW * (PITCH - ROW); }

  template <class T> HD_DEVICE bool is_wide(const T *global, unsigned count) {
    return MOST * sizeof(T) % 16 == 0 && count == MOST && (uintptr_t)global % 16 == 0;
  }
};

#endif
