// The threads behind a call: they start once, follow the caller's floating-point state, and survive a fork.
#define _GNU_SOURCE
#include "openmp.h"
#include "device.h"
#include "observer.h"

#include <fenv.h>
#include <math.h>
#include <omp.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { N = 1 << 19 }; // 4 MiB, so that creating and filling use threads too

static Reals filled(int64_t count, double value) {
  Reals x;
  OK(Reals_create(&x, count));
  OK(Reals_fill(test_queue(), &x, value));
  return x;
}

static double last_of(Reals *x, int64_t size) {
  const double *values = Reals_host_view(x, HD_READ).data;
  return values ? values[size - 1] : -1;
}

static bool sums_in_new_array(void) {
  Reals x = filled(N, 1);
  double s = 0;
  bool right = total(test_queue(), &x, &s) == HD_OK && s == N;
  Reals y = filled(N, 0);
  right = right && steps(test_queue(), &y, &x, 1, 1, 1) == HD_OK && last_of(&y, N) == N;
  Reals_destroy(&x);
  Reals_destroy(&y);
  return right;
}

static bool sums_in_descendants(int generations) {
  const pid_t child = fork();
  if (child == 0) {
    signal(SIGALRM, SIG_DFL);
    alarm(60);
    _exit(!(sums_in_new_array() && (generations == 1 || sums_in_descendants(generations - 1))));
  }
  int status;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

TEST_EACH(kernels_run_in_a_forked_child, 2) {
  omp_set_num_threads(3);
  if (_i == 0) {
    ck_assert(sums_in_new_array());
  } else {
    int threads = 0;
#pragma omp parallel reduction(+ : threads)
    threads++;
    ck_assert_int_eq(threads, 3);
  }
  ck_assert(sums_in_descendants(2));
  ck_assert(sums_in_new_array());
}

static __thread bool is_marked;

// Marks the threads of the program's own team, and counts those that are new.
static int new_threads(void) {
  int count = 0;
#pragma omp parallel reduction(+ : count)
  {
    count += !is_marked;
    is_marked = true;
  }
  return count;
}

TEST(threads_start_once) {
  omp_set_num_threads(16);
  Reals x = filled(1 << 16, 1), y = filled(1 << 16, 0);
  ck_assert_int_eq(new_threads(), 16);
  OK(two_loops(test_queue(), &y, &x));
  ck_assert_int_eq(new_threads(), 0);
  Reals_destroy(&x);
  Reals_destroy(&y);
}

static void expect_products(double value, double by) {
  const volatile double factor = by;
  const double wanted = value * factor;
  Reals x = filled(N, value);
  OK(scale(test_queue(), &x, by));
  const double *got = Reals_host_view(&x, HD_READ).data;
  for (int i = 0; i < N; i++) EXPECT(got[i] == wanted, "element %d is %a, not %a", i, got[i], wanted);
  Reals_destroy(&x);
}

TEST(workers_borrow_the_callers_modes) {
  omp_set_num_threads(3);
  expect_products(0.1, 0.7);
  const int modes[] = {FE_UPWARD, FE_DOWNWARD};
  for (int k = 0; k < COUNT_OF(modes); k++) {
    fesetround(modes[k]);
    expect_products(0.1, 0.7);
    ck_assert_int_eq(fegetround(), modes[k]);
  }
  fesetround(FE_TONEAREST);
#ifdef __x86_64__
  enum { FLUSH_TO_ZERO = 0x8000 };
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | FLUSH_TO_ZERO);
  expect_products(1e-300, 1e-10);
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() & ~FLUSH_TO_ZERO);
#endif
  int changed = 0;
#pragma omp parallel reduction(+ : changed)
  changed += fegetround() != FE_TONEAREST;
  ck_assert_int_eq(changed, 0);
}

// Only the last thread's last element overflows.
static void overflow_in_a_worker(void) {
  Reals x = filled(N, 1);
  double *values = Reals_host_view(&x, HD_READ_WRITE).data;
  ck_assert_ptr_nonnull(values);
  values[N - 1] = 1e300;
  OK(scale(test_queue(), &x, 1e300));
  Reals_destroy(&x);
}

TEST(a_flag_raised_in_a_worker_reaches_the_caller_once) {
  omp_set_num_threads(3);
  feclearexcept(FE_ALL_EXCEPT);
  overflow_in_a_worker();
  ck_assert(fetestexcept(FE_OVERFLOW));
  feclearexcept(FE_ALL_EXCEPT);
  expect_products(2, 3);
  ck_assert(!fetestexcept(FE_OVERFLOW));
}

TEST(workers_trap_what_the_caller_traps) {
  if (feenableexcept(FE_OVERFLOW) < 0) SKIP("this processor has no traps");
  fedisableexcept(FE_OVERFLOW);
  const pid_t child = fork();
  if (child == 0) {
    omp_set_num_threads(3);
    expect_products(2, 3);
    feenableexcept(FE_OVERFLOW);
    overflow_in_a_worker();
    _exit(0);
  }
  int status;
  ck_assert(waitpid(child, &status, 0) == child && WIFSIGNALED(status) && WTERMSIG(status) == SIGFPE);
}

TEST(kernels_run_inside_the_programs_own_region) {
  int right = 0;
  omp_set_num_threads(3);
  test_queue();
#pragma omp parallel reduction(+ : right)
  right += sums_in_new_array();
  ck_assert_int_eq(right, 3);
}

static __thread int steps_in_region, slow_step = -1;

double observe_step(int64_t step) {
  steps_in_region += omp_get_num_threads() == 3;
  // Long enough for the other threads to fall asleep. They then serve a call that is made from inside this one.
  if (step == slow_step) return usleep(100000) == 0 && sums_in_new_array();
  return 1;
}

// The last sum of a call of `steps` on ones, or -1 if it fails.
static double after_steps(int64_t size, int64_t count, int64_t limit, double by) {
  Reals x = filled(size, 1), y = filled(size, 0);
  steps_in_region = 0;
  const bool succeeded = steps(test_queue(), &y, &x, count, limit, by) == HD_OK;
  const double last = succeeded ? last_of(&y, size) : -1;
  Reals_destroy(&x);
  Reals_destroy(&y);
  return last;
}

TEST(the_loops_of_a_large_call_share_a_region) {
  omp_set_num_threads(3);
  slow_step = 2;
  ck_assert_double_eq(after_steps(N, 4, 4, 2), 16.0 * N);
  ck_assert_int_eq(steps_in_region, 4 + 1);
  ck_assert_double_eq(after_steps(8, 2, 4, 2), 4.0 * 8);
  ck_assert_int_eq(steps_in_region, 0);
}

TEST(a_failure_ends_a_shared_region) {
  omp_set_num_threads(3);
  ck_assert_double_eq(after_steps(1 << 15, 2000, 1000, 1), -1);
  ck_assert_int_eq(steps_in_region, 1000);
  ck_assert_ptr_nonnull(strstr(hd_last_error(), "openmp.lua:16"));
  ck_assert_double_eq(after_steps(N, 2, 2, 2), 4.0 * N);
}

TEST(a_shared_region_gives_back_its_flags) {
  omp_set_num_threads(3);
  feclearexcept(FE_ALL_EXCEPT);
  ck_assert(isinf(after_steps(N, 1, 1, 1e308 / N * 2)));
  ck_assert(fetestexcept(FE_OVERFLOW));
}

TEST_EACH(loops_share_a_region_inside_the_programs_own, 2) {
  int right = 0;
  omp_set_num_threads(3);
  omp_set_max_active_levels(1 + _i);
  test_queue();
#pragma omp parallel reduction(+ : right)
  right += after_steps(N, 3, 3, 2) == 8.0 * N;
  ck_assert_int_eq(right, 3);
}

TEST(a_small_sum_beside_a_large_loop_has_the_same_bits_on_any_threads) {
  double first[2] = {0}, sums[2];
  for (int threads = 1; threads <= 3; threads++) {
    omp_set_num_threads(threads);
    Reals x = filled(9000, 0.1);
    OK(two_sums(test_queue(), &x, &sums[0], &sums[1]));
    if (threads == 1) memcpy(first, sums, sizeof sums);
    ck_assert(sums[0] == first[0] && sums[1] == first[1] && fabs(sums[0] - 900) < 1e-9);
    Reals_destroy(&x);
  }
}
