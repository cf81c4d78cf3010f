// The list of tests, the count of skips, guarded memory and seeded random numbers.
#define _DEFAULT_SOURCE
#include "registry.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_TESTS = 4096 };

static TestEntry entries[MAX_TESTS];
static int entry_count;
static int *skipped; // in shared memory, because tests run in child processes
static uint64_t random_state;

static void *map_zeros(size_t bytes, int sharing) {
  void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    perror("mmap");
    exit(EXIT_FAILURE);
  }
  return memory;
}

__attribute__((constructor)) static void share_skip_count(void) { skipped = map_zeros(sizeof *skipped, MAP_SHARED); }

void test_register(const TTest *test, int count) {
  const char *only = getenv("TEST_ONLY");
  if (only && !strstr(test->name, only)) return;
  if (entry_count == MAX_TESTS) {
    fprintf(stderr, "more than %d tests in one program\n", MAX_TESTS);
    exit(EXIT_FAILURE);
  }
  entries[entry_count++] = (TestEntry){test, count};
}

const TestEntry *test_entries(int *count) {
  *count = entry_count;
  return entries;
}

void test_begin(void) { random_state = 0; }

void test_skip(const char *reason) {
  printf("skipped: %s\n", reason);
  fflush(stdout);
  ++*skipped;
}

int test_summary(int ran, int failed) {
  printf("%d passed, %d failed, %d skipped\n", ran - failed - *skipped, failed, *skipped);
  return failed == 0 && ran > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

// Whole pages for `bytes`, with an inaccessible one on each side. Returns the first, and their size in `usable`.
static char *fenced_pages(size_t bytes, size_t *usable) {
  const size_t page = (size_t)sysconf(_SC_PAGESIZE);
  *usable = (bytes + page - 1) / page * page;
  char *memory = map_zeros(*usable + 2 * page, MAP_PRIVATE);
  ck_assert_int_eq(mprotect(memory, page, PROT_NONE), 0);
  ck_assert_int_eq(mprotect(memory + page + *usable, page, PROT_NONE), 0);
  return memory + page;
}

void *test_guarded_end(size_t bytes) {
  size_t usable = 0;
  char *first = fenced_pages(bytes, &usable);
  return first + usable - bytes;
}

void *test_guarded_start(size_t bytes) {
  size_t usable = 0;
  return fenced_pages(bytes, &usable);
}

// SplitMix64.
uint64_t test_random(void) {
  random_state += 0x9e3779b97f4a7c15U;
  uint64_t z = random_state;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
  z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
  return z ^ (z >> 31);
}

int64_t test_random_int(int64_t lo, int64_t hi) { return lo + (int64_t)(test_random() % (uint64_t)(hi - lo + 1)); }

double test_random_real(double lo, double hi) { return lo + (hi - lo) * (double)(test_random() >> 11) * 0x1p-53; }

int64_t test_large(int64_t size, int64_t small) { return getenv("TEST_SMALL") ? small : size; }
