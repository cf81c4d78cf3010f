// specs/mass.lua with Kokkos teams and scratch. Extents are constants, and the team size is Kokkos's choice.
#include <Kokkos_Core.hpp>

#include <cstdint>

namespace {

constexpr int D = 4, Q = 5;
using Member = Kokkos::TeamPolicy<>::member_type;
template <typename Shape> using Global = Kokkos::View<Shape, Kokkos::LayoutRight, Kokkos::MemoryUnmanaged>;
template <typename Shape>
using Scratch = Kokkos::View<Shape, Kokkos::LayoutRight, Kokkos::DefaultExecutionSpace::scratch_memory_space,
                             Kokkos::MemoryUnmanaged>;

// Deals the outermost of three indices to the team, and sums over a fourth.
template <int A, int B, int C, int N, typename Term, typename Store>
KOKKOS_INLINE_FUNCTION void stage(const Member &team, Term term, Store store) {
  Kokkos::parallel_for(Kokkos::TeamThreadRange(team, A), [&](int a) {
    for (int b = 0; b < B; b++)
      for (int c = 0; c < C; c++) {
        double sum = 0;
        for (int n = 0; n < N; n++) sum += term(a, b, c, n);
        store(a, b, c, sum);
      }
  });
  team.team_barrier();
}

} // namespace

extern "C" void kokkos_mass(double *out, const double *in, const double *basis, const double *weights,
                            int64_t elements) {
  Global<double *[D][D][D]> y(out, elements);
  Global<const double *[D][D][D]> x(in, elements);
  Global<const double[Q][D]> B(basis);
  Global<const double *[Q][Q][Q]> w(weights, elements);
  size_t bytes = Scratch<double[D][D][Q]>::shmem_size() + Scratch<double[D][Q][Q]>::shmem_size() +
                 Scratch<double[Q][Q][Q]>::shmem_size();
  auto league =
      Kokkos::TeamPolicy<>(static_cast<int>(elements), Kokkos::AUTO).set_scratch_size(0, Kokkos::PerTeam(bytes));
  Kokkos::parallel_for(
      league, KOKKOS_LAMBDA(const Member &team) {
        const int e = team.league_rank();
        Scratch<double[D][D][Q]> ddq(team.team_scratch(0));
        Scratch<double[D][Q][Q]> dqq(team.team_scratch(0));
        Scratch<double[Q][Q][Q]> qqq(team.team_scratch(0));
        auto to_ddq = [&](int k, int j, int p, double sum) { ddq(k, j, p) = sum; };
        auto to_dqq = [&](int k, int q, int p, double sum) { dqq(k, q, p) = sum; };
        auto to_qqq = [&](int r, int q, int p, double sum) { qqq(r, q, p) = w(e, r, q, p) * sum; };
        auto to_y = [&](int k, int j, int i, double sum) { y(e, k, j, i) += sum; };
        stage<D, D, Q, D>(
            team, [&](int k, int j, int p, int i) { return B(p, i) * x(e, k, j, i); }, to_ddq);
        stage<D, Q, Q, D>(
            team, [&](int k, int q, int p, int j) { return B(q, j) * ddq(k, j, p); }, to_dqq);
        stage<Q, Q, Q, D>(
            team, [&](int r, int q, int p, int k) { return B(r, k) * dqq(k, q, p); }, to_qqq);
        stage<D, Q, Q, Q>(
            team, [&](int k, int q, int p, int r) { return B(r, k) * qqq(r, q, p); }, to_dqq);
        stage<D, D, Q, Q>(
            team, [&](int k, int j, int p, int q) { return B(q, j) * dqq(k, q, p); }, to_ddq);
        stage<D, D, D, Q>(
            team, [&](int k, int j, int i, int p) { return B(p, i) * ddq(k, j, p); }, to_y);
      });
}
