/* erf and erfc. */

/* erfc(x) = exp(-x^2) (1 + u P) / (1 + 2 x), for x from 0 to HD_ERFC_ORDINARY, with what rounding x^2 loses put back.
 */
HD_MATH_STEP HD_REALS HD_MATH(erfc_ordinary)(HD_REALS x) {
  const HD_REALS square = x * x, low = -HD_MATH(product_error)(x, x, square);
  HD_REALS scale, fraction = HD_MATH(exp_parts)(-square, &low, &scale);
  const HD_REALS u = x / (x + 3), p = u * HD_POLYNOMIAL(erfc_series, hd_madd(u, HD_ALL(2), HD_ALL(-1)));
  return (1 + hd_madd(p, fraction, p + fraction)) / (1 + (x + x)) * scale;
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
