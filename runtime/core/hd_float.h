/* IEEE arithmetic for the rest of the file, whatever flags it is compiled with: no contraction, no regrouping, and no
 * operation moved to where it could raise an exception. Where that cannot be had, the build stops. */
#ifndef HD_FLOAT_H
#define HD_FLOAT_H

#if __FLT_EVAL_METHOD__ == 2 || __FLT_EVAL_METHOD__ < 0
#error "Heddle's files need each operation rounded to its own type: add -mfpmath=sse"
#endif

/* Whether gcc's flags are known to be right already. Its pragmas slow the compiling of each function, so they are then
 * left out. It shows contraction only in ISO C, and from version 14 not all of it. No macro shows how it would inline
 * floor, ceil and trunc, so a file that calls those defines HD_ROUNDS; in a unity build, a later file might. */
#if (__GNUC__ == 12 || __GNUC__ == 13) && defined(__STRICT_ANSI__) && !defined(__cplusplus) && __GCC_IEC_559 > 0 &&    \
    !defined(__NO_TRAPPING_MATH__) && !defined(__ROUNDING_MATH__) && !defined(__SUPPORT_SNAN__) &&                     \
    !defined(HD_ROUNDS) && __INCLUDE_LEVEL__ == 1
#define HD_FLAGS_SUFFICE
#endif

#if defined(__NVCC__) && defined(__CUDA_ARCH__)
/* Device code has no pragma: see hd_arithmetic.h and hd_gpu_float.cuh. */
#elif defined(__clang__)
#if __FINITE_MATH_ONLY__
#error "clang cannot undo -ffast-math, -Ofast or -ffinite-math-only for Heddle's files: add -fno-fast-math after it"
#endif
#if defined(__x86_64__) || __clang_major__ >= 16
#pragma float_control(precise, on)
#pragma clang fp exceptions(maytrap)
#endif
#pragma clang fp reassociate(off) contract(off)
#elif !defined(HD_FLAGS_SUFFICE)
/* gcc goes through these options again for each function that is declared after them, and this header has hundreds. */
#if !defined(__FAST_MATH__) && !__FINITE_MATH_ONLY__
#include <math.h>
#endif
#ifdef __CUDACC__
#pragma nv_diag_suppress 1675 /* it does not know this pragma, but passes it on */
#endif
#pragma GCC optimize("no-fast-math", "trapping-math", "fp-contract=off", "no-single-precision-constant")
#pragma GCC optimize("no-rounding-math", "no-signaling-nans", "no-fp-int-builtin-inexact")
#endif

#endif
