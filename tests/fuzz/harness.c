/* Runs a batch of random kernels. "write" saves the memory of their arguments after each call, in a file for each
 * kernel, and "compare" checks it against that file. Prints "NAME: ok", or what went wrong. A second
 * argument gives the reals fractions, so that sums round. */
#define _DEFAULT_SOURCE
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_SECONDS = 20, SMALL_CACHE_BYTES = 4096, LARGEST_SCALAR = 64 };

typedef struct argument {
  hd_array array;
  char *memory, *first;
  size_t count, element_bytes;
} argument;

/* The runtime is compiled with this for its sysconf, so that small calls take the paths of those that exceed the cache.
 */
long small_cache(int name) {
  (void)name;
  return SMALL_CACHE_BYTES;
}

static uint64_t state;
static bool fractions;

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

/* The memory ends with the last element, where the address sanitizer watches. */
static hd_status make(argument *a, const parameter *p, int call) {
  int64_t stride[HD_MAX_RANK];
  *a = (argument){.count = 1, .element_bytes = p->type ? p->type->element_size : LARGEST_SCALAR};
  if (p->type) a->count = choose_strides(p->type, p->extent[call], stride);
  const size_t lead = (size_t)(a->count == 0 || draw(4) == 0) * a->element_bytes;
  a->memory = calloc(lead + a->count * a->element_bytes, 1);
  a->first = a->memory + lead;
  for (size_t element = 0; element < a->count; element++) {
    size_t offset = 0;
    for (const char *letter = p->scalars; *letter; offset += size_of(*letter++)) {
      offset = aligned(offset, *letter);
      set(*letter, a->first + element * a->element_bytes + offset, p->given ? p->extent[call] : NULL);
    }
  }
  if (!p->type) return HD_OK;
  hd_status status = hd_array_init(&a->array, p->type, p->extent[call]);
  if (!status && a->count) status = hd_array_strides(&a->array, stride);
  if (!status && p->type->offset) status = hd_array_offset(&a->array, p->low[call]);
  return status ? status : hd_array_alias_host(&a->array, a->first);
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
      same = want == got;
      if (!same)
        printf("%s: differs in call %d, at %s[%zu in memory]: %.20Lg, not %.20Lg\n", t->name, call + 1, p->name,
               element, got, want);
    }
  }
  free(expected);
  return same;
}

static bool passes(const trial *t, int call, FILE *file, bool compare) {
  argument arguments[MOST_ARGUMENTS];
  void *pointers[MOST_ARGUMENTS];
  int count = 0;
  hd_status status = HD_OK;
  for (; t->parameters[count].name && !status; count++) {
    status = make(&arguments[count], &t->parameters[count], call);
    pointers[count] = t->parameters[count].type ? (void *)&arguments[count].array : arguments[count].first;
  }
  if (!status) status = t->call(pointers);
  if (!status) status = hd_queue_wait(NULL);
  bool passed = !status;
  if (status) printf("%s: call %d fails: %s\n", t->name, call + 1, hd_last_error());
  for (int i = 0; i < count; i++) {
    argument *a = &arguments[i];
    if (passed && t->parameters[i].type) hd_array_host_view(&a->array, HD_READ);
    if (passed && compare) passed = agrees(t, &t->parameters[i], a, call, file);
    if (passed && !compare) passed = fwrite(a->first, a->element_bytes, a->count, file) == a->count;
    hd_array_destroy(&a->array);
    free(a->memory);
  }
  return passed;
}

/* Stops at a failure, since that may have spoilt the device. */
static int run_from(volatile int *next, bool compare) {
  for (; trials[*next].name; ++*next) {
    const trial *t = &trials[*next];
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
