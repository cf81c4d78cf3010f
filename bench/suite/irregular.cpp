// Loops whose lengths or places are data.
#include "irregular.h"

#include "trial.h"

template <int N>
static void carry(double *__restrict y, const double *__restrict x, const int *__restrict first,
                  const double *__restrict w, int64_t n) {
  FOR_1D(i, 0, n, {
    double s[N] = {};
    for (int j = first[i]; j < first[i + 1]; j++)
      UNROLLED_FOR (int k = 0; k < N; k++) s[k] += w[j] * x[(int64_t)j * N + k];
    UNROLLED_FOR (int k = 0; k < N; k++) y[i * N + k] = s[k];
  });
}

#define CARRY(N)                                                                                                       \
  CASE(carry_##N) {                                                                                                    \
    const int64_t n = t.pick(ON_GPU ? 20000 : 5000, 300000);                                                           \
    std::vector<int> starts(n + 1);                                                                                    \
    for (int64_t i = 0; i < n; i++) starts[i + 1] = starts[i] + 20 + int(21 * uniform(99, i));                         \
    OUT(Rows##N, y, 0, 1, n);                                                                                          \
    IN(Rows##N, x, -1, 1, starts[n]);                                                                                  \
    IN(Ints, first, 0, 0, n + 1);                                                                                      \
    IN(Vec, w, 0, 1, starts[n]);                                                                                       \
    copy(first, starts.data(), 4 * (n + 1));                                                                           \
    AGAINST (carry_##N, y_, x_, first_, w_) carry<N>(y, x, first, w, n);                                               \
  }
CARRY(3)
CARRY(5)

CASE(until_time) {
  const int64_t n = t.pick(1024, 3072);
  const double dt = 1.0 / t.pick(4000, 30000), end = 1 - dt / 2;
  OUT(Vec, y, 0, .5, n);
  AGAINST (until_time, y_, end, dt)
    BUNDLES(i, n, 32, {
      double v[W];
      LANES({ v[l] = y[i + l]; });
      for (double time = 0; time < end; time += dt) {
        LANES({ v[l] += dt * (1 - v[l] * v[l]); });
      }
      LANES({ y[i + l] = v[l]; });
    });
}

CASE(own_count) {
  const int64_t n = t.pick(1024, 3072), most = t.pick(4000, 20000);
  const double dt = 1.0 / most;
  OUT(Vec, y, 0, .5, n);
  IN(Ints, steps, most / 2, most, n);
  AGAINST (own_count, y_, steps_, dt)
    BUNDLES(i, n, 32, {
      double v[W];
      int longest = 0;
      for (int l = 0; l < W; l++) v[l] = y[i + l], longest = steps[i + l] > longest ? steps[i + l] : longest;
      for (int s = 0; s < longest; s++) {
        LANES({ v[l] = s < steps[i + l] ? v[l] + dt * (1 - v[l] * v[l]) : v[l]; });
      }
      LANES({ y[i + l] = v[l]; });
    });
}

CASE(bisect) {
  const int64_t n = ON_GPU ? t.pick(200000, 1000000) : t.pick(5000, 10000), tables = 32,
                entries = unknown(t.pick(500, 40000));
  OUT(Vec, y, 0, 1, n);
  IN(Vec, key, 0, 1, n);
  IN(Ints, wanted, 4, tables + 1, n);
  IN(Tables, table, 0, 1, tables, entries);
  FOR_1D(k, 0, tables * entries, { table[6 * k] = (k % entries + table[6 * k]) / entries; });
  AGAINST (bisect, y_, key_, wanted_, table_) {
#ifdef __CUDACC__
    FOR_1D(i, 0, n, {
      double s = 0;
      for (int r = 0; r < wanted[i]; r++) {
        const double *const row = table + 6 * r * entries;
        int lo = 0;
        for (int count = entries - 1; count > 1; count -= count / 2)
          lo += (row[6 * (lo + count / 2)] <= key[i]) * (count / 2);
        s += row[6 * lo + 1];
      }
      y[i] = s;
    });
#else
    FOR_1D(i, 0, n, { // an item's searches go in step, so that their loads overlap
      int64_t lo[tables] = {};
      double s = 0;
      for (int64_t count = entries - 1; count > 1; count -= count / 2)
        for (int r = 0; r < wanted[i]; r++)
          lo[r] += (table[6 * (r * entries + lo[r] + count / 2)] <= key[i]) * (count / 2);
      for (int r = 0; r < wanted[i]; r++) s += table[6 * (r * entries + lo[r]) + 1];
      y[i] = s;
    });
#endif
  }
}

CASE(regions) { // runs of 37 zones, dealt unevenly to 11 lists
  const int64_t n = t.pick(100000, 12000000);
  OUT(Vec, p, 0, 1, n);
  IN(Vec, rho, 0, 1, n);
  IN(Vec, e, 0, 1, n);
  IN(Vec, ratio, 1, 2, 11);
  NESTED(Lists, zones, 11);
  std::vector<int> members[11];
  for (int64_t z = 0; z < n; z++) members[int(11 * uniform(99, z / 37) * uniform(99, z / 37))].push_back(z);
  int *lists[11];
  for (int r = 0; r < 11; r++)
    copy(lists[r] = INNER_ARRAY(Ints, zones, r, members[r].size(), false), members[r].data(), 4 * members[r].size());
  AGAINST (regions, p_, rho_, e_, ratio_, zones_)
    for (int r = 0; r < 11; r++) {
      const int *const list = lists[r];
      const int64_t count = members[r].size();
      FOR_1D(k, 0, count, {
        const int64_t z = list[k];
        p[z] = (ratio[r] - 1) * rho[z] * e[z];
      });
    }
}
