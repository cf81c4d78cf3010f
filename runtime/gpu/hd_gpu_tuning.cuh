/* The tuning numbers of the choices that are made at a launch, which were found on an H100. Those of the choices that
 * are made before it are the generator's. */
#ifndef HD_GPU_TUNING_CUH
#define HD_GPU_TUNING_CUH

struct hd_tuning {
  /* Blocks shrink until each multiprocessor has so many. */
  static constexpr int spread_blocks = 2;
  /* The last block of a reduction joins no more than this. */
  static constexpr int joined_bytes = 1 << 19;
  /* From so many blocks on, a second launch joins their parts sooner than they could count themselves. */
  static constexpr int joined_apart_blocks = 2048;

  /* A product's tile costs its area, and this for each element of its edges. */
  static constexpr int edge_cost = 32;
  /* The part of a tile's time that a multiprocessor's last one loses, with no other to overlap. */
  static constexpr double last_tile_cost = 0.5;
  /* Blocks share a product's depth until each multiprocessor has so many. */
  static constexpr int product_blocks = 3;

  /* The least iterations that a slice keeps, when slices are added for coalescing, for `slice_waves` of threads, to
   * fill an idle device, and across blocks. */
  static constexpr int warp_grain = 2, block_grain = 16, idle_grain = 4, grid_grain = 32;
  static constexpr int slice_waves = 8, even_slice_waves = 2; /* the second, where the host knows the lengths */
  /* Where neighbours take neighbouring outputs, a block keeps so many. */
  static constexpr int coalesced_outputs = 16;
  /* It keeps more if there are so many outputs, so long that blocks can share them instead. */
  static constexpr int broad_outputs = 64, broad_from = 4096, broad_length = 4096;
  /* Blocks share outputs until they fill the device, and from so many groups on until they fill it twice. */
  static constexpr int many_groups = 64;

  /* Outputs of unknown length need no backlog if each has 2^`ample_bits` blocks. Those that join nothing get that many
   * if `spare_blocks` are enough, and at most 2^`most_spare_bits`. */
  static constexpr int ample_bits = 5, spare_blocks = 2048, most_spare_bits = 10;
  /* An output goes to the backlog only if it is so many times the typical length. */
  static constexpr int unusual = 4;
  /* A warp pools its terms up to this typical length. A pool has room for so many of its longest outputs. */
  static constexpr int pooled_length = 16, pool_room = 2;
  /* A warp whose outputs are all this short needs no pool. */
  static constexpr int unpooled_length = 8;
  /* A backlog beside pools gets a thread for each output, within this factor of those that fill the device. */
  static constexpr int backlog_spread = 4;
  /* There is no backlog for outputs that are known to be at most so many times too long. */
  static constexpr int tolerated = 2;
  /* In the first two tiers, 2^so many blocks share an output. The first starts where a block would have `long_turns`
   * times too much. */
  static constexpr int longest_bits = 7, long_bits = 3, long_turns = 8;
};

#endif
