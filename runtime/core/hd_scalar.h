/* What all scalar code needs, in C and in CUDA device code: the functions of the spec language, and its checks. */
#ifndef HD_SCALAR_H
#define HD_SCALAR_H

#include "hd_arithmetic.h"
#include "hd_check.h"
#include "hd_random.h"

#endif
