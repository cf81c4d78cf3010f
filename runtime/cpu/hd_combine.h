/* Write combining for atomic additions. A thread keeps the sums for the elements that it has lately updated in a
 * direct-mapped table, and makes the atomic only when another element takes the slot, or the table is closed. */
#ifndef HD_COMBINE_H
#define HD_COMBINE_H

#include "hd_atomic.h"
#include "hd_cpu.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types. */

enum { HD_UPDATES_PER_SLOT = 16 };

/* `sum` is the type that adds them: integers wrap, since a part of a sum may overflow where the whole does not. */
#define HD_COMBINING(name, type, sum)                                                                                  \
  typedef struct __attribute__((may_alias)) hd_slot_##name {                                                           \
    type *place;                                                                                                       \
    sum value;                                                                                                         \
  } hd_slot_##name;                                                                                                    \
  typedef struct hd_pending_##name {                                                                                   \
    hd_slot_##name *slots;                                                                                             \
    size_t last;                                                                                                       \
  } hd_pending_##name;                                                                                                 \
                                                                                                                       \
  /* `room` has two words for each of `most` slots. A thread that runs alone never uses the table. */                  \
  HD_HOST_INLINE hd_pending_##name hd_open_pending_##name(const hd_task *task, uint64_t *room, int64_t most,           \
                                                          int64_t updates) {                                           \
    int64_t count = 1;                                                                                                 \
    while (!task->alone && 2 * count <= most && count * HD_UPDATES_PER_SLOT < updates) count *= 2;                     \
    const hd_pending_##name pending = {(hd_slot_##name *)room, (size_t)count - 1};                                     \
    for (int64_t slot = 0; slot < count; slot++) pending.slots[slot].place = NULL;                                     \
    return pending;                                                                                                    \
  }                                                                                                                    \
                                                                                                                       \
  HD_HOST_INLINE void hd_combine_##name(hd_pending_##name pending, type *place, type value) {                          \
    hd_slot_##name *const slot = &pending.slots[hd_slot_of((uintptr_t)place / sizeof *place) & pending.last];          \
    if (slot->place == place) {                                                                                        \
      slot->value += (sum)value;                                                                                       \
      return;                                                                                                          \
    }                                                                                                                  \
    if (slot->place) hd_atomic_add_##name(slot->place, (type)slot->value);                                             \
    *slot = (hd_slot_##name){place, (sum)value};                                                                       \
  }                                                                                                                    \
                                                                                                                       \
  HD_HOST_INLINE void hd_close_pending_##name(hd_pending_##name pending) {                                             \
    for (const hd_slot_##name *slot = pending.slots; slot <= pending.slots + pending.last; slot++)                     \
      if (slot->place) hd_atomic_add_##name(slot->place, (type)slot->value);                                           \
  }

/* Neighbours get neighbouring slots, but rows that are a power of two apart do not get the same ones. */
HD_HOST_INLINE size_t hd_slot_of(uintptr_t element) { return element + (element >> 12) * 9; }

HD_COMBINING(i32, int32_t, uint32_t)
HD_COMBINING(u32, uint32_t, uint32_t)
HD_COMBINING(i64, int64_t, uint64_t)
HD_COMBINING(u64, uint64_t, uint64_t)
HD_COMBINING(f32, float, float)
HD_COMBINING(f64, double, double)

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
