// The two-stream instability, checked against the growth rate that linear theory gives for cold beams.
// Usage: two_stream [ELECTRONS]
#include "../example.h"
#include "two_stream.h"

#include <math.h>

enum { STEPS_BETWEEN_SORTS = 5, MOST_SORTS = 80 };

int main(int argc, char **argv) {
  const int64_t electrons = argc > 1 ? strtoll(argv[1], NULL, 10) : 1 << 16;
  if (electrons < 4096 || electrons % 2) {
    fprintf(stderr, "usage: %s [ELECTRONS (even, and 4096 or more)]\n", argv[0]);
    return 2;
  }
  // With beams of speed 1, the wave of this length grows fastest, and all shorter ones are stable.
  const double wavenumber = sqrt(3.0 / 8), theory = 1 / sqrt(8), dt = 0.2;
  Plasma plasma = {.length = 2 * PI / wavenumber};
  must(Electrons_create(&plasma.electrons, electrons));
  must(Line_create(&plasma.field, CELLS));
  must(load_beams(NULL, &plasma, 1, 1e-4, 2024));

  // The rate is taken once the wave stands clear of the noise, and before it traps the electrons.
  double amplitude = 0, first = 0, elapsed = 0;
  for (int sorts = 0; sorts < MOST_SORTS && amplitude < 2e-2; ++sorts) {
    must(advance(NULL, &plasma, dt, STEPS_BETWEEN_SORTS));
    must(longest_wave(NULL, &plasma, &amplitude));
    if (first > 0) elapsed += dt * STEPS_BETWEEN_SORTS;
    if (first == 0 && amplitude > 5e-4) first = amplitude;
  }
  Plasma_destroy(&plasma);

  const double rate = log(amplitude / first) / elapsed;
  printf("Two-stream instability: %lld electrons, growth rate %.4f, theory %.4f\n", (long long)electrons, rate, theory);
  return within("relative error", fabs(rate / theory - 1), 0.03) ? EXIT_SUCCESS : EXIT_FAILURE;
}
