// The runtime's part of `sort` and `print`, called as a generated driver would.
#define _DEFAULT_SOURCE
#include "support.h"

#include "hd_print.h"
#include "statements.h"

#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#ifdef _OPENMP
#include <omp.h>
#endif

#ifndef HD_CUDA
#define sort_on_gpu(call, args) HD_ERR_DEVICE
#define print_on_gpu(call, lines) HD_ERR_DEVICE
#endif

static const hd_sort_args kinds[] = {
    {.key_kind = HD_KEY_REAL, .key_bytes = 8, .value_bytes = 8},
    {.key_kind = HD_KEY_REAL, .key_bytes = 4, .value_bytes = 24},
    {.key_kind = HD_KEY_SIGNED, .key_bytes = 2, .value_bytes = 3},
    {.key_kind = HD_KEY_UNSIGNED, .key_bytes = 1, .value_bytes = 0},
    {.key_kind = HD_KEY_SIGNED, .key_bytes = 8, .value_bytes = 4},
    {.key_kind = HD_KEY_UNSIGNED, .key_bytes = 8, .value_bytes = 0},
    {.key_kind = HD_KEY_SIGNED, .key_bytes = 4, .value_bytes = 8},
};

typedef struct item {
  uint64_t key; // its low bytes
  long double number;
  int64_t position;
} item;

static item make_item(const hd_sort_args *kind, uint64_t bits, int64_t position) {
  const int unused = 64 - 8 * (int)kind->key_bytes;
  item made = {bits << unused >> unused, 0, position};
  double wide;
  float narrow;
  memcpy(&wide, &bits, sizeof wide);
  memcpy(&narrow, &bits, sizeof narrow);
  if (kind->key_kind == HD_KEY_UNSIGNED) made.number = made.key;
  if (kind->key_kind == HD_KEY_SIGNED) made.number = (int64_t)(bits << unused) >> unused;
  if (kind->key_kind == HD_KEY_REAL) made.number = unused ? narrow : wide;
  return made;
}

static int by_number_then_position(const void *first, const void *second) {
  const item *a = first, *b = second;
  if (!isnan(a->number) != !isnan(b->number)) return isnan(a->number) ? 1 : -1;
  if (a->number < b->number || a->number > b->number) return a->number < b->number ? -1 : 1;
  return a->position < b->position ? -1 : 1;
}

// Any bits; few values; magnitudes of all sizes, with zeros and NaNs of both signs among them; and nearly all alike.
static uint64_t random_bits(const hd_sort_args *kind, int pattern) {
  const uint64_t bits = test_random(), sign = (test_random() & 1) << (8 * kind->key_bytes - 1);
  const int shift = (int)test_random_int(0, 63);
  if (pattern == 0) return bits;
  if (pattern == 1) return sign | bits % 300;
  if (pattern == 2) return shift % 3 ? sign | bits >> shift : sign ^ ~(bits % 5);
  return shift ? 7 : bits;
}

static hd_array bytes_for(int64_t count, int64_t stride, size_t bytes, int64_t *first) {
  static const hd_array_type Bytes = {.name = "Bytes", .rank = 1, .element_size = 1};
  *first = stride < 0 && count ? (count - 1) * -stride * (int64_t)bytes : 0;
  return zeros(&Bytes, LIST(count * llabs(stride) * (int64_t)bytes));
}

static void expect_sorted(hd_sort_args args, int pattern) {
  const int64_t key_pitch = args.key_stride * (int64_t)args.key_bytes;
  const int64_t value_pitch = args.value_stride * (int64_t)args.value_bytes;
  const size_t tag_bytes = args.value_bytes < 8 ? args.value_bytes : 8, tag_at = args.value_bytes - tag_bytes;
  int64_t first_key, first_value;
  hd_array keys = bytes_for(args.count, args.key_stride, args.key_bytes, &first_key);
  hd_array values = bytes_for(args.count, args.value_stride, args.value_bytes, &first_value);
  item *items = calloc((size_t)args.count + 1, sizeof *items);
  char *key = (char *)view(&keys, HD_READ_WRITE) + first_key;
  char *value = (char *)view(&values, HD_READ_WRITE) + first_value + tag_at;
  for (int64_t i = 0; i < args.count; i++) {
    items[i] = make_item(&args, random_bits(&args, pattern), i);
    memcpy(key + i * key_pitch, &items[i].key, args.key_bytes);
    memcpy(value + i * value_pitch, &i, tag_bytes);
  }
  qsort(items, (size_t)args.count, sizeof *items, by_number_then_position);

  hd_operand operands[] = {{"keys", &keys, HD_READ_WRITE, NULL}, {"values", &values, HD_READ_WRITE, NULL}};
  hd_call call;
  OK(hd_call_open(&call, test_queue(), "order", operands, 2));
  OK(hd_call_begin(&call));
  args.keys = (char *)operands[0].data + first_key;
  args.values = args.value_bytes ? (char *)operands[1].data + first_value : NULL;
  OK(hd_call_end(&call, test_on_cuda() ? sort_on_gpu(&call, &args) : hd_sort(&call, &args)));

  view(&keys, HD_READ);
  view(&values, HD_READ);
  for (int64_t i = 0; i < args.count; i++)
    EXPECT(memcmp(key + i * key_pitch, &items[i].key, args.key_bytes) == 0 &&
               memcmp(value + i * value_pitch, &items[i].position, tag_bytes) == 0,
           "place %lld of %lld, pattern %d", (long long)i, (long long)args.count, pattern);
  free(items);
  DESTROY(&keys, &values);
}

TEST_EACH(a_sort_is_stable_for_any_keys_values_and_strides, COUNT_OF(kinds)) {
  if (test_on_cuda() && _i >= GPU_SORTS) SKIP("it is not compiled for the GPU");
  const int64_t counts[] = {0, 1, 2, 24, 25, 1000, test_on_cuda() ? test_large(150001, 4097) : 70001};
  const int64_t strides[] = {1, 1, 3, -2};
  hd_sort_args args = kinds[_i];
  for (int k = 0; k < COUNT_OF(counts); k++)
    for (int pattern = 0; pattern < 4; pattern++) {
#ifdef _OPENMP
      omp_set_num_threads((pattern + _i) % 3 + 1);
#endif
      args.count = counts[k];
      args.key_stride = strides[test_random_int(0, 3)];
      args.value_stride = strides[test_random_int(0, 3)];
      expect_sorted(args, pattern);
    }
}

static int own_stdout;

static FILE *capture_stdout(void) {
  FILE *file = tmpfile();
  fflush(stdout);
  own_stdout = dup(STDOUT_FILENO);
  ck_assert(file && dup2(fileno(file), STDOUT_FILENO) >= 0);
  return file;
}

// It does not flush: the lines must be out already.
static void restore_stdout(FILE *file) {
  ck_assert(dup2(own_stdout, STDOUT_FILENO) >= 0 && close(own_stdout) == 0);
  rewind(file);
}

TEST(values_print_in_few_digits_under_any_rounding) {
  FILE *file = capture_stdout();
  fesetround(FE_UPWARD);
  hd_print("%g %f %g %g %g %g %g 100%%", 0.1, (double)0.1F, 0.30000000000000004, -0.0, 1e300, -INFINITY, -NAN);
  hd_print("%d %u %b", INT64_MIN, UINT64_MAX, (int64_t)1);
  const int mode = fegetround();
  fesetround(FE_TONEAREST);
  restore_stdout(file);
  char text[200] = "";
  ck_assert(fread(text, 1, sizeof text - 1, file) > 0 && fclose(file) == 0 && mode == FE_UPWARD);
  ck_assert_str_eq(text, "0.1 0.1 0.30000000000000004 -0 1e+300 -inf nan 100%\n"
                         "-9223372036854775808 18446744073709551615 true\n");
}

static hd_status print_lines(hd_call *call, int64_t lines) {
  HD_TRY(hd_print_open(call));
  if (test_on_cuda()) return print_on_gpu(call, lines);
#ifdef _OPENMP
#pragma omp parallel for num_threads(3)
#endif
  for (int64_t i = 0; i < lines; i++) hd_print(LINE_FORMAT, LINE_VALUES(i));
  return HD_OK;
}

// A GPU's ring holds about 8,000 of these lines.
TEST_EACH(each_line_comes_once_and_whole_and_reads_back, 2) {
  const int64_t lines = test_on_cuda() ? test_large(400000, 20000) : 3000;
  hd_call call;
  OK(hd_call_open(&call, test_queue(), "show", NULL, 0));
  OK(hd_call_begin(&call));
  FILE *file = capture_stdout();
  const hd_status status = hd_call_end(&call, print_lines(&call, _i ? 5 : lines));
  restore_stdout(file);
  OK(status);
  bool *seen = calloc((size_t)lines, 1);
  int64_t count = 0;
  for (char line[100]; fgets(line, sizeof line, file); count++) {
    char *at = line + strlen("line ");
    const int64_t i = strtoll(at, &at, 10);
    EXPECT(i >= 0 && i < lines && !seen[i] && *at == ':', "%s", line);
    const double wide = strtod(at + 1, &at);
    const float narrow = strtof(at, &at);
    EXPECT(wide == 0.1 * (double)i && narrow == 0.1F * (float)i && strcmp(at, i % 2 ? " true\n" : " false\n") == 0,
           "%s", line);
    seen[i] = true;
  }
  ck_assert_int_eq(count, _i ? 5 : lines);
  free(seen);
  fclose(file);
}
