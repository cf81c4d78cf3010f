// The NAS MG benchmark: four V-cycles on a periodic Poisson problem, checked against the published residual norm.
// Usage: multigrid [S | A]
#include "../example.h"
#include "multigrid.h"

#include <math.h>
#include <string.h>

enum { CHARGES = 10, CYCLES = 4, MAX_LEVELS = 8 };

typedef struct {
  int64_t key, cell;
} Candidate;

// Level l has 2^l cells along each axis.
static Level correction[MAX_LEVELS + 1], residual[MAX_LEVELS + 1];

static void create_level(Level *x, int64_t n) {
  must(Level_create(x, n + 2, n + 2, n + 2));
  must(Level_offset(x, -1, -1, -1));
}

// Keeps the candidates with the largest keys, in rising order.
static void offer(Candidate best[CHARGES], Candidate next) {
  if (next.key <= best[0].key) return;
  int at = 0;
  for (; at + 1 < CHARGES && best[at + 1].key < next.key; ++at) best[at] = best[at + 1];
  best[at] = next;
}

static void place_charges(Level *v, int64_t n) {
  const int64_t modulus = INT64_C(1) << 46;
  Candidate largest[CHARGES] = {0}, smallest[CHARGES] = {0};
  uint64_t x = 314159265;
  for (int64_t cell = 0; cell < n * n * n; ++cell) {
    x = x * 1220703125 % (uint64_t)modulus;
    offer(largest, (Candidate){(int64_t)x, cell});
    offer(smallest, (Candidate){modulus - (int64_t)x, cell});
  }
  const Level_view view = Level_host_view(v, HD_READ_WRITE);
  for (int c = 0; c < CHARGES; ++c) {
    *Level_at(view, largest[c].cell / (n * n), largest[c].cell / n % n, largest[c].cell % n) = 1;
    *Level_at(view, smallest[c].cell / (n * n), smallest[c].cell / n % n, smallest[c].cell % n) = -1;
  }
}

static void update_residual(int level, const Level *v) {
  must(mg_residual(NULL, &residual[level], v, &correction[level]));
  must(mg_wrap(NULL, &residual[level]));
}

// Improves correction[level] as a solution of A z = v, given its residual. At the top it is the solution itself.
static void v_cycle(int level, const Level *v) {
  Level *z = &correction[level];
  if (level > 1) {
    Level *coarse = &residual[level - 1];
    must(mg_restrict(NULL, coarse, &residual[level]));
    must(mg_wrap(NULL, coarse));
    must(Level_fill(NULL, &correction[level - 1], 0));
    v_cycle(level - 1, coarse);
    must(mg_prolong(NULL, z, &correction[level - 1]));
    must(mg_wrap(NULL, z));
    update_residual(level, v);
  }
  must(mg_smooth(NULL, z, &residual[level]));
  must(mg_wrap(NULL, z));
}

int main(int argc, char **argv) {
  const char *class = argc > 1 ? argv[1] : "S";
  const bool small = strcmp(class, "S") == 0;
  if (!small && strcmp(class, "A") != 0) {
    fprintf(stderr, "usage: %s [S | A]\n", argv[0]);
    return 2;
  }
  const int top = small ? 5 : 8;
  const double published = small ? 0.5307707005734e-4 : 0.2433365309069e-5;

  Level v;
  create_level(&v, 1 << top);
  place_charges(&v, 1 << top);
  for (int level = 1; level <= top; ++level) {
    create_level(&correction[level], 1 << level);
    create_level(&residual[level], 1 << level);
  }

  double norm = 0;
  update_residual(top, &v);
  must(hd_queue_wait(NULL));
  const double start = seconds();
  for (int cycle = 0; cycle < CYCLES; ++cycle) {
    v_cycle(top, &v);
    update_residual(top, &v);
  }
  must(mg_norm(NULL, &residual[top], &norm));
  printf("NAS MG class %s: norm %.13e, published %.13e, in %.3f s\n", class, norm, published, seconds() - start);

  Level_destroy(&v);
  for (int level = 1; level <= top; ++level) {
    Level_destroy(&correction[level]);
    Level_destroy(&residual[level]);
  }
  return within("relative error", fabs(norm / published - 1), 1e-8) ? EXIT_SUCCESS : EXIT_FAILURE;
}
