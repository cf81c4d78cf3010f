// Which side of an array is current, and exactly what crosses between the two.
#include "support.h"

#include <math.h>

TEST(many_steps_upload_once_and_download_once) {
  hd_queue *q = new_queue(test_device());
  hd_array a = counting(&Vec, LIST(100)), b = zeros(&Vec, LIST(100));
  for (int step = 0; step < 1000; step++) {
    OK(hd_array_copy(q, &b, &a));
    hd_array_swap(&a, &b);
  }
  expect_counting(&a);
  expect_counting(&a);
  EXPECT_MOVED(q, 100, 100);
  DESTROY(&a, &b);
  hd_queue_destroy(q);
}

TEST(what_is_wholly_overwritten_is_not_copied) {
  hd_queue *q = new_queue(test_device());
  const double values[4] = {0, 1, 2, 3};
  hd_array a = zeros(&Vec, LIST(4));
  fill(q, &a, 1);
  view(&a, HD_OVERWRITE);
  ck_assert_ptr_nonnull(hd_array_device_view(q, &a, HD_OVERWRITE));
  OK(hd_array_copy_in(q, &a, values, HD_HOST_TO_HOST, 4, 0));
  EXPECT_MOVED(q, 0, 0);
  OK(hd_array_copy_in(q, &a, values, HD_HOST_TO_DEVICE, 4, 0));
  expect_counting(&a);
  EXPECT_MOVED(q, 4, 4);
  DESTROY(&a);
  hd_queue_destroy(q);
}

TEST(overwriting_a_slice_keeps_the_rest) {
  hd_array a = zeros(&Vec, LIST(10));
  hd_array part = slice(&a, LIST(2), LIST(4));
  fill(test_queue(), &a, 5);
  double *data = view(&part, HD_OVERWRITE);
  data[0] = data[1] = 1;
  ck_assert(element(&a, 0) == 5 && element(&a, 3) == 1 && element(&a, 9) == 5);
  view(&a, HD_READ_WRITE)[9] = 6;
  fill(test_queue(), &part, 2);
  ck_assert(element(&a, 0) == 5 && element(&a, 3) == 2 && element(&a, 9) == 6);
  DESTROY(&a, &part);
}

TEST(create_device_gives_zeros_on_the_device_only) {
  hd_array a, copy;
  OK(hd_array_create_device(test_queue(), &a, &Mat, LIST(3, 5)));
  OK(hd_array_deep_copy(&copy, &a));
  ck_assert(hd_array_is_device_alloc(&a) && hd_array_is_device_alloc(&copy) && !hd_array_is_device_alias(&a));
  ck_assert(hd_array_is_host_alloc(&a) != test_has_two_sides() &&
            hd_array_is_host_alloc(&copy) != test_has_two_sides());
  ck_assert(element(&a, 14) == 0);
  fill(test_queue(), &a, 3);
  ck_assert(element(&copy, 14) == 0);
  DESTROY(&a, &copy);
}

TEST(explicit_copies_serve_kept_pointers) {
  hd_queue *q = new_queue(test_device());
  hd_array a = zeros(&Vec, LIST(4)), shared;
  double *kept = hd_array_host_data(&a), seen = 0;
  hd_array_share(&shared, &a);
  OK(hd_array_copy_to_host(&a));
  OK(hd_array_copy_to_device(q, &a));
  ck_assert(hd_array_is_device_alloc(&shared) && hd_array_device_data(&shared) == hd_array_device_data(&a));
  kept[2] = 7;
  OK(hd_array_copy_to_device(q, &a));
  OK(hd_array_copy_out(q, &shared, &seen, HD_DEVICE_TO_HOST, 1, 2));
  ck_assert(seen == 7);
  OK(hd_array_copy_to_host(&a));
  EXPECT_MOVED(q, 8, 5);
  DESTROY(&a, &shared);
  hd_queue_destroy(q);
}

TEST(an_explicit_copy_never_destroys_newer_data) {
  NEEDS_TWO_SIDES();
  hd_array a = zeros(&Vec, LIST(4));
  fill(test_queue(), &a, 3);
  REFUSED(hd_array_copy_to_device(test_queue(), &a), HD_ERR_STATE);
  MESSAGE_HAS("the device holds newer data");
  view(&a, HD_READ_WRITE)[0] = 4;
  REFUSED(hd_array_copy_to_host(&a), HD_ERR_STATE);
  ck_assert(element(&a, 0) == 4 && element(&a, 1) == 3);
  DESTROY(&a);
}

TEST(a_missing_source_does_nothing) {
  hd_queue *q = new_queue(test_device());
  hd_array shape, device;
  OK(hd_array_init(&shape, &Vec, LIST(4)));
  OK(hd_array_create_device(q, &device, &Vec, LIST(4)));
  OK(hd_array_copy_to_device(q, &shape));
  OK(hd_array_move_to_host(&shape));
  OK(hd_array_copy_to_device(q, &device));
  OK(hd_array_move_to_device(q, &device));
  ck_assert(!hd_array_is_alloc(&shape) && hd_array_is_device_alloc(&device));
  EXPECT_MOVED(q, 0, 0);
  DESTROY(&shape, &device);
  hd_queue_destroy(q);
}

TEST(a_move_frees_the_side_it_leaves) {
  hd_array a = counting(&Mat, LIST(3, 4)), shared;
  hd_array_share(&shared, &a);
  REFUSED(hd_array_move_to_device(test_queue(), &a), HD_ERR_STATE);
  REFUSED(hd_array_move_to_host(&a), HD_ERR_STATE);
  ck_assert(!hd_array_is_device_alloc(&a));
  DESTROY(&shared);
  OK(hd_array_move_to_device(test_queue(), &a));
  ck_assert(hd_array_is_device_alloc(&a) && hd_array_is_host_alloc(&a) != test_has_two_sides());
  OK(hd_array_move_to_host(&a));
  ck_assert(!hd_array_is_device_alloc(&a));
  expect_counting(&a);
  fill(test_queue(), &a, 2);
  OK(hd_array_move_to_device(test_queue(), &a));
  ck_assert(element(&a, 11) == 2);
  DESTROY(&a);
}

TEST(an_empty_array_goes_there_and_back) {
  hd_array a = zeros(&Mat, LIST(3, 0)), copy;
  OK(hd_array_move_to_device(test_queue(), &a));
  fill(test_queue(), &a, 1);
  OK(hd_array_deep_copy(&copy, &a));
  OK(hd_array_copy(test_queue(), &copy, &a));
  OK(hd_array_move_to_host(&a));
  ck_assert(a.extent[0] == 3 && a.extent[1] == 0 && hd_array_host_view(&a, HD_READ));
  DESTROY(&a, &copy);
}

TEST(runs_are_copied_in_all_four_directions) {
  hd_queue *q = test_queue();
  hd_array a = counting(&Vec, LIST(10)), buffer = zeros(&Vec, LIST(4));
  double host[4] = {-1, -2, -3, -4};
  OK(hd_array_copy_in(q, &a, host, HD_HOST_TO_DEVICE, 2, 1));
  OK(hd_array_copy_in(q, &a, host + 2, HD_HOST_TO_HOST, 2, 3));
  double *device = hd_array_device_view(q, &buffer, HD_OVERWRITE);
  OK(hd_array_copy_out(q, &a, device, HD_HOST_TO_DEVICE, 2, 2));
  OK(hd_array_copy_out(q, &a, device + 2, HD_DEVICE_TO_DEVICE, 2, 4));
  OK(hd_array_copy_in(q, &a, device, HD_DEVICE_TO_HOST, 2, 6));
  OK(hd_array_copy_in(q, &a, device + 2, HD_DEVICE_TO_DEVICE, 2, 8));
  double all[10];
  OK(hd_array_copy_out(q, &a, all, HD_DEVICE_TO_HOST, 5, 0));
  OK(hd_array_copy_out(q, &a, all + 5, HD_HOST_TO_HOST, 5, 5));
  const double expected[10] = {0, -1, -2, -3, -4, 5, -2, -3, -4, 5};
  for (int i = 0; i < 10; i++) ck_assert_double_eq(all[i], expected[i]);
  DESTROY(&a, &buffer);
}

TEST(bad_runs_are_refused) {
  hd_queue *q = test_queue();
  double host[10] = {0};
  hd_array a = counting(&Mat, LIST(2, 5));
  hd_array columns = slice(&a, LIST(0, 1), LIST(2, 3));
  REFUSED(hd_array_copy_in(q, &a, host, HD_HOST_TO_DEVICE, 8, 5), HD_ERR_BOUNDS);
  MESSAGE_HAS("8 elements at offset 5 do not fit in 10");
  REFUSED(hd_array_copy_in(q, &a, host, HD_HOST_TO_HOST, INT64_MAX, 5), HD_ERR_BOUNDS);
  REFUSED(hd_array_copy_out(q, &a, host, HD_HOST_TO_HOST, 1, -1), HD_ERR_BOUNDS);
  REFUSED(hd_array_copy_in(q, &a, host, HD_HOST_TO_HOST, -1, 0), HD_ERR_ARGUMENT);
  REFUSED(hd_array_copy_in(q, &a, NULL, HD_HOST_TO_HOST, 1, 0), HD_ERR_ARGUMENT);
  REFUSED(hd_array_copy_in(q, &a, host, (hd_direction)9, 1, 0), HD_ERR_ARGUMENT);
  REFUSED(hd_array_copy_in(q, &columns, host, HD_HOST_TO_HOST, 1, 0), HD_ERR_ARGUMENT);
  ck_assert(!hd_array_host_view(&a, (hd_access)0));
  OK(hd_array_copy_in(q, &a, NULL, HD_HOST_TO_DEVICE, 0, 10));
  ck_assert(!hd_array_is_device_alloc(&a));
  expect_counting(&a);
  DESTROY(&a, &columns);
}

TEST_EACH(the_gaps_of_an_alias_are_never_written, 3) {
  const int64_t strides[][2] = {{1, 3}, {-7, 2}, {5, -2}}, starts[] = {1, 8, 6};
  hd_queue *q = new_queue(test_device());
  double memory[16];
  for (int i = 0; i < 16; i++) memory[i] = i;
  hd_array a = alias(&Strided, LIST(2, 3), strides[_i], memory + starts[_i]), seen = zeros(&Mat, LIST(2, 3));
  OK(hd_array_copy(q, &seen, &a));
  fill(q, &a, -1);
  for (int i = 0; i < 16; i++) memory[i] += memory[i] < 0 ? 0 : 100; // the owner goes on using the gaps
  view(&a, HD_READ);
  EXPECT_MOVED(q, 6, 6);
  for (int p = 0; p < 6; p++) {
    const int64_t at = starts[_i] + offset_of(&a, p);
    ck_assert(element(&seen, p) == (double)at && memory[at] == -1);
    memory[at] = 100 + (double)at;
  }
  for (int i = 0; i < 16; i++) ck_assert_double_eq(memory[i], 100 + i);
  DESTROY(&a, &seen);
  hd_queue_destroy(q);
}

TEST(a_broadcast_alias_is_read_and_not_written) {
  double row[3] = {1, 2, 3}, x = 0;
  hd_array a = alias(&Strided, LIST(1000, 3), LIST(0, 1), row), b = zeros(&Left, LIST(1000, 3));
  OK(hd_array_copy(test_queue(), &b, &a));
  ck_assert(element(&b, 2999) == 3 && element(&b, 1500) == 1);
  REFUSED(hd_array_fill(test_queue(), &a, &x), HD_ERR_OVERLAP);
  DESTROY(&a, &b);
}

TEST(a_device_alias_is_the_only_current_side_for_every_handle) {
  NEEDS_TWO_SIDES();
  hd_array owner = counting(&Vec, LIST(5)), a = zeros(&Vec, LIST(5)), shared;
  hd_array_share(&shared, &a);
  void *device = hd_array_device_view(test_queue(), &owner, HD_READ_WRITE);
  REFUSED(hd_array_alias_device(test_queue(), &owner, device), HD_ERR_STATE);
  OK(hd_array_alias_device(test_queue(), &a, device));
  ck_assert(hd_array_is_device_alias(&shared) && hd_array_device_data(&shared) == device);
  expect_counting(&shared);
  view(&a, HD_READ_WRITE)[0] = 8;
  DESTROY(&a, &shared);
  ck_assert(element(&owner, 0) == 8 && element(&owner, 4) == 4);
  DESTROY(&owner);
}

TEST(the_debug_device_poisons_stale_copies) {
  hd_queue *q = new_queue("debug");
  hd_array a = counting(&Vec, LIST(3));
  const double *host = hd_array_host_data(&a), *device = hd_array_device_view(q, &a, HD_READ);
  ck_assert(host != device && host[2] == 2 && device[2] == 2);
  hd_array_device_view(q, &a, HD_READ_WRITE);
  ck_assert(isnan(host[2]) && device[2] == 2);
  view(&a, HD_READ_WRITE);
  ck_assert(host[2] == 2 && isnan(device[2]));
  DESTROY(&a);
  hd_queue_destroy(q);
}

TEST(a_cpu_queue_works_on_the_host_side) {
  hd_queue *cpu = new_queue("cpu");
  hd_array a = zeros(&Vec, LIST(3)), b = zeros(&Vec, LIST(3));
  fill(test_queue(), &a, 4);
  OK(hd_array_copy(cpu, &b, &a));
  ck_assert(((double *)hd_array_host_data(&b))[2] == 4);
  ck_assert(hd_array_device_view(cpu, &b, HD_READ) == hd_array_host_data(&b));
  EXPECT_MOVED(cpu, 0, 0);
  DESTROY(&a, &b);
  hd_queue_destroy(cpu);
}

TEST(storage_outlives_its_queues) {
  hd_array a = zeros(&Vec, LIST(1000)), b = zeros(&Vec, LIST(1000));
  hd_queue *queues[7];
  for (int k = 0; k < COUNT_OF(queues); k++) queues[k] = new_queue(test_device());
  fill(queues[0], &a, 6);
  for (int k = 0; k < COUNT_OF(queues); k++) OK(hd_array_copy(queues[k], &b, &a));
  for (int k = 0; k < COUNT_OF(queues); k++) hd_queue_destroy(queues[k]);
  ck_assert(element(&a, 999) == 6 && element(&b, 999) == 6);
  fill(test_queue(), &a, 7);
  ck_assert(element(&a, 0) == 7);
  DESTROY(&a, &b);
}
