/* Runs a batch of random kernels. "write" saves the status of each call and the memory of its arguments, in a file for
 * each kernel, and "compare" checks them against that file. Prints "NAME: ok", or what went wrong. A second argument
 * gives the reals fractions, so that sums round. */
#define _DEFAULT_SOURCE
#include "harness.h"

#define HD_USE_CALL
#include "hd_runtime.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_SECONDS = 20, LARGEST_SCALAR = 64, GUARD_BYTES = 1 << 20, FEW_MULTIPROCESSORS = 2 };

typedef struct argument {
  hd_array array;
  char *memory, *first;
  size_t count, element_bytes;
  size_t mapped_bytes; /* 0 if the memory is from the heap */
} argument;

static uint64_t state;
static bool fractions;
static hd_queue *queue;

static int64_t draw(int64_t count) {
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (int64_t)(state >> 33) % count;
}

/* X(letter, type, least value, how many values) */
#define SCALARS(X)                                                                                                     \
  X('?', bool, 0, 2)                                                                                                   \
  X('b', int8_t, -4, 10)                                                                                               \
  X('h', int16_t, -4, 10)                                                                                              \
  X('i', int32_t, -4, 10)                                                                                              \
  X('l', int64_t, -4, 10)                                                                                              \
  X('B', uint8_t, 0, 8)                                                                                                \
  X('H', uint16_t, 0, 8)                                                                                               \
  X('I', uint32_t, 0, 8)                                                                                               \
  X('L', uint64_t, 0, 8)                                                                                               \
  X('f', float, -4, 10)                                                                                                \
  X('d', double, -4, 10)

static size_t size_of(char letter) {
#define X(own, type, least, count) letter == (own) ? sizeof(type):
  return SCALARS(X) 1;
#undef X
}

static long double value_at(char letter, const char *place) {
#define X(own, type, least, count) letter == (own) ? (long double)*(const type *)place:
  return SCALARS(X) 0;
#undef X
}

static void set(char letter, char *place, const int64_t *given) {
#define X(own, type, least, count)                                                                                     \
  if (letter == (own)) *(type *)place = (type)(given ? *given : (least) + draw(count));
  SCALARS(X)
#undef X
  if (fractions && letter == 'f') *(float *)place += (float)draw(1000) / 999;
  if (fractions && letter == 'd') *(double *)place += (double)draw(1000) / 999;
}

static size_t aligned(size_t offset, char letter) {
  return (offset + size_of(letter) - 1) / size_of(letter) * size_of(letter);
}

/* Rows may have gaps between them, and a strided array has its dimensions in any order. */
static size_t choose_strides(const hd_array_type *type, const int64_t extent[], int64_t stride[]) {
  const bool strided = type->layout == HD_LAYOUT_STRIDED, gaps = draw(3) == 0;
  const int64_t turn = strided ? draw(type->rank) : 0;
  int64_t next = strided ? 1 + draw(2) : 1, last = 0;
  bool empty = false, open = strided;
  for (int place = 0; place < type->rank; place++) {
    const int64_t d = type->layout == HD_LAYOUT_RIGHT ? type->rank - 1 - place : (place + turn) % type->rank;
    stride[d] = next;
    last += (extent[d] - 1) * next;
    empty = empty || extent[d] == 0;
    open = open || type->shape[d] == 0;
    next = next * (extent[d] ? extent[d] : 1) + (gaps && open ? draw(3) : 0);
  }
  return empty ? 0 : (size_t)last + 1;
}

/* The elements end where the address sanitizer watches, or lie against pages that cannot be touched. */
static void allocate(argument *a) {
  const size_t bytes = a->count * a->element_bytes;
  const int64_t place = draw(8);
  if (place < 4 || bytes == 0) {
    const size_t lead = (size_t)(bytes == 0 || place == 0) * a->element_bytes;
    a->memory = calloc(lead + bytes, 1); /* NOLINT(clang-analyzer-optin.portability.UnixAPI): never 0 bytes */
    a->first = a->memory + lead;
    return;
  }
  const size_t page = (size_t)sysconf(_SC_PAGESIZE), open = (bytes + page - 1) / page * page;
  a->mapped_bytes = GUARD_BYTES + open + GUARD_BYTES;
  a->memory = mmap(NULL, a->mapped_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mprotect(a->memory + GUARD_BYTES, open, PROT_READ | PROT_WRITE)) abort();
  a->first = a->memory + GUARD_BYTES + (place == 4 ? 0 : open - bytes);
}

static void release(argument *a) {
  hd_array_destroy(&a->array);
  if (a->mapped_bytes)
    munmap(a->memory, a->mapped_bytes);
  else
    free(a->memory);
}

static void fill(const argument *a, const parameter *p, int call, bool has_nans) {
  /* Mostly a single NaN, which leaves some sums as numbers. */
  const int64_t rarity = !has_nans || !p->type ? 0 : draw(3) == 0 ? 6 : (int64_t)a->count + 1;
  for (size_t element = 0; element < a->count; element++) {
    size_t offset = 0;
    for (const char *letter = p->scalars; *letter; offset += size_of(*letter++)) {
      offset = aligned(offset, *letter);
      char *place = a->first + element * a->element_bytes + offset;
      set(*letter, place, p->given ? p->extent[call] : NULL);
      if (!rarity || draw(rarity) > 0) continue;
      if (*letter == 'f') *(float *)place = NAN;
      if (*letter == 'd') *(double *)place = NAN;
    }
  }
}

static hd_status wrap(hd_array *array, const hd_array_type *type, const int64_t extent[], const int64_t low[],
                      const int64_t stride[], void *first) {
  hd_status status = hd_array_init(array, type, extent);
  if (!status && array->size) status = hd_array_strides(array, stride);
  if (!status && type->offset) status = hd_array_offset(array, low);
  return status ? status : hd_array_alias_host(array, first);
}

/* The inner arrays lie one after another in the argument's memory. */
static hd_status wrap_rows(argument *a, const parameter *p, int call, const int64_t stride[], size_t row_count) {
  const int rank = p->type->rank;
  hd_array *rows = hd_array_host_view(&a->array, HD_READ_WRITE);
  hd_status status = HD_OK;
  for (int64_t row = 0; !status && row < a->array.size; row++) {
    int64_t extent[HD_MAX_RANK];
    memcpy(extent, p->extent[call] + rank, (size_t)p->type->inner->rank * sizeof *extent);
    if (p->ragged) extent[0] = draw(extent[0] + 1);
    status = wrap(&rows[row], p->type->inner, extent, p->low[call] + rank, stride,
                  a->first + (size_t)row * row_count * a->element_bytes);
  }
  return status;
}

static hd_status make(argument *a, const parameter *p, int call, bool has_nans) {
  const bool nested = p->type && p->type->inner;
  const hd_array_type *type = nested ? p->type->inner : p->type;
  int64_t stride[HD_MAX_RANK];
  *a = (argument){.count = 1, .element_bytes = type ? type->element_size : LARGEST_SCALAR};
  if (type) a->count = choose_strides(type, p->extent[call] + (nested ? p->type->rank : 0), stride);
  const size_t row_count = a->count;
  for (int d = 0; nested && d < p->type->rank; d++) a->count *= (size_t)p->extent[call][d];
  allocate(a);
  fill(a, p, call, has_nans);
  if (!nested) return type ? wrap(&a->array, type, p->extent[call], p->low[call], stride, a->first) : HD_OK;
  hd_status status = hd_array_create(&a->array, p->type, p->extent[call]);
  if (!status && p->type->offset) status = hd_array_offset(&a->array, p->low[call]);
  return status ? status : wrap_rows(a, p, call, stride, row_count);
}

static bool agrees(const trial *t, const parameter *p, const argument *a, int call, FILE *file) {
  char *expected = malloc(a->count * a->element_bytes + 1);
  bool same = fread(expected, a->element_bytes, a->count, file) == a->count;
  if (!same) printf("%s: the reference left no result\n", t->name);
  const bool identical = same && !memcmp(expected, a->first, a->count * a->element_bytes);
  for (size_t element = 0; same && !identical && element < a->count; element++) {
    size_t offset = element * a->element_bytes;
    for (const char *letter = p->scalars; same && *letter; offset += size_of(*letter++)) {
      offset = aligned(offset, *letter);
      const long double want = value_at(*letter, expected + offset), got = value_at(*letter, a->first + offset);
      same = want == got || (isnan(want) && isnan(got));
      if (!same)
        printf("%s: differs in call %d, at %s[%zu in memory]: %.20Lg, not %.20Lg\n", t->name, call + 1, p->name,
               element, got, want);
    }
  }
  free(expected);
  return same;
}

static bool status_agrees(const trial *t, int call, hd_status status, FILE *file, bool compare) {
  hd_status wanted = status == t->failure ? status : HD_OK;
  if (compare && fread(&wanted, sizeof wanted, 1, file) != 1) printf("%s: the reference left no result\n", t->name);
  if (status == wanted) return compare || fwrite(&status, sizeof status, 1, file) == 1;
  printf("%s: call %d gives %s, not %s: %s\n", t->name, call + 1, hd_status_name(status), hd_status_name(wanted),
         status ? hd_last_error() : "the reference fails it");
  return false;
}

static bool passes(const trial *t, int call, FILE *file, bool compare) {
  argument arguments[MOST_ARGUMENTS];
  void *pointers[MOST_ARGUMENTS];
  int count = 0;
  hd_status status = HD_OK;
  for (; t->parameters[count].name && !status; count++) {
    status = make(&arguments[count], &t->parameters[count], call, t->has_nans);
    pointers[count] = t->parameters[count].type ? (void *)&arguments[count].array : arguments[count].first;
  }
  if (!status) status = t->call(queue, pointers);
  const hd_status later = hd_queue_wait(queue);
  if (!status) status = later;
  bool passed = status_agrees(t, call, status, file, compare);
  for (int i = 0; i < count; i++) {
    argument *a = &arguments[i];
    if (passed && !status && t->parameters[i].type) hd_array_copy_to_host(&a->array);
    if (passed && !status && compare) passed = agrees(t, &t->parameters[i], a, call, file);
    if (passed && !status && !compare) passed = fwrite(a->first, a->element_bytes, a->count, file) == a->count;
    release(a);
  }
  return passed;
}

/* Stops at a failure, since that may have spoilt the device. */
static int run_from(volatile int *next, bool compare) {
  if (hd_queue_create(&queue, getenv("HEDDLE_DEVICE"))) {
    printf("%s: %s\n", trials[*next].name, hd_last_error());
    return 2;
  }
  const int multiprocessors = queue->gpu.multiprocessors;
  for (; trials[*next].name; ++*next) {
    const trial *t = &trials[*next];
    /* On a GPU that seems small, small calls get the variants for large ones. */
    queue->gpu.multiprocessors = multiprocessors && t->seed % 2 ? FEW_MULTIPROCESSORS : multiprocessors;
    struct rusage used;
    struct rlimit limit;
    getrusage(RUSAGE_SELF, &used);
    getrlimit(RLIMIT_CPU, &limit);
    limit.rlim_cur = (rlim_t)(used.ru_utime.tv_sec + used.ru_stime.tv_sec + MOST_SECONDS);
    setrlimit(RLIMIT_CPU, &limit);
    FILE *file = fopen(t->name, compare ? "rb" : "wb");
    bool passed = file != NULL;
    state = t->seed;
    for (int call = 0; passed && call < CALLS; call++) passed = passes(t, call, file, compare);
    if (!file || fclose(file) || !passed) return 2;
    printf("%s: ok\n", t->name);
  }
  return 0;
}

int main(int argc, char **argv) {
  volatile int *next = mmap(NULL, sizeof *next, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (argc < 2 || next == MAP_FAILED) return 2;
  fractions = argc > 2;
  setvbuf(stdout, NULL, _IONBF, 0);
  while (trials[*next].name) {
    int status = 0;
    if (fork() == 0) _exit(run_from(next, !strcmp(argv[1], "compare")));
    if (wait(&status) < 0) return 2;
    if (!trials[*next].name) break;
    if (WIFSIGNALED(status)) printf("%s: %s\n", trials[*next].name, strsignal(WTERMSIG(status)));
    if (WIFEXITED(status) && WEXITSTATUS(status) != 2) printf("%s: stopped by a sanitizer\n", trials[*next].name);
    ++*next;
  }
  return 0;
}
