/* Shares the grid of a time loop among threads. */
#include "hd_tiling.h"

#include "hd_threads.h"

int64_t hd_time_bands(double bytes, int64_t least_bytes, int64_t crowded_bytes, int64_t most) {
  enum { CROWD = 8 };
  const int64_t threads = hd_max_threads();
  const bool saves_barriers = threads >= CROWD && crowded_bytes > 0 && bytes >= (double)crowded_bytes;
  if (!saves_barriers && HD_AS_IF_BYTES(bytes) < (double)least_bytes * (double)threads) return 0;
  if (most >= threads || threads == 1) return threads;
  /* A grid that only counts as large takes the tiles with the bands that it has. */
  return HD_AS_IF_BYTES(bytes) > bytes ? (most > 1 ? most : 1) : 0;
}
