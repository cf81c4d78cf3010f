// The registered tests, as the two mains see them.
#ifndef TESTS_REGISTRY_H
#define TESTS_REGISTRY_H

#include "harness.h"

typedef struct {
  const TTest *test;
  int count;
} TestEntry;

// The tests whose names contain $TEST_ONLY, in the order of their source.
const TestEntry *test_entries(int *count);

// Runs before each test, in the process that runs it.
void test_begin(void);

// Prints the closing line and returns the exit status. Skipped tests are among those that `ran`.
int test_summary(int ran, int failed);

#endif
