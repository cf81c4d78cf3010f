/* rsqrt, hypot and ldexp, which need no series of their own. */

#if HD_ESTIMATE_BITS
/* With the processor's estimate y and e = 1 - x y^2, the root is y (1 - e)^(-1/2), whose series is short. */
HD_MATH_STEP HD_REALS HD_MATH(rsqrt_refined)(HD_REALS x) {
  const HD_REALS y = HD_PASTE(HD_PASTE(hd_, HD_ISA), HD_PASTE(_rsqrt_estimate_, HD_REALS))(x);
  const HD_REALS e = hd_madd(-(x * y), y, HD_ALL(1));
  const int terms = HD_PRECISION == 32 ? (HD_ESTIMATE_BITS < 14 ? 2 : 1) : (HD_ESTIMATE_BITS < 14 ? 4 : 3);
  return hd_madd(y * e, HD_MATH(polynomial)(e, HD_CONSTANTS(rsqrt_series), terms), y);
}

/* Inline, since it sits in short inner loops, where a call would cost them their registers. */
HD_MATH_STEP HD_REALS HD_MATH(rsqrt)(HD_REALS x) {
  const HD_MASK far = HD_MATH(outside)(x, (HD_SCALAR)0x1p-126, (HD_SCALAR)0x1p127);
  if (!HD_RARELY(far)) return HD_MATH(rsqrt_refined)(x);
  return HD_WHERE(far, 1 / hd_vsqrt(x), HD_MATH(rsqrt_refined)(HD_WHERE(far, HD_ALL(1), x)));
}
#else
HD_MATH_STEP HD_REALS HD_MATH(rsqrt)(HD_REALS x) { return 1 / hd_vsqrt(x); }
#endif

HD_MATH_FUNCTION HD_REALS HD_MATH(hypot)(HD_REALS x, HD_REALS y) {
  const HD_REALS larger = (HD_REALS)hd_vmax((HD_MASK)hd_vabs(x), (HD_MASK)hd_vabs(y));
  const HD_MASK far = HD_MATH(outside)(larger, HD_BY_PRECISION(0x1p-45, 0x1p-480), HD_BY_PRECISION(0x1p63, 0x1p511)) &
                      (HD_MASK)(larger != 0);
  const HD_REALS a = HD_MATH(zero_where)(far, x), b = HD_MATH(zero_where)(far, y);
  const HD_REALS result = hd_vsqrt(hd_madd(a, a, b * b));
  return HD_RARELY(far) ? HD_MATH(pairs_by_library)(hypot, x, y, far, result) : result;
}

/* n is a whole number within the range of an int. */
HD_MATH_STEP HD_REALS HD_MATH(ldexp)(HD_REALS x, HD_REALS n) {
  const HD_MASK far = HD_MATH(exceeds)(n, HD_BY_PRECISION(126, 1022));
  const HD_REALS result = x * HD_MATH(power_of_two)(HD_MATH(zero_where)(far, n) + HD_ROUNDER);
  return HD_RARELY(far) ? HD_MATH(pairs_by_library)(hd_ldexp_f64, x, n, far, result) : result;
}
