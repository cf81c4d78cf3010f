// Creating, sharing, slicing and aliasing arrays, and what each of them refuses.
#include "support.h"

static const hd_array empty = {0};

TEST(create_gives_aligned_zeros_on_the_host_only) {
  const int64_t sizes[] = {0, 1, 1000, 600000, 1 << 20};
  for (int k = 0; k < COUNT_OF(sizes); k++) {
    hd_array a;
    memset(&a, 0x5a, sizeof a);
    OK(hd_array_create(&a, &Vec, &sizes[k]));
    const double *data = hd_array_host_data(&a);
    ck_assert(data && (uintptr_t)data % 64 == 0);
    for (int64_t i = 0; i < sizes[k]; i++) EXPECT(data[i] == 0, "element %lld", (long long)i);
    ck_assert(hd_array_is_alloc(&a) && hd_array_is_host_alloc(&a) && hd_array_is_contiguous(&a));
    ck_assert(!hd_array_is_device_alloc(&a) && !hd_array_is_host_alias(&a) && !hd_array_device_data(&a));
    hd_array_destroy(&a);
  }
}

TEST(layouts_place_an_element) {
  for (hd_layout layout = HD_LAYOUT_RIGHT; layout <= HD_LAYOUT_STRIDED; layout++) {
    const hd_array_type type = REAL_TYPE("Five", 5, .layout = layout);
    hd_array a;
    OK(hd_array_create_uninit(&a, &type, LIST(3, 4, 5, 6, 7)));
    int64_t flat = 0;
    for (int d = 0; d < 5; d++) flat += (d + 1) * hd_array_stride(&a, d);
    ck_assert_int_eq(flat, layout == HD_LAYOUT_LEFT ? 2083 : 1419);
    ck_assert_int_eq(hd_array_size(&a), 2520);
    hd_array_destroy(&a);
  }
}

TEST(bad_extents_are_refused_and_leave_the_handle) {
  const hd_array_type cube = REAL_TYPE("Cube", 3, .offset = false), u32 = REAL_TYPE("Small", 2, .index = HD_INDEX_U32);
  const hd_array_type i32 = REAL_TYPE("Signed", 3, .index = HD_INDEX_I32), nine = REAL_TYPE("Nine", 9, .offset = false);
  hd_array a = counting(&Vec, LIST(3));
  REFUSED(hd_array_create(&a, &Vec, LIST(-5)), HD_ERR_ARGUMENT);
  MESSAGE_HAS("Vec_create: extent 0 is negative (-5)");
  REFUSED(hd_array_create(&a, &cube, LIST(1 << 22, 1 << 22, 1 << 22)), HD_ERR_ARGUMENT);
  REFUSED(hd_array_create(&a, &u32, LIST(70000, 70000)), HD_ERR_ARGUMENT);
  MESSAGE_HAS("(70000, 70000), the size does not fit the index type u32");
  REFUSED(hd_array_init(&a, &i32, LIST(0, 65536, 32768)), HD_ERR_ARGUMENT);
  MESSAGE_HAS("a stride");
  REFUSED(hd_array_init(&a, &Vec, LIST(INT64_MAX / 4)), HD_ERR_ARGUMENT);
  MESSAGE_HAS("byte count");
  REFUSED(hd_array_create_device(test_queue(), &a, &Triples, LIST(2, 4)), HD_ERR_ARGUMENT);
  MESSAGE_HAS("fixes it at 3");
  REFUSED(hd_array_create(&a, &nine, LIST(1)), HD_ERR_ARGUMENT);
  REFUSED(hd_array_create(&a, NULL, LIST(1)), HD_ERR_ARGUMENT);
  REFUSED(hd_array_create(&a, &Vec, NULL), HD_ERR_ARGUMENT);
  REFUSED(hd_array_create(NULL, &Vec, LIST(1)), HD_ERR_ARGUMENT);
  REFUSED(hd_array_create(&a, &Vec, LIST((int64_t)1 << 56)), HD_ERR_MEMORY);
  REFUSED(hd_array_create_device(test_queue(), &a, &Vec, LIST((int64_t)1 << 56)), HD_ERR_MEMORY);
  ck_assert_int_eq(a.size, 3);
  expect_counting(&a);
  hd_array_destroy(&a);
  OK(hd_array_init(&a, &u32, LIST(65535, 65537)));
  hd_array_destroy(&a);
}

TEST(null_and_empty_handles_answer_and_refuse) {
  hd_array a = {0}, b;
  const hd_array *both[] = {NULL, &a};
  for (int k = 0; k < 2; k++) {
    hd_array *h = (hd_array *)both[k];
    const hd_status status = h ? HD_ERR_STATE : HD_ERR_ARGUMENT;
    double x = 0;
    ck_assert(!hd_array_size(h) && !hd_array_extent(h, 0) && !hd_array_lo(h, 0) && !hd_array_use_count(h));
    ck_assert(!hd_array_is_alloc(h) && !hd_array_is_device_alias(h) && !hd_array_is_contiguous(h));
    ck_assert(!hd_array_host_view(h, HD_READ) && !hd_array_device_view(test_queue(), h, HD_READ));
    REFUSED(hd_array_fill(test_queue(), h, &x), status);
    REFUSED(hd_array_alias_host(h, &x), status);
    REFUSED(hd_array_offset(h, LIST(0)), status);
    REFUSED(hd_array_strides(h, LIST(1)), status);
    REFUSED(hd_array_deep_copy(&b, h), status);
    REFUSED(hd_array_slice(&b, h, LIST(0), LIST(0)), status);
    REFUSED(hd_array_copy_to_device(test_queue(), h), status);
    REFUSED(hd_array_move_to_host(h), status);
    REFUSED(hd_array_copy_out(test_queue(), h, &x, HD_HOST_TO_HOST, 0, 0), status);
    REFUSED(hd_array_save(h, "never.npy"), status);
    hd_array_destroy(h);
  }
}

TEST(shares_are_counted_and_outlive_the_original) {
  hd_array a = counting(&Mat, LIST(2, 3)), b;
  hd_array_share(&a, &a);
  ck_assert_int_eq(hd_array_use_count(&a), 1);
  hd_array_share(&b, &a);
  ck_assert_int_eq(hd_array_use_count(&a), 2);
  ck_assert_ptr_eq(hd_array_host_data(&a), hd_array_host_data(&b));
  DESTROY(&a, &a);
  ck_assert(!a.storage && !a.size && !a.rank && memcmp(a.extent, empty.extent, sizeof a.extent) == 0);
  ck_assert_int_eq(hd_array_use_count(&b), 1);
  expect_counting(&b);
  hd_array_swap(&a, &b);
  hd_array_swap(&a, &a);
  ck_assert(!b.storage && hd_array_extent(&a, 1) == 3 && hd_array_extent(&a, 2) == 0 && hd_array_extent(&a, -1) == 0);
  DESTROY(&a);
}

TEST(a_handle_is_not_copied_or_sliced_onto_itself) {
  hd_array a = counting(&Vec, LIST(4));
  REFUSED(hd_array_deep_copy(&a, &a), HD_ERR_ARGUMENT);
  REFUSED(hd_array_slice(&a, &a, LIST(0), LIST(2)), HD_ERR_ARGUMENT);
  REFUSED(hd_array_copy(test_queue(), &a, &a), HD_ERR_ARGUMENT);
  ck_assert(a.size == 4 && hd_array_use_count(&a) == 1);
  expect_counting(&a);
  DESTROY(&a);
}

TEST(a_deep_copy_of_a_slice_is_dense_and_separate) {
  hd_array a = counting(&Shifted, LIST(4, 5)), copy;
  hd_array part = slice(&a, LIST(1, 2), LIST(3, 5));
  OK(hd_array_deep_copy(&copy, &part));
  fill(test_queue(), &a, -1);
  ck_assert(copy.contiguous && copy.lo[0] == 1 && copy.lo[1] == 2 && copy.stride[0] == 3);
  ck_assert(element(&copy, 0) == 7 && element(&copy, 5) == 14 && hd_array_use_count(&copy) == 1);
  DESTROY(&a, &part, &copy);
}

TEST(slices_keep_indices_only_with_offset) {
  hd_array plain = counting(&Mat, LIST(4, 5)), shifted = counting(&Shifted, LIST(4, 5));
  OK(hd_array_offset(&shifted, LIST(-1, 10)));
  hd_array a = slice(&plain, LIST(1, 2), LIST(3, 4)), b = slice(&shifted, LIST(0, 12), LIST(2, 14));
  hd_array rows = slice(&plain, LIST(1, 0), LIST(3, 5)), none = slice(&plain, LIST(4, 5), LIST(4, 5));
  hd_array again = slice(&b, LIST(1, 12), LIST(2, 14));
  ck_assert(a.lo[0] == 0 && a.lo[1] == 0 && b.lo[0] == 0 && b.lo[1] == 12);
  ck_assert(element(&a, 0) == 7 && element(&b, 3) == 13 && element(&again, 0) == 12);
  ck_assert(!a.contiguous && rows.contiguous && again.contiguous && none.size == 0);
  ck_assert_int_eq(hd_array_use_count(&plain), 4);
  DESTROY(&plain, &shifted, &a, &b, &rows, &none, &again);
}

TEST(bad_slices_and_offsets_are_refused) {
  hd_array a = zeros(&Triples, LIST(4, 3)), shifted = zeros(&Shifted, LIST(2, 2)), part = {0};
  REFUSED(hd_array_slice(&part, &a, LIST(0, 0), LIST(5, 3)), HD_ERR_BOUNDS);
  MESSAGE_HAS("0..5 is not a part of 0..4 in dimension 0");
  REFUSED(hd_array_slice(&part, &a, LIST(-1, 0), LIST(2, 3)), HD_ERR_BOUNDS);
  REFUSED(hd_array_slice(&part, &a, LIST(3, 0), LIST(2, 3)), HD_ERR_BOUNDS);
  REFUSED(hd_array_slice(&part, &a, LIST(0, 1), LIST(4, 3)), HD_ERR_ARGUMENT);
  MESSAGE_HAS("fixed extent");
  REFUSED(hd_array_offset(&a, LIST(1, 0)), HD_ERR_ARGUMENT);
  REFUSED(hd_array_offset(&shifted, LIST(5, INT64_MAX)), HD_ERR_ARGUMENT);
  ck_assert(!part.storage && hd_array_use_count(&a) == 1 && shifted.lo[0] == 0);
  hd_array_share(&part, &shifted);
  OK(hd_array_offset(&part, LIST(7, 8)));
  ck_assert(hd_array_lo(&part, 1) == 8 && hd_array_lo(&shifted, 1) == 0);
  DESTROY(&a, &shifted, &part);
}

TEST(an_alias_is_repointed_and_never_freed) {
  double first[3] = {0, 1, 2}, second[3] = {5, 6, 7}, x = 0;
  hd_array a, shared;
  OK(hd_array_init(&a, &Vec, LIST(3)));
  ck_assert(a.size == 3 && !hd_array_is_alloc(&a) && !hd_array_host_view(&a, HD_READ));
  MESSAGE_HAS("no memory");
  REFUSED(hd_array_fill(test_queue(), &a, &x), HD_ERR_STATE);
  hd_array_share(&shared, &a);
  OK(hd_array_alias_host(&a, first));
  ck_assert(hd_array_is_host_alias(&shared) && hd_array_is_host_alloc(&shared));
  expect_counting(&shared);
  OK(hd_array_alias_host(&a, second));
  ck_assert(element(&shared, 2) == 7);
  DESTROY(&a, &shared);
  ck_assert(first[1] == 1 && second[1] == 6);
}

TEST(bad_aliases_are_refused) {
  double memory[8] = {0};
  hd_array owner = counting(&Vec, LIST(3)), a, none = alias(&Vec, LIST(0), NULL, NULL);
  ck_assert_ptr_nonnull(hd_array_host_view(&none, HD_READ));
  REFUSED(hd_array_alias_host(&owner, memory), HD_ERR_STATE);
  expect_counting(&owner);
  OK(hd_array_init(&a, &Vec, LIST(4)));
  hd_array part = slice(&a, LIST(1), LIST(3));
  REFUSED(hd_array_alias_host(&part, memory), HD_ERR_STATE);
  REFUSED(hd_array_alias_host(&a, NULL), HD_ERR_ARGUMENT);
  REFUSED(hd_array_alias_host(&a, (char *)memory + 4), HD_ERR_ARGUMENT);
  MESSAGE_HAS("not aligned");
  ck_assert(!hd_array_is_alloc(&a));
  DESTROY(&owner, &a, &part, &none);
}

TEST(strides_must_suit_the_layout_and_the_index_type) {
  const hd_array_type small = REAL_TYPE("Small", 2, .layout = HD_LAYOUT_STRIDED, .index = HD_INDEX_U32);
  hd_array right, fixed, any, narrow, shared, owner = zeros(&Strided, LIST(2, 3));
  OK(hd_array_init(&right, &Mat, LIST(2, 3)));
  OK(hd_array_init(&fixed, &Triples, LIST(2, 3)));
  OK(hd_array_init(&any, &Strided, LIST(2, 3)));
  OK(hd_array_init(&narrow, &small, LIST(3, 3)));
  REFUSED(hd_array_strides(&right, LIST(6, 2)), HD_ERR_ARGUMENT);
  MESSAGE_HAS("stride 1 is 2, but the right layout needs 1");
  REFUSED(hd_array_strides(&right, LIST(2, 1)), HD_ERR_ARGUMENT);
  REFUSED(hd_array_strides(&fixed, LIST(4, 1)), HD_ERR_ARGUMENT);
  REFUSED(hd_array_strides(&any, LIST(INT64_MAX / 2, 1)), HD_ERR_ARGUMENT);
  REFUSED(hd_array_strides(&any, LIST(INT64_MIN, 1)), HD_ERR_ARGUMENT);
  REFUSED(hd_array_strides(&narrow, LIST((int64_t)1 << 31, 1)), HD_ERR_ARGUMENT);
  REFUSED(hd_array_strides(&narrow, LIST(-3, 1)), HD_ERR_ARGUMENT);
  REFUSED(hd_array_strides(&owner, LIST(1, 2)), HD_ERR_STATE);
  ck_assert(right.stride[0] == 3 && any.stride[0] == 3);
  OK(hd_array_strides(&right, LIST(8, 1)));
  OK(hd_array_strides(&any, LIST(1, 2)));
  ck_assert(!right.contiguous && any.contiguous);
  hd_array_share(&shared, &any);
  REFUSED(hd_array_strides(&any, LIST(3, 1)), HD_ERR_STATE);
  DESTROY(&right, &fixed, &any, &narrow, &shared, &owner);
}
