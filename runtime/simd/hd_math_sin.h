/* sin, cos and tan. */

/* Splits |x| into n pi / 2 + r, for x up to HD_SIN_ORDINARY. Gives sin(r) and cos(r), and returns the last bits of n.
 */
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
  return (HD_BITS)rounded >> HD_SPARE_BITS;
}

/* sin(|x| + quarter_turns pi / 2) */
HD_MATH_STEP HD_REALS HD_MATH(sin_ordinary)(HD_REALS x, HD_MASK far, unsigned quarter_turns) {
  HD_REALS sine, cosine;
  const HD_BITS quadrant = HD_MATH(sin_parts)(x, far, &sine, &cosine) + quarter_turns;
  return (HD_REALS)((HD_BITS)HD_WHERE(-(quadrant & 1), cosine, sine) ^ (quadrant >> 1 << (HD_PRECISION - 1)));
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

HD_MATH_FUNCTION HD_REALS HD_MATH(sin)(HD_REALS x) { return HD_MATH(paired_sin)(x); }
HD_MATH_FUNCTION HD_REALS HD_MATH(cos)(HD_REALS x) { return HD_MATH(paired_cos)(x); }

HD_MATH_FUNCTION HD_REALS HD_MATH(tan)(HD_REALS x) {
  const HD_MASK far = HD_MATH(exceeds)(x, HD_SIN_ORDINARY);
  HD_REALS sine, cosine;
  const HD_BITS odd = -(HD_MATH(sin_parts)(x, far, &sine, &cosine) & 1);
  return HD_MATH(finish)(tan, x, far, HD_MATH(mirrored)(x, HD_WHERE(odd, -cosine, sine) / HD_WHERE(odd, sine, cosine)));
}
