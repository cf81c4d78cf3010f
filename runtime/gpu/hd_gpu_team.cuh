/* Barriers and collectives of N threads, on any carry. More than 32 threads are a whole block. Up to 32 are
 * neighbouring lanes of a warp that start at a multiple of hd_width(N), and several such groups may share the warp. */
#ifndef HD_GPU_TEAM_CUH
#define HD_GPU_TEAM_CUH

#include "hd_gpu_launch.cuh"

static constexpr __host__ __device__ int hd_width(int n) { return n <= 1 ? 1 : 2 * hd_width((n + 1) / 2); }

/* Loops over the words of a carry are unrolled only while it may live in registers. */
template <class T> struct hd_words {
  static constexpr int count = (sizeof(T) + 3) / 4, unrolled = count <= 32 ? count : 1;
  static constexpr int unrolled_steps = count <= 32 ? 5 : 1; /* of a join across a warp */
  unsigned at[count];

  __host__ __device__ hd_words() {}
  __device__ explicit hd_words(const T &value) {
    at[count - 1] = 0;
    memcpy(at, &value, sizeof value);
  }
  __host__ __device__ T value() const {
    T result;
    memcpy(&result, at, sizeof result);
    return result;
  }
};

/* A value that is written once, over zeros, for other blocks or the host to poll. Each word carries its own flag, so no
 * fence is needed. */
template <class T> struct hd_post {
  volatile unsigned long long flagged[hd_words<T>::count];

  __device__ void write(const T &value) {
    const hd_words<T> words(value);
    for (int w = 0; w < words.count; w++) flagged[w] = 1ull << 32 | words.at[w];
  }
  __host__ __device__ bool read(T &value) const {
    hd_words<T> words;
    unsigned long long all = ~0ull;
    for (int w = 0; w < words.count; w++) {
      const unsigned long long word = flagged[w];
      all &= word;
      words.at[w] = (unsigned)word;
    }
    value = words.value();
    return all >> 32;
  }
};

/* The lanes of this warp that belong to the thread's group of N. */
template <int N> struct hd_lanes {
  static constexpr int width = N < 32 ? hd_width(N) : 32;
  int rank, count;
  unsigned mask;

  __device__ hd_lanes() {
    rank = (int)(threadIdx.x % width);
    count = N <= 32 ? N : N % 32 == 0 || (int)threadIdx.x < N / 32 * 32 ? 32 : N % 32;
    mask = ~0u >> (32 - count) << (threadIdx.x % 32 - rank);
  }

  template <class T> __device__ T fetch(const T &value, int from) const {
    hd_words<T> words(value);
#pragma unroll hd_words < T> ::unrolled
    for (int w = 0; w < words.count; w++) words.at[w] = __shfl_sync(mask, words.at[w], from, width);
    return words.value();
  }

  /* The value of the lane `distance` after this one, or before it if that is negative, where there is such a lane. */
  template <class T> __device__ T neighbour(const T &value, int distance) const {
    if constexpr (N % width != 0) { /* a shuffle by distance might reach a lane that is not there */
      const int from = rank + distance;
      return fetch(value, from >= 0 && from < count ? from : rank);
    } else {
      hd_words<T> words(value);
#pragma unroll hd_words < T> ::unrolled
      for (int w = 0; w < words.count; w++)
        words.at[w] = distance > 0 ? __shfl_down_sync(mask, words.at[w], distance, width)
                                   : __shfl_up_sync(mask, words.at[w], -distance, width);
      return words.value();
    }
  }

  /* Only the first lane gets the total. */
  template <class T> __device__ void reduce(T &value) const {
#pragma unroll hd_words < T> ::unrolled_steps
    for (int step = 1; step < width; step *= 2) {
      const T next = neighbour(value, step);
      if (rank + step < count) value.join(next);
    }
  }

  template <class T> __device__ void inclusive_scan(T &value) const {
#pragma unroll
    for (int step = 1; step < width; step *= 2) {
      T earlier = neighbour(value, -step);
      if (rank >= step) {
        earlier.join(value);
        value = earlier;
      }
    }
  }

  /* Returns the total. */
  template <class T> __device__ T exclusive_scan(T &value) const {
    inclusive_scan(value);
    const T total = fetch(value, count - 1);
    value = neighbour(value, -1);
    if (rank == 0) value.reset();
    return total;
  }

  /* The same for a sum of one word that is 0 or 1, which takes just a vote. */
  template <class T> __device__ T exclusive_count(T &value) const {
    static_assert(sizeof(T) == 4, "a count is one word");
    hd_words<T> before(value), total;
    const unsigned votes = __ballot_sync(mask, before.at[0] != 0) & mask;
    before.at[0] = __popc(votes & ((1u << threadIdx.x % 32) - 1));
    total.at[0] = __popc(votes);
    value = before.value();
    return total.value();
  }
};

template <int N> HD_DEVICE void hd_barrier() {
  if constexpr (N > 32)
    __syncthreads();
  else if constexpr (N > 1)
    __syncwarp(hd_lanes<N>().mask);
}

/* Asks the second level of cache for an element, which takes no register. */
HD_DEVICE void hd_gpu_prefetch(const void *element) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" ::"l"(element));
#else
  (void)element;
#endif
}

/* The shared memory through which the warps of a block pass values; it is free again after every collective. */
enum { HD_EXCHANGE_WORDS = 256 };

HD_DEVICE unsigned *hd_exchange() {
  __shared__ __align__(16) unsigned words[HD_EXCHANGE_WORDS];
  return words;
}

/* Gives the whole block the value of the one thread that is the `source`. */
template <class T> HD_DEVICE T hd_block_fetch(const T &value, bool source) {
  hd_words<T> words(value);
  for (int first = 0; first < words.count; first += HD_EXCHANGE_WORDS) {
    const int count = words.count - first < HD_EXCHANGE_WORDS ? words.count - first : HD_EXCHANGE_WORDS;
    if (source)
      for (int w = 0; w < count; w++) hd_exchange()[w] = words.at[first + w];
    __syncthreads();
    for (int w = 0; w < count; w++) words.at[first + w] = hd_exchange()[w];
    __syncthreads();
  }
  return words.value();
}

/* From a value in each warp's first lane, gives every thread of the block their total, and in `before` that of the
 * warps before its own. */
template <int N, class T> HD_DEVICE T hd_join_warps(const T &value, T &before) {
  constexpr int warps = (N + 31) / 32;
  constexpr bool at_once = warps * hd_words<T>::count <= HD_EXCHANGE_WORDS;
  hd_words<T> *const posted = reinterpret_cast<hd_words<T> *>(hd_exchange());
  const int mine = (int)(threadIdx.x / 32);
  if constexpr (at_once) {
    if (threadIdx.x % 32 == 0) posted[mine] = hd_words<T>(value);
    __syncthreads();
  }
  T total;
  total.reset();
#pragma unroll at_once ? 8 : 1
  for (int warp = 0; warp < warps; warp++) {
    if (warp == mine) before = total;
    if constexpr (at_once)
      total.join(posted[warp].value());
    else
      total.join(hd_block_fetch(value, (int)threadIdx.x == 32 * warp));
  }
  if constexpr (at_once) __syncthreads();
  return total;
}

/* Every thread gets the same bits. */
template <int N, class T> HD_DEVICE T hd_reduce(T value) {
  const hd_lanes<N> lanes;
  lanes.reduce(value);
  if constexpr (N > 32) {
    T before;
    return hd_join_warps<N>(value, before);
  } else {
    return lanes.fetch(value, 0);
  }
}

/* The wrapping sum of a whole warp's integers, which newer GPUs make in one instruction. */
HD_DEVICE unsigned hd_warp_sum(unsigned value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  return __reduce_add_sync(~0u, value);
#else
  for (int step = 1; step < 32; step *= 2) value += __shfl_sync(~0u, value, (int)(threadIdx.x % 32) ^ step);
  return value;
#endif
}

/* Leaves in `value` the join of the threads before this one, and returns the total. */
template <int N, bool Counts = false, class T> HD_DEVICE T hd_scan(T &value) {
  T of_warp;
  if constexpr (Counts)
    of_warp = hd_lanes<N>().exclusive_count(value);
  else
    of_warp = hd_lanes<N>().exclusive_scan(value);
  if constexpr (N > 32) {
    T before = of_warp;
    const T total = hd_join_warps<N>(of_warp, before);
    before.join(value);
    value = before;
    return total;
  } else {
    return of_warp;
  }
}

template <int N, class T> HD_DEVICE T hd_broadcast(const T &value, int64_t from) {
  if constexpr (N > 32)
    return hd_block_fetch(value, threadIdx.x == from);
  else
    return hd_lanes<N>().fetch(value, (int)from);
}

#endif
