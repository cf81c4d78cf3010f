// Data crosses between host and device when it must and at no other time. On "cpu" nothing ever crosses.
#include "transfers.h"
#include "support.h"

#include <pthread.h>

enum { N = 1000 };
static hd_stats last;

static void start_counting(void) { last = hd_queue_stats(Q); }

// The elements that have crossed each way since the last call.
#define MOVED(up, down)                                                                                                \
  do {                                                                                                                 \
    EQUAL(hd_queue_stats(Q).bytes_to_device - last.bytes_to_device, test_has_two_sides() ? 8 * (up) : 0);              \
    EQUAL(hd_queue_stats(Q).bytes_to_host - last.bytes_to_host, test_has_two_sides() ? 8 * (down) : 0);                \
    start_counting();                                                                                                  \
  } while (0)

TEST(a_thousand_steps_upload_once_and_download_once) {
  NEW(Vec, a, N);
  SET(Vec, a, i);
  start_counting();
  for (int step = 0; step < 1000; ++step) OK(increment(Q, &a));
  EQUAL(hd_queue_stats(Q).launches - last.launches, 1000);
  MOVED(N, 0);
  SAME(Vec, a, i + 1000);
  SAME(Vec, a, i + 1000);
  MOVED(0, N);
  OK(increment(Q, &a));
  MOVED(0, 0);
}

TEST(what_is_overwritten_or_only_read_does_not_cross_needlessly) {
  NEW(Vec, x, N);
  NEW(Vec, y, N);
  SET(Vec, x, i);
  SET(Vec, y, 5);
  start_counting();
  OK(double_into(Q, &y, &x));
  MOVED(N, 0);
  SAME(Vec, x, i);
  MOVED(0, 0);
  ck_assert_ptr_nonnull(Vec_host_view(&y, HD_OVERWRITE).data);
  OK(Vec_fill(Q, &y, 3));
  MOVED(0, 0);
  SET(Vec, x, 1);
  OK(set_prefix(Q, &x, N));
  MOVED(0, 0);
  SAME(Vec, x, -1);
  SAME(Vec, y, 3);
}

TEST(a_partial_write_keeps_the_rest) {
  NEW(Vec, y, N);
  NEW(Left, m, 4, 4);
  SET(Vec, y, i);
  OK(set_prefix(Q, &y, N - 1));
  SAME(Vec, y, i < N - 1 ? -1 : i);
  SET(Vec, y, i + 1);
  OK(set_some(Q, &y));
  SAME(Vec, y, i % 2 ? i + 1 : -1);
  SET(Vec, y, i + 2);
  OK(set_even(Q, &y));
  SAME(Vec, y, i % 2 ? i + 2 : -1);
  SET(Vec, y, i + 3);
  OK(set_if(Q, &y, false));
  SAME(Vec, y, i + 3);
  SET(Left, m, 5);
  OK(set_diagonal(Q, &m));
  SAME(Left, m, i == j ? -1 : 5);
}

TEST(an_array_read_before_it_is_overwritten_is_uploaded) {
  NEW(Vec, y, N);
  double total;
  SET(Vec, y, 2);
  OK(sum_then_clear(Q, &y, &total));
  EQUAL(total, 2 * N);
  SET(Vec, y, 4);
  OK(double_into(Q, &y, &y));
  SAME(Vec, y, 8);
}

TEST(overwriting_a_slice_keeps_the_rest) {
  NEW(Vec, a, N);
  HANDLE(Vec, part);
  OK(Vec_slice(&part, &a, LIST(10), LIST(20)));
  OK(increment(Q, &a));
  const Vec_view v = Vec_host_view(&part, HD_OVERWRITE);
  for (double *element = Vec_begin(v); element != Vec_end(v); ++element) *element = 7;
  SAME(Vec, a, i >= 10 && i < 20 ? 7 : 1);
  SET(Vec, a, 2);
  OK(set_prefix(Q, &part, 10));
  SAME(Vec, a, i >= 10 && i < 20 ? -1 : 2);
}

TEST(an_array_made_on_the_device_has_no_host_side_until_asked) {
  HANDLE(Vec, a);
  start_counting();
  OK(Vec_create_device(Q, &a, N));
  OK(increment(Q, &a));
  MOVED(0, 0);
  ck_assert(Vec_is_device_alloc(&a));
  ck_assert(Vec_is_host_alloc(&a) == !test_has_two_sides());
  ck_assert((Vec_host_data(&a) == NULL) == test_has_two_sides());
  SAME(Vec, a, 1);
}

TEST(explicit_copies_serve_kept_pointers) {
  NEW(Vec, a, N);
  NEW(Vec, y, N);
  double *kept = WRITE(Vec, a);
  OK(double_into(Q, &y, &a));
  kept[3] = 21;
  start_counting();
  OK(Vec_copy_to_device(Q, &a));
  MOVED(N, 0);
  OK(double_into(Q, &y, &a));
  SAME(Vec, y, i == 3 ? 42 : 0);
  OK(increment(Q, &a));
  REFUSED(Vec_copy_to_device(Q, &a), test_has_two_sides() ? HD_ERR_STATE : HD_OK);
  OK(Vec_copy_to_host(&a));
  EQUAL(kept[3], 22);
}

TEST(a_move_frees_the_side_that_it_leaves) {
  if (!test_has_two_sides()) SKIP("the CPU has one side");
  NEW(Vec, a, N);
  HANDLE(Vec, shared);
  SET(Vec, a, i);
  Vec_share(&shared, &a);
  REFUSED(Vec_move_to_device(Q, &a), HD_ERR_STATE);
  Vec_destroy(&shared);
  OK(Vec_move_to_device(Q, &a));
  ck_assert(!Vec_is_host_alloc(&a) && Vec_is_device_alloc(&a));
  OK(increment(Q, &a));
  OK(Vec_move_to_host(&a));
  ck_assert(Vec_is_host_alloc(&a) && !Vec_is_device_alloc(&a));
  SAME(Vec, a, i + 1);
}

TEST(copy_in_and_out_in_four_directions) {
  const double in[8] = {1, 2, 3, 4, 5, 6, 7, 8};
  double out[10] = {0};
  NEW(Vec, a, 10);
  NEW(Vec, other, 10);
  REFUSED(Vec_copy_in(Q, &a, in, HD_HOST_TO_HOST, 8, 5), HD_ERR_BOUNDS);
  OK(Vec_copy_in(Q, &a, in, HD_HOST_TO_HOST, 2, 0));
  OK(Vec_copy_in(Q, &a, in + 2, HD_HOST_TO_DEVICE, 2, 2));
  OK(Vec_fill(Q, &other, 9));
  const double *on_device = Vec_device_view(Q, &other, HD_READ).data;
  OK(Vec_copy_in(Q, &a, on_device, HD_DEVICE_TO_DEVICE, 2, 4));
  OK(Vec_copy_in(Q, &a, on_device, HD_DEVICE_TO_HOST, 2, 8));
  OK(Vec_copy_out(Q, &a, out, HD_DEVICE_TO_HOST, 9, 1));
  OK(hd_queue_wait(Q));
  for (int i = 0; i < 10; ++i) EQUAL(out[i], LIST(2, 3, 4, 9, 9, 0, 0, 9, 9, 0)[i]);
}

TEST(a_device_side_is_seen_through_every_handle) {
  NEW(Vec, owner, N);
  HANDLE(Vec, a);
  HANDLE(Vec, shared);
  SET(Vec, owner, i);
  OK(Vec_init(&a, N));
  Vec_share(&shared, &a);
  OK(Vec_alias_device(Q, &a, Vec_device_view(Q, &owner, HD_READ_WRITE).data));
  ck_assert(Vec_is_device_alias(&shared));
  ck_assert_ptr_eq(Vec_device_data(&shared), Vec_device_data(&owner));
  OK(increment(Q, &shared));
  SAME(Vec, a, i + 1);
}

TEST(an_empty_array_goes_to_the_device_and_back) {
  NEW(Field, a, 3, 0);
  OK(Field_copy_to_device(Q, &a));
  OK(Field_copy_to_host(&a));
  EQUAL(Field_extent(&a, 0), 3);
  EQUAL(Field_extent(&a, 1), 0);
}

TEST(storage_orders_its_uses_across_queues_and_outlives_them) {
  NEW(Vec, a, test_large(1000003, 1003));
  for (int round = 0; round < 10; ++round) {
    hd_queue *other = NULL;
    OK(hd_queue_create(&other, test_device()));
    OK(increment(Q, &a));
    OK(double_into(other, &a, &a));
    hd_queue_destroy(other);
  }
  SAME(Vec, a, 2046);
}

static void *work_on_shared_input(void *input) {
  NEW(Vec, y, N);
  HANDLE(Vec, x);
  Vec_share(&x, input);
  for (int round = 0; round < 50; ++round) {
    double total = 0;
    OK(double_into(Q, &y, &x));
    OK(sum_then_clear(Q, &y, &total));
    EQUAL(total, N * (N - 1));
  }
  return NULL;
}

TEST(host_threads_may_share_a_queue_and_an_input) {
  NEW(Vec, x, N);
  SET(Vec, x, i);
  OK(hd_queue_wait(Q));
  pthread_t threads[4];
  for (int t = 0; t < 4; ++t) ck_assert_int_eq(pthread_create(&threads[t], NULL, work_on_shared_input, &x), 0);
  for (int t = 0; t < 4; ++t) pthread_join(threads[t], NULL);
  EQUAL(Vec_use_count(&x), 1);
}
