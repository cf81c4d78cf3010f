// The user's memory gets what the device wrote, and aliases that overlap see each other's writes.
#include "support.h"

TEST(newer_data_are_written_back_when_an_alias_ends) {
  double first[2] = {1, 2}, second[4] = {3, 4, 5, 6}, third[1] = {0};
  hd_array a = alias(&Strided, LIST(1, 2), LIST(1, 1), first), shared;
  fill(test_queue(), &a, 8);
  OK(hd_array_alias_host(&a, second));
  ck_assert(first[0] == 8 && first[1] == 8 && element(&a, 1) == 4);
  fill(test_queue(), &a, 7);
  OK(hd_array_alias_host(&a, second));
  ck_assert(second[0] == 7);
  fill(test_queue(), &a, 9);
  hd_array_share(&shared, &a);
  DESTROY(&a, &shared);
  ck_assert(second[0] == 9 && second[1] == 9 && second[2] == 5);

  a = alias(&Vec, LIST(1), NULL, third);
  fill(test_queue(), &a, 2);
  OK(hd_array_move_to_device(test_queue(), &a));
  ck_assert(third[0] == 2);
  DESTROY(&a);
}

TEST(an_alias_outlives_its_queue_and_one_that_was_only_read_is_left_alone) {
  hd_queue *q = new_queue(test_device());
  double written[1] = {1}, read[1] = {2};
  hd_array a = alias(&Vec, LIST(1), NULL, written), b = alias(&Vec, LIST(1), NULL, read);
  OK(hd_array_copy(q, &a, &b));
  hd_queue_destroy(q);
  read[0] = 3;
  DESTROY(&a, &b);
  ck_assert(written[0] == 2 && read[0] == 3);
}

// What a kernel on `q` would read.
static void expect_on(hd_queue *q, const hd_array *a, const double *wanted, int64_t stride) {
  hd_array copy = zeros(&Mat, a->extent);
  OK(hd_array_copy(q, &copy, a));
  const double *got = view(&copy, HD_READ);
  for (int64_t p = 0; p < a->size; p++)
    EXPECT(got[p] == wanted[p * stride], "element %d is %g, not %g", (int)p, got[p], wanted[p * stride]);
  DESTROY(&copy);
}

enum { LENGTH = 48, ALIASES = 80 };

typedef struct window {
  hd_array array;
  int64_t first, stride;
} window;

// The memory is the host side of an array of Heddle's, or its device side, and that array takes part too.
TEST_EACH(random_uses_of_overlapping_aliases_agree_with_plain_memory, 2) {
  hd_queue *queues[] = {test_queue(), new_queue(test_device()), new_queue("cpu")};
  double model[LENGTH] = {0};
  window windows[ALIASES] = {{zeros(&Strided, LIST(1, LENGTH)), 0, 1}};
  const hd_array *owner = &windows[0].array;
  double *memory = _i ? hd_array_device_view(queues[0], owner, HD_READ) : view(owner, HD_READ);
  for (int round = 0; round < test_large(4000, 600); round++) {
    window *w = &windows[test_random_int(0, round % 2 ? 3 : ALIASES - 1)];
    hd_queue *q = queues[test_random_int(0, 2)];
    if (w != windows && (!w->array.storage || test_random_int(0, 9) == 0)) {
      DESTROY(&w->array);
      w->first = test_random_int(0, 15);
      w->stride = test_random_int(1, 2);
      OK(hd_array_init(&w->array, &Strided, LIST(1, test_random_int(1, 16))));
      OK(hd_array_strides(&w->array, LIST(1, w->stride)));
      OK(_i ? hd_array_alias_device(queues[0], &w->array, memory + w->first)
            : hd_array_alias_host(&w->array, memory + w->first));
    }
    double *wanted = model + w->first;
    const int64_t action = test_random_int(0, 9), last = w->array.size - 1;
    if (action == 0) {
      fill(q, &w->array, round);
      for (int64_t p = 0; p <= last; p++) wanted[p * w->stride] = round;
    } else if (action == 1) {
      view(&w->array, HD_READ_WRITE)[last * w->stride] = wanted[last * w->stride] = round;
    } else if (action == 2) {
      hd_array copy;
      OK(hd_array_deep_copy(&copy, &w->array));
      expect_on(q, &copy, wanted, w->stride);
      DESTROY(&copy);
    } else {
      expect_on(q, &w->array, wanted, w->stride);
    }
  }
  for (int k = 1; k < ALIASES; k++) DESTROY(&windows[k].array);
  expect_on(queues[2], owner, model, 1);
  DESTROY(&windows[0].array);
  for (int k = 1; k < COUNT_OF(queues); k++) hd_queue_destroy(queues[k]);
}

TEST(aliases_that_interleave_or_are_only_read_move_once) {
  hd_queue *q = new_queue(test_device());
  double memory[8] = {0}, table[4] = {0};
  hd_array even = alias(&Strided, LIST(1, 4), LIST(1, 2), memory),
           odd = alias(&Strided, LIST(1, 4), LIST(1, 2), memory + 1);
  hd_array first = alias(&Mat, LIST(1, 4), NULL, table), second = alias(&Mat, LIST(1, 4), NULL, table);
  for (int round = 0; round < 3; round++) {
    OK(hd_array_copy(q, &even, &first));
    OK(hd_array_copy(q, &odd, &second));
  }
  EXPECT_MOVED(q, 8, 0);
  DESTROY(&even, &odd, &first, &second);
  EXPECT_MOVED(q, 8, 8);
  hd_queue_destroy(q);
}

TEST(one_call_cannot_write_two_copies_of_the_same_memory) {
  double memory[4] = {0};
  hd_array a = alias(&Vec, LIST(4), NULL, memory), b = alias(&Vec, LIST(4), NULL, memory);
  hd_array low = slice(&a, LIST(0), LIST(2)), high = slice(&b, LIST(2), LIST(4));
  hd_operand operands[] = {{"low", &low, HD_READ_WRITE, NULL}, {"high", &high, HD_READ_WRITE, NULL}};
  hd_call call;
  OK(hd_call_open(&call, test_queue(), "both", operands, 2));
  OK(hd_call_disjoint(&call, NULL));
  REFUSED(hd_call_begin(&call), test_has_two_sides() ? HD_ERR_OVERLAP : HD_OK);
  if (!test_has_two_sides()) OK(hd_call_end(&call, HD_OK));
  DESTROY(&a, &b, &low, &high);
}
