/* pow, log10 and cbrt, which carry extra bits so that a result that is a short number comes out exactly. */

/* large + small rounded; adds what the rounding lost to *low. */
HD_MATH_STEP HD_REALS HD_MATH(carrying_sum)(HD_REALS large, HD_REALS small, HD_REALS *low) {
  HD_REALS sum = large + small;
  *low += small - (sum - large);
  return sum;
}

/* log(2^n (1 + f)) as result + *low, with the ten further bits that pow needs, whose exponential magnifies the error.
 * Each xxx_low is what the rounding of xxx lost. */
HD_MATH_STEP HD_REALS HD_MATH(log_extended)(HD_REALS n, HD_REALS f, HD_REALS *low) {
  HD_REALS divisor = 2 + f, divisor_low = f - (divisor - 2), reciprocal = 1 / divisor;
  HD_REALS s = f * reciprocal, back = s * divisor;
  HD_REALS s_low = hd_madd(-s, divisor_low, f - back - HD_MATH(product_error)(s, divisor, back)) * reciprocal;

  HD_REALS square = s * s, cube = square * s;
  HD_REALS cube_low = hd_madd(HD_MATH(product_error)(s, s, square), s, HD_MATH(product_error)(square, s, cube));
  HD_REALS two_thirds = HD_ALL(HD_CONSTANTS(two_thirds)[0]), term = cube * two_thirds;
  HD_REALS rest = hd_madd(cube_low, two_thirds, HD_MATH(product_error)(cube, two_thirds, term));
  rest = hd_madd(cube, HD_ALL(HD_CONSTANTS(two_thirds)[1]), rest);
  /* The slope of the series is 2 / (1 - s^2). */
  rest = hd_madd(s_low + s_low, hd_madd(square, square, square + 1), rest);
  rest = hd_madd(n, HD_ALL(HD_CONSTANTS(log_two)[1]), rest);

  HD_REALS sum = HD_MATH(carrying_sum)(s + s, term, &rest);
  sum = HD_MATH(carrying_sum)(n * HD_CONSTANTS(log_two)[0], sum, &rest);
  rest = hd_madd(cube * square, HD_POLYNOMIAL(log_tail_series, square), rest);
  HD_REALS logarithm = sum + rest;
  *low = rest - (logarithm - sum);
  return logarithm;
}

/* Negative bases with whole exponents, and powers of zero, are common enough to need no call. */
HD_MATH_RARE HD_REALS HD_MATH(pow_special)(HD_REALS x, HD_REALS y, HD_MASK far, HD_REALS result) {
  const HD_MASK vanishes = (HD_MASK)(x == 0) & ~HD_MATH(outside)(y, HD_SMALLEST_NORMAL, HD_LARGEST);
  const HD_REALS half = y / 2;
  const HD_MASK whole = (HD_MASK)(hd_vtrunc(y) == y), odd = whole & (HD_MASK)(hd_vtrunc(half) != half);
  result = HD_MATH(zero_where)(vanishes, result);
  result = HD_WHERE(odd, hd_vcopysign(result, x), result);
  far = (far | ((HD_MASK)((HD_MASK)x < 0) & ~whole)) & ~vanishes;
  return HD_RARELY(far) ? HD_MATH(pairs_by_library)(pow, x, y, far, result) : result;
}

HD_MATH_FUNCTION HD_REALS HD_MATH(pow)(HD_REALS x, HD_REALS y) {
  HD_MASK far = HD_MATH(not_positive_normal)(hd_vabs(x)) | HD_MATH(exceeds)(y, (HD_SCALAR)0x1p64);
  HD_REALS n, f = HD_MATH(log_parts)(hd_vabs(x), &n);
  HD_REALS low, logarithm = HD_MATH(log_extended)(n, f, &low);
  const HD_REALS exponent = HD_MATH(zero_where)(far, y), power = exponent * logarithm;
  far |= HD_MATH(exceeds)(power, HD_EXP_ORDINARY);
  low = HD_MATH(zero_where)(far, hd_madd(exponent, low, HD_MATH(product_error)(exponent, logarithm, power)));
  const HD_REALS result = HD_MATH(exp_ordinary)(HD_MATH(zero_where)(far, power), &low);
  return HD_RARELY(far | (HD_MASK)((HD_MASK)x < 0)) ? HD_MATH(pow_special)(x, y, far, result) : result;
}

HD_MATH_FUNCTION HD_REALS HD_MATH(log10)(HD_REALS x) {
  HD_REALS n, f = HD_MATH(log_parts)(x, &n);
  HD_REALS low, logarithm = HD_MATH(log_extended)(n, f, &low);
  const HD_REALS factor = HD_ALL(HD_CONSTANTS(inverse_log_ten)[0]), product = logarithm * factor;
  low = hd_madd(low, factor, HD_MATH(product_error)(logarithm, factor, product));
  low = hd_madd(logarithm, HD_ALL(HD_CONSTANTS(inverse_log_ten)[1]), low);
  return HD_MATH(finish)(log10, x, HD_MATH(not_positive_normal)(x), product + low);
}

/* One step of Newton's method on exp(log(x) / 3). */
HD_MATH_FUNCTION HD_REALS HD_MATH(cbrt)(HD_REALS x) {
  const HD_MASK far = HD_MATH(not_positive_normal)(hd_vabs(x)), zero = (HD_MASK)(x == 0);
  const HD_REALS size = HD_WHERE(far, HD_ALL(1), hd_vabs(x)), third = HD_ALL(1.0 / 3);
  const HD_REALS guess = HD_MATH(exp_ordinary)(HD_MATH(log_ordinary)(size) * third, 0);
  const HD_REALS root = hd_madd(size / (guess * guess) - guess, third, guess);
  return HD_MATH(finish)(cbrt, x, far & ~zero, hd_vcopysign(HD_MATH(zero_where)(zero, root), x));
}
