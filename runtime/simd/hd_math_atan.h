/* atan, atan2, asin and acos. */

/* quarters pi / 2 + angle, where the product is exact. */
HD_MATH_STEP HD_REALS HD_MATH(turned)(HD_REALS quarters, HD_REALS angle) {
  return hd_madd(quarters, HD_ALL(HD_CONSTANTS(half_pi)[0]),
                 hd_madd(quarters, HD_ALL(HD_CONSTANTS(half_pi)[1]), angle));
}

/* atan(up / across), for finite operands that are not negative; 0 if both are. The point is turned by 0, pi / 4 or
 * pi / 2, to within pi / 8 of the axis. */
HD_MATH_STEP HD_REALS HD_MATH(atan_of_ratio)(HD_REALS up, HD_REALS across) {
  const HD_SCALAR slope = (HD_SCALAR)0.4142135623730951;
  const HD_MASK flat = (HD_MASK)(up <= across * slope), steep = (HD_MASK)(across < up * slope);
  const HD_REALS rise = HD_MATH(zero_where)(steep, up) - HD_MATH(zero_where)(flat, across);
  const HD_REALS run = HD_MATH(zero_where)(steep, across) + HD_MATH(zero_where)(flat, up);
  const HD_REALS t = rise / HD_WHERE(run == 0, HD_ALL(1), run), square = t * t;
  const HD_REALS quarters = HD_MATH(zero_where)(flat, HD_WHERE(steep, HD_ALL(1), HD_ALL(0.5)));
  return HD_MATH(turned)(quarters, hd_madd(t * square, HD_POLYNOMIAL(atan_series, square), t));
}

HD_MATH_FUNCTION HD_REALS HD_MATH(atan)(HD_REALS x) {
  const HD_REALS angle = HD_MATH(atan_of_ratio)(HD_MATH(size_up_to)(x, (HD_SCALAR)0x1p60), HD_ALL(1));
  return HD_MATH(keep_nan)(x, hd_vcopysign(angle, x));
}

HD_MATH_FUNCTION HD_REALS HD_MATH(atan2)(HD_REALS y, HD_REALS x) {
  const HD_REALS larger = (HD_REALS)hd_vmax((HD_MASK)hd_vabs(x), (HD_MASK)hd_vabs(y));
  const HD_MASK far = HD_MATH(outside)(larger, 8 * HD_SMALLEST_NORMAL, HD_LARGEST / 2) & (HD_MASK)(larger != 0);
  HD_REALS angle = HD_MATH(atan_of_ratio)(HD_MATH(zero_where)(far, hd_vabs(y)), HD_MATH(zero_where)(far, hd_vabs(x)));
  angle = hd_vcopysign(HD_WHERE((HD_MASK)x < 0, HD_MATH(turned)(HD_ALL(2), -angle), angle), y);
  return HD_RARELY(far) ? HD_MATH(pairs_by_library)(atan2, y, x, far, angle) : angle;
}

/* asin(size) for a size up to 1/2, and acos(size) = 2 asin(sqrt((1 - size) / 2)) for the `large` ones. */
HD_MATH_STEP HD_REALS HD_MATH(asin_or_acos)(HD_REALS size, HD_MASK *large) {
  *large = (HD_MASK)(size > (HD_SCALAR)0.5);
  const HD_REALS square = HD_WHERE(*large, (1 - size) * (HD_SCALAR)0.5, size * size);
  const HD_REALS t = HD_WHERE(*large, 2 * hd_vsqrt(square), size);
  return hd_madd(t * square, HD_POLYNOMIAL(asin_series, square), t);
}

HD_MATH_FUNCTION HD_REALS HD_MATH(asin)(HD_REALS x) {
  HD_MASK large, far = HD_MATH(exceeds)(x, 1);
  const HD_REALS angle = HD_MATH(asin_or_acos)(HD_MATH(zero_where)(far, hd_vabs(x)), &large);
  return HD_MATH(finish)(asin, x, far, hd_vcopysign(HD_WHERE(large, HD_MATH(turned)(HD_ALL(1), -angle), angle), x));
}

HD_MATH_FUNCTION HD_REALS HD_MATH(acos)(HD_REALS x) {
  HD_MASK large, far = HD_MATH(exceeds)(x, 1);
  const HD_REALS angle = hd_vcopysign(HD_MATH(asin_or_acos)(HD_MATH(zero_where)(far, hd_vabs(x)), &large), x);
  const HD_REALS quarters = HD_WHERE(large, HD_WHERE((HD_MASK)x < 0, HD_ALL(2), HD_ALL(0)), HD_ALL(1));
  return HD_MATH(finish)(acos, x, far, HD_MATH(turned)(quarters, HD_WHERE(large, angle, -angle)));
}
