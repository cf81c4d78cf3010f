/* The CPU's limits on all threads: the faster of reading memory and updating it in place (neither pays for fetching a
 * line that is only written), and independent multiply-adds in registers. */
#include "hd_tool.h"

#include <math.h>

#include "hd_tool_limits.h"

enum { MEMORY_BYTES = 512 << 20, PART_BYTES = 1 << 16, STREAMS = 8, CHAINS = 12, STEPS = 1 << 16, ROUNDS = 4 };

/* Read and written so that the compiler can neither foresee nor drop the work. */
static volatile double unknown = 1, sink;

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and attributes. */
#define MULTIPLY_ADDS(name, target, real, bytes)                                                                       \
  target static double name(void) {                                                                                    \
    typedef real vector __attribute__((vector_size(bytes)));                                                           \
    const vector factor = (vector){0} + (real)(unknown / 2), term = (vector){0} + (real)unknown;                       \
    vector x[CHAINS], total = {0};                                                                                     \
    _Pragma("GCC unroll 16") for (int k = 0; k < CHAINS; k++) x[k] = term * (real)k;                                   \
    for (int step = 0; step < STEPS; step++)                                                                           \
      _Pragma("GCC unroll 16") for (int k = 0; k < CHAINS; k++) x[k] = x[k] * factor + term;                           \
    _Pragma("GCC unroll 16") for (int k = 0; k < CHAINS; k++) total += x[k];                                           \
    for (size_t lane = 0; lane < bytes / sizeof(real); lane++) sink = total[lane];                                     \
    return 2.0 * CHAINS * STEPS * bytes / sizeof(real);                                                                \
  }

/* One part of each stream; several streams at once keep more requests in flight. */
#define SWEEP(name, target, bytes)                                                                                     \
  target static void name(char *part, bool update) {                                                                   \
    typedef int64_t vector __attribute__((vector_size(bytes)));                                                        \
    vector *p = (vector *)(void *)part, total = {0};                                                                   \
    const size_t apart = (MEMORY_BYTES / STREAMS + 17 * 64) / bytes;                                                   \
    for (size_t at = 0; update && at < PART_BYTES / bytes; at++)                                                       \
      _Pragma("GCC unroll 8") for (size_t k = 0; k < STREAMS; k++) p[k * apart + at] += 1;                             \
    for (size_t at = 0; !update && at < PART_BYTES / bytes; at++)                                                      \
      _Pragma("GCC unroll 8") for (size_t k = 0; k < STREAMS; k++) total += p[k * apart + at];                         \
    for (size_t lane = 0; lane < bytes / 8; lane++)                                                                    \
      if (total[lane] == -1) sink = 0;                                                                                 \
  }

#define PROBES(isa, target, bytes)                                                                                     \
  MULTIPLY_ADDS(isa##_f32, target, float, bytes)                                                                       \
  MULTIPLY_ADDS(isa##_f64, target, double, bytes) SWEEP(isa##_sweep, target, bytes)
/* NOLINTEND(bugprone-macro-parentheses) */

PROBES(generic, , 16)
#ifdef __x86_64__
PROBES(avx2, __attribute__((target("avx2,fma"))), 32)
PROBES(avx512, __attribute__((target("avx512f,fma"))), 64)
#endif

static const struct probes {
  const char *isa;
  double (*f32)(void), (*f64)(void);
  void (*sweep)(char *part, bool update);
} all_probes[] = {
    {"generic", generic_f32, generic_f64, generic_sweep},
#ifdef __x86_64__
    {"avx2", avx2_f32, avx2_f64, avx2_sweep},
    {"avx512", avx512_f32, avx512_f64, avx512_sweep},
#endif
};

/* A round is long, so that waking the threads, and waiting for the last, is no part of it to speak of. */
static double operation_rate(double (*probe)(void), double seconds) {
  double best = 0;
  for (int round = 0; round < ROUNDS; round++) {
    const double start = hd_tool_seconds();
    double operations = 0;
#pragma omp parallel reduction(+ : operations)
    do operations += probe();
    while (hd_tool_seconds() - start < seconds / ROUNDS);
    best = fmax(best, operations / (hd_tool_seconds() - start));
  }
  return best;
}

static double byte_rate(const struct probes *probes, double seconds) {
  enum { PARTS = MEMORY_BYTES / STREAMS / PART_BYTES };
  char *memory = aligned_alloc(4096, MEMORY_BYTES + PART_BYTES);
  if (!memory) give_up("there is not enough memory to measure its bandwidth");
    /* Each thread is the first to touch the pages that it will sweep. */
#pragma omp parallel for schedule(static)
  for (int64_t part = 0; part < PARTS; part++)
    for (int64_t k = 0; k < STREAMS; k++) memset(memory + (k * PARTS + part) * PART_BYTES, 0, PART_BYTES);
  memset(memory + MEMORY_BYTES, 0, PART_BYTES);
  double best = 0;
  const double begin = hd_tool_seconds();
  for (int round = 0; round < 2 || hd_tool_seconds() - begin < seconds; round++) {
    const bool update = round % 2;
    const double start = hd_tool_seconds();
#pragma omp parallel for schedule(static)
    for (int64_t part = 0; part < PARTS; part++) probes->sweep(memory + part * PART_BYTES, update);
    best = fmax(best, (update ? 2.0 : 1.0) * MEMORY_BYTES / (hd_tool_seconds() - start));
  }
  free(memory);
  return best;
}

hd_tool_limits hd_tool_cpu_limits(const char *isa, double seconds) {
  const struct probes *probes = all_probes;
  for (size_t at = 0; at < sizeof all_probes / sizeof *all_probes; at++)
    if (strcmp(all_probes[at].isa, isa) == 0) probes = &all_probes[at];
  int threads = 0;
#pragma omp parallel reduction(+ : threads)
  threads++;
  hd_tool_limits limits = {.bytes = byte_rate(probes, 2 * seconds)};
  limits.f32 = operation_rate(probes->f32, seconds);
  limits.f64 = operation_rate(probes->f64, seconds);
  snprintf(limits.name, sizeof limits.name, "%d thread%s", threads, threads == 1 ? "" : "s");
  return limits;
}
