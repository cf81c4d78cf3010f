// Solves the heat equation with Heddle and with the loop that one would write by hand, and compares them.
// Usage: heat [CELLS_PER_SIDE [STEPS]]
#include "../example.h"
#include "heat.h"

#include <math.h>
#include <string.h>

enum { ROUNDS = 3, COPIES = 4 };

static void plain_step(double *restrict v, const double *restrict u, int64_t n, double c) {
#ifdef _OPENMP
#pragma omp parallel for
#endif
  for (int64_t k = 1; k < n - 1; ++k) {
    for (int64_t j = 1; j < n - 1; ++j) {
      for (int64_t i = 1; i < n - 1; ++i) {
        const int64_t p = i + n * (j + n * k);
        v[p] = u[p] + c * (u[p - 1] + u[p + 1] + u[p - n] + u[p + n] + u[p - n * n] + u[p + n * n] - 6 * u[p]);
      }
    }
  }
}

int main(int argc, char **argv) {
  const int64_t n = argc > 1 ? strtoll(argv[1], NULL, 10) : 256;
  const int64_t steps = argc > 2 ? strtoll(argv[2], NULL, 10) : 108;
  if (n < 8 || steps < ROUNDS) {
    fprintf(stderr, "usage: %s [CELLS_PER_SIDE (8 or more) [STEPS (%d or more)]]\n", argv[0], ROUNDS);
    return 2;
  }
  const double h = 1.0 / (double)(n - 1), c = 0.125, t = (double)steps * c * h * h;

  hd_queue *q = NULL;
  Field u, v;
  must(hd_queue_create(&q, NULL));
  must(Field_create(&u, n, n, n));
  must(Field_create(&v, n, n, n));
  must(heat_start(q, &u, h));

  const int64_t size = Field_size(&u);
  double *plain_u = malloc((size_t)size * sizeof(double)), *plain_v = calloc((size_t)size, sizeof(double));
  if (!plain_u || !plain_v) {
    perror("the plain loop's arrays");
    exit(EXIT_FAILURE);
  }
  must(Field_copy_out(q, &u, plain_u, HD_DEVICE_TO_HOST, size, 0));
  must(hd_queue_wait(q));

  // The three take turns, and each one's best round counts.
  double best = INFINITY, plain_best = INFINITY, copy_best = INFINITY;
  for (int64_t round = 0; round < ROUNDS; ++round) {
    const int64_t count = (steps + round) / ROUNDS;
    double start = seconds();
    must(heat_run(q, &u, c, count));
    must(hd_queue_wait(q));
    best = fmin(best, (seconds() - start) / (double)count);

    start = seconds();
    for (int copy = 0; copy < COPIES; ++copy) must(heat_copy(q, &v, &u));
    must(hd_queue_wait(q));
    copy_best = fmin(copy_best, (seconds() - start) / COPIES);

    start = seconds();
    for (int64_t step = 0; step < count; ++step) {
      double *next = plain_v;
      plain_step(next, plain_u, n, c);
      plain_v = plain_u;
      plain_u = next;
    }
    plain_best = fmin(plain_best, (seconds() - start) / (double)count);
  }

  double error = 0, difference = 0;
  must(heat_error(q, &u, h, t, &error));
  const double *result = Field_host_view(&u, HD_READ).data;
  for (int64_t p = 0; p < size; ++p) difference = worse(difference, fabs(result[p] - plain_u[p]));

  // The scheme's leading error is (3 pi^4 / 12 - 9 pi^4 c / 2) h^2 t, which is 30.4 h^2 t in size.
  const bool on_gpu = strncmp(hd_queue_device(q), "cuda", 4) == 0;
  printf("Heat diffusion: %lld^3 cells, %lld steps, on %s\n", (long long)n, (long long)steps, hd_queue_device(q));
  bool right = within("error against the analytic solution", error, 33 * h * h * t);
  right &= within("difference from the plain loop", difference, 1e-12);
  printf("Heddle (%s): %.3f ms a step\n", on_gpu ? "CUDA" : hd_queue_isa(q), 1e3 * best);
  printf("plain C loop: %.3f ms a step; Heddle is %.2f times as fast\n", 1e3 * plain_best, plain_best / best);
  printf("memory limit of a step at a time, which is a copy: %.3f ms; Heddle runs at %.0f%% of that speed\n",
         1e3 * copy_best, 100 * copy_best / best);

  free(plain_u);
  free(plain_v);
  Field_destroy(&u);
  Field_destroy(&v);
  hd_queue_destroy(q);
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
