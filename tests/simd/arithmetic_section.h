/* The tests of arithmetic.c for one instruction set. */
FLOATS(DEFINE_REARRANGING)
INTEGERS(DEFINE_REARRANGING, i)
INTEGERS(DEFINE_INTEGER, i)
INTEGERS(DEFINE_INTEGER, u)
FLOATS(DEFINE_FLOAT)

SECTION_TEST(rearranging) {
  NEED_SECTION();
  FLOATS(CHECK_REARRANGING)
  INTEGERS(CHECK_REARRANGING, i)
}

SECTION_TEST(integer_operations) {
  NEED_SECTION();
  INTEGERS(CHECK_INTEGER, i)
  INTEGERS(CHECK_INTEGER, u)
}

SECTION_TEST(float_operations) {
  NEED_SECTION();
  FLOATS(CHECK_FLOAT)
}

HD_TARGET static void LOCAL(check_halves_and_conversions)(void){LOCAL(HALVES)(CHECK_HALVES)
                                                                    LOCAL(CONVERSIONS)(CHECK_CONVERSION)}

SECTION_TEST(halves_and_conversions) {
  NEED_SECTION();
  LOCAL(check_halves_and_conversions)();
}

HD_TARGET static hd_f64x2 LOCAL(eight_steps)(hd_f64x2 v) {
  hd_f64x2 one = hd_splat(hd_f64x2, 1);
  return STEP4(STEP4(v));
}

SECTION_TEST(nested_operands_are_evaluated_once) {
  NEED_SECTION();
  evaluations = 0;
  hd_f64x2 result = LOCAL(eight_steps)(hd_pack(hd_f64x2, 10, 20));
  ck_assert_int_eq(evaluations, 8);
  ck_assert(result[0] == 18 && result[1] == 28);
}
