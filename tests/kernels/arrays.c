// The typed array functions: shapes, handles, views, slices, aliases and files.
#include "arrays.h"
#include "support.h"

#include <stdio.h>

_Static_assert(Field_rank == 2 && Left5_rank == 5, "ranks are constants");
_Static_assert(_Generic((Blocks_value)0, int32_t : 1, default : 0), "Blocks_value is the element type");
_Static_assert(_Generic((Small_index)0, uint32_t : 1, default : 0), "Small_index is the index type");
_Static_assert(sizeof(Field) == sizeof(hd_array), "a handle has one member");

TEST(create_gives_zeros_on_the_host) {
  NEW(Blocks, a, 5);
  EQUAL(Blocks_size(&a), 60);
  for (int d = 0; d < 3; ++d) EQUAL(Blocks_extent(&a, d), 5 - d);
  EQUAL(Blocks_use_count(&a), 1);
  ck_assert(Blocks_is_alloc(&a) && Blocks_is_host_alloc(&a) && Blocks_is_contiguous(&a));
  ck_assert(!Blocks_is_host_alias(&a) && !Blocks_is_device_alias(&a));
  SAME(Blocks, a, 0);
  const Blocks_view v = Blocks_host_view(&a, HD_READ);
  EQUAL(Blocks_at(v, 4, 2, 1) - v.data, 55);
}

TEST(a_handle_is_filled_without_being_read) {
  Vec a, b;
  memset(&a, 0xab, sizeof a);
  memset(&b, 0xab, sizeof b);
  OK(Vec_create_uninit(&a, 3));
  Vec_share(&b, &a);
  EQUAL(Vec_use_count(&a), 2);
  Vec_destroy(&a);
  Vec_destroy(&a);
  ck_assert(!Vec_is_alloc(&a) && Vec_is_alloc(&b));
  EQUAL(Vec_size(&a), 0);
  Vec_destroy(&b);
}

TEST(element_order_follows_the_layout) {
  NEW(Left5, left, 3, 4, 5, 6, 7);
  NEW(Right5, right, 3, 4, 5, 6, 7);
  const Left5_view l = Left5_host_view(&left, HD_READ);
  const Right5_view r = Right5_host_view(&right, HD_READ);
  EQUAL(Left5_at(l, 1, 2, 3, 4, 5) - l.data, 2083);
  EQUAL(Right5_at(r, 1, 2, 3, 4, 5) - r.data, 1419);
  EQUAL(Left5_at_index(l, LIST(1, 2, 3, 4, 5)) - l.data, 2083);
  EQUAL(Left5_end(l) - Left5_begin(l), 2520);
  ck_assert_ptr_eq(Left5_first(l), l.data);
  ck_assert_ptr_eq(Left5_last(l), Left5_at(l, 2, 3, 4, 5, 6));
}

TEST(impossible_shapes_are_refused) {
  HANDLE(Vec, v);
  HANDLE(Cube, c);
  HANDLE(Small, s);
  REFUSED(Vec_create(&v, -5), HD_ERR_ARGUMENT);
  MESSAGE_HAS("-5");
  REFUSED(Cube_create(&c, 1 << 22, 1 << 22, 1 << 22), HD_ERR_ARGUMENT);
  REFUSED(Small_create(&s, 70000, 70000), HD_ERR_ARGUMENT);
  ck_assert(!Vec_is_alloc(&v) && !Cube_is_alloc(&c) && !Small_is_alloc(&s));
}

TEST(lower_bounds_belong_to_the_handle) {
  NEW(Field, a, 3, 4);
  HANDLE(Field, b);
  Field_share(&b, &a);
  OK(Field_offset(&b, -1, 10));
  EQUAL(Field_lo(&a, 1), 0);
  EQUAL(Field_lo(&b, 1), 10);
  *Field_at(Field_host_view(&b, HD_READ_WRITE), 0, 12) = 5;
  SAME(Field, a, i == 1 && j == 2 ? 5 : 0);
}

TEST(shallow_and_deep_copies_and_swap) {
  NEW(Vec, a, 10);
  NEW(Vec, other, 3);
  HANDLE(Vec, shallow);
  HANDLE(Vec, deep);
  OK(increment(Q, &a));
  Vec_share(&shallow, &a);
  OK(Vec_deep_copy(&deep, &a));
  OK(increment(Q, &shallow));
  SAME(Vec, a, 2);
  SAME(Vec, deep, 1);
  Vec_swap(&a, &other);
  EQUAL(Vec_size(&a), 3);
  EQUAL(Vec_use_count(&other), 2);
  SAME(Vec, other, 2);
}

TEST(copying_a_handle_onto_itself_keeps_the_data) {
  NEW(Vec, a, 10);
  SET(Vec, a, i);
  Vec_share(&a, &a);
  REFUSED(Vec_deep_copy(&a, &a), HD_ERR_ARGUMENT);
  REFUSED(Vec_slice(&a, &a, LIST(0), LIST(5)), HD_ERR_ARGUMENT);
  EQUAL(Vec_use_count(&a), 1);
  EQUAL(Vec_size(&a), 10);
  SAME(Vec, a, i);
}

TEST(slices_keep_their_indices_only_with_offset) {
  NEW(Field, field, 5, 6);
  NEW(Left, left, 5, 6);
  HANDLE(Field, kept);
  HANDLE(Left, restarted);
  SET(Field, field, 10 * i + j);
  SET(Left, left, 10 * i + j);
  OK(Field_slice(&kept, &field, LIST(1, 2), LIST(4, 5)));
  OK(Left_slice(&restarted, &left, LIST(1, 2), LIST(4, 5)));
  Field_destroy(&field);
  ck_assert(!Field_is_contiguous(&kept));
  SAME(Field, kept, 10 * i + j);
  SAME(Left, restarted, 10 * i + j + 12);
  const Field_view v = Field_host_view(&kept, HD_READ);
  EQUAL(*Field_first(v), 12);
  EQUAL(*Field_last(v), 34);
  OK(Left_fill(Q, &restarted, -1));
  SAME(Left, left, i >= 1 && i < 4 && j >= 2 && j < 5 ? -1 : 10 * i + j);
}

TEST(bad_slices_are_refused) {
  NEW(Blocks, a, 5);
  HANDLE(Blocks, part);
  REFUSED(Blocks_slice(&part, &a, LIST(0, 0, 0), LIST(6, 4, 3)), HD_ERR_BOUNDS);
  ck_assert_int_ne(Blocks_slice(&part, &a, LIST(0, 0, 0), LIST(5, 3, 3)), HD_OK);
  MESSAGE_HAS("fixed");
  OK(Blocks_slice(&part, &a, LIST(2, 0, 0), LIST(5, 4, 3)));
  EQUAL(Blocks_size(&part), 36);
}

TEST(an_alias_writes_nothing_between_its_strides) {
  static double memory[40];
  for (int s = 0; s < 40; ++s) memory[s] = -5;
  HANDLE(Strided, a);
  OK(Strided_init(&a, 3, 4));
  ck_assert(!Strided_is_alloc(&a));
  OK(Strided_strides(&a, LIST(2, 10)));
  OK(Strided_alias_host(&a, memory));
  ck_assert(Strided_is_host_alias(&a));
  ck_assert_ptr_eq(Strided_host_data(&a), memory);
  OK(set_strided(Q, &a));
  memory[1] = -6;
  ck_assert_ptr_eq(Strided_host_view(&a, HD_READ).data, memory);
  for (int s = 0; s < 40; ++s) {
    const int row = s % 10 / 2, column = s / 10;
    EQUAL(memory[s], s % 2 == 0 && row < 3 ? 10 * row + column : s == 1 ? -6 : -5);
  }
}

TEST(an_alias_may_be_pointed_elsewhere_but_owned_memory_may_not) {
  static double first[4] = {1, 1, 1, 1}, second[4] = {7, 7, 7, 7};
  HANDLE(Vec, a);
  NEW(Vec, owner, 4);
  OK(Vec_init(&a, 4));
  OK(Vec_alias_host(&a, first));
  OK(increment(Q, &a));
  OK(Vec_alias_host(&a, second));
  OK(increment(Q, &a));
  SAME(Vec, a, 8);
  EQUAL(first[0], 2);
  REFUSED(Vec_alias_host(&owner, first), HD_ERR_STATE);
}

TEST(copies_by_position_between_layouts) {
  NEW(Field, right, 37, 45);
  NEW(Left, left, 37, 45);
  NEW(Left, wrong, 45, 37);
  OK(Field_offset(&right, 5, -5));
  SET(Field, right, p);
  OK(hd_array_copy(Q, &left.base, &right.base));
  SAME(Left, left, p);
  REFUSED(hd_array_copy(Q, &wrong.base, &right.base), HD_ERR_BOUNDS);
}

static const char *scratch_file(void) {
  static char path[4096];
  snprintf(path, sizeof path, "%s/heddle test.npy", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
  return path;
}

TEST(a_left_array_loads_as_a_right_one) {
  NEW(Left, left, 3, 5);
  HANDLE(Field, right);
  HANDLE(Vec, wrong_rank);
  HANDLE(Small, wrong_type);
  SET(Left, left, 10 * i + j);
  OK(Left_save(&left, scratch_file()));
  OK(Field_load(&right, scratch_file()));
  EQUAL(Field_extent(&right, 1), 5);
  SAME(Field, right, 10 * i + j);
  ck_assert_int_ne(Vec_load(&wrong_rank, scratch_file()), HD_OK);
  MESSAGE_HAS("rank");
  ck_assert_int_ne(Small_load(&wrong_type, scratch_file()), HD_OK);
  remove(scratch_file());
  REFUSED(Vec_load(&wrong_rank, scratch_file()), HD_ERR_IO);
}

TEST_EACH(save_takes_the_newer_side, 2) {
  NEW(Vec, a, 5);
  HANDLE(Vec, loaded);
  OK(Vec_copy_to_device(Q, &a));
  if (_i) SET(Vec, a, 1);
  if (!_i) OK(increment(Q, &a));
  OK(Vec_save(&a, scratch_file()));
  OK(Vec_load(&loaded, scratch_file()));
  SAME(Vec, loaded, 1);
  remove(scratch_file());
}
