/* What the driver of a generated kernel uses to check its bounds and to start its launches. */
#ifndef HD_DRIVER_H
#define HD_DRIVER_H

#include "hd_call.h"
#include "hd_scalar.h"

/* Bounds that a caller can make huge are checked in this type, where they cannot overflow. */
__extension__ typedef __int128 hd_wide;

HD_INLINE hd_wide hd_min_wide(hd_wide a, hd_wide b) { return b < a ? b : a; }
HD_INLINE hd_wide hd_max_wide(hd_wide a, hd_wide b) { return b > a ? b : a; }
HD_INLINE hd_wide hd_div_wide(hd_wide a, hd_wide b) { return a / b; }
HD_INLINE hd_wide hd_floordiv_wide(hd_wide a, int64_t positive) { return a / positive - (a % positive < 0); }

static __attribute__((cold, noinline, unused)) hd_status hd_refuse_indices(const hd_call *call, const char *site,
                                                                           int dimension, hd_wide first, hd_wide last,
                                                                           int64_t lo, int64_t extent) {
  const hd_wide index = first < lo ? first : last;
  const long long shown = (long long)hd_max_wide(INT64_MIN, hd_min_wide(index, INT64_MAX));
  return hd_call_fail(call, HD_ERR_BOUNDS, "%s: index %lld%s is outside %lld..%lld in dimension %d", site, shown,
                      shown == index ? "" : " or beyond", (long long)lo, (long long)lo + extent, dimension);
}

#define HD_INDICES_FIT(first, last, lo, extent) ((first) >= (lo) && (last) < (lo) + (extent))

/* HD_ERR_BOUNDS unless the indices from `first` to `last` lie in lo..lo + extent. */
#define HD_CHECK_INDICES(call, site, dimension, first, last, lo, extent)                                               \
  (HD_LIKELY(HD_INDICES_FIT(first, last, lo, extent))                                                                  \
       ? HD_OK                                                                                                         \
       : hd_refuse_indices(call, site, dimension, first, last, lo, extent))

/* A subscript or a divisor in the driver itself, where a check costs next to nothing. */
#define HD_DRIVER_INDEX(index, ...) HD_TESTED(int64_t, index, HD_TRY_INDEX, __VA_ARGS__)
#define HD_TRY_INDEX(index, lo, extent, site, dimension)                                                               \
  HD_TRY(HD_CHECK_INDICES(call, site, dimension, index, index, lo, extent))
#define HD_DRIVER_DIVISOR(T, divisor, site) HD_TESTED(T, divisor, HD_TRY_DIVISOR, site)
#define HD_TRY_DIVISOR(divisor, site)                                                                                  \
  if (HD_UNLIKELY((divisor) == 0)) return hd_call_fail(call, HD_ERR_ARGUMENT, "%s: an integer is divided by zero", site)

HD_HOST_INLINE void hd_free_array(const void *name) { __builtin_free(*(void *const *)name); }

/* Declares an array that is too large for the stack. It is freed at the end of its block. */
/* NOLINTBEGIN(bugprone-macro-parentheses): these are a type and a name. */
#define HD_HEAP_ARRAY(type, name, count)                                                                               \
  type *const name __attribute__((cleanup(hd_free_array))) = (type *)__builtin_malloc((count) * sizeof(type));         \
  if (!name) return hd_call_fail(call, HD_ERR_MEMORY, "no memory for " #name)
/* NOLINTEND(bugprone-macro-parentheses) */

/* An operand's first element. The load is atomic only to keep compilers from pairing it with its neighbour in one
 * wide load, which would stall on the store just before it and cost a small call a quarter of its time. */
HD_HOST_INLINE void *hd_data(const hd_operand *operand) { return __atomic_load_n(&operand->data, __ATOMIC_RELAXED); }

/* Counts a launch. The C kernels have run by now, so a fault of theirs stops the driver here. */
HD_HOST_INLINE hd_status hd_launched(hd_call *call, hd_status status) {
  hd_call_launched(call);
  return HD_UNLIKELY(call->host_fault.raised) && status == HD_OK ? hd_call_wait(call) : status;
}

typedef hd_status hd_driver(hd_call *call, void *arguments);

/* Runs a C driver inside one parallel region, whose threads wait there for each of its large loops. That pays if at
 * least `fewest_loops` are large, which the call guesses from its largest operand: `least_size`, at first 0, keeps what
 * the kernel's earlier calls have shown. A wrong guess costs only time. */
hd_status hd_share_region(hd_call *call, hd_driver *driver, void *arguments, int fewest_loops, int64_t *least_size);

/* Runs a kernel's CUDA driver on a GPU's queue, and its C driver on any other. */
#ifdef HD_CUDA
#define HD_DRIVE(call, driver, cuda_driver, args) (hd_call_on_gpu(call) ? cuda_driver(call, args) : driver(call, args))
#else
#define HD_DRIVE(call, driver, cuda_driver, args) driver(call, args)
#endif

#endif
