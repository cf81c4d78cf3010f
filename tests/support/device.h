// For tests that use the runtime: the queue that $HEDDLE_DEVICE names, and assertions on statuses and messages.
#ifndef TESTS_DEVICE_H
#define TESTS_DEVICE_H

#include "harness.h"
#include "heddle.h"

#include <stdlib.h>
#include <string.h>

#define OK(call) REFUSED(call, HD_OK)
#define REFUSED(call, status) expect_status(call, status, #call, __LINE__)

// The thread's last message contains `text`.
#define MESSAGE_HAS(text) EXPECT(strstr(hd_last_error(), text), "\"%s\" is not in: %s", text, hd_last_error())

static inline void expect_status(hd_status got, hd_status wanted, const char *call, int line) {
  EXPECT(got == wanted, "line %d: %s gave status %d, not %d: %s", line, call, (int)got, (int)wanted, hd_last_error());
}

static inline const char *test_device(void) {
  const char *device = getenv("HEDDLE_DEVICE");
  return device && *device ? device : "cpu";
}

static inline bool test_on_cuda(void) { return strncmp(test_device(), "cuda", 4) == 0; }

// Whether the device has memory of its own, so that transfers move bytes.
static inline bool test_has_two_sides(void) { return strcmp(test_device(), "cpu") != 0; }

// One queue for the whole program. Its counters run on from test to test where tests share a process.
static inline hd_queue *test_queue(void) {
  static hd_queue *queue;
  if (!queue) OK(hd_queue_create(&queue, test_device()));
  return queue;
}

#endif
