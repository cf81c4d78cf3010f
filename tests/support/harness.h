// What every Check program of the suite includes. Tests register themselves, and the shared main runs them all and
// ends with "N passed, N failed, N skipped". Nothing here needs the Heddle runtime.
#ifndef TESTS_HARNESS_H
#define TESTS_HARNESS_H

#include <check.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#undef fail // Check's macro would break the streams of C++

#ifdef __cplusplus
extern "C" {
#endif

#define COUNT_OF(list) ((int)(sizeof(list) / sizeof((list)[0])))

// TEST(name) { ... } is one test. TEST_EACH(name, n) { ... } is n of them, with `_i` counting from 0.
#define TEST(name) TEST_EACH(name, 1)
#define TEST_EACH(name, count)                                                                                         \
  static void test_##name##_body(int _i);                                                                              \
  static const TTest test_##name##_case = {#name, test_##name##_body, __FILE__, __LINE__};                             \
  __attribute__((constructor)) static void test_##name##_register(void) { test_register(&test_##name##_case, count); } \
  static void test_##name##_body(int _i __attribute__((unused)))

// Leaves the test, which then counts as skipped. Use it in the test's own body.
#define SKIP(reason)                                                                                                   \
  do {                                                                                                                 \
    test_skip(reason);                                                                                                 \
    return;                                                                                                            \
  } while (0)

// ck_assert_msg for inner loops: Check's own assertions write to a file each time that they pass.
#define EXPECT(condition, ...) ((condition) ? (void)0 : (void)ck_abort_msg(__VA_ARGS__))

void test_register(const TTest *test, int count);
void test_skip(const char *reason);

// Zeroed memory that ends against an unmapped page, or starts right after one. It lasts as long as the process.
void *test_guarded_end(size_t bytes);
void *test_guarded_start(size_t bytes);

// A seeded sequence that is the same on every machine. It restarts for each test.
uint64_t test_random(void);
int64_t test_random_int(int64_t lo, int64_t hi); // lo to hi, both included
double test_random_real(double lo, double hi);

// `size`, or `small` under the sanitizers and emulators, which set $TEST_SMALL.
int64_t test_large(int64_t size, int64_t small);

#ifdef __cplusplus
}
#endif

#endif
