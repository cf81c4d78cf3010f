/* The blocks and the scratch of a league. A block holds one team, or several of up to 32 members, and loops over the
 * league, so a workspace grows only with the teams in flight. */
#ifndef HD_GPU_LEAGUE_CUH
#define HD_GPU_LEAGUE_CUH

#include "hd_gpu_launch.cuh"

/* What a block may have without asking, less what its collectives use. */
enum { HD_COLLECTIVE_BYTES = 1024, HD_PLAIN_SHARED_BYTES = 48 * 1024 - HD_COLLECTIVE_BYTES };

/* Where the next scratch array starts, after one of `count` elements at `offset`. Saturates at INT64_MAX. */
static inline int64_t hd_scratch_after(int64_t offset, int64_t count, int element_bytes) {
  const int64_t bytes = hd_times(count, element_bytes);
  return bytes > INT64_MAX - 16 - offset ? INT64_MAX : offset + (bytes + 15) / 16 * 16;
}

HD_DEVICE char *hd_shared_scratch() {
  extern __shared__ uint4 hd_shared_memory[];
  return reinterpret_cast<char *>(hd_shared_memory);
}

/* The scratch of this block's teams: `workspace` is null when it fits in shared memory. */
HD_DEVICE char *hd_block_scratch(char *workspace, int64_t block_bytes) {
  return workspace ? workspace + blockIdx.x * block_bytes : hd_shared_scratch();
}

/* The most scratch that a block can have in shared memory. */
static inline int hd_league_shared_bytes(const hd_call *call) {
  return call->queue->gpu.shared_bytes_per_block - HD_COLLECTIVE_BYTES;
}

/* How many of `length` rows a team should stream through, where there are so many `strips` of them, a team spends
 * `extra` turns on its halo, and a multiprocessor holds `residents` teams. Teams are few and long, so what counts is
 * that their last wave is full. */
static inline int64_t hd_rows_for_waves(const hd_call *call, int64_t length, int64_t strips, int extra, int residents) {
  enum { MOST_CUTS = 32 };
  const int64_t at_once = (int64_t)call->queue->gpu.multiprocessors * residents;
  int64_t best = 1, fewest_turns = INT64_MAX;
  for (int64_t cuts = 1; cuts <= hd_min_i64(length, hd_max_i64(MOST_CUTS, at_once / hd_max_i64(strips, 1))); cuts++) {
    const int64_t rows = hd_pieces(length, cuts), waves = hd_pieces(hd_times(strips, hd_pieces(length, rows)), at_once);
    const int64_t turns = hd_times(waves, rows + extra);
    if (turns < fewest_turns && rows <= INT32_MAX / 2) best = rows, fewest_turns = turns;
  }
  return best;
}

/* Gives each block of `shape` its `bytes` of scratch, and limits the blocks to `waves` times those that run at once.
 * A workspace stays under `most_bytes` unless one block needs more. */
template <class Kernel>
static hd_status hd_prepare_league(hd_call *call, Kernel kernel, int64_t bytes, int waves, int64_t most_bytes,
                                   hd_shape &shape, char *&workspace) {
  workspace = nullptr;
  if (shape.blocks == 0) return HD_OK;
  const int shared_limit = hd_league_shared_bytes(call);
  if (bytes <= shared_limit) {
    shape.shared_bytes = (size_t)bytes;
    /* Always the same limit, as other threads may be launching this kernel too. */
    if (bytes > HD_PLAIN_SHARED_BYTES)
      HD_TRY(hd_cuda_status(call,
                            cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_limit)));
    shape = hd_in_waves(call, kernel, shape, waves);
    return HD_OK;
  }
  if (bytes == INT64_MAX) return hd_call_fail(call, HD_ERR_ARGUMENT, "the size of a team's scratch overflows");
  shape = hd_at_most(hd_in_waves(call, kernel, shape, 1), most_bytes / bytes);
  return hd_workspace(call, HD_SLOT_SCRATCH, hd_times(shape.blocks, bytes), &workspace);
}

#endif
