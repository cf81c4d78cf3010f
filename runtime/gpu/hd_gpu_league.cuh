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

/* Gives each block of `shape` its `bytes` of scratch, and limits the blocks to `waves` times those that run at once.
 * A workspace stays under `most_bytes` unless one block needs more. */
template <class Kernel>
static hd_status hd_prepare_league(hd_call *call, Kernel kernel, int64_t bytes, int waves, int64_t most_bytes,
                                   hd_shape &shape, char *&workspace) {
  workspace = nullptr;
  if (shape.blocks == 0) return HD_OK;
  const int shared_limit = call->queue->gpu.shared_bytes_per_block - HD_COLLECTIVE_BYTES;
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
