/* A scan in one pass. A block takes a tile of the range, posts the tile's total, and learns what lies before it from
 * the posts of earlier blocks, which the GPU has started first.
 *
 * The order of the joins never depends on timing. Tiles come in groups of 32, joined by a fixed tree. The prefix of a
 * group is that of the group before, joined with its total; a block takes the latest prefix that is posted and redoes
 * the missing steps, which gives the bits that it would have read had it waited. */
#ifndef HD_GPU_SCAN_CUH
#define HD_GPU_SCAN_CUH

#include "hd_gpu_team.cuh"

/* A longer range takes several launches, which bounds the workspace. */
enum { HD_SCAN_TILES = 1 << 16, HD_SCAN_WINDOW = 8 };

template <class T> struct hd_chain {
  T earlier;          /* the value before the range */
  const T *carried;   /* in its place, the total of the launch before */
  T *total;           /* where the last block leaves the value after its tile */
  int64_t first_tile; /* of this launch */
  hd_post<T> *tiles, *groups, *prefixes;
  const hd_fault *fault;

  __device__ int64_t tile() const { return first_tile + blockIdx.x; }
  __device__ T start() const { return carried ? *carried : earlier; }

  /* Pauses between polls. False when a failed check may have ended the block that is awaited. */
  __device__ bool keep_waiting(unsigned polls) const {
    __nanosleep(40);
    return polls % 4096 != 0 || !hd_has_failed(fault);
  }

  /* By one warp: posts this tile's total, and returns that of the earlier tiles of its group. */
  __device__ T before_tile(const T &of_tile, T &through_tile) const {
    const hd_lanes<32> lanes;
    const int place = (int)(blockIdx.x % 32);
    T value = of_tile;
    if (lanes.rank == place && gridDim.x > 1) tiles[blockIdx.x].write(of_tile);
    if (lanes.rank < place)
      for (unsigned polls = 1; !tiles[blockIdx.x - place + lanes.rank].read(value) && keep_waiting(polls);) polls++;
    lanes.inclusive_scan(value);
    if (lanes.rank == 31 && place == 31) groups[blockIdx.x / 32].write(value);
    through_tile = lanes.fetch(value, place);
    value = lanes.fetch(value, place > 0 ? place - 1 : 0);
    if (place == 0) value.reset();
    return value;
  }

  /* By one warp: the value before this tile's group. Lane l watches the group l + 1 back. */
  __device__ T before_group() const {
    const hd_lanes<32> lanes;
    const int group = (int)(blockIdx.x / 32) - 1 - lanes.rank;
    T prefix = earlier, value = earlier;
    if (group == -1) prefix = start();
    int nearest = 0;
    for (unsigned polls = 1;; polls++) {
      bool has_prefix = group == -1, has_total = false;
      if (group >= 0 && lanes.rank < HD_SCAN_WINDOW) {
        has_prefix = prefixes[group].read(prefix);
        has_total = groups[group].read(value);
      }
      nearest = __ffs(__ballot_sync(~0u, has_prefix)) - 1;
      if (nearest >= 0 && __all_sync(~0u, has_total || lanes.rank >= nearest)) break;
      if (!__all_sync(~0u, keep_waiting(polls))) return prefix;
    }
    prefix = lanes.fetch(prefix, nearest);
    while (nearest-- > 0) prefix.join(lanes.fetch(value, nearest));
    return prefix;
  }
};

/* A tile is cut into a part for each warp, that into ROUNDS rounds, and a round into a run for each lane. Takes the
 * total of each of the thread's runs, and leaves in its place the value before that run. N is at least 64. */
template <int N, int ROUNDS, class T> HD_DEVICE void hd_scan_tile(T (&runs)[ROUNDS], const hd_chain<T> &chain) {
  __shared__ T before_tile, before_group;
  const hd_lanes<32> lanes;
  T of_warp;
  of_warp.reset();
#pragma unroll
  for (int round = 0; round < ROUNDS; round++) {
    const T of_round = lanes.exclusive_scan(runs[round]);
    T before = of_warp;
    before.join(runs[round]);
    runs[round] = before;
    of_warp.join(of_round);
  }
  T before_warp = of_warp, through_tile = of_warp;
  const T of_tile = hd_join_warps<N>(of_warp, before_warp);
  if (threadIdx.x < 32) {
    const T value = chain.before_tile(of_tile, through_tile);
    if (lanes.rank == 0) before_tile = value;
  } else if (threadIdx.x < 64) {
    const T value = chain.before_group();
    if (lanes.rank == 0) before_group = value;
  }
  __syncthreads();
  T base = before_group;
  if (threadIdx.x == 0) {
    T after = base;
    after.join(through_tile);
    if (blockIdx.x % 32 == 31) chain.prefixes[blockIdx.x / 32].write(after);
    if (blockIdx.x == gridDim.x - 1) *chain.total = after;
  }
  base.join(before_tile);
  base.join(before_warp);
#pragma unroll
  for (int round = 0; round < ROUNDS; round++) {
    T before = base;
    before.join(runs[round]);
    runs[round] = before;
  }
}

/* The largest of the launches for a block to each tile. */
static inline hd_shape hd_scan_launch(hd_shape shape) {
  shape.blocks = shape.blocks < 1 ? 1 : shape.blocks < HD_SCAN_TILES ? shape.blocks : +HD_SCAN_TILES;
  return shape;
}

/* Runs a kernel whose first parameter is the chain, with a block for each tile and at least one, in launches of up to
 * `shape`. The value after the range arrives in `*result`, unless that is null. */
template <class T, class... Parameters, class... Arguments>
static hd_status hd_launch_scan(hd_call *call, void (*kernel)(hd_chain<T>, Parameters...), hd_shape shape,
                                int64_t tiles, const T &earlier, T *result, const Arguments &...arguments) {
  const int64_t most = shape.blocks;
  if (tiles == 0) tiles = 1;
  const int64_t groups = hd_pieces(most, 32), posts = most + 2 * groups;
  hd_chain<T> chain = {earlier, nullptr, nullptr, 0, nullptr, nullptr, nullptr, call->fault};
  HD_TRY(hd_workspace(call, HD_SLOT_SCRATCH, posts + 2, &chain.tiles));
  chain.groups = chain.tiles + most;
  chain.prefixes = chain.groups + groups;
  for (int turn = 0; chain.first_tile < tiles; turn ^= 1) {
    shape.blocks = tiles - chain.first_tile < most ? tiles - chain.first_tile : most;
    const bool last = chain.first_tile + shape.blocks == tiles;
    chain.total = last && result ? result : reinterpret_cast<T *>(chain.tiles + posts + turn);
    if (shape.blocks > 1)
      HD_TRY(hd_cuda_status(call, cudaMemsetAsync(chain.tiles, 0, posts * sizeof *chain.tiles, hd_stream(call))));
    HD_TRY(hd_launch(call, kernel, shape, chain, arguments...));
    chain.carried = chain.total;
    chain.first_tile += shape.blocks;
  }
  return HD_OK;
}

#endif
