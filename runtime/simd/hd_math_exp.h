/* exp, and the steps that other functions take from it. */

/* exp(r) - 1, for |r| up to about log(2) / 2. */
HD_MATH_STEP HD_REALS HD_MATH(expm1_near_zero)(HD_REALS r) { return hd_madd(r * r, HD_POLYNOMIAL(exp_series, r), r); }

/* x + x_low - n log(2) */
HD_MATH_STEP HD_REALS HD_MATH(exp_remainder)(HD_REALS x, const HD_REALS *x_low, HD_REALS n) {
  const HD_REALS r = hd_madd(n, HD_ALL(-HD_CONSTANTS(log_two)[0]), x), low = HD_ALL(-HD_CONSTANTS(log_two)[1]);
  return x_low ? r + hd_madd(n, low, *x_low) : hd_madd(n, low, r);
}

/* Splits exp(x + x_low) into scale * (1 + result), for |x| up to HD_EXP_ORDINARY. */
HD_MATH_STEP HD_REALS HD_MATH(exp_parts)(HD_REALS x, const HD_REALS *x_low, HD_REALS *scale) {
  const HD_REALS rounded = HD_MATH(nearest)(x, (HD_SCALAR)0x1.71547652b82fep0);
  *scale = HD_MATH(power_of_two)(rounded);
  return HD_MATH(expm1_near_zero)(HD_MATH(exp_remainder)(x, x_low, rounded - HD_ROUNDER));
}

HD_MATH_STEP HD_REALS HD_MATH(exp_ordinary)(HD_REALS x, const HD_REALS *x_low) {
#if HD_IS_AVX512
  /* n counts in sixteenths, whose powers come from a table, so the series is half as long. */
  const HD_REALS rounder = HD_ALL(HD_BY_PRECISION(0x1.8p19, 0x1.8p48));
  const HD_REALS rounded = HD_AVX512(madd_nearest)(x, HD_ALL(0x1.71547652b82fep0), rounder), n = rounded - rounder;
  const HD_REALS r = HD_MATH(exp_remainder)(x, x_low, n), power = HD_AVX512(look_up)(HD_CONSTANTS(sixteenths), rounded);
  return HD_AVX512(scaled)(hd_madd(power, hd_madd(r * r, HD_POLYNOMIAL(short_exp_series, r), r), power), n);
#else
  HD_REALS scale, fraction = HD_MATH(exp_parts)(x, x_low, &scale);
  return (1 + fraction) * scale;
#endif
}

HD_MATH_FUNCTION HD_REALS HD_MATH(exp_with_far_lanes)(HD_REALS x) {
  const HD_MASK far = HD_MATH(exceeds)(x, HD_EXP_ORDINARY);
  const HD_REALS result = HD_MATH(exp_ordinary)(HD_MATH(zero_where)(far, x), 0);
  return HD_MATH(finish_flat)(exp, x, far, result, HD_BY_PRECISION(-104, -746), 0);
}

/* It is so short that a call, which spills every vector register, would take as long. */
HD_MATH_STEP HD_REALS HD_MATH(exp)(HD_REALS x) {
  if (__builtin_expect(HD_MATH(any_exceeds)(x, HD_EXP_ORDINARY), 0)) return HD_MATH(exp_with_far_lanes)(x);
  return HD_MATH(exp_ordinary)(x, 0);
}
