/* The records and complex numbers that extern funcs take and give, in C and in C++. */
#ifndef HD_EXTERN_H
#define HD_EXTERN_H

#include "heddle.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types. */
#ifdef __cplusplus
template <class Type> using hd_named = Type;
#define HD_LITERAL(type) hd_named<type>
#define HD_COMPLEX(type, re, im) type(re, im)
#define HD_REAL_PART(z) (z).re
#define HD_IMAGINARY_PART(z) (z).im
#else
#define HD_LITERAL(type) (type)
#define HD_COMPLEX(type, re, im) __builtin_complex(re, im)
#define HD_REAL_PART(z) __real__(z)
#define HD_IMAGINARY_PART(z) __imag__(z)
#endif
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
