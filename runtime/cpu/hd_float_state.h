/* A thread's floating-point state: rounding, flushing to zero, traps and flags. Private to the runtime. */
#ifndef HD_FLOAT_STATE_H
#define HD_FLOAT_STATE_H

#include "hd_call.h"

#ifdef __x86_64__

/* fenv.h would save and load the whole x87 unit, which is slow beside a short parallel region. */
typedef struct hd_float_state {
  unsigned sse;
  unsigned short x87;
} hd_float_state;

HD_HOST_INLINE void hd_get_float_state(hd_float_state *state) {
  __asm__ volatile("stmxcsr %0\n\tfnstcw %1" : "=m"(state->sse), "=m"(state->x87) : : "memory");
}

HD_HOST_INLINE void hd_set_float_state(const hd_float_state *state) {
  __asm__ volatile("ldmxcsr %0\n\tfldcw %1" : : "m"(state->sse), "m"(state->x87) : "memory");
}

HD_HOST_INLINE void hd_reset_float_state(void) { hd_set_float_state(&(hd_float_state){0x1f80, 0x37f}); }

HD_HOST_INLINE int hd_raised_flags(void) {
  hd_float_state state;
  hd_get_float_state(&state);
  return (int)(state.sse & 0x3f);
}

HD_HOST_INLINE void hd_raise_flags(int flags) {
  hd_float_state state;
  hd_get_float_state(&state);
  state.sse |= (unsigned)flags;
  hd_set_float_state(&state);
}

#else

#include <fenv.h>

typedef fenv_t hd_float_state;

HD_HOST_INLINE void hd_get_float_state(hd_float_state *state) { fegetenv(state); }
HD_HOST_INLINE void hd_set_float_state(const hd_float_state *state) { fesetenv(state); }
HD_HOST_INLINE void hd_reset_float_state(void) { fesetenv(FE_DFL_ENV); }
HD_HOST_INLINE int hd_raised_flags(void) { return fetestexcept(FE_ALL_EXCEPT); }
HD_HOST_INLINE void hd_raise_flags(int flags) { feraiseexcept(flags); }

#endif

#endif
