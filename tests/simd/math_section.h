/* The tests of math.c for one instruction set. */
#include "hd_simd_math.h"

DEFINE_EVALUATOR(float, float)
DEFINE_EVALUATOR(double, double)
FLOATS(DEFINE_VECTOR_EVALUATOR)

static const width LOCAL(widths)[] = {{32, LOCAL(evaluate_float)}, {64, LOCAL(evaluate_double)}, FLOATS(VECTOR_WIDTH)};

SECTION_TEST_EACH(accuracy, FUNCTIONS) {
  NEED_SECTION();
  check_accuracy(LOCAL(widths), COUNT_OF(LOCAL(widths)), _i);
}

SECTION_TEST_EACH(special_values, FUNCTIONS) {
  NEED_SECTION();
  check_special_values(LOCAL(widths), COUNT_OF(LOCAL(widths)), _i);
}

SECTION_TEST_EACH(rounding_modes, FUNCTIONS) {
  NEED_SECTION();
  check_rounding_modes(LOCAL(widths), _i);
}

SECTION_TEST(whole_results) {
  NEED_SECTION();
  check_whole_results(LOCAL(widths));
}
