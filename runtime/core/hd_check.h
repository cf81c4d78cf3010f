/* The checks inside launches, for C and for CUDA device code. One that fails records why in the `fault` in scope, and
 * returns from its function. Bounds are tested in unsigned arithmetic, so that no subscript can wrap its way past. */
#ifndef HD_CHECK_H
#define HD_CHECK_H

#include "hd_call.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names. */

/* Whether kernels that say `checked = false` are checked all the same. */
#ifdef HD_CHECKED
#define HD_CHECKS_ALL true
#else
#define HD_CHECKS_ALL false
#endif

/* Fails with a fixed message. */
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

/* Whether any thread has recorded a failure, and so may have left its launch and will never be heard from. */
HD_INLINE bool hd_has_failed(const hd_fault *fault) {
#ifdef __CUDA_ARCH__
  return *(const volatile int *)&fault->raised != 0;
#else
  return __atomic_load_n(&fault->raised, __ATOMIC_RELAXED) != 0;
#endif
}

/* Whether any index from `first` to `first + width` lies outside lo..lo + extent. */
HD_INLINE bool hd_strays(int64_t first, uint64_t width, int64_t lo, int64_t extent) {
  return (uint64_t)first - (uint64_t)lo >= (width < (uint64_t)extent ? (uint64_t)extent - width : 0);
}

HD_INLINE int64_t hd_index_past(int64_t index, uint64_t distance) { return (int64_t)((uint64_t)index + distance); }

#define HD_REFUSE_INDEX(index, lo, extent, site, dimension)                                                            \
  do {                                                                                                                 \
    hd_fault_raise(fault, HD_ERR_BOUNDS, site, dimension, index, lo, (lo) + (extent));                                 \
    return;                                                                                                            \
  } while (0)

#define HD_CHECK_INDEX(index, lo, extent, site, dimension)                                                             \
  do {                                                                                                                 \
    if (HD_UNLIKELY((uint64_t)(index) - (uint64_t)(lo) >= (uint64_t)(extent)))                                         \
      HD_REFUSE_INDEX(index, lo, extent, site, dimension);                                                             \
  } while (0)

#define HD_CHECK_SPAN(first, width, lo, extent, site, dimension)                                                       \
  do {                                                                                                                 \
    if (HD_UNLIKELY(hd_strays(first, width, lo, extent))) {                                                            \
      HD_CHECK_INDEX(first, lo, extent, site, dimension);                                                              \
      HD_CHECK_INDEX(hd_index_past(first, width), lo, extent, site, dimension);                                        \
      HD_REFUSE_INDEX((lo) + (extent), lo, extent, site, dimension);                                                   \
    }                                                                                                                  \
  } while (0)

/* These have the value of their first operand, which they evaluate once. */
#define HD_INDEX(index, ...) HD_TESTED(int64_t, index, HD_CHECK_INDEX, __VA_ARGS__)
#define HD_INDEX_IF(index, ...) HD_TESTED(int64_t, index, HD_CHECK_INDEX_IF, __VA_ARGS__)
#define HD_CHECKED_END(end, ...) HD_TESTED(int64_t, end, HD_CHECK_END, __VA_ARGS__)
#define HD_DIVISOR(T, divisor, site) HD_TESTED(T, divisor, HD_CHECK_DIVISOR, site)

#define HD_CHECK_INDEX_IF(index, condition, ...)                                                                       \
  if (condition) HD_CHECK_INDEX(index, __VA_ARGS__)
/* For a loop whose index, plus `shift`, is a subscript in every turn. */
#define HD_CHECK_END(end, start, shift, lo, extent, site, dimension)                                                   \
  if (HD_UNLIKELY((start) < (lo) - (shift)) && (start) < end)                                                          \
    HD_REFUSE_INDEX(hd_index_past(start, (uint64_t)(shift)), lo, extent, site, dimension);                             \
  if (HD_UNLIKELY(end > (lo) + (extent) - (shift)) && (start) < end)                                                   \
  HD_REFUSE_INDEX(hd_index_past(end - 1, (uint64_t)(shift)), lo, extent, site, dimension)
#define HD_CHECK_DIVISOR(divisor, site)                                                                                \
  if (HD_UNLIKELY(divisor == 0)) HD_RAISE(HD_ERR_ARGUMENT, site ": an integer is divided by zero")

/* A value that several subscripts are offsets of. Between its limits all are inside; the rest is a check of each. */
#define HD_CHECKED_BASE(T, value, least, greatest, ...)                                                                \
  __extension__({                                                                                                      \
    const T hd_base = value;                                                                                           \
    if (HD_UNLIKELY(hd_base < (least) || hd_base > (greatest))) {                                                      \
      __VA_ARGS__                                                                                                      \
    }                                                                                                                  \
    hd_base;                                                                                                           \
  })
#define HD_CHECK_OFFSET(shift, ...) HD_CHECK_INDEX(hd_index_past(hd_base, (uint64_t)(shift)), __VA_ARGS__);

/* Each use has a variable of its own, as uses nest. */
#define HD_TESTED(...) HD_TESTED_AT(__COUNTER__, __VA_ARGS__)
#define HD_TESTED_AT(number, ...) HD_TESTED_AS(number, __VA_ARGS__)
#define HD_TESTED_AS(number, T, value, test, ...)                                                                      \
  __extension__({                                                                                                      \
    const T hd_tested##number = value;                                                                                 \
    test(hd_tested##number, __VA_ARGS__);                                                                              \
    hd_tested##number;                                                                                                 \
  })

/* In vectors, one test passes all lanes at once. Only if it does not are the active ones looked at. */
#define HD_CHECK_ACTIVE(mask, index_of_lane, ...)                                                                      \
  {                                                                                                                    \
    const __auto_type hd_active = mask;                                                                                \
    for (int hd_at = 0; hd_at < HD_LANE_COUNT(hd_active); hd_at++)                                                     \
      if (hd_active[hd_at]) HD_CHECK_INDEX(index_of_lane, __VA_ARGS__);                                                \
  }

/* At an edge that the mask keeps its lanes from, a second test in vectors spares looking at each. */
#define HD_MAY_STRAY(first, step, mask, lo, extent)                                                                    \
  __extension__({                                                                                                      \
    const __auto_type hd_lanes = mask;                                                                                 \
    typedef __typeof__(hd_lanes[0]) hd_number;                                                                         \
    HD_MASK_TYPE(hd_lanes) hd_numbers = {0};                                                                           \
    HD_FOR_LANES(hd_at, hd_lanes) hd_numbers[hd_at] = (hd_number)hd_at;                                                \
    const hd_number hd_from = (hd_number)hd_lane_gap(first, lo),                                                       \
                    hd_to = (hd_number)hd_lane_gap(first, (lo) + (extent));                                            \
    hd_any((step) == 1 ? hd_lanes & (HD_MASK_TYPE(hd_lanes))((hd_numbers < hd_from) | (hd_numbers >= hd_to))           \
                       : hd_lanes);                                                                                    \
  })
#define HD_CHECK_RAMP(first, step, mask, lo, extent, site, dimension)                                                  \
  do {                                                                                                                 \
    const int64_t hd_across = (int64_t)(step) * (HD_LANE_COUNT(mask) - 1);                                             \
    const int64_t hd_least = hd_index_past(first, hd_across < 0 ? hd_across : 0);                                      \
    if (HD_UNLIKELY(hd_strays(hd_least, hd_across < 0 ? -hd_across : hd_across, lo, extent)) &&                        \
        HD_MAY_STRAY(first, step, mask, lo, extent))                                                                   \
      HD_CHECK_ACTIVE(mask, hd_index_past(first, (int64_t)(step)*hd_at), lo, extent, site, dimension)                  \
  } while (0)

/* The nearest value that a signed lane of so many bytes has. */
HD_INLINE int64_t hd_fit_lane(int64_t bound, size_t bytes) {
  if (bytes == sizeof bound) return bound;
  return bound < INT32_MIN ? INT32_MIN : bound > INT32_MAX ? INT32_MAX : bound;
}

/* Each lane's indices run from `least` to `greatest` past its value. U is the unsigned type of that vector's shape. */
#define HD_CHECK_LANES(U, indices, least, greatest, mask, lo, extent, site, dimension)                                 \
  do {                                                                                                                 \
    const int64_t hd_from = hd_fit_lane((lo) - (least), sizeof indices[0]);                                            \
    const int64_t hd_to = hd_fit_lane((lo) + (extent) - (greatest), sizeof indices[0]);                                \
    const U hd_positions = (U)indices - hd_splat(U, hd_from);                                                          \
    const U hd_count = hd_splat(U, hd_to > hd_from ? hd_to - hd_from : 0);                                             \
    if (HD_UNLIKELY(hd_any((__typeof__(indices))(hd_positions >= hd_count) & (mask)))) {                               \
      HD_CHECK_ACTIVE(mask, hd_index_past(indices[hd_at], least), lo, extent, site, dimension)                         \
      if ((greatest) > (least))                                                                                        \
        HD_CHECK_ACTIVE(mask, hd_index_past(indices[hd_at], greatest), lo, extent, site, dimension)                    \
    }                                                                                                                  \
  } while (0)

#define HD_CHECK_EACH_LANE(indices, shift, ...)                                                                        \
  HD_FOR_LANES(hd_at, indices) HD_CHECK_INDEX(hd_index_past(indices[hd_at], shift), __VA_ARGS__)

/* Of a mask that has an active one. */
#define hd_first_lane(mask)                                                                                            \
  __extension__({                                                                                                      \
    int64_t hd_at = 0;                                                                                                 \
    while (!mask[hd_at]) hd_at++;                                                                                      \
    hd_at;                                                                                                             \
  })

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
