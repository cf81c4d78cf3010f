// An array of 2.2 GB, which only test-all and a GPU take on.
#include "huge.h"
#include "support.h"

TEST(offsets_past_32_bits) {
  const int64_t n = test_large(1295, 129);
  NEW(Cube, c, n, n, n);
  int64_t total = 0;
  OK(mark_last(Q, &c, &total));
  EQUAL(total, n * n * n + 6);
  EQUAL(*Cube_at(Cube_host_view(&c, HD_READ), n - 1, n - 1, n - 1), 7);
}
