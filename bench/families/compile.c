/* How long specs take to generate and to compile, and how much text they make. The commands run in the shell, and find
   their tools in the BENCH_* variables that the Makefile sets. The runtime is left out, as Kokkos's library is. */
#include "row.h"

#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>

#define GENERATE "$BENCH_HEDDLE gen \"$BENCH_SPECS/$spec.lua\" -o \"$BENCH_SCRATCH\" --no-runtime"
#define COMPILE_C "$BENCH_CC -c \"$BENCH_SCRATCH/$spec.c\" -o \"$BENCH_SCRATCH/c.o\""
#define COMPILE_CUDA "$BENCH_NVCC -c \"$BENCH_SCRATCH/${spec}_cuda.cu\" -o \"$BENCH_SCRATCH/cuda.o\""
#define FOR_SPECS(commands) "rm -rf \"$BENCH_SCRATCH\" && for spec in %s; do " commands " || exit; done"

static void shell(const char *command) {
  const int status = system(command);
  if (status != 0) row_fail("a command failed");
  check_number(status, 0, 0);
}

static double generated_bytes(const char *pattern) {
  glob_t found;
  double bytes = 0;
  if (glob(text("%s/%s", getenv("BENCH_SCRATCH"), pattern), 0, NULL, &found) != 0) return 0;
  for (size_t i = 0; i < found.gl_pathc; i++) {
    struct stat facts;
    if (stat(found.gl_pathv[i], &facts) == 0) bytes += (double)facts.st_size;
  }
  globfree(&found);
  return bytes;
}

static bool absent(const char *variable) {
  const char *value = getenv(variable);
  return !value || !*value;
}

/* `command` has a %s for the row's size, which is a list of specs. */
static void race_commands(Row row, const char *command, const char *pattern, const char *kokkos_command) {
  if (absent("BENCH_HEDDLE")) row.missing = "the generator";
  row.threads = 1;
  if (!row_begin(row)) return;
  while (next_round()) {
    LAP("Heddle", shell(text(command, row.size)));
    if (kokkos_command) LAP("Kokkos", shell(kokkos_command));
  }
  row_set_generated_bytes(generated_bytes(pattern));
  row_end();
}

void compile_rows(void) {
  const char *const both = FOR_SPECS(GENERATE " && " COMPILE_C);
  race_commands((Row){"generate and compile", "stream heat", RATIO(3), .cold_rounds = 2,
                      .missing = absent("BENCH_KOKKOS_COMPILE") ? "Kokkos" : NULL},
                both, "*.[ch]", "$BENCH_KOKKOS_COMPILE -o \"$BENCH_SCRATCH/kokkos.o\"");
  race_commands((Row){"generate", "stream", WITHIN(1), .cold_rounds = 2}, FOR_SPECS(GENERATE), "*", NULL);
  race_commands((Row){"generate and compile", "contract", WITHIN(20), .cold_rounds = 1}, both, "*.[ch]", NULL);
  const char *const others[] = {"layout", "sparse", "mass", "second"};
  for (size_t i = 0; i < sizeof others / sizeof *others; i++)
    race_commands((Row){"generate and compile", others[i], NO_GOAL, .cold_rounds = 1}, both, "*.[ch]", NULL);
  race_commands((Row){"generate and compile CUDA", "stream heat", NO_GOAL, .cold_rounds = 1,
                      .missing = absent("BENCH_NVCC") ? "nvcc" : NULL},
                FOR_SPECS(GENERATE " && " COMPILE_CUDA), "*.cu", NULL);
}
