/* Split reductions: a result for each of many outputs, each cut into slices that threads share. A *group* is the
 * outputs that one block holds, and a *unit* is one block's work on a group. */
#ifndef HD_GPU_SLICES_CUH
#define HD_GPU_SLICES_CUH

#include "hd_gpu_pool.cuh"
#include "hd_gpu_reduce.cuh"
#include "hd_scalar.h"

enum { HD_SLICED_THREADS = 256, HD_SHARED_GROUPS = HD_GPU_COUNTERS - HD_COUNT_GROUPS };

/* A thread's place where the slices of an output share two ranges: along the fast one, and across it. */
struct hd_spread {
  int64_t slice, slices, row, rows;
};

/* A block holds 2^slice_bits slices of each of its outputs, and 2^block_bits blocks share those outputs. The bits of
 * threadIdx.x from `low_bit` up count the slices, and the others the outputs. */
struct hd_slicing {
  int64_t outputs, units;
  int slice_bits, block_bits, low_bit;
  void *parts;
  unsigned *arrivals; /* for each group */

  __host__ __device__ int slices() const { return 1 << (slice_bits + block_bits); }
  __device__ int slice_in_block() const { return (int)(threadIdx.x >> low_bit) & ((1 << slice_bits) - 1); }
  __device__ int part(int64_t unit) const { return (int)unit & ((1 << block_bits) - 1); }
  __device__ int slice(int64_t unit) const { return part(unit) << slice_bits | slice_in_block(); }
  __device__ int output_in_block() const {
    return (int)(low_bit ? threadIdx.x & ((1u << low_bit) - 1) : threadIdx.x >> slice_bits);
  }
  __device__ int64_t output(int64_t unit) const {
    return (unit >> block_bits) * (HD_SLICED_THREADS >> slice_bits) + output_in_block();
  }
  /* The slices that a fast range has no `turns` for take other indices of the next. */
  __device__ hd_spread spread(int64_t unit, int64_t turns) const {
    const int all = slice_bits + block_bits;
    const int bits = turns >= slices() ? all : turns > 1 ? 32 - __clz((int)turns - 1) : 0;
    return {slice(unit) & ((1 << bits) - 1), 1 << bits, slice(unit) >> bits, 1 << (all - bits)};
  }
};

/* Whether the host knows how long the outputs are, and if not, whether their slices have anything to join. */
enum hd_lengths { HD_KNOWN_LENGTHS, HD_UNKNOWN_JOINED, HD_UNKNOWN_APART };

/* How many of a block's threads share an output, as a power of two. */
static inline int hd_slice_bits(int64_t outputs, int64_t length, bool contiguous, bool blocks_share, bool is_even,
                                int64_t full) {
  int bits = 0;
  while (contiguous && bits < 5 && length > hd_tuning::warp_grain << (bits + 1)) bits++;
  const int waves = is_even ? hd_tuning::even_slice_waves : hd_tuning::slice_waves;
  const int64_t enough = contiguous ? waves * full : full;
  const int64_t idle = is_even ? full / 2 : full; /* the registers of even slices leave room for half the threads */
  const bool is_broad = blocks_share && outputs >= hd_tuning::broad_from && length >= hd_tuning::broad_length &&
                        outputs <= hd_tuning::broad_outputs * HD_SHARED_GROUPS;
  const int64_t together = is_broad ? hd_tuning::broad_outputs : hd_tuning::coalesced_outputs;
  const int64_t least_outputs = contiguous ? 1 : hd_min_i64(outputs, together);
  while (bits < 8 && outputs < enough >> bits && length >= hd_tuning::block_grain << (bits + 1) &&
         HD_SLICED_THREADS >> bits >= 2 * least_outputs)
    bits++;
  while (contiguous && bits < 8 && outputs <= idle >> (bits + 1) && length >= hd_tuning::idle_grain << (bits + 1))
    bits++;
  return bits;
}

/* Chooses the slices from the number of outputs and a typical length. Neighbouring threads take neighbouring slices if
 * those are `contiguous` in memory, else neighbouring outputs. Blocks share outputs only if `part_bytes` is not 0. */
HD_OUT_OF_LINE hd_status hd_prepare_slices(hd_call *call, int64_t outputs, int64_t length, bool contiguous,
                                           int part_bytes, hd_lengths lengths, hd_slicing &slicing) {
  const int64_t full = hd_device_threads(call);
  /* A block that finds nothing to do and has nothing to join costs less than a second launch. */
  if (lengths == HD_UNKNOWN_APART && contiguous && part_bytes &&
      outputs <= hd_tuning::spare_blocks >> hd_tuning::ample_bits) {
    int block_bits = hd_tuning::most_spare_bits;
    while (outputs << block_bits > hd_tuning::spare_blocks) block_bits--;
    slicing = {outputs, outputs << block_bits, 8, block_bits, 0, nullptr, nullptr};
    return HD_OK;
  }
  /* Few outputs of unknown length may as well have the threads that would be idle. */
  if (lengths != HD_KNOWN_LENGTHS)
    length = hd_max_i64(length, hd_min_i64(full / hd_max_i64(outputs, 1), HD_SLICED_THREADS * hd_tuning::idle_grain));
  const int bits = hd_slice_bits(outputs, length, contiguous, part_bytes > 0, lengths == HD_KNOWN_LENGTHS, full);
  const int64_t groups = hd_pieces(outputs, HD_SLICED_THREADS >> bits);
  int block_bits = 0;
  while (part_bytes && groups > 0 && groups <= HD_SHARED_GROUPS &&
         (2 * groups * HD_SLICED_THREADS << block_bits) <= (groups < hd_tuning::many_groups ? full : 2 * full) &&
         length >= (int64_t)hd_tuning::grid_grain << (bits + block_bits + 1))
    block_bits++;
  slicing = {outputs,
             groups << block_bits,
             bits,
             block_bits,
             contiguous ? 0 : 8 - bits,
             nullptr,
             call->queue->counters + HD_COUNT_GROUPS};
  if (block_bits == 0) return HD_OK;
  const size_t parts = (size_t)slicing.units * (HD_SLICED_THREADS >> bits);
  return hd_call_workspace(call, HD_SLOT_PARTIALS, parts * part_bytes, &slicing.parts);
}

/* Gives every slice in the block the same join of its output's slices there. */
template <class T> HD_DEVICE void hd_join_in_block(T &value, const hd_slicing &slicing) {
  __shared__ T posted[HD_SLICED_THREADS];
  const int low = slicing.low_bit, high = low + slicing.slice_bits;
  const unsigned slices = (1u << high) - (1u << low), lane = threadIdx.x % 32;
  if (slices % 32 != 0) {
    const hd_lanes<32> lanes;
#pragma unroll 1
    for (unsigned bit = 1u << low; bit & slices % 32; bit *= 2) value.join(lanes.fetch(value, (int)(lane ^ bit)));
    value = lanes.fetch(value, (int)(lane & ~slices));
  }
  if (slices < 32) return;
  const unsigned first = threadIdx.x & ~slices, apart = low > 5 ? 1u << low : 32;
  posted[threadIdx.x] = value;
  __syncthreads();
  value = posted[first];
#pragma unroll 1
  for (unsigned next = apart; next <= slices; next += apart) value.join(posted[first + next]);
  __syncthreads();
}

/* After that, joins across the blocks that share outputs. Only the last of them gets the result, and true. */
template <class T> HD_DEVICE bool hd_join_blocks(T &value, const hd_slicing &slicing, int64_t unit) {
  if (slicing.block_bits == 0) return true;
  const int blocks = 1 << slicing.block_bits;
  T *const parts = static_cast<T *>(slicing.parts) + slicing.output(unit) * blocks;
  if (slicing.slice_in_block() == 0) parts[slicing.part(unit)] = value;
  if (!hd_arrives_last(slicing.arrivals + (unit >> slicing.block_bits), blocks)) return false;
  value.reset();
  for (int part = slicing.slice_in_block(); part < blocks; part += 1 << slicing.slice_bits) value.join(parts[part]);
  hd_join_in_block(value, slicing);
  return true;
}

/* Load balancing by binning. The outputs that are too long for the usual slices go to a backlog, and later blocks
 * give each of them many blocks (tier 0), a few (1), one (2) or a warp (3). How an output is sliced depends on the
 * lengths alone, and not on its place in a list, so sums repeat bit for bit. */
enum { HD_TIERS = 4, HD_SHARING_TIERS = 2, HD_TIER_PARTS = 1024, HD_PART_BYTES = 64 };

/* Where the blocks that share the outputs of a tier meet. */
struct hd_meeting {
  uint4 parts[HD_TIER_PARTS * HD_PART_BYTES / sizeof(uint4)];
  unsigned arrivals[HD_TIER_PARTS];
};

/* One block's work on a tier. */
struct hd_job {
  hd_slicing slicing;
  int64_t unit;
  const unsigned *list;

  __device__ int output(int64_t place) const { return (int)list[place]; }
};

struct hd_backlog {
  int64_t longer_than[HD_TIERS], capacity;
  int64_t blocks; /* that work it off; 0 if nothing can go there */
  unsigned *lists, *counters;
  hd_meeting *meetings; /* null if blocks cannot share an output */
  const hd_fault *fault;
  bool pools; /* whether each lane has an output, and a warp pools the terms of the short ones */

  /* Whether an output is left for later; with pools, all threads must ask. One of its threads `leads`. */
  __device__ bool defers(int64_t output, int64_t length, bool leads) const {
    int64_t most = longer_than[3];
    /* A pool has room for a few of the longest, and if it would overflow, each lane keeps only its share. */
    if (pools && hd_warp_sum(length <= most ? (unsigned)length : 0) > hd_tuning::pool_room * most)
      most = hd_tuning::pool_room * most / 32;
    if (length <= most) return false;
    if (!leads) return true;
    const int tier = length > longer_than[0] ? 0 : length > longer_than[1] ? 1 : length > longer_than[2] ? 2 : 3;
    const unsigned place = atomicAdd(counters + HD_COUNT_DEFERRED + tier, 1u);
    lists[tier * capacity + place] = (unsigned)output;
    if (meetings && tier < HD_SHARING_TIERS && place < HD_TIER_PARTS) meetings[tier].arrivals[place] = 0;
    return true;
  }

  /* By all threads: whether those of this warp do better to run their own loops. */
  __device__ bool needs_no_pool(int64_t length) const {
    return !pools || __ballot_sync(~0u, length > hd_tuning::unpooled_length) == 0;
  }

  /* By all threads of a block, once it will defer no more. */
  __device__ void announce(bool has_deferred) const {
    if (blocks == 0) return;
    const bool any = __syncthreads_or(has_deferred);
    if (threadIdx.x != 0) return;
    if (any) __threadfence();
    atomicAdd(counters + HD_COUNT_ANNOUNCED, 1u);
  }

  /* By all threads of a later block: waits until so many have announced, unless one has failed and never will. */
  __device__ bool is_complete(int64_t announcers) const {
    bool complete = true;
    if (threadIdx.x == 0) {
      const volatile unsigned &announced = counters[HD_COUNT_ANNOUNCED];
      for (unsigned polls = 1; complete && announced < announcers; polls++) {
        __nanosleep(40);
        complete = polls % 4096 != 0 || !hd_has_failed(fault);
      }
      __threadfence();
    }
    return !__syncthreads_or(!complete);
  }

  /* The jobs of all tiers are numbered through. */
  __device__ int64_t jobs() const { return units(0) + units(1) + units(2) + units(3); }

  __device__ hd_job job(int64_t number) const {
    const unsigned second = units(0), third = second + units(1), fourth = third + units(2), at = (unsigned)number;
    const int tier = (at >= second) + (at >= third) + (at >= fourth);
    const unsigned first = tier == 3 ? fourth : tier == 2 ? third : tier == 1 ? second : 0;
    const int bits = block_bits(tier);
    hd_meeting *const meeting = bits > 0 ? meetings + tier : nullptr;
    return {{count(tier), units(tier), tier == 3 ? 5 : 8, bits, 0, meeting ? meeting->parts : nullptr,
             meeting ? meeting->arrivals : nullptr},
            at - first,
            lists + tier * capacity};
  }

  __device__ unsigned count(int tier) const { return counters[HD_COUNT_DEFERRED + tier]; }
  __device__ unsigned units(int tier) const { return tier == 3 ? (count(3) + 7) / 8 : count(tier) << block_bits(tier); }

  /* As many blocks share each output as its tier's meeting has room for. */
  __device__ int block_bits(int tier) const {
    if (!meetings || tier >= HD_SHARING_TIERS) return 0;
    const int room = __clz((int)count(tier) - 1) - __clz(HD_TIER_PARTS - 1);
    return hd_max_i32(hd_min_i32(room, tier == 0 ? hd_tuning::longest_bits : hd_tuning::long_bits), 0);
  }
};

/* No thread is to take many more than `longest` iterations, unless that is typical. A backlog leaves its counters as
 * they are, so they must be renewed after it. */
HD_OUT_OF_LINE hd_status hd_prepare_backlog(hd_call *call, const hd_slicing &slicing, int64_t typical, int longest,
                                            bool blocks_share, hd_backlog &backlog) {
  backlog = {{0, 0, 0, INT64_MAX}, slicing.outputs, 0, nullptr, call->queue->counters, nullptr, call->fault, false};
  if (slicing.outputs == 0 || slicing.outputs > INT32_MAX || slicing.block_bits >= hd_tuning::ample_bits) return HD_OK;
  const int64_t usual = hd_times(typical, hd_tuning::unusual), sliced = (int64_t)longest * slicing.slices();
  backlog.longer_than[3] = usual > sliced ? usual : sliced;
  backlog.longer_than[2] = (int64_t)longest * 32;
  backlog.longer_than[1] = (int64_t)longest * HD_SLICED_THREADS;
  backlog.longer_than[0] = (int64_t)longest * HD_SLICED_THREADS * hd_tuning::long_turns;
  const int64_t words = HD_SHARING_TIERS * sizeof(hd_meeting) / sizeof(unsigned);
  HD_TRY(hd_workspace(call, HD_SLOT_SCRATCH, words + HD_TIERS * slicing.outputs, &backlog.lists));
  if (blocks_share) backlog.meetings = reinterpret_cast<hd_meeting *>(backlog.lists);
  backlog.lists += words;
  backlog.blocks = hd_device_threads(call) / HD_SLICED_THREADS;
  return HD_OK;
}

/* Where the host knows the lengths, it saves the backlog's launch if the longest output would not be much too long, or
 * would take no longer than all the others do. */
HD_OUT_OF_LINE void hd_waive_backlog(const hd_call *call, const hd_slicing &slicing, hd_row_sizes sizes,
                                     hd_backlog &backlog) {
  const int64_t even_share = hd_times(slicing.outputs, sizes.mean) / hd_device_threads(call);
  if (sizes.greatest / hd_tuning::tolerated > backlog.longer_than[3] && sizes.greatest / slicing.slices() > even_share)
    return;
  backlog.longer_than[3] = INT64_MAX;
  backlog.blocks = 0;
}

/* With `fewest` outputs or more, and most of them short, each gets one lane, and a warp pools those of up to `most`
 * terms. That takes a backlog for the rest. */
static inline void hd_prepare_pools(const hd_call *call, hd_slicing &slicing, int64_t typical, int most, int64_t fewest,
                                    hd_backlog &backlog) {
  if (backlog.blocks == 0) return;
  const int64_t full = hd_device_threads(call), threads = hd_max_i64(slicing.outputs, full / hd_tuning::backlog_spread);
  backlog.blocks = hd_pieces(hd_min_i64(threads, full * hd_tuning::backlog_spread), HD_SLICED_THREADS);
  if (typical > hd_tuning::pooled_length || slicing.outputs < fewest) return;
  slicing = {slicing.outputs, hd_pieces(slicing.outputs, HD_SLICED_THREADS), 0, 0, 0, nullptr, nullptr};
  backlog.longer_than[3] = most;
  backlog.pools = true;
}

#endif
