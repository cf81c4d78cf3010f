// .npy files: both ways against NumPy, and files that are damaged or cannot be written.
#define _DEFAULT_SOURCE
#include "support.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static char folder[4096], previous_folder[4096];

static void enter_scratch(void) {
  snprintf(folder, sizeof folder, "%s/npy test XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
  ck_assert(getcwd(previous_folder, sizeof previous_folder) && mkdtemp(folder) && chdir(folder) == 0);
}

// Returns how many files there were.
static int leave_scratch(void) {
  int count = 0;
  DIR *listing = opendir(".");
  for (const struct dirent *entry; listing && (entry = readdir(listing));) count += unlink(entry->d_name) == 0;
  ck_assert(listing && closedir(listing) == 0 && chdir(previous_folder) == 0 && rmdir(folder) == 0);
  return count;
}

static bool has_numpy(void) { return system("/usr/bin/python3 -c 'import numpy' 2>/dev/null") == 0; }

static void python(const char *script) {
  FILE *input = popen("/usr/bin/python3 -", "w");
  ck_assert_ptr_nonnull(input);
  fprintf(input, "import numpy as np\nfrom numpy.lib.format import write_array\n%s", script);
  ck_assert_int_eq(pclose(input), 0);
}

static void write_file(const char *path, const void *bytes, size_t count) {
  FILE *file = fopen(path, "wb");
  EXPECT(file && fwrite(bytes, 1, count, file) == count && fclose(file) == 0, "cannot write %s", path);
}

// A version 1 file with this header and `count` doubles that count from 0; returns its length.
static size_t compose(char *file, const char *header, int count) {
  size_t length = (size_t)sprintf(file, "\x93NUMPY%c%c%c%c%s", 1, 0, (int)strlen(header), 0, header);
  for (int i = 0; i < count; i++, length += 8) memcpy(file + length, &(double){i}, 8);
  return length;
}

TEST(every_version_order_and_scalar_goes_both_ways_with_numpy) {
  if (!has_numpy()) SKIP("NumPy is missing");
  const char *dtypes[] = {"|b1", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<u8", "<f4", "<f8", "<c8", "<c16"};
#define EACH_FILE                                                                                                      \
  "for t in 'b1 i1 u1 i2 u2 i4 u4 i8 u8 f4 f8 c8 c16'.split():\n"                                                      \
  "  a = np.arange(24).reshape(2, 3, 4) * (5 - 3j if t[0] == 'c' else 5)\n"                                            \
  "  for k in range(12):\n"
  enter_scratch();
  python(EACH_FILE "    b = a.astype('<>'[k % 2] + t, order='CF'[k // 2 % 2])\n"
                   "    with open(f'{t}-{k}.npy', 'wb') as f: write_array(f, b, (1 + k // 4, 0))\n");
  for (int t = 0; t < COUNT_OF(dtypes); t++)
    for (int k = 0; k < 12; k++) {
      const hd_array_type type = {.name = "Any",
                                  .rank = 3,
                                  .layout = (hd_layout)(k % 3),
                                  .dtype = dtypes[t],
                                  .element_size = strtoul(dtypes[t] + 2, NULL, 10)};
      char path[32];
      hd_array a;
      snprintf(path, sizeof path, "%s-%d.npy", dtypes[t] + 1, k);
      OK(hd_array_load(&a, &type, path));
      if (strcmp(dtypes[t], "<f8") == 0) EXPECT(element(&a, 13) == 65, "%s", path);
      ck_assert_int_eq(unlink(path), 0);
      OK(hd_array_save(&a, path));
      DESTROY(&a);
    }
  python(EACH_FILE "    b = np.load(f'{t}-{k}.npy')\n"
                   "    assert b.dtype == np.dtype(t) and np.array_equal(b, a.astype(t)), (t, k)\n");
  leave_scratch();
}

TEST(records_and_empty_arrays_go_both_ways_with_numpy) {
  if (!has_numpy()) SKIP("NumPy is missing");
  typedef struct particle {
    double x[3];
    struct {
      int8_t tag;
      int16_t charge;
    } parts[2];
    int32_t id;
  } particle;
  const hd_array_type type = {.name = "Particles",
                              .rank = 1,
                              .element_size = sizeof(particle),
                              .dtype = "[('x', '<f8', (3,)), ('parts', [('tag', '|i1'), ('', '|V1'), ('charge', "
                                       "'<i2')], (2,)), ('id', '<i4'), ('', '|V4')]"};
#define RECORDS                                                                                                        \
  "def records(order, align, name='id'):\n"                                                                            \
  "  fields = [('x', order + 'f8', 3), ('parts', [('tag', 'i1'), ('charge', order + 'i2')], 2), (name, order + "       \
  "'i4')]\n"                                                                                                           \
  "  return np.array([((1, 2, 3), [(4, 5), (6, -700)], i) for i in range(5)], np.dtype(fields, align=align))\n"
  enter_scratch();
  python(RECORDS "for k in range(4): np.save(f'{k}.npy', records('<>'[k % 2], k < 2))\n"
                 "np.save('other.npy', records('<', True, 'key'))\nnp.save('empty.npy', np.zeros((3, 0)))\n");
  hd_array a;
  for (int k = 0; k < 4; k++) {
    const char path[] = {(char)('0' + k), '.', 'n', 'p', 'y', 0};
    OK(hd_array_load(&a, &type, path));
    const particle *p = hd_array_host_view(&a, HD_READ);
    ck_assert(a.size == 5 && p[4].x[2] == 3 && p[4].parts[1].charge == -700 && p[4].id == 4);
    OK(hd_array_save(&a, "saved.npy"));
    DESTROY(&a);
  }
  REFUSED(hd_array_load(&a, &type, "other.npy"), HD_ERR_ARGUMENT);
  MESSAGE_HAS("'key'");
  OK(hd_array_load(&a, &Left, "empty.npy"));
  OK(hd_array_save(&a, "still empty.npy"));
  DESTROY(&a);
  python(RECORDS "a, b = np.load('saved.npy'), records('<', True)\nassert a.dtype == b.dtype and (a == b).all()\n"
                 "assert np.load('still empty.npy').shape == (3, 0)\n");
  leave_scratch();
}

TEST_EACH(a_left_array_loads_as_a_right_one, 3) {
  const int64_t extents[][2] = {{3, 4}, {1200, 1100}, {1100000, 2}};
  enter_scratch();
  hd_array left = counting(&Left, extents[_i]), right, inside;
  OK(hd_array_save(&left, "a.npy"));
  OK(hd_array_load(&right, &Mat, "a.npy"));
  expect_counting(&right);
  hd_array part = slice(&right, LIST(1, 1), extents[_i]);
  OK(hd_array_save(&part, "a.npy"));
  OK(hd_array_load(&inside, &Left, "a.npy"));
  for (int64_t p = 0; p < part.size; p++)
    EXPECT(element(&inside, p) == element(&part, p), "element %lld", (long long)p);
  DESTROY(&left, &right, &part, &inside);
  ck_assert_int_eq(leave_scratch(), 1);
}

TEST(the_newer_side_is_saved) {
  enter_scratch();
  hd_array a = zeros(&Vec, LIST(3)), from_device, from_host;
  fill(test_queue(), &a, 2);
  OK(hd_array_save(&a, "a.npy"));
  OK(hd_array_load(&from_device, &Vec, "a.npy"));
  view(&a, HD_READ_WRITE)[1] = 5;
  OK(hd_array_save(&a, "a.npy"));
  OK(hd_array_load(&from_host, &Vec, "a.npy"));
  ck_assert(element(&from_device, 1) == 2 && element(&from_host, 1) == 5);
  DESTROY(&a, &from_device, &from_host);
  leave_scratch();
}

TEST(unsuitable_and_malformed_files_are_refused_with_the_cause) {
#define HEADER(descr, order, shape) "{'descr': " descr ", 'fortran_order': " order ", 'shape': " shape "}\n"
  static const struct {
    const char *header;
    hd_status status;
    const char *cause;
  } cases[] = {
      {"{ \"shape\":(2L,3L,),\t\"fortran_order\":False,\"descr\":\"=f8\" , }\r\n", HD_OK, ""},
      {HEADER("'<i8'", "False", "(2, 3)"), HD_ERR_ARGUMENT, "element type is '<i8', but the array's is <f8"},
      {HEADER("'|O'", "False", "(2, 3)"), HD_ERR_ARGUMENT, "element type"},
      {HEADER("[('a', '<f8', (99999999999, 99999999999))]", "False", "(2, 3)"), HD_ERR_ARGUMENT, "element type"},
      {HEADER("'<f8'", "False", "(6,)"), HD_ERR_ARGUMENT, "rank is 1, but the array's is 2"},
      {HEADER("'<f8'", "False", "()"), HD_ERR_ARGUMENT, "rank is 0"},
      {HEADER("'<f8'", "False", "(3, 2)"), HD_ERR_ARGUMENT, "extent 1 is 2, but the type fixes it at 3"},
      {HEADER("'<f8'", "False", "(1, 3)"), HD_ERR_IO, "too long"},
      {HEADER("'<f8'", "False", "(1000000000000, 3)"), HD_ERR_IO, "truncated"},
      {HEADER("'<f8'", "False", "(2305843009213693954, 3)"), HD_ERR_IO, "truncated"},
      {HEADER("'<f8'", "False", "(99999999999999999999, 3)"), HD_ERR_IO, "shape"},
      {HEADER("'<f8'", "False", "(-2, 3)"), HD_ERR_IO, "shape"},
      {HEADER("'<f8'", "0", "(2, 3)"), HD_ERR_IO, "fortran_order"},
      {HEADER("'<f8'", "False", "(2, 3), 'shape': (2, 3)"), HD_ERR_IO, "repeated"},
      {HEADER("'<f8'", "False", "(2, 3)") "x", HD_ERR_IO, "after the dictionary"},
      {"{'descr': '<f8', 'shape': (2, 3)}", HD_ERR_IO, "lacks"},
      {"", HD_ERR_IO, "not a dictionary"}};
  enter_scratch();
  char file[256];
  hd_array a = {0};
  for (int k = 0; k < COUNT_OF(cases); k++) {
    write_file("a.npy", file, compose(file, cases[k].header, 6));
    REFUSED(hd_array_load(&a, &Triples, "a.npy"), cases[k].status);
    MESSAGE_HAS(cases[k].cause);
    ck_assert((a.storage != NULL) == (cases[k].status == HD_OK));
    DESTROY(&a);
  }
  write_file("a.npy", "\x93NUMPY\2\0\xff\xff\xff\xff{}", 14);
  REFUSED(hd_array_load(&a, &Vec, "a.npy"), HD_ERR_IO);
  MESSAGE_HAS("its header claims 4294967295 bytes");
  write_file("a.npy", "1.0,2.0,3.0\n", 12);
  REFUSED(hd_array_load(&a, &Vec, "a.npy"), HD_ERR_IO);
  MESSAGE_HAS("not a .npy file");
  REFUSED(hd_array_load(&a, &Vec, "missing.npy"), HD_ERR_IO);
  MESSAGE_HAS("Vec_load: missing.npy: cannot open the file: No such file");
  ck_assert_int_eq(mkfifo("pipe", 0600), 0);
  REFUSED(hd_array_load(&a, &Vec, "pipe"), HD_ERR_IO);
  REFUSED(hd_array_load(&a, &Vec, "."), HD_ERR_IO);
  leave_scratch();
}

TEST(cut_and_mutated_files_load_whole_or_not_at_all) {
  const hd_array_type pairs = {
      .name = "Pairs", .rank = 1, .element_size = 16, .dtype = "[('p', [('x', '<f8', (2,))])]"};
  const hd_array_type *types[] = {&Mat, &pairs};
  const char *headers[] = {HEADER("'<f8'", "False", "(2, 3)"),
                           HEADER("[('p', [('x', '<f8', (2,))])]", "False", "(3,)")};
  const char alphabet[] = "\0\1\2\xff 0129-,:'\"()[]{}<>|VLfc";
  enter_scratch();
  for (int round = 0; round < 3000; round++) {
    char file[256];
    hd_array a = {0};
    const int kind = round % 2;
    const size_t whole = compose(file, headers[kind], 6),
                 length = (size_t)round / 2 < whole ? (size_t)round / 2 : whole;
    for (int64_t n = length < whole ? 0 : test_random_int(1, 3); n > 0; n--)
      file[test_random_int(0, (int64_t)whole - 49)] = alphabet[test_random_int(0, sizeof alphabet - 2)];
    write_file("a.npy", file, length);
    const hd_status status = hd_array_load(&a, types[kind], "a.npy");
    if (length < whole) MESSAGE_HAS("truncated");
    EXPECT(status == HD_OK ? a.size == (kind ? 3 : 6) : !a.storage && status != HD_ERR_MEMORY, "round %d: %s", round,
           hd_last_error());
    DESTROY(&a);
    unlink("a.npy");
  }
  leave_scratch();
}

TEST(saving_through_links_creates_their_target) {
  enter_scratch();
  hd_array a = counting(&Vec, LIST(3)), loaded;
  struct stat facts;
  ck_assert(mkdir("sub", 0777) == 0 && symlink("sub/second", "first") == 0 && symlink("../a.npy", "sub/second") == 0);
  for (int round = 0; round < 2; round++) {
    OK(hd_array_save(&a, "first"));
    ck_assert(lstat("first", &facts) == 0 && S_ISLNK(facts.st_mode));
    OK(hd_array_load(&loaded, &Vec, "a.npy"));
    expect_counting(&loaded);
    DESTROY(&loaded);
  }
  ck_assert(symlink("loop", "loop") == 0 && symlink("no folder/a.npy", "lost") == 0);
  REFUSED(hd_array_save(&a, "loop"), HD_ERR_IO);
  REFUSED(hd_array_save(&a, "lost"), HD_ERR_IO);
  ck_assert(unlink("sub/second") == 0 && rmdir("sub") == 0);
  DESTROY(&a);
  ck_assert_int_eq(leave_scratch(), 4);
}

TEST(loaded_bools_are_0_or_1) {
  enter_scratch();
  const hd_array_type type = {
      .name = "Marked", .rank = 1, .element_size = 4, .dtype = "[('on', '|b1', (3,)), ('count', '|u1')]"};
  char file[256];
  const size_t length =
      compose(file, "{'descr': [('on', '|b1', (3,)), ('count', '|u1')], 'fortran_order': False, 'shape': (1,)}", 0);
  memcpy(file + length, (const char[]){-1, 0, 2, 7}, 4);
  write_file("a.npy", file, length + 4);
  hd_array a;
  OK(hd_array_load(&a, &type, "a.npy"));
  ck_assert_mem_eq(hd_array_host_data(&a), "\1\0\1\7", 4);
  DESTROY(&a);
  leave_scratch();
}

TEST(a_failed_save_keeps_the_old_file) {
  enter_scratch();
  hd_array small = counting(&Vec, LIST(3)), large = zeros(&Vec, LIST(1 << 20)), loaded;
  OK(hd_array_save(&small, "a.npy"));
  REFUSED(hd_array_save(&small, "no folder/a.npy"), HD_ERR_IO);
  REFUSED(hd_array_save(&small, "."), HD_ERR_IO);
  struct rlimit usual;
  getrlimit(RLIMIT_FSIZE, &usual);
  signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, usual.rlim_max});
  const hd_status status = hd_array_save(&large, "a.npy");
  setrlimit(RLIMIT_FSIZE, &usual);
  REFUSED(status, HD_ERR_IO);
  MESSAGE_HAS("cannot write the file");
  OK(hd_array_load(&loaded, &Vec, "a.npy"));
  ck_assert_int_eq(loaded.size, 3);
  DESTROY(&small, &large, &loaded);
  ck_assert_int_eq(leave_scratch(), 1);
}

TEST(a_save_keeps_links_and_modes) {
  enter_scratch();
  hd_array a = counting(&Vec, LIST(3));
  struct stat facts;
  write_file("real.npy", "old", 3);
  ck_assert(chmod("real.npy", 0640) == 0 && symlink("real.npy", "link.npy") == 0);
  OK(hd_array_save(&a, "link.npy"));
  ck_assert(lstat("link.npy", &facts) == 0 && S_ISLNK(facts.st_mode));
  ck_assert(stat("real.npy", &facts) == 0 && (facts.st_mode & 0777) == 0640 && facts.st_size == 128 + 24);
  DESTROY(&a);
  leave_scratch();
}
