// Picks the peaks out of a signal both ways, and compares each list with a plain loop's.
#include "../example.h"
#include "compaction.h"

enum { COUNT = 300000 };
static const double threshold = 0.9;

static int compare_indices(const void *a, const void *b) {
  const int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
  return (first > second) - (first < second);
}

static int mistakes(const int64_t *list, int64_t length, const double *x) {
  int wrong = 0;
  int64_t found = 0;
  for (int64_t i = 0; i < COUNT; ++i) {
    if (x[i] > threshold) wrong += list[found++] != i;
  }
  return wrong + (found != length);
}

int main(void) {
  Signal x;
  Places ordered, unordered, length;
  must(Signal_create(&x, COUNT));
  must(Places_create(&ordered, COUNT));
  must(Places_create(&unordered, COUNT));
  must(Places_create(&length, 1));
  double *samples = Signal_host_view(&x, HD_OVERWRITE).data;
  must(samples ? HD_OK : HD_ERR_STATE);
  for (int i = 0; i < COUNT; ++i) samples[i] = uniform();

  int64_t count = 0;
  must(list_above(NULL, &ordered, &x, threshold, &count));
  must(append_above(NULL, &unordered, &length, &x, threshold));

  const double *values = Signal_host_view(&x, HD_READ).data;
  const int64_t appended = *Places_host_view(&length, HD_READ).data;
  int64_t *sorted = Places_host_view(&unordered, HD_READ_WRITE).data;
  qsort(sorted, (size_t)appended, sizeof *sorted, compare_indices);
  printf("Compaction: %lld of %d values kept\n", (long long)count, COUNT);
  bool right = within("mistakes in order", mistakes(Places_host_view(&ordered, HD_READ).data, count, values), 0);
  right &= within("mistakes in any order", mistakes(sorted, appended, values), 0);

  Signal_destroy(&x);
  Places_destroy(&ordered);
  Places_destroy(&unordered);
  Places_destroy(&length);
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
