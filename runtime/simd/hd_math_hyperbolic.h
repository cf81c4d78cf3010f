/* exp2, expm1, sinh, cosh and tanh. */

HD_MATH_FUNCTION HD_REALS HD_MATH(exp2)(HD_REALS x) {
  const HD_MASK far = HD_MATH(exceeds)(x, HD_BY_PRECISION(125, 1021));
  const HD_REALS power = HD_MATH(zero_where)(far, x), rounded = HD_MATH(nearest)(power, 1);
  const HD_REALS fraction =
      HD_MATH(expm1_near_zero)((power - (rounded - HD_ROUNDER)) * (HD_SCALAR)0x1.62e42fefa39efp-1);
  const HD_REALS result = (1 + fraction) * HD_MATH(power_of_two)(rounded);
  return HD_MATH(finish_flat)(exp2, x, far, result, HD_BY_PRECISION(-150, -1075), 0);
}

HD_MATH_STEP HD_REALS HD_MATH(expm1_ordinary)(HD_REALS x) {
  HD_REALS scale, fraction = HD_MATH(exp_parts)(x, 0, &scale);
  return hd_madd(scale, fraction, scale - 1);
}

HD_MATH_FUNCTION HD_REALS HD_MATH(expm1)(HD_REALS x) {
  const HD_MASK far = HD_MATH(exceeds)(x, HD_EXP_ORDINARY);
  const HD_REALS result = hd_vcopysign(HD_MATH(expm1_ordinary)(HD_MATH(zero_where)(far, x)), x);
  return HD_MATH(finish_flat)(expm1, x, far, result, -HD_EXP_ORDINARY, -1);
}

/* 2 sinh(x) = e + e / (e + 1), where e = exp(x) - 1. */
HD_MATH_FUNCTION HD_REALS HD_MATH(sinh)(HD_REALS x) {
  const HD_MASK far = HD_MATH(exceeds)(x, HD_EXP_ORDINARY);
  const HD_REALS e = HD_MATH(expm1_ordinary)(HD_MATH(zero_where)(far, hd_vabs(x)));
  return HD_MATH(finish)(sinh, x, far, hd_vcopysign((e + e / (e + 1)) * HD_ALL(0.5), x));
}

HD_MATH_FUNCTION HD_REALS HD_MATH(cosh)(HD_REALS x) {
  const HD_MASK far = HD_MATH(exceeds)(x, HD_EXP_ORDINARY);
  const HD_REALS e = HD_MATH(exp_ordinary)(HD_MATH(zero_where)(far, hd_vabs(x)), 0);
  return HD_MATH(finish)(cosh, x, far, (e + 1 / e) * HD_ALL(0.5));
}

/* tanh(x) = e / (e + 2), where e = exp(2 x) - 1. It is 1 long before x is 20. */
HD_MATH_FUNCTION HD_REALS HD_MATH(tanh)(HD_REALS x) {
  const HD_REALS size = HD_MATH(size_up_to)(x, 20), e = HD_MATH(expm1_ordinary)(size + size);
  return HD_MATH(keep_nan)(x, hd_vcopysign(e / (e + 2), x));
}
