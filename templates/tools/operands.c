/* The arguments of one call: arrays laid out as the case asks, and the way between them and plain lists of elements. */
#include "hd_tool.h"

#include <sys/mman.h>
#include <unistd.h>

enum { UNTOUCHED = 0xa5, MARGIN_ELEMENTS = 17 };

/* ---- Visiting ---- */

typedef struct visit {
  void (*at)(struct visit *v, char *element);
  hd_access mode;
  bool in_runs; /* `at` can take all the elements of a dense array at once */
  size_t element_bytes;
  size_t bytes; /* that `at` is given */
  char *list;
  int64_t count; /* of the elements before this one */
  int depth, rank[MOST_DEPTH];
  int64_t index[MOST_DEPTH][HD_MAX_RANK];
  int64_t sought;
  const char *sought_address;
  char *text;
} visit;

static bool is_dense_by_rows(const hd_array *a) {
  int64_t reach = 1;
  for (int d = a->rank - 1; d >= 0; reach *= a->extent[d--])
    if (a->stride[d] != reach) return false;
  return true;
}

static void visit_run(visit *v, char *first, int64_t count) {
  v->bytes = (size_t)count * v->element_bytes;
  v->at(v, first);
  v->count += count;
}

/* Calls v->at on each element, last index fastest, and on into inner arrays. */
static void visit_array(visit *v, const hd_array *a, int depth) {
  char *data = hd_array_host_view(a, a->type->inner ? HD_READ : v->mode);
  if (!data) give_up(hd_last_error());
  if (v->in_runs && !a->type->inner && is_dense_by_rows(a)) {
    visit_run(v, data, a->size);
    return;
  }
  int64_t *index = v->index[depth], offset = 0;
  v->depth = depth;
  v->rank[depth] = a->rank;
  for (int d = 0; d < a->rank; d++) index[d] = a->lo[d];
  for (int64_t left = a->size; left > 0; left--) {
    char *element = data + offset * (int64_t)a->type->element_size;
    if (a->type->inner)
      visit_array(v, (const hd_array *)(void *)element, depth + 1);
    else
      visit_run(v, element, 1);
    for (int d = a->rank - 1; d >= 0; d--) {
      offset += a->stride[d];
      if (++index[d] < a->lo[d] + a->extent[d]) break;
      offset -= a->stride[d] * a->extent[d];
      index[d] = a->lo[d];
    }
  }
}

static char *listed(const visit *v) { return v->list + (size_t)v->count * v->element_bytes; }
static void to_list(visit *v, char *element) { memcpy(listed(v), element, v->bytes); }
static void from_list(visit *v, char *element) { memcpy(element, listed(v), v->bytes); }
static void wipe(visit *v, char *element) { memset(element, UNTOUCHED, v->bytes); }

static visit copying(void (*at)(visit *, char *), hd_access mode, const argument *a, char *list) {
  return (visit){.at = at, .mode = mode, .in_runs = true, .element_bytes = a->element_bytes, .list = list};
}

static void name_if_sought(visit *v, char *element) {
  if (v->count != v->sought && (uintptr_t)v->sought_address - (uintptr_t)element >= v->element_bytes) return;
  size_t length = 0;
  for (int depth = 0; depth <= v->depth; depth++) {
    for (int d = 0; d < v->rank[depth] && length < PLACE_BYTES; d++)
      length += (size_t)snprintf(v->text + length, PLACE_BYTES - length, "%s%lld%s", d ? ", " : "[",
                                 (long long)v->index[depth][d], d == v->rank[depth] - 1 ? "]" : "");
  }
}

static void visit_operand(visit *v, const operand *o) {
  if (o->value)
    visit_run(v, o->value, 1);
  else if (o->array.storage)
    visit_array(v, &o->array, 0);
}

/* ---- Placing ---- */

/* An array in the runtime's own memory. Gives the number of its elements, or of those of its inner arrays. */
static int64_t create(hd_array *made, const hd_array_type *type, const test_case *c, const argument *a, int depth,
                      uint64_t seed) {
  int64_t extent[HD_MAX_RANK];
  for (int d = 0; d < type->rank; d++) {
    extent[d] = a->extent[depth][d];
    if (depth > 0 && c->ragged && !type->shape[d])
      extent[d] = (int64_t)(mixed(seed, (uint64_t)d) % (uint64_t)(extent[d] + 1));
  }
  must(hd_array_create(made, type, extent));
  must(hd_array_offset(made, a->lo[depth]));
  if (!type->inner) return made->size;
  hd_array *handles = hd_array_host_view(made, HD_READ_WRITE);
  int64_t elements = 0;
  for (int64_t at = 0; at < made->size; at++) {
    int64_t offset = 0, rest = at;
    for (int d = made->rank - 1; d >= 0; rest /= made->extent[d--]) offset += rest % made->extent[d] * made->stride[d];
    elements += create(&handles[offset], type->inner, c, a, depth + 1, mixed(seed, (uint64_t)at));
  }
  return elements;
}

/* Strides with gaps where the layout allows them. A strided array may also run backwards, first index fastest. */
static void choose_strides(const hd_array *a, placement where, int64_t stride[]) {
  const hd_array_type *type = a->type;
  const bool strided = type->layout == HD_LAYOUT_STRIDED, gaps = where == PLACED_WITH_GAPS;
  const bool first_fastest = type->layout == HD_LAYOUT_LEFT || (strided && !gaps);
  const bool backwards = strided && gaps && (type->index == HD_INDEX_I64 || type->index == HD_INDEX_I32);
  bool fixed = !strided;
  int64_t reach = 1;
  for (int k = 0; k < a->rank; k++) {
    const int d = first_fastest ? k : a->rank - 1 - k;
    if (gaps && !fixed) reach += 1;
    stride[d] = backwards && d == 0 ? -reach : reach;
    reach *= a->extent[d] > 0 ? a->extent[d] : 1;
    fixed = fixed && type->shape[d] > 0;
  }
}

/* An array in memory of our own, with a margin before it and a page that cannot be touched after it. */
static int64_t alias(operand *o, const hd_array_type *type, const argument *a, placement where) {
  int64_t stride[HD_MAX_RANK] = {0}, before = 0, span = 1;
  must(hd_array_init(&o->array, type, a->extent[0]));
  choose_strides(&o->array, where, stride);
  must(hd_array_strides(&o->array, stride));
  for (int d = 0; o->array.size > 0 && d < type->rank; d++) {
    const int64_t reach = (a->extent[0][d] - 1) * stride[d];
    before += reach < 0 ? -reach : 0;
    span += llabs(reach);
  }
  const size_t page = (size_t)sysconf(_SC_PAGESIZE), margin = MARGIN_ELEMENTS * type->element_size;
  o->memory_bytes = margin + (size_t)span * type->element_size + (where == PLACED_WITH_GAPS ? margin : 0);
  o->mapping_bytes = (o->memory_bytes / page + 2) * page;
  o->mapping = mmap(NULL, o->mapping_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (o->mapping == MAP_FAILED) give_up("there is not enough memory for the arguments"); /* NOLINT: POSIX's -1 */
  mprotect(o->mapping + o->mapping_bytes - page, page, PROT_NONE);
  o->memory = memset(o->mapping + o->mapping_bytes - page - o->memory_bytes, UNTOUCHED, o->memory_bytes);
  must(hd_array_alias_host(&o->array, o->memory + margin + (size_t)before * type->element_size));
  must(hd_array_offset(&o->array, a->lo[0]));
  return o->array.size;
}

static void load_contents(const argument *a, const hd_array_type *type) {
  hd_array loaded;
  must(hd_array_load(&loaded, type, a->file));
  if (loaded.size != a->elements) give_up("a .npy file changed while it was in use");
  visit gather = copying(to_list, HD_READ, a, a->contents);
  visit_array(&gather, &loaded, 0);
  hd_array_destroy(&loaded);
}

static void make_operand(operand *o, test_case *c, int position) {
  argument *a = &c->arguments[position];
  const hd_array_type *type = hd_tool_fast[c->kernel].types[position];
  if (!type) {
    o->value = allocate(1, a->element_bytes);
    a->elements = 1;
  } else if (type->inner || c->placement == PLACED_BY_RUNTIME) {
    a->elements = create(&o->array, type, c, a, 0, (uint64_t)c->number);
  } else {
    a->elements = alias(o, type, a, c->placement);
  }
  if (!a->contents) {
    a->contents = allocate((size_t)a->elements, a->element_bytes);
    if (a->file)
      load_contents(a, type);
    else
      make_contents(a, mixed((uint64_t)c->number, (uint64_t)position));
  }
  visit fill = copying(from_list, HD_READ_WRITE, a, a->contents);
  visit_operand(&fill, o);
}

/* ---- Calls ---- */

call call_make(test_case *c) {
  const size_t count = (size_t)c->argument_count;
  const call k = {c, allocate(count, sizeof(operand)), allocate(count, sizeof(void *))};
  for (int at = 0; at < c->argument_count; at++) {
    const int same_as = c->arguments[at].same_as;
    operand *o = &k.operands[same_as < 0 ? at : same_as];
    if (same_as < 0) make_operand(o, c, at);
    k.pointers[at] = o->value ? (void *)o->value : &o->array;
  }
  return k;
}

void call_destroy(call *k) {
  for (operand *o = k->operands; o < k->operands + k->c->argument_count; o++) {
    hd_array_destroy(&o->array);
    free(o->value);
    if (o->mapping) munmap(o->mapping, o->mapping_bytes);
  }
  free(k->operands);
  free(k->pointers);
}

char *call_result(const call *k, int position) {
  const argument *a = &k->c->arguments[position];
  visit gather = copying(to_list, HD_READ, a, allocate((size_t)a->elements, a->element_bytes));
  visit_operand(&gather, &k->operands[position]);
  return gather.list;
}

bool call_kept_within(const call *k, int position) {
  const operand *o = &k->operands[position];
  if (!o->memory) return true;
  visit spoil = copying(wipe, HD_READ_WRITE, &k->c->arguments[position], NULL);
  visit_operand(&spoil, o);
  for (size_t at = 0; at < o->memory_bytes; at++)
    if ((unsigned char)o->memory[at] != UNTOUCHED) return false;
  return true;
}

bool call_locate(const call *k, int position, int64_t element, const void *address, char text[PLACE_BYTES]) {
  visit search = {.at = name_if_sought, .mode = HD_READ, .sought = element, .sought_address = address, .text = text};
  search.element_bytes = k->c->arguments[position].element_bytes;
  text[0] = 0;
  visit_operand(&search, &k->operands[position]);
  return text[0] != 0;
}
