/* The command line and the file of cases, which tools/cases.lua writes.
 *
 *   PROGRAM isa                              the widest instruction set
 *   PROGRAM shape KERNEL ARGUMENT FILE       the extents of a .npy file
 *   PROGRAM run FILE SECONDS BACK_END...     the cases, with a time limit on each call */
#include "hd_tool.h"

#include <stdarg.h>
#include <unistd.h>

int back_end_count;
char **back_ends;
static unsigned time_limit;
static FILE *answers;

/* The answers take over standard output, and what the kernels print goes nowhere. */
__attribute__((constructor)) static void open_answers(void) {
  answers = fdopen(dup(STDOUT_FILENO), "w");
  if (!answers || !freopen("/dev/null", "w", stdout)) _Exit(1);
}

void say(const char *format, ...) {
  va_list values;
  va_start(values, format);
  vfprintf(answers, format, values); /* NOLINT(clang-analyzer-valist.Uninitialized): it is, just above */
  va_end(values);
  fputc('\n', answers);
  fflush(answers);
}

void give_up(const char *reason) {
  say("gave up\t%s", reason);
  exit(1);
}

void must(hd_status status) {
  if (status != HD_OK) give_up(hd_last_error());
}

void *allocate(size_t count, size_t bytes) {
  void *memory = calloc(count ? count : 1, bytes ? bytes : 1);
  if (!memory) give_up("there is not enough memory for the arguments");
  return memory;
}

typedef struct scratch {
  int slot;
  void *memory;
  int64_t bytes;
  struct scratch *next;
} scratch;

void *hd_tool_scratch(int slot, int64_t bytes) {
  static scratch *first;
  scratch *s = first;
  while (s && s->slot != slot) s = s->next;
  if (!s) {
    s = allocate(1, sizeof *s);
    *s = (scratch){.slot = slot, .next = first};
    first = s;
  }
  if (!s->memory || s->bytes < bytes) {
    free(s->memory);
    s->memory = allocate(bytes > 0 ? (size_t)bytes : 0, 1);
    s->bytes = bytes;
  }
  return s->memory;
}

/* Queues are made on first use, and kept. An instruction set is chosen as a user would choose it. */
hd_queue *queue_of(const char *back_end) {
  static struct {
    const char *name;
    hd_queue *queue;
  } made[8];
  int at = 0;
  while (made[at].name && strcmp(made[at].name, back_end) != 0) at++;
  if (made[at].name) return made[at].queue;
  const bool is_device = strcmp(back_end, "debug") == 0 || strcmp(back_end, "cuda") == 0;
  setenv("HEDDLE_ISA", is_device ? "" : back_end, 1);
  must(hd_queue_create(&made[at].queue, is_device ? back_end : "cpu"));
  made[at].name = back_end;
  return made[at].queue;
}

void announce(const test_case *c, const char *build) {
  say("run\t%d\t%s", c->number, build);
  alarm(c->patience && strcmp(build, "reference") == 0 ? (unsigned)c->patience : time_limit);
}

static number read_number(FILE *file, bool real) {
  char word[64];
  if (fscanf(file, "%63s", word) != 1) give_up("the file of cases ends early");
  return real ? (number){.real = strtod(word, NULL)} : (number){.whole = strtoll(word, NULL, 10)};
}

static int64_t read_whole(FILE *file) { return read_number(file, false).whole; }

static void read_leaf(FILE *file, leaf *l) {
  if (fscanf(file, " %c %c", &l->kind, &l->fill) != 2) give_up("the file of cases ends early");
  l->bytes = (int)read_whole(file);
  l->count = read_whole(file);
  l->offsets = allocate((size_t)l->count, sizeof *l->offsets);
  for (int64_t at = 0; at < l->count; at++) l->offsets[at] = read_whole(file);
  l->value_count = read_whole(file);
  l->values = allocate((size_t)l->value_count, sizeof *l->values);
  for (int64_t at = 0; at < l->value_count; at++) l->values[at] = read_number(file, l->kind == 'f');
}

static void read_argument(FILE *file, argument *a, const hd_array_type *type) {
  a->is_array = type != NULL;
  a->compared = read_whole(file);
  a->restored = read_whole(file);
  a->same_as = (int)read_whole(file);
  a->element_bytes = (size_t)read_whole(file);
  for (int depth = 0; type; depth++, type = type->inner) {
    for (int d = 0; d < type->rank; d++) {
      a->extent[depth][d] = read_whole(file);
      a->lo[depth][d] = read_whole(file);
    }
  }
  const int64_t path_bytes = read_whole(file);
  a->file = path_bytes ? allocate((size_t)path_bytes + 1, 1) : NULL;
  for (int64_t at = 0; at < path_bytes; at++) a->file[at] = (char)read_whole(file);
  a->leaf_count = (int)read_whole(file);
  a->leaves = allocate((size_t)a->leaf_count, sizeof *a->leaves);
  for (int at = 0; at < a->leaf_count; at++) read_leaf(file, &a->leaves[at]);
}

static test_case read_case(FILE *file) {
  test_case c;
  c.number = (int)read_whole(file);
  c.kernel = (int)read_whole(file);
  c.placement = (placement)read_whole(file);
  c.ragged = read_whole(file);
  c.any_order = read_whole(file);
  c.steered = read_whole(file);
  c.traced = read_whole(file);
  c.magnified = read_whole(file);
  c.patience = (int)read_whole(file);
  c.tolerance = read_number(file, true).real;
  c.argument_count = (int)read_whole(file);
  c.arguments = allocate((size_t)c.argument_count, sizeof *c.arguments);
  for (int at = 0; at < c.argument_count; at++) read_argument(file, &c.arguments[at], hd_tool_fast[c.kernel].types[at]);
  return c;
}

static void destroy_case(test_case *c) {
  for (argument *a = c->arguments; a < c->arguments + c->argument_count; a++) {
    for (int at = 0; at < a->leaf_count; at++) {
      free(a->leaves[at].offsets);
      free(a->leaves[at].values);
    }
    free(a->leaves);
    free(a->file);
    free(a->contents);
  }
  free(c->arguments);
}

static void say_isa(void) {
  hd_queue *q;
  must(hd_queue_create(&q, "cpu"));
  say("isa\t%s", hd_queue_isa(q));
  hd_queue_destroy(q);
}

static void say_shape(const hd_array_type *type, const char *path) {
  hd_array loaded;
  must(hd_array_load(&loaded, type, path));
  for (int d = 0; d < loaded.rank; d++) say("extent\t%lld", (long long)loaded.extent[d]);
  hd_array_destroy(&loaded);
}

static void run_cases(const char *path, bool (*run)(test_case *c)) {
  FILE *file = fopen(path, "r");
  if (!file) give_up("cannot read the file of cases");
  bool go_on = true;
  for (int64_t left = read_whole(file); go_on && left > 0; left--) {
    test_case c = read_case(file);
    go_on = run(&c);
    alarm(0);
    destroy_case(&c);
  }
  fclose(file);
}

int serve(int argc, char **argv, bool (*run)(test_case *c)) {
  if (argc == 2 && strcmp(argv[1], "isa") == 0) {
    say_isa();
  } else if (argc == 5 && strcmp(argv[1], "shape") == 0) {
    say_shape(hd_tool_fast[strtol(argv[2], NULL, 10)].types[strtol(argv[3], NULL, 10)], argv[4]);
  } else if (argc >= 4 && strcmp(argv[1], "run") == 0) {
    time_limit = (unsigned)strtol(argv[3], NULL, 10);
    back_ends = argv + 4;
    back_end_count = argc - 4;
    run_cases(argv[2], run);
  } else {
    give_up("this program is run by the heddle command");
  }
  return 0;
}
