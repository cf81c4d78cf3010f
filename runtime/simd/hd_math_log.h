/* log, log2 and log1p. The steps raise no exception, whatever bits they are given. */

HD_MATH_STEP HD_MASK HD_MATH(not_positive_normal)(HD_REALS x) {
  return HD_MATH(outside)(x, HD_SMALLEST_NORMAL, HD_LARGEST);
}

/* Splits a positive normal x into 2^n (1 + result), with 1 + result between sqrt(1/2) and sqrt(2). */
HD_MATH_STEP HD_REALS HD_MATH(log_parts)(HD_REALS x, HD_REALS *n) {
  const HD_SCALAR whole = HD_BY_PRECISION(0x1p23, 0x1p52); /* its last bit counts ones */
  const HD_BITS one = (HD_BITS)HD_ALL(1), lowest = (HD_BITS)HD_ALL(0x1.6a09e667f3bcdp-1);
  const HD_BITS shifted = (HD_BITS)x + (one - lowest);
  *n = (HD_REALS)(shifted >> HD_FRACTION_BITS | (HD_BITS)HD_ALL(whole)) - (whole + HD_BY_PRECISION(127, 1023));
  return (HD_REALS)((shifted & ((HD_BITS)HD_ALL(HD_SMALLEST_NORMAL) - 1)) + lowest) - 1;
}

/* log(1 + f) + small. With s = f / (2 + f), the series starts with 2 s = f - s f, so the largest term is the exact f.
 */
HD_MATH_STEP HD_REALS HD_MATH(log_near_one)(HD_REALS f, HD_REALS small) {
  const HD_REALS s = f / (2 + f), square = s * s;
  return f + hd_madd(s, hd_madd(square, HD_POLYNOMIAL(log_series, square), -f), small);
}

HD_MATH_STEP HD_REALS HD_MATH(log_ordinary)(HD_REALS x) {
  HD_REALS n, f = HD_MATH(log_parts)(x, &n);
  return hd_madd(n, HD_ALL(HD_CONSTANTS(log_two)[0]), HD_MATH(log_near_one)(f, n * HD_CONSTANTS(log_two)[1]));
}

HD_MATH_FUNCTION HD_REALS HD_MATH(log)(HD_REALS x) {
  return HD_MATH(finish)(log, x, HD_MATH(not_positive_normal)(x), HD_MATH(log_ordinary)(x));
}

HD_MATH_FUNCTION HD_REALS HD_MATH(log2)(HD_REALS x) {
  HD_REALS n, f = HD_MATH(log_parts)(x, &n);
  const HD_REALS result = hd_madd(HD_MATH(log_near_one)(f, HD_ALL(0)), HD_ALL(0x1.71547652b82fep0), n);
  return HD_MATH(finish)(log2, x, HD_MATH(not_positive_normal)(x), result);
}

/* A small x is its own f. Otherwise the slope of the logarithm puts back what the rounding of 1 + x lost. */
HD_MATH_FUNCTION HD_REALS HD_MATH(log1p)(HD_REALS x) {
  const HD_MASK far = HD_MATH(not_positive_normal)(1 + x), small = ~HD_MATH(exceeds)(x, (HD_SCALAR)0.25);
  const HD_REALS term = HD_MATH(zero_where)(far | small, x), sum = 1 + term, lost = (term - (sum - 1)) / sum;
  HD_REALS n, f = HD_MATH(log_parts)(sum, &n);
  const HD_REALS rest =
      HD_MATH(log_near_one)(HD_WHERE(small, x, f), hd_madd(n, HD_ALL(HD_CONSTANTS(log_two)[1]), lost));
  return HD_MATH(finish)(log1p, x, far, hd_vcopysign(hd_madd(n, HD_ALL(HD_CONSTANTS(log_two)[0]), rest), x));
}
