// The main for cross builds. Debian's cross compilers come with no Check library, so this supplies the two functions
// that Check's assertions call, and runs the tests in one process.
#include "registry.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

static jmp_buf leave_test;

void _mark_point(const char *file, int line) {
  (void)file;
  (void)line;
}

void _ck_assert_failed(const char *file, int line, const char *expr, const char *msg, ...) {
  printf("%s:%d: %s\n", file, line, expr);
  if (msg) {
    va_list values;
    va_start(values, msg);
    vprintf(msg, values);
    va_end(values);
    putchar('\n');
  }
  longjmp(leave_test, 1);
}

static bool passes(const TTest *test, int index) {
  if (setjmp(leave_test)) {
    printf("failed: %s:%d\n", test->name, index);
    return false;
  }
  test_begin();
  test->fn(index);
  return true;
}

int main(void) {
  int count = 0;
  int ran = 0;
  int failed = 0;
  const TestEntry *entries = test_entries(&count);
  setvbuf(stdout, NULL, _IOLBF, 0);
  for (int t = 0; t < count; ++t) {
    for (int index = 0; index < entries[t].count; ++index, ++ran) failed += !passes(entries[t].test, index);
  }
  return test_summary(ran, failed);
}
