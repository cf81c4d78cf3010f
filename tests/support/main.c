// The main of every Check program. $TEST_SKIP, when set, is the reason why none of the tests can run here.
#include "registry.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SECONDS_PER_TEST = 120 };

int main(int argc, char **argv) {
  (void)argc;
  int count = 0;
  int total = 0;
  const TestEntry *entries = test_entries(&count);
  for (int t = 0; t < count; ++t) total += entries[t].count;

  const char *reason = getenv("TEST_SKIP");
  if (reason && *reason) {
    printf("skipped: %s\n0 passed, 0 failed, %d skipped\n", reason, total);
    return EXIT_SUCCESS;
  }

  TCase *tests = tcase_create("all");
  tcase_set_timeout(tests, SECONDS_PER_TEST);
  tcase_add_checked_fixture(tests, test_begin, NULL);
  for (int t = 0; t < count; ++t) tcase_add_loop_test(tests, entries[t].test, 0, entries[t].count);
  Suite *suite = suite_create(argv[0]);
  suite_add_tcase(suite, tests);
  SRunner *runner = srunner_create(suite);

  // A CUDA context does not survive a fork, and a new one for each test would take longer than the tests.
  const char *device = getenv("HEDDLE_DEVICE");
  if (device && strncmp(device, "cuda", 4) == 0) srunner_set_fork_status(runner, CK_NOFORK);

  setvbuf(stdout, NULL, _IOLBF, 0);
  srunner_run_all(runner, CK_ENV);
  const int status = test_summary(srunner_ntests_run(runner), srunner_ntests_failed(runner));
  srunner_free(runner);
  return status;
}
