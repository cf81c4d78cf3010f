// The kernels of specs/stream.lua and specs/heat.lua in Kokkos: the peer for small calls and for compile time.
#include <Kokkos_Core.hpp>

#include <cstdint>
#include <cstdlib>

namespace {

template <typename Real> using Vec = Kokkos::View<Real *, Kokkos::MemoryUnmanaged>;
template <typename Real> using Field = Kokkos::View<Real ***, Kokkos::LayoutLeft, Kokkos::MemoryUnmanaged>;
using Box = Kokkos::MDRangePolicy<Kokkos::Rank<3, Kokkos::Iterate::Left, Kokkos::Iterate::Left>>;

template <typename Real> void triad(Vec<Real> a, Vec<const Real> b, Vec<const Real> c, Real s) {
  Kokkos::parallel_for(
      a.size(), KOKKOS_LAMBDA(int64_t i) { a(i) = b(i) + s * c(i); });
}

template <typename Real> Real dot(Vec<const Real> x, Vec<const Real> y) {
  Real result = 0;
  Kokkos::parallel_reduce(
      x.size(), KOKKOS_LAMBDA(int64_t i, Real & sum) { sum += x(i) * y(i); }, result);
  return result;
}

Box interior(int64_t n) { return Box({1, 1, 1}, {n - 1, n - 1, n - 1}); }

} // namespace

extern "C" {

void kokkos_start(void) {
  if (Kokkos::is_initialized()) return;
  Kokkos::initialize();
  std::atexit(Kokkos::finalize);
}

void kokkos_triad_f64(double *a, const double *b, const double *c, double s, int64_t n) {
  triad(Vec<double>(a, n), Vec<const double>(b, n), Vec<const double>(c, n), s);
}

void kokkos_triad_f32(float *a, const float *b, const float *c, float s, int64_t n) {
  triad(Vec<float>(a, n), Vec<const float>(b, n), Vec<const float>(c, n), s);
}

double kokkos_dot_f64(const double *x, const double *y, int64_t n) {
  return dot(Vec<const double>(x, n), Vec<const double>(y, n));
}

float kokkos_dot_f32(const float *x, const float *y, int64_t n) {
  return dot(Vec<const float>(x, n), Vec<const float>(y, n));
}

void kokkos_heat_step(double *next, const double *now, double c, int64_t n) {
  Field<double> v(next, n, n, n);
  Field<const double> u(now, n, n, n);
  Kokkos::parallel_for(
      interior(n), KOKKOS_LAMBDA(int64_t i, int64_t j, int64_t k) {
        v(i, j, k) = u(i, j, k) + c * (u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) + u(i, j + 1, k) +
                                       u(i, j, k - 1) + u(i, j, k + 1) - 6 * u(i, j, k));
      });
}

void kokkos_heat_measure(const double *now, int64_t n, double *total, double *peak) {
  Field<const double> u(now, n, n, n);
  Kokkos::parallel_reduce(
      interior(n),
      KOKKOS_LAMBDA(int64_t i, int64_t j, int64_t k, double &sum, double &most) {
        sum += u(i, j, k);
        if (u(i, j, k) > most) most = u(i, j, k);
      },
      Kokkos::Sum<double>(*total), Kokkos::Max<double>(*peak));
}
}
