/* The matrix product on rectangular, odd and transposed shapes in two precisions, on one CPU thread or the GPU. */
#include "races.h"

#include "shapes.h"

typedef struct {
  int m, n, k;
  bool transposed_too;
} Shape;

static const Shape SHAPES[] = {
#ifdef HD_CUDA
    {512, 512, 512, false},   {1023, 1025, 1021, false}, {2048, 2048, 2048, true},
    {1333, 2777, 1555, true}, {8192, 8192, 64, true},    {64, 64, 262144, false},
    {65536, 32, 1024, true},  {32, 65536, 1024, false},  {8192, 3, 8192, false},
#else
    {17, 19, 23, false},   {64, 64, 64, false},      {127, 127, 127, true},  {256, 256, 256, false},
    {333, 777, 555, true}, {1023, 1025, 511, false}, {1500, 1500, 32, true}, {32, 32, 20000, false},
    {4000, 16, 512, true}, {16, 4000, 512, false},   {2000, 3, 2000, false},
#endif
};

/* Bit 1 of `form` says that A is transposed, and bit 0 that B is. */
#define DEFINE_SHAPE_RACE(real, element)                                                                               \
  static void race_##real(Shape s, int form) {                                                                         \
    static const char *const FORMS[] = {"nn", "nt", "tn", "tt"};                                                       \
    __typeof__(gemm_nn_##real) *const kernels[] = {gemm_nn_##real, gemm_nt_##real, gemm_tn_##real, gemm_tt_##real};    \
    const Product p = {element, s.m, s.n, s.k, form & 2, form & 1, .alpha = 1};                                        \
    if (!row_begin((Row){text("gemm_%s_" #real, FORMS[form]), text("%d x %d x %d", s.m, s.n, s.k),                     \
                         BY_DEVICE(RATIO(0.7), NO_GOAL), .flops = 2.0 * s.m * s.n * s.k, .threads = 1,                 \
                         .tuned_peer = true, .missing = UNLESS_LINKED(blas_gemm, BLAS_PEER)}))                         \
      return;                                                                                                          \
    OUTPUT(Dense_##real, c, s.m, s.n);                                                                                 \
    INPUT(Dense_##real, a, p.a_transposed ? s.k : s.m, p.a_transposed ? s.m : s.k);                                    \
    INPUT(Dense_##real, b, p.b_transposed ? s.n : s.k, p.b_transposed ? s.k : s.n);                                    \
    while (next_round()) {                                                                                             \
      HEDDLE(kernels[form](queue, &c, &a, &b));                                                                        \
      LAP(BLAS_PEER, blas_gemm(p, peer_c, peer_a, peer_b));                                                            \
    }                                                                                                                  \
    CHECK(Dense_##real, c);                                                                                            \
    row_end();                                                                                                         \
  }

DEFINE_SHAPE_RACE(f64, ELEMENT_F64)
DEFINE_SHAPE_RACE(f32, ELEMENT_F32)

static void sweep(const char *name, void (*race)(Shape, int)) {
  mean_begin();
  for (int form = 0; form < 4; form++)
    for (size_t s = 0; s < sizeof SHAPES / sizeof *SHAPES; s++)
      if (form == 0 || SHAPES[s].transposed_too) race(SHAPES[s], form);
  mean_end(name, NO_GOAL);
}

void shapes_rows(void) {
  sweep("all f64 shapes", race_f64);
  sweep("all f32 shapes", race_f32);
}
