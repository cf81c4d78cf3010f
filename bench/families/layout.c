/* Changes of layout, by a kernel and by hd_array_copy; and, on the GPU, transfers beside cudaMemcpy. */
#include "races.h"

#include "layout.h"

void race_to_left2(Row row, int64_t n, bool by_kernel) {
  row.bytes = 16 * square(n);
  row.tuned_peer = true;
  row.missing = UNLESS_LINKED(blas_transpose, BLAS_PEER);
  if (!row_begin(row)) return;
  OUTPUT(Left2, dst, n, n);
  INPUT(Right2, src, n, n);
  while (next_round()) {
    HEDDLE(by_kernel ? to_left2(queue, &dst, &src) : hd_array_copy(queue, &dst.base, &src.base));
    LAP(BLAS_PEER, blas_transpose(peer_dst, peer_src, n));
  }
  CHECK(Left2, dst);
  row_end();
}

static void race_to_left3(Row row, int64_t n, bool by_kernel) {
  void (*peer)(double *, const double *, int64_t) = BY_DEVICE(blas_reverse_axes, plain_reverse_axes);
  row.bytes = 16 * cube(n);
  row.tuned_peer = true;
  row.missing = UNLESS_LINKED(peer, BLAS_PEER);
  if (!row_begin(row)) return;
  OUTPUT(Left3, dst, n, n, n);
  INPUT(Right3, src, n, n, n);
  while (next_round()) {
    HEDDLE(by_kernel ? to_left3(queue, &dst, &src) : hd_array_copy(queue, &dst.base, &src.base));
    LAP(BY_DEVICE(BLAS_PEER, "plain"), peer(peer_dst, peer_src, n));
  }
  CHECK(Left3, dst);
  row_end();
}

static void layout_changes(const char *name, bool by_kernel) {
  if (ON_GPU) {
    race_to_left2((Row){name, "8192^2", SHARE(0.93)}, 8192, by_kernel);
    race_to_left3((Row){name, "400^3", SHARE(0.88)}, 400, by_kernel);
  } else {
    race_to_left2((Row){name, "4096^2", RATIO(3)}, 4096, by_kernel);
    race_to_left2((Row){name, "4000^2", RATIO(2.5)}, 4000, by_kernel);
    race_to_left3((Row){name, "200^3", RATIO(1.2)}, 200, by_kernel);
  }
}

/* The peer copies between the same two buffers, so Heddle's copies are checked first, by a round trip. */
static void race_transfer(const char *name, bool upload) {
  const int64_t n = 2048;
  const size_t bytes = 8 * n * n;
  if (!row_begin((Row){name, "32 MiB", RATIO(0.9)})) return;
  OUTPUT(Right2, a, n, n);
  insist_ok(Right2_copy_to_host(&a));
  double *host = Right2_host_data(&a), *device = Right2_device_data(&a);
  fill_random((Span){device, n * n, ELEMENT_F64}, -1, 1);
  insist_ok(Right2_copy_to_device(queue, &a));
  CHECK(Right2, a);
  while (next_round()) {
    HEDDLE(upload ? Right2_copy_to_device(queue, &a) : Right2_copy_to_host(&a));
    LAP("cudaMemcpy", device_copy(upload ? device : host, upload ? host : device, bytes));
  }
  row_end();
}

void layout_rows(void) {
  layout_changes("to_left", true);
  layout_changes("hd_array_copy", false);
  if (ON_GPU) {
    race_transfer("copy_to_device", true);
    race_transfer("copy_to_host", false);
  }
}
