/* The algorithms of hd_simd_math.h, which includes this file for each section and precision. Each function has a short
 * path for ordinary operands; its long path gives ordinary lanes the same bits. */

HD_MATH_STEP HD_REALS HD_MATH(widen)(const void *v, unsigned bytes) {
  if (bytes == sizeof(HD_REALS)) return *(const HD_REALS *)v;
  const HD_SCALAR *lanes = v;
  unsigned count = bytes / sizeof *lanes;
  return (HD_REALS)HD_REPEAT_LANES(HD_REALS, lanes, count);
}

HD_MATH_STEP HD_REALS HD_MATH(polynomial)(HD_REALS x, const HD_SCALAR *coefficients, int count) {
  HD_REALS sum = HD_ALL(coefficients[count - 1]);
  HD_UNROLLED for (int k = count - 2; k >= 0; --k) sum = hd_madd(sum, x, HD_ALL(coefficients[k]));
  return sum;
}

/* a * b - product, where product is a * b rounded. */
HD_MATH_STEP HD_REALS HD_MATH(product_error)(HD_REALS a, HD_REALS b, HD_REALS product) {
#if HD_FUSED
  return hd_madd(a, b, -product);
#else
  enum { low_bits = HD_FRACTION_BITS / 2 + 1 };
  HD_REALS a_high = (HD_REALS)((HD_BITS)a >> low_bits << low_bits), a_low = a - a_high;
  HD_REALS b_high = (HD_REALS)((HD_BITS)b >> low_bits << low_bits), b_low = b - b_high;
  return a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low;
#endif
}

/* 2^n, from n + HD_ROUNDER. */
HD_MATH_STEP HD_REALS HD_MATH(power_of_two)(HD_REALS rounded) {
  return (HD_REALS)(((HD_BITS)rounded << HD_FRACTION_BITS) + (HD_BITS)HD_ALL(1));
}

/* Splits exp(x + x_low) into 2^n (1 + result), and gives n + HD_ROUNDER. */
HD_MATH_STEP HD_REALS HD_MATH(exp_parts)(HD_REALS x, const HD_REALS *x_low, HD_REALS *rounded) {
  *rounded = hd_madd(x, HD_ALL(0x1.71547652b82fep0), HD_ALL(HD_ROUNDER));
  HD_REALS n = *rounded - HD_ROUNDER;
  HD_REALS r = hd_madd(n, HD_ALL(-HD_CONSTANTS(log_two)[0]), x);
  if (x_low)
    r += hd_madd(n, HD_ALL(-HD_CONSTANTS(log_two)[1]), *x_low);
  else
    r = hd_madd(n, HD_ALL(-HD_CONSTANTS(log_two)[1]), r);
  return hd_madd(r * r, HD_POLYNOMIAL(exp_series, r), r);
}

HD_MATH_STEP HD_REALS HD_MATH(exp_ordinary)(HD_REALS x, const HD_REALS *x_low) {
  HD_REALS rounded, fraction = HD_MATH(exp_parts)(x, x_low, &rounded);
  return (1 + fraction) * HD_MATH(power_of_two)(rounded);
}

/* Scaling in two halves reaches the subnormals and infinity with one rounding. */
HD_MATH_STEP HD_REALS HD_MATH(exp_anywhere)(HD_REALS x, const HD_REALS *x_low) {
  x = hd_vmin(hd_vmax(x, HD_ALL(-HD_EXP_SATURATED)), HD_ALL(HD_EXP_SATURATED));
  HD_REALS rounded, fraction = HD_MATH(exp_parts)(x, x_low, &rounded);
  HD_REALS half = hd_madd(rounded - HD_ROUNDER, HD_ALL(0.5), HD_ALL(HD_ROUNDER));
  return (1 + fraction) * HD_MATH(power_of_two)(half) * HD_MATH(power_of_two)(rounded - (half - HD_ROUNDER));
}

HD_MATH_FUNCTION HD_REALS HD_MATH(exp)(HD_REALS x) {
  if (HD_RARELY(hd_vabs(x) > HD_EXP_ORDINARY)) return HD_MATH(exp_anywhere)(x, 0);
  return HD_MATH(exp_ordinary)(x, 0);
}

/* tanh(x) = e / (e + 2), where e = exp(2 x) - 1. It is 1 long before x is 20. */
HD_MATH_FUNCTION HD_REALS HD_MATH(tanh)(HD_REALS x) {
  HD_REALS size = hd_vmin(hd_vabs(x), HD_ALL(20));
  HD_REALS rounded, fraction = HD_MATH(exp_parts)(size + size, 0, &rounded);
  HD_REALS scale = HD_MATH(power_of_two)(rounded);
  HD_REALS e = hd_madd(scale, fraction, scale - 1);
  return hd_vcopysign(e / (e + 2), x);
}

HD_MATH_STEP HD_MASK HD_MATH(not_positive_normal)(HD_REALS x) {
  return ~((HD_MASK)(x >= HD_SMALLEST_NORMAL) & (HD_MASK)(x < HD_INFINITE));
}

/* Splits a positive x into 2^n (1 + result), with 1 + result between sqrt(1/2) and sqrt(2). */
HD_MATH_STEP HD_REALS HD_MATH(log_parts)(HD_REALS x, bool may_be_subnormal, HD_REALS *n) {
  HD_REALS bias = HD_ALL(HD_ROUNDER + HD_BY_PRECISION(127, 1023));
  if (may_be_subnormal) {
    bias = HD_WHERE(x < HD_SMALLEST_NORMAL, bias + 60, bias);
    x = HD_WHERE(x < HD_SMALLEST_NORMAL, x * (HD_SCALAR)0x1p60, x);
  }
  HD_BITS one = (HD_BITS)HD_ALL(1), lowest = (HD_BITS)HD_ALL(0x1.6a09e667f3bcdp-1);
  HD_BITS shifted = (HD_BITS)x + (one - lowest);
  *n = (HD_REALS)(shifted >> HD_FRACTION_BITS | (HD_BITS)HD_ALL(HD_ROUNDER)) - bias;
  return (HD_REALS)((shifted & ((HD_BITS)HD_ALL(HD_SMALLEST_NORMAL) - 1)) + lowest) - 1;
}

/* Puts in the logarithms of zero, negative numbers, infinity and NaN. */
HD_MATH_STEP HD_REALS HD_MATH(log_limits)(HD_REALS x, HD_REALS logarithm) {
  logarithm = HD_WHERE(x < HD_INFINITE, logarithm, x);
  logarithm = HD_WHERE(x < 0, HD_ALL(__builtin_nan("")), logarithm);
  return HD_WHERE(x == 0, HD_ALL(-HD_INFINITE), logarithm);
}

/* With s = f / (2 + f), the series starts with 2 s = f - s f, so the largest term is the exact f. */
HD_MATH_STEP HD_REALS HD_MATH(log_finite)(HD_REALS x, bool may_be_subnormal) {
  HD_REALS n, f = HD_MATH(log_parts)(x, may_be_subnormal, &n);
  HD_REALS s = f / (2 + f), square = s * s;
  HD_REALS small = hd_madd(s, hd_madd(square, HD_POLYNOMIAL(log_series, square), -f), n * HD_CONSTANTS(log_two)[1]);
  return hd_madd(n, HD_ALL(HD_CONSTANTS(log_two)[0]), f + small);
}

HD_MATH_FUNCTION HD_REALS HD_MATH(log)(HD_REALS x) {
  if (HD_RARELY(HD_MATH(not_positive_normal)(x))) return HD_MATH(log_limits)(x, HD_MATH(log_finite)(x, true));
  return HD_MATH(log_finite)(x, false);
}

/* large + small rounded; adds what the rounding lost to *low. */
HD_MATH_STEP HD_REALS HD_MATH(carrying_sum)(HD_REALS large, HD_REALS small, HD_REALS *low) {
  HD_REALS sum = large + small;
  *low += small - (sum - large);
  return sum;
}

/* log(2^n (1 + f)) as result + *low, with the ten further bits that pow needs, whose exponential magnifies the error.
 * Each xxx_low is what the rounding of xxx lost. */
HD_MATH_STEP HD_REALS HD_MATH(log_extended)(HD_REALS n, HD_REALS f, HD_REALS *low) {
  HD_REALS divisor = 2 + f, divisor_low = f - (divisor - 2), reciprocal = 1 / divisor;
  HD_REALS s = f * reciprocal, back = s * divisor;
  HD_REALS s_low = hd_madd(-s, divisor_low, f - back - HD_MATH(product_error)(s, divisor, back)) * reciprocal;

  HD_REALS square = s * s, cube = square * s;
  HD_REALS cube_low = hd_madd(HD_MATH(product_error)(s, s, square), s, HD_MATH(product_error)(square, s, cube));
  HD_REALS two_thirds = HD_ALL(HD_CONSTANTS(two_thirds)[0]), term = cube * two_thirds;
  HD_REALS rest = hd_madd(cube_low, two_thirds, HD_MATH(product_error)(cube, two_thirds, term));
  rest = hd_madd(cube, HD_ALL(HD_CONSTANTS(two_thirds)[1]), rest);
  /* The slope of the series is 2 / (1 - s^2). */
  rest = hd_madd(s_low + s_low, hd_madd(square, square, square + 1), rest);
  rest = hd_madd(n, HD_ALL(HD_CONSTANTS(log_two)[1]), rest);

  HD_REALS sum = HD_MATH(carrying_sum)(s + s, term, &rest);
  sum = HD_MATH(carrying_sum)(n * HD_CONSTANTS(log_two)[0], sum, &rest);
  rest = hd_madd(cube * square, HD_POLYNOMIAL(log_tail_series, square), rest);
  HD_REALS logarithm = sum + rest;
  *low = rest - (logarithm - sum);
  return logarithm;
}

HD_MATH_FUNCTION HD_REALS HD_MATH(pow_anywhere)(HD_REALS x, HD_REALS y) {
  HD_REALS size = hd_vabs(x), n, f = HD_MATH(log_parts)(size, true, &n);
  HD_REALS low, logarithm = HD_MATH(log_limits)(size, HD_MATH(log_extended)(n, f, &low));
  HD_REALS power = y * logarithm, power_low = hd_madd(y, low, HD_MATH(product_error)(y, logarithm, power));
  power_low = HD_WHERE(hd_vabs(power) < HD_EXP_SATURATED, power_low, HD_ALL(0));
  HD_REALS result = HD_MATH(exp_anywhere)(power, &power_low);

  HD_REALS half = y / 2;
  HD_MASK whole = (HD_MASK)(hd_vtrunc(y) == y), odd = whole & (HD_MASK)(hd_vtrunc(half) != half);
  result = HD_WHERE((y == 0) | (x == 1) | ((x == -1) & whole), HD_ALL(1), result);
  result = HD_WHERE(odd, hd_vcopysign(result, x), result);
  return HD_WHERE((x < 0) & (x > -HD_INFINITE) & ~whole, HD_ALL(__builtin_nan("")), result);
}

HD_MATH_FUNCTION HD_REALS HD_MATH(pow)(HD_REALS x, HD_REALS y) {
  if (HD_RARELY(HD_MATH(not_positive_normal)(x))) return HD_MATH(pow_anywhere)(x, y);
  HD_REALS n, f = HD_MATH(log_parts)(x, false, &n);
  HD_REALS low, logarithm = HD_MATH(log_extended)(n, f, &low);
  HD_REALS power = y * logarithm, power_low = hd_madd(y, low, HD_MATH(product_error)(y, logarithm, power));
  if (HD_RARELY(~(hd_vabs(power) <= HD_EXP_ORDINARY))) return HD_MATH(pow_anywhere)(x, y);
  return HD_MATH(exp_ordinary)(power, &power_low);
}

/* sin(size + quarter_turns pi / 2), for a size from 0 to HD_SIN_ORDINARY. */
HD_MATH_STEP HD_REALS HD_MATH(sin_ordinary)(HD_REALS size, int quarter_turns) {
  HD_REALS rounded = hd_madd(size, HD_ALL(0x1.45f306dc9c883p-1), HD_ALL(HD_ROUNDER + quarter_turns));
  HD_REALS n = rounded - (HD_ROUNDER + quarter_turns), r = size;
#if HD_FUSED
  HD_FOR_LANES(k, HD_CONSTANTS(half_pi)) r = hd_madd(n, HD_ALL(-HD_CONSTANTS(half_pi)[k]), r);
#else
  HD_FOR_LANES(k, HD_CONSTANTS(half_pi_short)) r -= n * HD_CONSTANTS(half_pi_short)[k];
#endif
  HD_REALS square = r * r;
  HD_REALS sine = hd_madd(r * square, HD_POLYNOMIAL(sin_series, square), r);
  HD_REALS cosine = hd_madd(square, HD_POLYNOMIAL(cos_series, square), HD_ALL(1));
  HD_BITS quadrant = (HD_BITS)rounded;
  return (HD_REALS)((HD_BITS)HD_WHERE(-(quadrant & 1), cosine, sine) ^ (quadrant >> 1 << (HD_PRECISION - 1)));
}

/* Replaces the results whose x is too large to reduce here with those of the C library. */
HD_MATH_FUNCTION HD_REALS HD_MATH(sin_far_lanes)(HD_REALS x, HD_REALS result, bool cosine) {
  for (int lane = 0; lane < HD_LANE_COUNT(x); ++lane) {
    double angle = x[lane];
    if (__builtin_fabs(angle) > HD_SIN_ORDINARY)
      result[lane] = (HD_SCALAR)(cosine ? __builtin_cos(angle) : __builtin_sin(angle));
  }
  return result;
}

HD_MATH_FUNCTION HD_REALS HD_MATH(sin)(HD_REALS x) {
  HD_REALS size = hd_vabs(x);
  HD_REALS result = (HD_REALS)((HD_BITS)HD_MATH(sin_ordinary)(size, 0) ^ (HD_BITS)x ^ (HD_BITS)size);
  return HD_RARELY(size > HD_SIN_ORDINARY) ? HD_MATH(sin_far_lanes)(x, result, false) : result;
}

HD_MATH_FUNCTION HD_REALS HD_MATH(cos)(HD_REALS x) {
  HD_REALS size = hd_vabs(x), result = HD_MATH(sin_ordinary)(size, 1);
  return HD_RARELY(size > HD_SIN_ORDINARY) ? HD_MATH(sin_far_lanes)(x, result, true) : result;
}
