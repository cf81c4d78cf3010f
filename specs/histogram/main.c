// Counts a million samples into bins, and compares every bin with a plain loop's.
#include "../example.h"
#include "histogram.h"

enum { COUNT = 1000000, BINS = 64 };

int main(void) {
  Samples x;
  Counts bins;
  must(Samples_create(&x, COUNT));
  must(Counts_create(&bins, BINS));
  int64_t wanted[BINS] = {0};
  float *samples = Samples_host_view(&x, HD_OVERWRITE).data;
  must(samples ? HD_OK : HD_ERR_STATE);
  for (int i = 0; i < COUNT; ++i) {
    samples[i] = (float)(uniform() + uniform() + uniform());
    if (samples[i] < 2) ++wanted[(int)(samples[i] * BINS / 2)];
  }

  must(count_samples(NULL, &bins, &x, 0, 2));

  int wrong = 0;
  const int64_t *counts = Counts_host_view(&bins, HD_READ).data;
  for (int b = 0; b < BINS; ++b) wrong += counts[b] != wanted[b];
  printf("Histogram: %d samples, %d bins\n", COUNT, BINS);
  Samples_destroy(&x);
  Counts_destroy(&bins);
  return within("wrong bins", wrong, 0) ? EXIT_SUCCESS : EXIT_FAILURE;
}
