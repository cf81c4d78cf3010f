/* All that scalar code needs, in C and in CUDA device code: the functions of the spec language, and the index check. */
#ifndef HD_SCALAR_H
#define HD_SCALAR_H

#include "hd_arithmetic.h"
#include "hd_atomic.h"
#include "hd_call.h"
#include "hd_random.h"

/* With HD_CHECKED, a subscript outside lo..lo + extent is recorded in the `fault` in scope, and its function returns.
 */
#ifdef HD_CHECKED
#define HD_INDEX(index, lo, extent, site, dimension)                                                                   \
  __extension__({                                                                                                      \
    const int64_t hd_subscript = (index);                                                                              \
    if (!hd_index_fits(fault, site, dimension, hd_subscript, lo, (lo) + (extent))) return;                             \
    hd_subscript;                                                                                                      \
  })
#else
#define HD_INDEX(index, lo, extent, site, dimension) ((void)(lo), (void)(extent), (index))
#endif

/* A failed check inside a launch. */
#define HD_RAISE(status, message)                                                                                      \
  do {                                                                                                                 \
    hd_fault_raise(fault, status, message, -1, 0, 0, 0);                                                               \
    return;                                                                                                            \
  } while (0)

/* The same with values: `message` is a format, and the rest are assignments to `fault->shown`. */
#define HD_RAISE_WITH(status, message, ...)                                                                            \
  do {                                                                                                                 \
    if (hd_fault_raise(fault, status, message, HD_FAULT_FORMAT, 0, 0, 0)) __VA_ARGS__;                                 \
    return;                                                                                                            \
  } while (0)

#endif
