// The borders of many fields: beside one loop at a time, and beside one launch or parallel region written by hand.
#include "borders.h"

#include "trial.h"

constexpr int FIELDS = 30;

struct Pointers {
  double *field[FIELDS];
};

#ifdef __CUDACC__
// Every side of every field in one launch. A corner is mirrored twice, so it waits for no side.
__global__ void mirrors(const __grid_constant__ Pointers all, int n) {
  const int e = blockIdx.x * blockDim.x + threadIdx.x;
  if (e >= 8 * n - 16) return;
  auto outer = [&](int layer) { return layer < 2 ? layer : n - 4 + layer; };
  auto source = [&](int k) { return k < 2 ? 3 - k : k >= n - 2 ? 2 * n - 5 - k : k; };
  const bool in_row = e < 4 * n;
  const int i = in_row ? outer(e / n) : 2 + (e - 4 * n) / 4, j = in_row ? e % n : outer(e % 4);
  double *f = all.field[blockIdx.y];
  f[(int64_t)i * n + j] = f[(int64_t)source(i) * n + source(j)];
}

static void by_hand_borders(const Pointers &all, int n) {
  mirrors<<<dim3(blocks_for(8 * n - 16, 256), FIELDS), 256, 0, stream()>>>(all, n);
}
#else
static void mirror(double *f, int64_t n) {
  for (int64_t i = 2; i < n - 2; i++) {
    double *row = f + i * n;
    row[0] = row[3], row[1] = row[2], row[n - 2] = row[n - 3], row[n - 1] = row[n - 4];
  }
  for (int64_t d = 0; d < 2; d++) {
    memcpy(f + (1 - d) * n, f + (2 + d) * n, n * sizeof *f);
    memcpy(f + (n - 2 + d) * n, f + (n - 3 - d) * n, n * sizeof *f);
  }
}

static void by_hand_borders(const Pointers &all, int n) {
#pragma omp parallel for if (n > 100)
  for (double *field : all.field) mirror(field, n);
}
#endif

static void race_borders(Trial &t, bool by_hand) {
  const int n = t.pick(64, 1024);
  // A bundle of one type of array is laid out as a list of them.
  static_assert(sizeof(Fields) == FIELDS * sizeof(Grid));
  const auto owner = std::shared_ptr<Fields>(new Fields(), [](Fields *bundle) {
    Fields_destroy(bundle);
    delete bundle;
  });
  Fields *const fields = owner.get();
  Pointers all;
  SERIAL (k, 0, FIELDS) {
    Grid *const grid = reinterpret_cast<Grid *>(fields) + k;
    CREATE(Grid, grid, n, n);
    all.field[k] = ADOPTED(Grid, grid, true, 0, 1);
  }
  t.versus(by_hand, {1, 8}, {15, 15});
  AGAINST (borders, fields) by_hand ? by_hand_borders(all, n) : insist_ok(borders_apart(queue, fields));
}
BOTH_WAYS(borders)
