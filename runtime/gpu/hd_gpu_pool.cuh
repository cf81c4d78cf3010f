/* Segmented reduction in a warp. Each lane has a loop of its own length. The terms of all are numbered through and
 * dealt out evenly, so that no lane idles and neighbours load neighbouring elements. */
#ifndef HD_GPU_POOL_CUH
#define HD_GPU_POOL_CUH

#include "hd_gpu_team.cuh"
#include "hd_scalar.h"

/* The lane whose term it is, and its place among that lane's. */
struct hd_term {
  int owner, place;
};

template <class T> HD_DEVICE T hd_of_owner(const T &value, hd_term term) {
  return hd_lanes<32>().fetch(value, term.owner);
}

struct hd_pool {
  int first, end; /* of this lane's terms */
  int terms;      /* of the warp */

  /* A lane that has failed a check is gone, and what it would have passed to the others is unknown. */
  __device__ static bool is_whole() { return __ballot_sync(~0u, 1) == ~0u; }

  __device__ explicit hd_pool(int64_t length) : end((int)length) {
    const hd_lanes<32> lanes;
#pragma unroll
    for (int step = 1; step < 32; step *= 2) {
      const int earlier = lanes.neighbour(end, -step);
      if (lanes.rank >= step) end += earlier;
    }
    first = end - (int)length;
    terms = is_whole() ? lanes.fetch(end, 31) : 0;
  }

  /* This lane's among the 32 from `start` on. Those past the end repeat the last. */
  __device__ hd_term term(int64_t start) const {
    const hd_lanes<32> lanes;
    const int number = hd_min_i32((int)start + lanes.rank, terms - 1);
    int owner = 0;
#pragma unroll
    for (int step = 16; step > 0; step /= 2)
      if (lanes.fetch(end, owner + step - 1) <= number) owner += step;
    return {owner, number - lanes.fetch(first, owner)};
  }

  /* Joins to `total` those of the 32 values that are this lane's. */
  template <class T> __device__ T collect(T total, T value, int64_t start, hd_term term) const {
    const hd_lanes<32> lanes;
    const int reach = hd_min_i32(term.place, lanes.rank), stop = hd_min_i32(end - (int)start, 32);
#pragma unroll
    for (int step = 1; step < 32; step *= 2) {
      T earlier = lanes.neighbour(value, -step);
      if (reach >= step) {
        earlier.join(value);
        value = earlier;
      }
    }
    value = lanes.fetch(value, (stop - 1) & 31);
    if (hd_max_i32(first - (int)start, 0) < stop) total.join(value);
    return total;
  }
};

#endif
