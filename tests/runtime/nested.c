// Arrays of arrays: ownership, transfers all the way down, and the tables that kernels read.
#include "support.h"

static hd_array *handles(const hd_array *a) { return hd_array_host_view(a, HD_READ_WRITE); }

// Element i counts up to i + 1, except that the last is an empty handle.
static hd_array ragged(int64_t count) {
  const hd_array a = zeros(&Ragged, &count);
  for (int64_t i = 0; i + 1 < count; i++) handles(&a)[i] = counting(&Vec, LIST(i + 1));
  return a;
}

static hd_array forest(void) {
  const hd_array a = zeros(&Forest, LIST(2));
  handles(&a)[0] = ragged(3);
  handles(&a)[1] = ragged(4);
  return a;
}

static hd_array *leaf(const hd_array *a, int i, int j) { return &handles(&handles(a)[i])[j]; }

TEST(the_outer_array_owns_its_elements) {
  hd_array a = forest(), kept, uninitialised;
  hd_array_share(&kept, leaf(&a, 1, 2));
  DESTROY(&a);
  ck_assert_int_eq(hd_array_use_count(&kept), 1);
  OK(hd_array_create_uninit(&uninitialised, &Ragged, LIST(5)));
  OK(hd_array_fill(test_queue(), &uninitialised, &kept));
  OK(hd_array_fill(test_queue(), &uninitialised, &handles(&uninitialised)[0]));
  ck_assert_int_eq(hd_array_use_count(&kept), 6);
  DESTROY(&uninitialised);
  expect_counting(&kept);
  DESTROY(&kept);
}

TEST(transfers_and_copies_go_all_the_way_down) {
  hd_queue *q = new_queue(test_device());
  hd_array a = forest(), copy;
  OK(hd_array_move_to_device(q, &a));
  EXPECT_MOVED(q, 9, 0);
  ck_assert(hd_array_is_device_alloc(&a) && hd_array_is_host_alloc(leaf(&a, 1, 2)) != test_has_two_sides());
  OK(hd_array_deep_copy(&copy, &a));
  fill(q, leaf(&a, 1, 2), 8);
  OK(hd_array_copy_to_host(&a));
  EXPECT_MOVED(q, 9, 9);
  ck_assert(((double *)hd_array_host_data(leaf(&a, 1, 2)))[2] == 8);
  OK(hd_array_move_to_host(&copy));
  ck_assert(!hd_array_is_device_alloc(leaf(&copy, 1, 2)) && !leaf(&copy, 1, 3)->storage);
  expect_counting(leaf(&copy, 1, 2));
  DESTROY(&a, &copy);
  hd_queue_destroy(q);
}

TEST(one_inner_refusal_stops_the_whole_transfer) {
  hd_array a = ragged(4), shared;
  double x = 0;
  hd_array_share(&shared, &handles(&a)[2]);
  REFUSED(hd_array_move_to_device(test_queue(), &a), HD_ERR_STATE);
  MESSAGE_HAS("element 2: the storage is shared");
  ck_assert(!hd_array_is_device_alloc(&handles(&a)[0]));
  REFUSED(hd_array_copy_out(test_queue(), &a, &x, HD_HOST_TO_HOST, 0, 0), HD_ERR_ARGUMENT);
  REFUSED(hd_array_alias_device(test_queue(), &a, &x), HD_ERR_ARGUMENT);
  REFUSED(hd_array_save(&a, "never.npy"), HD_ERR_ARGUMENT);
  handles(&a)[3] = zeros(&Mat, LIST(1, 1));
  ck_assert_ptr_null(hd_array_device_view(test_queue(), &a, HD_READ));
  MESSAGE_HAS("element 3: it is an array of the wrong type");
  DESTROY(&a, &shared);
}

// What a generated kernel would do: adds 1 to every element of a forest through its tables, and counts them.
static int64_t increment(hd_queue *q, const hd_array *a) {
  hd_operand operand = {"a", a, HD_READ_WRITE, NULL};
  hd_call call;
  int64_t count = 0;
  OK(hd_call_open(&call, q, "increment", &operand, 1));
  OK(hd_call_begin(&call));
  struct row {
    void *first;
    int64_t extent, stride, lo;
  } const *trees = operand.data;
  for (int64_t i = 0; i < a->size; i++)
    for (int64_t j = 0; j < trees[i].extent; j++) {
      const struct row *row = (const struct row *)trees[i].first + j;
      for (int64_t k = 0; k < row->extent; k++, count++) ((double *)row->first)[k * row->stride] += 1;
    }
  OK(hd_call_end(&call, HD_OK));
  return count;
}

TEST_EACH(tables_follow_the_handles, 2) {
  hd_queue *q = new_queue(_i ? "debug" : "cpu");
  hd_array a = forest();
  hd_array second = slice(&a, LIST(1), LIST(2));
  ck_assert_int_eq(increment(q, &a), 9);
  ck_assert_int_eq(increment(q, &second), 6);
  ck_assert_int_eq(hd_queue_stats(q).bytes_to_device, _i ? 72 : 0);
  view(leaf(&a, 0, 1), HD_READ_WRITE)[0] = 50;
  *leaf(&a, 1, 3) = counting(&Vec, LIST(10));
  ck_assert_int_eq(increment(q, &a), 19);
  ck_assert_int_eq(hd_queue_stats(q).bytes_to_device, _i ? 72 + 16 + 80 : 0);
  ck_assert(element(leaf(&a, 0, 1), 0) == 51 && element(leaf(&a, 1, 2), 2) == 5 && element(leaf(&a, 1, 3), 9) == 10);
  DESTROY(&a, &second);
  hd_queue_destroy(q);
}

TEST(overlap_reaches_inner_arrays) {
  hd_array a = ragged(5), b = ragged(5);
  OK(overlap(&a, &b, false));
  OK(overlap(&b, &handles(&a)[1], false));
  OK(overlap(&a, &a, true));
  REFUSED(overlap(&a, &a, false), HD_ERR_OVERLAP);
  REFUSED(overlap(&a, &handles(&a)[1], true), HD_ERR_OVERLAP);
  handles(&b)[4] = slice(&handles(&a)[3], LIST(2), LIST(3));
  REFUSED(overlap(&a, &b, true), HD_ERR_OVERLAP);
  DESTROY(&a, &b);
}

static hd_status open_for(const hd_array *a, hd_access mode) {
  hd_operand operand = {"a", a, mode, NULL};
  hd_call call;
  return hd_call_open(&call, test_queue(), "number", &operand, 1);
}

TEST(inner_arrays_that_share_elements_are_only_read) {
  hd_array a = ragged(4), f = forest();
  double memory[4] = {0};
  handles(&a)[3] = slice(&handles(&a)[2], LIST(2), LIST(3));
  REFUSED(open_for(&a, HD_READ_WRITE), HD_ERR_OVERLAP);
  MESSAGE_HAS("number: a: the array is written, but two of its inner arrays share elements");
  OK(open_for(&a, HD_READ));
  DESTROY(&handles(&a)[2], &handles(&a)[3]);
  handles(&a)[2] = alias(&Vec, LIST(2), NULL, memory);
  handles(&a)[3] = alias(&Vec, LIST(2), NULL, memory + 2);
  OK(open_for(&a, HD_READ_WRITE));
  OK(hd_array_alias_host(&handles(&a)[3], memory + 1));
  REFUSED(open_for(&a, HD_READ_WRITE), HD_ERR_OVERLAP);

  OK(open_for(&f, HD_READ_WRITE));
  DESTROY(&handles(&f)[1]);
  hd_array_share(&handles(&f)[1], &handles(&f)[0]);
  REFUSED(open_for(&f, HD_READ_WRITE), HD_ERR_OVERLAP);
  DESTROY(&a, &f);
}

TEST(the_columns_of_one_matrix_may_be_written) {
  enum { COLUMNS = 2000 };
  static const hd_array_type Columns = NESTED_TYPE("Columns", Mat);
  hd_array matrix = zeros(&Mat, LIST(3, COLUMNS)), a = zeros(&Columns, LIST(COLUMNS));
  for (int j = 0; j < COLUMNS; j++) handles(&a)[j] = slice(&matrix, LIST(0, j), LIST(3, j + 1));
  OK(open_for(&a, HD_READ_WRITE));
  DESTROY(&handles(&a)[5]);
  handles(&a)[5] = slice(&matrix, LIST(2, 77), LIST(3, 78));
  REFUSED(open_for(&a, HD_READ_WRITE), HD_ERR_OVERLAP);
  DESTROY(&a, &matrix);
}

// Expects a kernel to find row i with this size and first element, in enough calls that the last relies on a survey.
static void expect_row(hd_queue *q, const hd_array *a, hd_access mode, int64_t i, int64_t size, double first) {
  for (int calls = 0; calls < 4; calls++) {
    hd_operand operand = {"a", a, mode, NULL};
    hd_call call;
    OK(hd_call_open(&call, q, "expect_row", &operand, 1));
    OK(hd_call_begin(&call));
    const int64_t *row = (const int64_t *)operand.data + i * HD_ROW_WORDS(1);
    ck_assert_int_eq(row[1], size);
    int64_t total = 0, greatest = 0;
    for (int64_t p = 0; p < a->size; p++) {
      const int64_t count = ((const hd_array *)hd_array_host_data(a))[p].size;
      total += count;
      if (count > greatest) greatest = count;
    }
    const hd_row_sizes sizes = hd_call_row_sizes(&call, operand.data);
    ck_assert(sizes.mean == total / a->size && sizes.greatest == greatest);
    if (size > 0) ck_assert(*(const double *)(intptr_t)row[0] == first);
    OK(hd_call_end(&call, HD_OK));
  }
}

static void exchange(hd_array *a, hd_array *b) {
  const hd_array held = *a;
  *a = *b;
  *b = held;
}

TEST_EACH(repeated_calls_see_handles_moved_by_assignment, 2) {
  hd_queue *q = new_queue(_i ? "debug" : "cpu");
  hd_array a = ragged(4), other = counting(&Vec, LIST(3)), *kept = handles(&a);
  view(&other, HD_READ_WRITE)[0] = 70;
  view(&other, HD_READ_WRITE)[1] = 71;
  view(&kept[2], HD_READ_WRITE)[0] = 20;
  hd_array front = slice(&other, LIST(0), LIST(2)), back = slice(&other, LIST(1), LIST(3));
  hd_array tail = slice(&a, LIST(2), LIST(4));
  expect_row(q, &a, HD_READ, 2, 3, 20);
  exchange(&kept[2], &other);
  expect_row(q, &a, HD_READ, 2, 3, 70);
  exchange(&kept[2], &front);
  expect_row(q, &a, HD_READ, 2, 2, 70);
  exchange(&kept[2], &back);
  expect_row(q, &a, HD_READ, 2, 2, 71);
  exchange(&kept[2], &back);
  expect_row(q, &tail, HD_READ, 0, 2, 70);
  exchange(&kept[2], &back);
  expect_row(q, &a, HD_READ, 2, 2, 71);
  exchange(&kept[2], &kept[3]);
  expect_row(q, &a, HD_READ, 2, 0, 0);
  DESTROY(&a, &other, &front, &back, &tail);
  hd_queue_destroy(q);
}

TEST_EACH(repeated_calls_see_changes_to_inner_storage, 2) {
  hd_queue *q = new_queue(_i ? "debug" : "cpu"), *elsewhere = new_queue("debug");
  hd_array a = ragged(3), *kept = handles(&a);
  double memory[2] = {5, 6};
  view(&kept[1], HD_READ_WRITE)[0] = 1;
  expect_row(q, &a, HD_READ, 1, 2, 1);
  view(&kept[1], HD_READ_WRITE)[0] = 2;
  expect_row(q, &a, HD_READ, 1, 2, 2);
  fill(elsewhere, &kept[1], 3);
  expect_row(q, &a, HD_READ, 1, 2, 3);
  expect_row(q, &a, HD_READ_WRITE, 1, 2, 3);
  ck_assert(element(&kept[1], 0) == 3);
  OK(hd_array_move_to_host(&a));
  expect_row(q, &a, HD_READ, 1, 2, 3);
  kept[2] = alias(&Vec, LIST(1), NULL, memory);
  expect_row(q, &a, HD_READ, 2, 1, 5);
  OK(hd_array_alias_host(&kept[2], memory + 1));
  expect_row(q, &a, HD_READ, 2, 1, 6);
  hd_array peer = alias(&Vec, LIST(2), NULL, memory);
  fill(elsewhere, &peer, 7);
  expect_row(q, &a, HD_READ, 2, 1, 7);
  DESTROY(&a, &peer);
  hd_queue_destroy(q);
  hd_queue_destroy(elsewhere);
}

TEST(repeated_calls_see_new_overlap) {
  hd_queue *q = new_queue("cpu");
  hd_array a = ragged(3), b = ragged(3), *in_a = handles(&a), *in_b = handles(&b);
  expect_row(q, &a, HD_READ_WRITE, 2, 0, 0);
  expect_row(q, &b, HD_READ_WRITE, 2, 0, 0);
  OK(overlap(&a, &b, false));
  REFUSED(overlap(&in_a[1], &a, false), HD_ERR_OVERLAP);
  // Each list has had the array to itself, and looks as it did then.
  exchange(&in_a[1], &in_b[2]);
  expect_row(q, &b, HD_READ_WRITE, 1, 2, element(&in_b[1], 0));
  hd_array_share(&in_a[1], &in_b[2]);
  REFUSED(overlap(&a, &b, false), HD_ERR_OVERLAP);
  expect_row(q, &a, HD_READ_WRITE, 2, 0, 0);
  hd_array_share(&in_a[2], &in_a[0]);
  REFUSED(open_for(&a, HD_READ_WRITE), HD_ERR_OVERLAP);
  DESTROY(&a, &b);
  hd_queue_destroy(q);
}
