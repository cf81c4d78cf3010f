// Any byte but 0 in a bool's memory is true, as it is to NumPy and to some Fortran compilers.
#include "bools.h"
#include "support.h"

static unsigned char byte_at(int64_t i, int seed) { return (const unsigned char[]){0, 1, 2, 255, 128}[i / seed % 5]; }

static void set_bytes(Flags *a, int seed) {
  unsigned char *bytes = (unsigned char *)WRITE(Flags, *a);
  for (int64_t i = 0; i < Flags_size(a); ++i) bytes[i] = byte_at(i, seed);
}

TEST(true_bytes_count_as_one) {
  FOR_SIZES(n) {
    NEW(Flags, a, n);
    set_bytes(&a, 1);
    int64_t count = 0;
    OK(count_true(Q, &a, &count));
    const int64_t zeros = (n + 4) / 5;
    EQUAL(count, n - zeros);
  }
}

TEST(operators_and_records_see_only_truth) {
  FOR_SIZES(n) {
    NEW(Counts, y, n);
    NEW(Flags, a, n);
    NEW(Flags, b, n);
    NEW(Zones, zones, n);
    set_bytes(&a, 1);
    set_bytes(&b, 5);
    Zone *zone = WRITE(Zones, zones);
    for (int64_t i = 0; i < n; ++i) memset(&zone[i].wet, byte_at(i, 3), 1);
    OK(combine(Q, &y, &a, &b, &zones));
    SAME(Counts, y, (byte_at(i, 1) ? 1 : 2) + 4 * (!byte_at(i, 1) == !byte_at(i, 5)) + 8 * (byte_at(i, 3) != 0));
    SAME(Flags, a, byte_at(i, 1) && byte_at(i, 5));
  }
}

TEST(atomics_see_only_truth) {
  NEW(Counts, y, 25);
  NEW(Flags, a, 25);
  NEW(Flags, b, 25);
  set_bytes(&a, 1);
  set_bytes(&b, 5);
  OK(claim(Q, &y, &a, &b));
  SAME(Counts, y, (byte_at(i, 1) != 0) + 2 * (byte_at(i, 5) != 0));
  SAME(Flags, b, false);
  int64_t count = 0;
  OK(count_true(Q, &a, &count));
  EQUAL(count, 20);
}
