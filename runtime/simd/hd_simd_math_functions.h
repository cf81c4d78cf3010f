/* The families of functions that a file has asked for. hd_simd_math.h includes this for each section and precision. */
#include "hd_math_steps.h"
#ifdef HD_USE_MATH_EXP
#include "hd_math_exp.h"
#endif
#ifdef HD_USE_MATH_HYPERBOLIC
#include "hd_math_hyperbolic.h"
#endif
#ifdef HD_USE_MATH_LOG
#include "hd_math_log.h"
#endif
#ifdef HD_USE_MATH_POW
#include "hd_math_pow.h"
#endif
#ifdef HD_USE_MATH_ROOTS
#include "hd_math_roots.h"
#endif
#ifdef HD_USE_MATH_SIN
#include "hd_math_sin.h"
#endif
#ifdef HD_USE_MATH_ATAN
#include "hd_math_atan.h"
#endif
#ifdef HD_USE_MATH_ERF
#include "hd_math_erf.h"
#endif
#ifdef HD_USE_MATH_RANDOM
#include "hd_math_random.h"
#endif
