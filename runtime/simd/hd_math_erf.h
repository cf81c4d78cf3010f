/* erf and erfc. */

/* The series of doubles is so long that its two halves are summed side by side. */
HD_MATH_STEP HD_REALS HD_MATH(erfc_series)(HD_REALS t) {
#if HD_PRECISION == 32
  return HD_POLYNOMIAL(erfc_series, t);
#else
  const HD_REALS square = t * t, fourth = square * square;
  const HD_REALS high = HD_MATH(polynomial)(t, hd_erfc_series_f64 + 8, HD_LANE_COUNT(hd_erfc_series_f64) - 8);
  return hd_madd(high, fourth * fourth, HD_MATH(polynomial)(t, hd_erfc_series_f64, 8));
#endif
}

/* erfc(x) = exp(-x^2) (1 + u P) / (1 + 2 x), for x from 0 to HD_ERFC_ORDINARY, with what rounding x^2 loses put back.
 */
HD_MATH_STEP HD_REALS HD_MATH(erfc_ordinary)(HD_REALS x) {
  const HD_REALS square = x * x, low = -HD_MATH(product_error)(x, x, square), below = 1 + (x + x);
  HD_REALS scale, fraction = HD_MATH(exp_parts)(-square, &low, &scale);
#if HD_IS_AVX512
  /* One division serves for both. */
  const HD_REALS both = 1 / ((x + 3) * below), inverse = (x + 3) * both, u = x * below * both;
#else
  const HD_REALS u = x / (x + 3);
#endif
  const HD_REALS p = u * HD_MATH(erfc_series)(hd_madd(u, HD_ALL(2), HD_ALL(-1)));
  const HD_REALS above = 1 + hd_madd(p, fraction, p + fraction);
#if HD_IS_AVX512
  const HD_REALS quotient = above * inverse;
  return hd_madd(hd_madd(-quotient, below, above), inverse, quotient) * scale;
#else
  return above / below * scale;
#endif
}

/* For |x| up to 1. */
HD_MATH_STEP HD_REALS HD_MATH(erf_near_zero)(HD_REALS x) { return hd_madd(x, HD_POLYNOMIAL(erf_series, x * x), x); }

/* It is 1 before x is 6. */
HD_MATH_FUNCTION HD_REALS HD_MATH(erf)(HD_REALS x) {
  const HD_REALS size = HD_MATH(size_up_to)(x, 6);
  const HD_MASK large = (HD_MASK)(size > 1);
  HD_REALS result = HD_MATH(erf_near_zero)(size);
  if (hd_any(large)) result = HD_WHERE(large, 1 - HD_MATH(erfc_ordinary)(size), result);
  return HD_MATH(keep_nan)(x, hd_vcopysign(result, x));
}

HD_MATH_FUNCTION HD_REALS HD_MATH(erfc)(HD_REALS x) {
  const HD_MASK negative = (HD_MASK)((HD_MASK)x < 0), far = HD_MATH(exceeds)(x, HD_ERFC_ORDINARY) & ~negative;
  const HD_REALS tail = HD_MATH(erfc_ordinary)(HD_MATH(size_up_to)(x, HD_ERFC_ORDINARY));
  const HD_REALS result = HD_MATH(keep_nan)(x, HD_WHERE(negative, 2 - tail, tail));
  return HD_MATH(finish_flat)(erfc, x, far, result, HD_BY_PRECISION(10.1, 27.3), 0);
}
