// Saving and loading a grid's box.
#include "support.h"

#include "hd_mpi.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

// A disk that fails, through the linker's --wrap.
static bool fails_to_move, fails_to_sync;
ssize_t __real_pwrite(int descriptor, const void *data, size_t bytes, off_t at);
ssize_t __wrap_pwrite(int descriptor, const void *data, size_t bytes, off_t at) {
  return fails_to_move ? (errno = EIO, -1) : __real_pwrite(descriptor, data, bytes, at);
}
ssize_t __real_pread(int descriptor, void *data, size_t bytes, off_t at);
ssize_t __wrap_pread(int descriptor, void *data, size_t bytes, off_t at) {
  return fails_to_move ? (errno = EIO, -1) : __real_pread(descriptor, data, bytes, at);
}
int __real_fsync(int descriptor);
int __wrap_fsync(int descriptor) { return fails_to_sync ? (errno = EIO, -1) : __real_fsync(descriptor); }

// Leaves "box: N.npy" for NumPy to check, and reads "numpy.npy" where NumPy has written it.
static void files_hold_the_whole_box(void) {
  box b = {.is = {.rank = 2 + processes % 2, .cells = {7, 9, 5}, .origin = {1, -2, 3}}, .levels = 5};
  const hd_array_type left = type_of(3, HD_LAYOUT_LEFT, 4, "<i4"), right = type_of(3, HD_LAYOUT_RIGHT, 4, "<i4");
  char path[32];
  snprintf(path, sizeof path, "box: %d.npy", processes);
  split(&b);
  hd_array a = ghosted(&b, processes % 2 ? &left : &right, LIST(1, 0, 2), LIST(1, 1, 0), 0);
  hd_array loaded = ghosted(&b, processes % 2 ? &right : &left, LIST(0, 1, 1), LIST(2, 1, 1), 9);
  CHECK(hd_array_device_view(q, &a, HD_READ_WRITE) && hd_array_device_view(q, &loaded, HD_READ_WRITE));
  OK(hd_grid_save(b.grid, &a, path));
  const char *sources[] = {path, "box: 1.npy", "numpy.npy"};
  for (int k = 0; k < 3; k++) {
    if (k > 0 && access(sources[k], R_OK) != 0) continue;
    OK(hd_grid_load(b.grid, &loaded, sources[k]));
    visit(&b, &loaded, 0, EXPECT_BLOCK);
    visit(&b, &loaded, 9, WRITE_BLOCK);
  }
  hd_array_destroy(&a);
  hd_array_destroy(&loaded);
  hd_grid_destroy(b.grid);
}

// The file has several chunks to a row of its slowest dimension, or several rows to a chunk.
static void long_files_survive_a_failing_disk(hd_layout layout) {
  box b = {.is = {.rank = 2, .cells = {2, 70}}, .levels = 67};
  const hd_array_type type = type_of(3, layout, 1024, "[('x', '|u1', (1024,))]");
  split(&b);
  hd_array a = ghosted(&b, &type, LIST(0, 1), LIST(0, 0), 1);
  OK(hd_grid_save(b.grid, &a, "long.npy"));
  visit(&b, &a, 2, WRITE_BLOCK);
  fails_to_move = process == (processes > 1);
  REFUSED(hd_grid_save(b.grid, &a, "long.npy"), HD_ERR_IO, "cannot write the file: Input/output error");
  REFUSED(hd_grid_load(b.grid, &a, "long.npy"), HD_ERR_IO, "cannot read the file: Input/output error");
  fails_to_sync = fails_to_move;
  fails_to_move = false;
  REFUSED(hd_grid_save(b.grid, &a, "long.npy"), HD_ERR_IO, "cannot write the file");
  fails_to_sync = false;
  visit(&b, &a, 2, EXPECT_BLOCK);
  OK(hd_grid_load(b.grid, &a, "long.npy"));
  visit(&b, &a, 1, EXPECT_BLOCK);
  hd_array_destroy(&a);
  hd_grid_destroy(b.grid);
}

static void bad_files_are_refused_everywhere(void) {
  box small = {.is = {.rank = 2, .cells = {6, 6}}}, large = {.is = {.rank = 2, .cells = {600, 600}}};
  const hd_array_type type = type_of(2, HD_LAYOUT_RIGHT, 4, "<i4");
  split(&small);
  split(&large);
  hd_array a = ghosted(&small, &type, LIST(1, 1), LIST(1, 1), 3),
           big = ghosted(&large, &type, LIST(0, 0), LIST(0, 0), 4);
  OK(hd_grid_save(small.grid, &a, "kept.npy"));
  REFUSED(hd_grid_load(small.grid, &a, "missing.npy"), HD_ERR_IO, "missing.npy: cannot open");
  REFUSED(hd_grid_load(large.grid, &big, "kept.npy"), HD_ERR_BOUNDS, "shape is (6, 6), but the box's is (600, 600)");
  REFUSED(hd_grid_save(small.grid, &a, "no folder/a.npy"), HD_ERR_IO, "cannot create");
  if (processes > 1) REFUSED(hd_grid_save(small.grid, &a, process ? "a" : "b"), HD_ERR_ARGUMENT, "differ in the path");
  struct rlimit usual;
  getrlimit(RLIMIT_FSIZE, &usual);
  signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, usual.rlim_max});
  REFUSED(hd_grid_save(large.grid, &big, "kept.npy"), HD_ERR_IO, "cannot write");
  setrlimit(RLIMIT_FSIZE, &usual);
  DIR *listing = opendir(".");
  CHECK(listing);
  for (const struct dirent *entry; (entry = readdir(listing));) CHECK(!strstr(entry->d_name, ".tmp"));
  closedir(listing);
  visit(&large, &big, 4, EXPECT_BLOCK);
  visit(&small, &a, 0, WRITE_BLOCK);
  OK(hd_grid_load(small.grid, &a, "kept.npy"));
  visit(&small, &a, 3, EXPECT_BLOCK);
  hd_array_destroy(&a);
  hd_array_destroy(&big);
  hd_grid_destroy(small.grid);
  hd_grid_destroy(large.grid);
}

void test_files(void) {
  files_hold_the_whole_box();
  long_files_survive_a_failing_disk(HD_LAYOUT_RIGHT);
  long_files_survive_a_failing_disk(HD_LAYOUT_LEFT);
  bad_files_are_refused_everywhere();
}
