/* The tuning numbers of the choices that are made at a launch, which were found on an H100. Those of the choices that
 * are made before it are the generator's. */
#ifndef HD_GPU_TUNING_CUH
#define HD_GPU_TUNING_CUH

struct hd_tuning {
  /* Blocks shrink until each multiprocessor has so many. */
  static constexpr int spread_blocks = 2;
  /* The last block of a reduction joins no more than this. */
  static constexpr int joined_bytes = 1 << 19;

  /* A product's tile costs its area, and this for each element of its edges. */
  static constexpr int edge_cost = 16;
  /* The part of a tile's time that a multiprocessor's last one loses, with no other to overlap. */
  static constexpr double last_tile_cost = 0.5;
  /* Blocks share a product's depth until each multiprocessor has so many. */
  static constexpr int product_blocks = 3;
};

#endif
