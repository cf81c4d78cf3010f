/* What a driver asks before it runs several steps of a time loop in each pass over memory. */
#ifndef HD_TILING_H
#define HD_TILING_H

#include "hd_call.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What a call that moves so many bytes counts as, against the size of a cache. `heddle check` magnifies it. */
#ifndef HD_AS_IF_BYTES
#define HD_AS_IF_BYTES(bytes) (bytes)
#endif

/* Like hd_call_local, but null if there is no room. */
void *hd_call_spare(hd_call *call, int slot, size_t bytes);

/* Into how many bands, one for each thread, the CPU should cut a grid that has room for `most`. It is 0 if tiles would
 * not pay: a thread would have under `least_bytes`, which its cache holds anyway, or some would have no band. Many
 * threads gain from fewer barriers even so, on a grid of `crowded_bytes` or more, unless that is 0. */
int64_t hd_time_bands(double bytes, int64_t least_bytes, int64_t crowded_bytes, int64_t most);

#ifdef __cplusplus
}
#endif

#endif
