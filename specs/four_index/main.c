// Contracts two random tensors, and compares every element with the six plain loops.
#include "../example.h"
#include "four_index.h"

#include <math.h>

enum { VIRTUAL = 22, OCCUPIED = 7 };

static void create_random(Tensor *tensor, int64_t last_two) {
  must(Tensor_create_uninit(tensor, VIRTUAL, VIRTUAL, last_two, last_two));
  const Tensor_view view = Tensor_host_view(tensor, HD_OVERWRITE);
  for (double *element = Tensor_begin(view); element != Tensor_end(view); ++element) *element = uniform() - 0.5;
}

static double ladder(Tensor_view v, Tensor_view t, int a, int b, int i, int j) {
  double total = 0;
  for (int c = 0; c < VIRTUAL; ++c) {
    for (int d = 0; d < VIRTUAL; ++d) total += *Tensor_at(v, a, c, b, d) * *Tensor_at(t, c, d, i, j);
  }
  return total / 2;
}

int main(void) {
  Tensor R, V, T;
  must(Tensor_create(&R, VIRTUAL, VIRTUAL, OCCUPIED, OCCUPIED));
  create_random(&V, VIRTUAL);
  create_random(&T, OCCUPIED);

  must(add_ladder(NULL, &R, &V, &T));

  double error = 0;
  const Tensor_view r = Tensor_host_view(&R, HD_READ), v = Tensor_host_view(&V, HD_READ),
                    t = Tensor_host_view(&T, HD_READ);
  for (int ab = 0; ab < VIRTUAL * VIRTUAL; ++ab) {
    for (int ij = 0; ij < OCCUPIED * OCCUPIED; ++ij) {
      const int a = ab / VIRTUAL, b = ab % VIRTUAL, i = ij / OCCUPIED, j = ij % OCCUPIED;
      error = worse(error, fabs(*Tensor_at(r, a, b, i, j) - ladder(v, t, a, b, i, j)));
    }
  }
  printf("Four-index contraction: %d virtual and %d occupied orbitals\n", VIRTUAL, OCCUPIED);
  Tensor_destroy(&R);
  Tensor_destroy(&V);
  Tensor_destroy(&T);
  return within("difference from plain C", error, 1e-13) ? EXIT_SUCCESS : EXIT_FAILURE;
}
