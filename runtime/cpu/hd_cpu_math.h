/* The vector math functions, for each section of a generated file. */
#ifndef HD_CPU_MATH_H
#define HD_CPU_MATH_H

#include "hd_scalar.h"
#include "hd_simd.h"
#include "hd_simd_rounding.h"

#define HD_ISA generic
#include "hd_simd_math.h"
#undef HD_ISA

#if HD_X86
#define HD_ISA avx2
#include "hd_simd_math.h"
#undef HD_ISA

#define HD_ISA avx512
#include "hd_simd_math.h"
#undef HD_ISA
#endif

#endif
