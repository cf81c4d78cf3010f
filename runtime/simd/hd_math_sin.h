/* sin, cos and tan. */

/* Splits |x| into n pi / 2 + r, for x up to HD_SIN_ORDINARY. Gives sin(r) and cos(r), and returns the last bits of n,
 * above HD_SPARE_BITS others. */
HD_MATH_STEP HD_BITS HD_MATH(sin_parts)(HD_REALS x, HD_MASK far, HD_REALS *sine, HD_REALS *cosine) {
  HD_REALS r = HD_MATH(zero_where)(far, hd_vabs(x));
  const HD_REALS rounded = HD_MATH(nearest)(r, (HD_SCALAR)0x1.45f306dc9c883p-1), n = rounded - HD_ROUNDER;
#if HD_FUSED
  HD_FOR_LANES(k, HD_CONSTANTS(half_pi)) r = hd_madd(n, HD_ALL(-HD_CONSTANTS(half_pi)[k]), r);
#else
  HD_FOR_LANES(k, HD_CONSTANTS(half_pi_short)) r -= n * HD_CONSTANTS(half_pi_short)[k];
#endif
  const HD_REALS square = r * r;
  *sine = hd_madd(r * square, HD_POLYNOMIAL(sin_series, square), r);
  *cosine = hd_madd(square, HD_POLYNOMIAL(cos_series, square), HD_ALL(1));
  return (HD_BITS)rounded;
}

/* sin(|x| + quarter_turns pi / 2), for 0 or 1 of them. */
HD_MATH_STEP HD_REALS HD_MATH(sin_ordinary)(HD_REALS x, HD_MASK far, unsigned quarter_turns) {
  HD_REALS sine, cosine;
  const HD_BITS quadrant = HD_MATH(sin_parts)(x, far, &sine, &cosine);
  const HD_MASK is_even = (HD_MASK)((quadrant & 1 << HD_SPARE_BITS) == 0);
  const HD_REALS value = quarter_turns ? HD_WHERE(is_even, cosine, sine) : HD_WHERE(is_even, sine, cosine);
  const HD_BITS half_turns = (quadrant + (quarter_turns << HD_SPARE_BITS)) << (HD_PRECISION - 2 - HD_SPARE_BITS);
  return (HD_REALS)((HD_BITS)value ^ (half_turns & (HD_BITS)HD_ALL(-0.0)));
}

/* Of an odd function, from its value at |x|. */
HD_MATH_STEP HD_REALS HD_MATH(mirrored)(HD_REALS x, HD_REALS value) {
  return (HD_REALS)((HD_MASK)value ^ ((HD_MASK)x & HD_SIGN_BITS(x)));
}

/* Where both are taken of one angle, these let the compiler share nearly all of their work. */
HD_MATH_STEP HD_REALS HD_MATH(paired_sin)(HD_REALS x) {
  const HD_MASK far = HD_MATH(exceeds)(x, HD_SIN_ORDINARY);
  return HD_MATH(finish)(sin, x, far, HD_MATH(mirrored)(x, HD_MATH(sin_ordinary)(x, far, 0)));
}

HD_MATH_STEP HD_REALS HD_MATH(paired_cos)(HD_REALS x) {
  const HD_MASK far = HD_MATH(exceeds)(x, HD_SIN_ORDINARY);
  return HD_MATH(finish)(cos, x, far, HD_MATH(sin_ordinary)(x, far, 1));
}

HD_MATH_RARE HD_REALS HD_MATH(sin_with_far_lanes)(HD_REALS x, bool is_cosine) {
  return is_cosine ? HD_MATH(paired_cos)(x) : HD_MATH(paired_sin)(x);
}

HD_MATH_FUNCTION HD_REALS HD_MATH(sin)(HD_REALS x) {
  if (__builtin_expect(HD_MATH(any_exceeds)(x, HD_SIN_ORDINARY), 0)) return HD_MATH(sin_with_far_lanes)(x, false);
  return HD_MATH(mirrored)(x, HD_MATH(sin_ordinary)(x, (HD_MASK){0}, 0));
}

HD_MATH_FUNCTION HD_REALS HD_MATH(cos)(HD_REALS x) {
  if (__builtin_expect(HD_MATH(any_exceeds)(x, HD_SIN_ORDINARY), 0)) return HD_MATH(sin_with_far_lanes)(x, true);
  return HD_MATH(sin_ordinary)(x, (HD_MASK){0}, 1);
}

HD_MATH_FUNCTION HD_REALS HD_MATH(tan)(HD_REALS x) {
  const HD_MASK far = HD_MATH(exceeds)(x, HD_SIN_ORDINARY);
  HD_REALS sine, cosine;
  const HD_BITS odd = -(HD_MATH(sin_parts)(x, far, &sine, &cosine) >> HD_SPARE_BITS & 1);
  return HD_MATH(finish)(tan, x, far, HD_MATH(mirrored)(x, HD_WHERE(odd, -cosine, sine) / HD_WHERE(odd, sine, cosine)));
}
