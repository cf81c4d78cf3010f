/* rsqrt, hypot, fmod and ldexp, which need no series of their own. */

#if HD_IS_AVX512
/* With the processor's estimate y, of 14 bits, and e = 1 - x y^2, the root is y (1 - e)^(-1/2), whose series is short.
 */
HD_MATH_STEP HD_REALS HD_MATH(rsqrt_refined)(HD_REALS x) {
  const HD_REALS y = HD_PASTE(HD_PASTE(hd_, HD_ISA), HD_PASTE(_rsqrt_estimate_, HD_REALS))(x);
  const HD_REALS e = hd_madd(-(x * y), y, HD_ALL(1));
  return hd_madd(y * e, HD_POLYNOMIAL(rsqrt_series, e), y);
}

/* Inline, since it sits in short inner loops, where a call would cost them their registers. */
HD_MATH_STEP HD_REALS HD_MATH(rsqrt)(HD_REALS x) {
  const HD_MASK far = HD_MATH(outside)(x, HD_SMALLEST_NORMAL, HD_LARGEST);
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

/* A fused multiply-add gives the remainder exactly, for a quotient that is exact as a whole number or one too large. */
HD_MATH_FUNCTION HD_REALS HD_MATH(fmod)(HD_REALS x, HD_REALS y) {
  HD_MASK far = HD_MATH(exceeds)(x, HD_BY_PRECISION(0x1p60, 0x1p500)) | -!HD_FUSED;
  far |= HD_MATH(outside)(hd_vabs(y), HD_BY_PRECISION(0x1p-60, 0x1p-500), HD_LARGEST);
  const HD_REALS size = HD_MATH(zero_where)(far, hd_vabs(x)), period = HD_WHERE(far, HD_ALL(1), hd_vabs(y));
  const HD_REALS turns = hd_vtrunc(size / period), rest = hd_madd(-turns, period, size);
  const HD_REALS result = hd_vcopysign(rest + HD_MATH(zero_where)((HD_MASK)(rest >= 0), period), x);
  far |= HD_MATH(exceeds)(turns, HD_BY_PRECISION(0x1p23, 0x1p52));
  return HD_RARELY(far) ? HD_MATH(pairs_by_library)(fmod, x, y, far, result) : result;
}

/* n is a whole number within the range of an int. */
HD_MATH_STEP HD_REALS HD_MATH(ldexp)(HD_REALS x, HD_REALS n) {
  const HD_MASK far = HD_MATH(exceeds)(n, HD_BY_PRECISION(126, 1022));
  const HD_REALS result = x * HD_MATH(power_of_two)(HD_MATH(zero_where)(far, n) + HD_ROUNDER);
  return HD_RARELY(far) ? HD_MATH(pairs_by_library)(hd_ldexp_f64, x, n, far, result) : result;
}
