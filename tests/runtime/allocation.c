// Makes each host allocation fail in turn, through the linker's --wrap, and counts what is allocated and freed.
#define _DEFAULT_SOURCE
#include "support.h"

#include "allocation.h"
#include "hd_dlpack.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

// Only the thread under test counts.
static __thread bool watching;
static int64_t requests, failing_request, live_blocks, live_pages;
static __thread size_t most_bytes = SIZE_MAX, refused_for_size;

static bool fails(void) {
  if (!watching || ++requests != failing_request) return false;
  errno = ENOMEM;
  return true;
}

static void *counted(void *block) {
  if (watching && block) live_blocks++;
  return block;
}

#define WRAP(type, name, parameters, arguments)                                                                        \
  type __real_##name parameters;                                                                                       \
  type __wrap_##name parameters { return fails() ? NULL : counted(__real_##name arguments); }
WRAP(void *, malloc, (size_t bytes), (bytes))
WRAP(void *, calloc, (size_t count, size_t bytes), (count, bytes))
WRAP(char *, strdup, (const char *text), (text))

int __real_posix_memalign(void **block, size_t alignment, size_t bytes);
int __wrap_posix_memalign(void **block, size_t alignment, size_t bytes) {
  refused_for_size += bytes > most_bytes;
  if (bytes > most_bytes) return ENOMEM;
  return fails() || __real_posix_memalign(block, alignment, bytes) || !counted(*block) ? ENOMEM : 0;
}

void __real_free(void *block);
void __wrap_free(void *block) {
  if (watching && block) live_blocks--;
  __real_free(block);
}

static int64_t pages(size_t bytes) { return ((int64_t)bytes + getpagesize() - 1) / getpagesize(); }

void *__real_mmap(void *at, size_t bytes, int protection, int flags, int file, off_t offset);
void *__wrap_mmap(void *at, size_t bytes, int protection, int flags, int file, off_t offset) {
  if (fails()) return MAP_FAILED;
  if (watching) live_pages += pages(bytes);
  return __real_mmap(at, bytes, protection, flags, file, offset);
}

int __real_munmap(void *at, size_t bytes);
int __wrap_munmap(void *at, size_t bytes) {
  if (watching) live_pages -= pages(bytes);
  return __real_munmap(at, bytes);
}

typedef struct scenario {
  hd_queue *q;
  hd_array arrays[9];
  double memory[24];
  char path[4096];
  hd_status status;
} scenario;

static hd_status viewed(const void *data) { return data ? HD_OK : HD_ERR_MEMORY; }

static hd_status use_local_arrays(hd_queue *q) {
  hd_call call;
  void *memory;
  hd_status status = HD_OK;
  HD_TRY(hd_call_open(&call, q, "solve", NULL, 0));
  HD_TRY(hd_call_begin(&call));
  for (int slot = 0; slot < 10 && status == HD_OK; slot += 9) status = hd_call_local(&call, slot, 100, &memory);
  return hd_call_end(&call, status);
}

static hd_status use_everything(scenario *s) {
  hd_array *a = s->arrays;
  const double one = 1;
  HD_TRY(hd_queue_create(&s->q, test_device()));
  HD_TRY(hd_array_create(&a[0], &Mat, LIST(3, 4)));
  HD_TRY(hd_array_create_device(s->q, &a[1], &Left, LIST(3, 4)));
  HD_TRY(hd_array_create_uninit(&a[2], &Vec, LIST(600001)));
  HD_TRY(hd_array_fill(s->q, &a[0], &one));
  HD_TRY(hd_array_copy(s->q, &a[1], &a[0]));
  HD_TRY(hd_array_save(&a[1], s->path));
  HD_TRY(hd_array_save(&a[1], s->path));
  HD_TRY(hd_array_load(&a[3], &Mat, s->path));
  HD_TRY(hd_array_init(&a[4], &Strided, LIST(3, 4)));
  HD_TRY(hd_array_strides(&a[4], LIST(8, 2)));
  HD_TRY(hd_array_alias_host(&a[4], s->memory));
  HD_TRY(hd_array_copy_to_device(s->q, &a[4]));
  HD_TRY(hd_array_copy(s->q, &a[4], &a[3]));
  HD_TRY(hd_array_move_to_host(&a[4]));
  HD_TRY(hd_array_create_device(s->q, &a[5], &Ragged, LIST(2)));
  for (int i = 0; i < 2; i++) HD_TRY(hd_array_create((hd_array *)hd_array_host_data(&a[5]) + i, &Vec, LIST(3)));
  HD_TRY(viewed(hd_array_device_view(s->q, &a[5], HD_READ)));
  HD_TRY(hd_array_deep_copy(&a[6], &a[5]));
  HD_TRY(hd_array_move_to_device(s->q, &a[6]));
  HD_TRY(hd_array_copy_to_host(&a[6]));
  struct DLManagedTensor *tensor;
  HD_TRY(hd_array_to_dlpack(s->q, &a[0], HD_DLPACK_HOST, HD_READ, &tensor));
  // The tensor is still the caller's after a refusal, so a second try can take it.
  const hd_status status = hd_array_from_dlpack(s->q, &a[7], &Mat, tensor);
  if (status != HD_OK) OK(hd_array_from_dlpack(s->q, &a[7], &Mat, tensor));
  return status;
}

// In a thread of its own, whose exit frees the memory that calls keep.
static void *run(void *argument) {
  scenario *s = argument;
  watching = true;
  s->status = use_everything(s);
  if (s->status != HD_OK) MESSAGE_HAS("allocate");
  for (int k = 0; k < COUNT_OF(s->arrays); k++) hd_array_destroy(&s->arrays[k]);
  hd_queue_destroy(s->q);
  return NULL;
}

TEST(each_allocation_may_fail_and_nothing_leaks) {
  char folder[4000];
  snprintf(folder, sizeof folder, "%s/allocation-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
  ck_assert_ptr_nonnull(mkdtemp(folder));
  for (failing_request = 1;; failing_request++) {
    scenario s = {0};
    pthread_t thread;
    snprintf(s.path, sizeof s.path, "%s/a.npy", folder);
    requests = 0;
    ck_assert(pthread_create(&thread, NULL, run, &s) == 0 && pthread_join(thread, NULL) == 0);
    unlink(s.path);
    EXPECT(live_blocks == 0 && live_pages == 0, "failing request %lld leaks", (long long)failing_request);
    REFUSED(s.status, requests < failing_request ? HD_OK : HD_ERR_MEMORY);
    if (s.status != HD_OK) continue;
    ck_assert(failing_request > 30 && s.memory[22] == 1 && s.memory[23] == 0);
    break;
  }
  ck_assert_int_eq(rmdir(folder), 0);
}

TEST(a_local_array_that_cannot_be_had_leaks_nothing) {
  int refusals = 0;
  for (int64_t failing = 1; failing < 9; failing++) {
    hd_queue *q;
    watching = true;
    requests = live_blocks = 0;
    failing_request = failing + 1;
    const hd_status created = hd_queue_create(&q, test_device()), status = use_local_arrays(q);
    hd_queue_destroy(q);
    watching = false;
    OK(created);
    ck_assert(live_blocks == 0 && (status == HD_OK || status == HD_ERR_MEMORY));
    refusals += status != HD_OK;
  }
  ck_assert_int_ge(refusals, 3);
}

TEST_EACH(an_update_in_place_runs_loop_by_loop_without_room_for_its_second_buffer, 2) {
  enum { SIZE = 1 << 16, USED = 8 };
  Reals a;
  OK(Reals_create(&a, SIZE));
  for (int has_room = 0; has_room < 2; has_room++) {
    hd_queue *q;
    OK(hd_queue_create(&q, "cpu"));
    double *values = Reals_host_view(&a, HD_READ_WRITE).data;
    if (!values) abort();
    for (int i = 0; i < SIZE; i++) values[i] = i == 4;
    most_bytes = has_room ? SIZE_MAX : SIZE;
    refused_for_size = 0;
    const hd_status status = (_i ? diffuse_steps : diffuse_once)(q, &a, USED, 2);
    most_bytes = SIZE_MAX;
    OK(status);
    ck_assert((refused_for_size == 0) == has_room);
    const double wanted[2][USED] = {{0, 0, 0, 1, -1, 1, 0, 0}, {0, 0, 1, -2, 3, -2, 1, 0}};
    for (int i = 0; i < USED; i++) ck_assert_double_eq(values[i], wanted[_i][i]);
    hd_queue_destroy(q);
  }
  Reals_destroy(&a);
}

TEST(shares_slices_views_and_repeated_calls_allocate_nothing) {
  hd_array a = zeros(&Mat, LIST(8, 8)), b = zeros(&Left, LIST(8, 8)), shared, refused;
  for (int round = 0; round < 2; round++) {
    hd_queue *q = test_queue();
    watching = round == 1;
    requests = failing_request = 0;
    hd_array_share(&shared, &a);
    hd_array part = slice(&a, LIST(1, 1), LIST(3, 3));
    fill(q, &part, 1);
    OK(hd_array_copy(q, &b, &shared));
    view(&part, HD_READ_WRITE);
    OK(use_local_arrays(q));
    REFUSED(hd_array_create(&refused, &Vec, LIST(-5)), HD_ERR_ARGUMENT);
    DESTROY(&shared, &part);
  }
  watching = false;
  ck_assert_int_eq(requests, 0);
  DESTROY(&a, &b);
}
