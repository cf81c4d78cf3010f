// Solves a sparse system whose solution is known, and checks the residual in plain C.
// Usage: conjugate_gradients [MATRIX.mtx]
#include "../example.h"
#include "matrix_market.h"

#include <math.h>

static void multiply(double *y, const SparseMatrix *a, const double *x, int64_t rows) {
  const int32_t *start = Indices_host_view(&a->start, HD_READ).data;
  const int32_t *column = Indices_host_view(&a->column, HD_READ).data;
  const double *value = Reals_host_view(&a->value, HD_READ).data;
  for (int64_t row = 0; row < rows; ++row) {
    y[row] = 0;
    for (int32_t k = start[row]; k < start[row + 1]; ++k) y[row] += value[k] * x[column[k]];
  }
}

int main(int argc, char **argv) {
  SparseMatrix a = read_matrix_market(argc > 1 ? argv[1] : "specs/conjugate_gradients/plate.mtx");
  const int64_t rows = Indices_size(&a.start) - 1;
  Reals x, b, product;
  Reals *const vectors[] = {&x, &b, &product};
  for (int v = 0; v < 3; ++v) must(Reals_create(vectors[v], rows));

  double *known = Reals_host_view(&x, HD_OVERWRITE).data;
  must(known ? HD_OK : HD_ERR_STATE);
  for (int64_t i = 0; i < rows; ++i) known[i] = uniform();
  multiply(Reals_host_view(&b, HD_OVERWRITE).data, &a, known, rows);

  int64_t iterations = 0;
  must(cg_solve(NULL, &x, &a, &b, 1e-12, 20 * rows, &iterations));

  double *reached = Reals_host_view(&product, HD_OVERWRITE).data, miss = 0, size = 0;
  const double *wanted = Reals_host_view(&b, HD_READ).data;
  multiply(reached, &a, Reals_host_view(&x, HD_READ).data, rows);
  for (int64_t i = 0; i < rows; ++i) {
    miss = hypot(miss, reached[i] - wanted[i]);
    size = hypot(size, wanted[i]);
  }
  printf("Conjugate gradients: %lld rows, %lld entries, %lld iterations\n", (long long)rows,
         (long long)Reals_size(&a.value), (long long)iterations);

  for (int v = 0; v < 3; ++v) Reals_destroy(vectors[v]);
  SparseMatrix_destroy(&a);
  return within("relative residual", miss / size, 1e-10) ? EXIT_SUCCESS : EXIT_FAILURE;
}
