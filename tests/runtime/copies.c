// hd_array_copy and fill between random views of every element size, against one loop over the elements.
#include "support.h"

typedef struct subject {
  hd_array whole, view;
} subject;

// A view with the given extents, in a random layout, cut out of a larger array of random bytes.
static subject random_subject(int rank, const int64_t extent[], size_t bytes, int64_t margin) {
  const hd_array_type type = {
      .name = "Any", .rank = rank, .layout = (hd_layout)test_random_int(0, 1), .element_size = bytes};
  int64_t whole[HD_MAX_RANK], lo[HD_MAX_RANK], hi[HD_MAX_RANK];
  for (int d = 0; d < rank; d++) {
    lo[d] = test_random_int(0, margin);
    hi[d] = lo[d] + extent[d];
    whole[d] = hi[d] + test_random_int(0, margin);
  }
  subject s = {.whole = zeros(&type, whole)};
  unsigned char *data = hd_array_host_view(&s.whole, HD_OVERWRITE);
  const uint64_t seed = test_random() | 1;
  for (size_t i = 0; i < (size_t)s.whole.size * bytes; i++) data[i] = (unsigned char)((i + 1) * seed >> 56);
  s.view = slice(&s.whole, lo, hi);
  return s;
}

// Copies `from` to `to`, or fills `to` with the first element of `from`, and checks every byte around it too.
static void check_and_destroy(subject to, subject from, bool fills) {
  const size_t bytes = to.view.type->element_size, all = (size_t)to.whole.size * bytes;
  char *expected = malloc(all);
  const char *source = hd_array_host_view(&from.view, HD_READ);
  memcpy(expected, hd_array_host_data(&to.whole), all);
  for (int64_t p = 0; p < to.view.size; p++)
    memcpy(expected + to.view.byte_offset + (size_t)offset_of(&to.view, p) * bytes,
           source + (fills ? 0 : offset_of(&from.view, p) * (int64_t)bytes), bytes);
  OK(fills ? hd_array_fill(test_queue(), &to.view, source) : hd_array_copy(test_queue(), &to.view, &from.view));
  EXPECT(memcmp(hd_array_host_view(&to.whole, HD_READ), expected, all) == 0,
         "%s of rank %d with %zu-byte elements is wrong", fills ? "a fill" : "a copy", to.view.rank, bytes);
  free(expected);
  DESTROY(&to.whole, &to.view, &from.whole, &from.view);
}

static const size_t element_sizes[] = {1, 2, 3, 4, 8, 12, 16, 32, 72, 600};

TEST_EACH(small_views, COUNT_OF(element_sizes)) {
  const int64_t longest[] = {0, 300, 80, 20, 7, 4, 3, 2, 2};
  for (int round = 0; round < 64; round++) {
    const int rank = round < 32 ? 1 + round % 8 : 2 + round % 2;
    const size_t bytes = element_sizes[_i];
    int64_t extent[HD_MAX_RANK];
    for (int d = 0; d < rank; d++) extent[d] = test_random_int(1, longest[rank]);
    const int64_t margin = rank > 5 ? 0 : test_random_int(0, 1);
    const subject to = random_subject(rank, extent, bytes, margin);
    check_and_destroy(to, random_subject(rank, extent, bytes, margin), round % 5 == 4);
  }
}

static subject dense_subject(hd_layout layout, int rank, const int64_t extent[], size_t bytes, int64_t margin) {
  for (;;) {
    subject s = random_subject(rank, extent, bytes, margin);
    if (s.view.type->layout == layout) return s;
    DESTROY(&s.whole, &s.view);
  }
}

// Large enough for threads and streaming stores, with whole and partial tiles, aligned and not.
TEST_EACH(large_views, 8) {
  static const struct {
    int rank;
    int64_t extent[3];
    size_t bytes;
    int64_t margin;
    hd_layout to;
    bool fills;
  } cases[] = {{2, {1280, 1344}, 8, 0, HD_LAYOUT_LEFT, false},    {2, {1301, 1277}, 8, 3, HD_LAYOUT_LEFT, false},
               {3, {200, 100, 164}, 4, 0, HD_LAYOUT_LEFT, false}, {3, {100, 90, 100}, 16, 1, HD_LAYOUT_LEFT, false},
               {1, {1700001}, 8, 5, HD_LAYOUT_RIGHT, false},      {2, {300, 6000}, 8, 2, HD_LAYOUT_RIGHT, false},
               {1, {1700000}, 8, 0, HD_LAYOUT_RIGHT, true},       {2, {1100, 1001}, 12, 2, HD_LAYOUT_RIGHT, true}};
  const subject to = dense_subject(cases[_i].to, cases[_i].rank, cases[_i].extent, cases[_i].bytes, cases[_i].margin);
  check_and_destroy(to,
                    dense_subject(HD_LAYOUT_RIGHT, cases[_i].rank, cases[_i].extent, cases[_i].bytes, cases[_i].margin),
                    cases[_i].fills);
}

TEST(a_transpose_stays_inside_its_memory) {
  hd_queue *cpu = new_queue("cpu");
  hd_array from = alias(&Mat, LIST(13, 15), NULL, test_guarded_end(195 * sizeof(double)));
  hd_array to = alias(&Left, LIST(13, 15), NULL, test_guarded_end(195 * sizeof(double)));
  for (int p = 0; p < 195; p++) view(&from, HD_READ_WRITE)[p] = p;
  OK(hd_array_copy(cpu, &to, &from));
  expect_counting(&to);
  DESTROY(&from, &to);
  hd_queue_destroy(cpu);
}

TEST(a_copy_goes_by_position) {
  hd_array from = counting(&Shifted, LIST(3, 4)), to = zeros(&Left, LIST(3, 4)), same;
  OK(hd_array_offset(&from, LIST(-5, 9)));
  OK(hd_array_copy(test_queue(), &to, &from));
  hd_array_share(&same, &to);
  OK(hd_array_copy(test_queue(), &to, &same));
  expect_counting(&to);
  DESTROY(&from, &to, &same);
}

TEST(bad_copies_are_refused) {
  const hd_array_type integers = {.name = "Ints", .rank = 2, .element_size = 8, .dtype = "<i8"};
  hd_array a = counting(&Mat, LIST(3, 4)), turned = zeros(&Mat, LIST(4, 3)), flat = zeros(&Vec, LIST(12));
  hd_array other = zeros(&integers, LIST(3, 4));
  hd_array top = slice(&a, LIST(0, 0), LIST(2, 4)), bottom = slice(&a, LIST(1, 0), LIST(3, 4));
  REFUSED(hd_array_copy(test_queue(), &a, &turned), HD_ERR_BOUNDS);
  MESSAGE_HAS("dst has extents (3, 4) and src has (4, 3)");
  REFUSED(hd_array_copy(test_queue(), &a, &flat), HD_ERR_BOUNDS);
  REFUSED(hd_array_copy(test_queue(), &a, &other), HD_ERR_ARGUMENT);
  MESSAGE_HAS("<i8");
  REFUSED(hd_array_copy(test_queue(), &top, &bottom), HD_ERR_OVERLAP);
  REFUSED(hd_array_copy(test_queue(), &a, NULL), HD_ERR_ARGUMENT);
  ck_assert(!hd_array_is_device_alloc(&a));
  expect_counting(&a);
  DESTROY(&a, &turned, &flat, &other, &top, &bottom);
}
