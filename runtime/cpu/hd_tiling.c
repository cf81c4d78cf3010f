/* Shares the grid of a time loop among threads. */
#include "hd_tiling.h"

#include "hd_threads.h"

int64_t hd_time_bands(double bytes, int64_t least_bytes, int64_t most) {
  const int64_t threads = hd_max_threads();
  if (HD_AS_IF_BYTES(bytes) < (double)least_bytes * (double)threads) return 0;
  if (most >= threads || threads == 1) return threads;
  /* A grid that only counts as large takes the tiles with the bands that it has. */
  return HD_AS_IF_BYTES(bytes) > bytes ? (most > 1 ? most : 1) : 0;
}
