/* What the vector math functions share.
 *
 * Each works out its ordinary lanes without a branch. Its other lanes, the *far* ones, are found from their bits, since
 * comparing a NaN raises an exception; they are made harmless, and the C library then gives their results. */

HD_MATH_STEP HD_REALS HD_MATH(widen)(const void *v, unsigned bytes) {
  if (bytes == sizeof(HD_REALS)) return *(const HD_REALS *)v;
  const HD_SCALAR *lanes = v;
  unsigned count = bytes / sizeof *lanes;
  return (HD_REALS)HD_REPEAT_LANES(HD_REALS, lanes, count);
}

/* Horner's rule. The small terms of a long series go in pairs, which halves its chain of dependent steps. */
HD_MATH_STEP HD_REALS HD_MATH(polynomial)(HD_REALS x, const HD_SCALAR *coefficients, int count) {
  const int pairs = count < 7 ? 0 : (count - 2) / 2, singles = count - 1 - 2 * pairs;
  HD_REALS sum = HD_ALL(coefficients[count - 1]);
  HD_UNROLLED for (int k = count - 3; k >= singles; k -= 2) {
    sum = hd_madd(sum, x * x, hd_madd(HD_ALL(coefficients[k + 1]), x, HD_ALL(coefficients[k])));
  }
  HD_UNROLLED for (int k = singles - 1; k >= 0; --k) sum = hd_madd(sum, x, HD_ALL(coefficients[k]));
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

/* Whether |x| is over a limit, or NaN. */
HD_MATH_STEP HD_MASK HD_MATH(exceeds)(HD_REALS x, HD_SCALAR limit) {
  return (HD_MASK)((HD_MASK)hd_vabs(x) > (HD_MASK)HD_ALL(limit));
}

HD_MATH_STEP bool HD_MATH(any_exceeds)(HD_REALS x, HD_SCALAR limit) {
#if HD_IS_AVX512
  return HD_AVX512(any_above)((HD_MASK)hd_vabs(x), (HD_MASK)HD_ALL(limit));
#else
  return hd_any(HD_MATH(exceeds)(x, limit));
#endif
}

/* Whether x is not from `near` to `far`, which have one sign. */
HD_MATH_STEP HD_MASK HD_MATH(outside)(HD_REALS x, HD_SCALAR near, HD_SCALAR far) {
  const HD_BITS first = (HD_BITS)HD_ALL(near), last = (HD_BITS)HD_ALL(far), sign = (HD_BITS)HD_ALL(-0.0);
  return (HD_MASK)((HD_MASK)((HD_BITS)x + (sign - first)) > (HD_MASK)(last + (sign - first)));
}

HD_MATH_STEP HD_REALS HD_MATH(zero_where)(HD_MASK mask, HD_REALS x) { return (HD_REALS)((HD_MASK)x & ~mask); }

HD_MATH_STEP HD_REALS HD_MATH(keep_nan)(HD_REALS x, HD_REALS result) {
  return (HD_REALS)((HD_MASK)result | (HD_MASK)HD_IS_NAN(x));
}

/* The lesser of |x| and a limit; the limit for NaN. */
HD_MATH_STEP HD_REALS HD_MATH(size_up_to)(HD_REALS x, HD_SCALAR limit) {
  return HD_WHERE(HD_MATH(exceeds)(x, limit), HD_ALL(limit), hd_vabs(x));
}

/* n + HD_ROUNDER, for an integer n within a little over 1/2 of x * scale, in every rounding mode. */
HD_MATH_STEP HD_REALS HD_MATH(nearest)(HD_REALS x, HD_SCALAR scale) {
  return (HD_REALS)((HD_MASK)hd_madd(x, HD_ALL(scale), HD_ALL(HD_ROUNDER + 0.5)) & -(1 << HD_SPARE_BITS));
}

/* 2^n, from n + HD_ROUNDER. */
HD_MATH_STEP HD_REALS HD_MATH(power_of_two)(HD_REALS rounded) {
  return (HD_REALS)(((HD_BITS)rounded << (HD_FRACTION_BITS - HD_SPARE_BITS)) + (HD_BITS)HD_ALL(1));
}

HD_MATH_RARE HD_REALS HD_MATH(by_library)(double f(double), HD_REALS x, HD_MASK far, HD_REALS result) {
  for (int lane = 0; lane < HD_LANE_COUNT(x); ++lane)
    if (far[lane]) result[lane] = (HD_SCALAR)f(x[lane]);
  return result;
}

HD_MATH_RARE HD_REALS HD_MATH(pairs_by_library)(double f(double, double), HD_REALS x, HD_REALS y, HD_MASK far,
                                                HD_REALS result) {
  for (int lane = 0; lane < HD_LANE_COUNT(x); ++lane)
    if (far[lane]) result[lane] = (HD_SCALAR)f(x[lane], y[lane]);
  return result;
}

/* The result, with f(x) in its far lanes. */
HD_MATH_STEP HD_REALS HD_MATH(finish)(double f(double), HD_REALS x, HD_MASK far, HD_REALS result) {
  return HD_RARELY(far) ? HD_MATH(by_library)(f, x, far, result) : result;
}

/* The same, where f is constant from `start` on to infinity, as is common enough to need no call. */
HD_MATH_STEP HD_REALS HD_MATH(finish_flat)(double f(double), HD_REALS x, HD_MASK far, HD_REALS result, HD_SCALAR start,
                                           HD_SCALAR constant) {
  if (!HD_RARELY(far)) return result;
  const HD_MASK varies = HD_MATH(outside)(x, start, start * HD_INFINITE);
  return HD_MATH(finish)(f, x, far & varies, HD_WHERE(varies, result, HD_ALL(constant)));
}
