/* Reads and writes the Python dictionary at the head of a .npy file. Work and memory are bounded by the length of the
 * text and the size of the expected element, whatever the text claims. */
#include "hd_npy.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEPTH = 64, MAX_DIMENSIONS = 64, PADDING = INT32_MIN };

typedef struct cursor {
  const char *at, *end;
} cursor;

typedef struct word {
  const char *text;
  size_t length;
} word;

/* An element type without its padding and byte order: two types hold the same values if their signatures agree. */
typedef struct element {
  char *signature;
  size_t length, signature_capacity;
  int32_t *place; /* of each byte of data, least significant first; its complement for a bool */
  int64_t count, place_capacity;
  bool too_big; /* for one of the capacities, so it is not the expected type */
} element;

static HD_COLD bool accept(cursor *c, const char *text) {
  while (c->at < c->end && *c->at && strchr(" \t\r\n", *c->at)) c->at++;
  const size_t length = strlen(text);
  if ((size_t)(c->end - c->at) < length || memcmp(c->at, text, length) != 0) return false;
  c->at += length;
  return true;
}

/* After an item of a list: a comma, or the closing bracket, which is left for the caller. */
static HD_COLD bool separator(cursor *c, const char *closing) {
  cursor ahead = *c;
  return accept(c, ",") || accept(&ahead, closing);
}

static HD_COLD bool read_string(cursor *c, word *string) {
  if (!accept(c, "'") && !accept(c, "\"")) return false;
  const char *close = memchr(c->at, c->at[-1], (size_t)(c->end - c->at));
  if (!close) return false;
  *string = (word){c->at, (size_t)(close - c->at)};
  c->at = close + 1;
  return true;
}

static HD_COLD bool read_integer(cursor *c, int64_t *value) {
  accept(c, "");
  const char *start = c->at;
  for (*value = 0; c->at < c->end && *c->at >= '0' && *c->at <= '9'; c->at++)
    if (__builtin_mul_overflow(*value, 10, value) || __builtin_add_overflow(*value, *c->at - '0', value)) return false;
  if (c->at == start) return false;
  accept(c, "L"); /* Python 2 wrote its long integers so */
  return true;
}

static HD_COLD bool read_shape(cursor *c, int64_t extent[MAX_DIMENSIONS], int *rank) {
  if (!accept(c, "(")) return false;
  for (*rank = 0; !accept(c, ")"); ++*rank)
    if (*rank == MAX_DIMENSIONS || !read_integer(c, &extent[*rank]) || !separator(c, ")")) return false;
  return true;
}

static HD_COLD void sign(element *e, const void *text, size_t length) {
  e->too_big |= length > e->signature_capacity - e->length;
  if (e->too_big) return;
  memcpy(e->signature + e->length, text, length);
  e->length += length;
}

static HD_COLD void add_place(element *e, int64_t place, bool is_bool) {
  e->too_big |= e->count == e->place_capacity || place >= INT32_MAX;
  if (!e->too_big) e->place[e->count++] = (int32_t)(is_bool ? ~place : place);
}

static int32_t byte_of(int32_t place) { return place < 0 ? ~place : place; }

/* Such as "<f8". A kind that Heddle lacks still parses, so that it is refused as the wrong type. */
static HD_COLD bool read_scalar(word name, element *e, int64_t *offset) {
  const bool has_order = name.length > 0 && *name.text && strchr("<>|=", *name.text);
  const bool big_endian = has_order && *name.text == '>';
  cursor c = {name.text + has_order, name.text + name.length};
  if (c.at == c.end) return false;
  const char kind = *c.at++;
  int64_t bytes = 0;
  e->too_big |= !read_integer(&c, &bytes) || c.at != c.end || bytes > INT32_MAX;
  if (e->too_big) return true;
  if (kind != 'V') {
    sign(e, name.text + has_order, name.length - has_order);
    const int64_t part = kind == 'c' && bytes > 1 ? bytes / 2 : bytes;
    for (int64_t k = 0; k < bytes && !e->too_big; k++)
      add_place(e, *offset + (big_endian ? k - k % part + part - 1 - k % part : k), kind == 'b');
  }
  *offset += bytes;
  return true;
}

static bool read_descr(cursor *c, element *e, int64_t *offset, int depth);

/* ('name', descr) or ('name', descr, shape); padding has no name. */
static HD_COLD bool read_field(cursor *c, element *e, int64_t *offset, int depth) {
  word name;
  int64_t extent[MAX_DIMENSIONS];
  int rank = 0;
  const int64_t start = *offset, first = e->count;
  if (!accept(c, "(") || !read_string(c, &name) || !accept(c, ",")) return false;
  if (name.length > 0) {
    sign(e, ",", 1);
    sign(e, name.text, name.length);
    sign(e, ":", 1);
  }
  if (!read_descr(c, e, offset, depth + 1) || !separator(c, ")")) return false;
  if (!accept(c, ")") && !(read_shape(c, extent, &rank) && separator(c, ")") && accept(c, ")"))) return false;
  sign(e, extent, (size_t)rank * sizeof *extent);
  for (int d = 0; d < rank && !e->too_big; d++) {
    const int64_t bytes = *offset - start, count = e->count - first;
    e->too_big = extent[d] == 0 || extent[d] > INT32_MAX || bytes > INT32_MAX / extent[d];
    for (int64_t k = 0; !e->too_big && k < count * (extent[d] - 1); k++)
      add_place(e, byte_of(e->place[first + k]) + bytes, e->place[first + k] < 0);
    if (!e->too_big) *offset = start + bytes * extent[d];
  }
  return true;
}

static HD_COLD bool read_descr(cursor *c, element *e, int64_t *offset, int depth) {
  word name;
  if (!accept(c, "[")) return read_string(c, &name) && read_scalar(name, e, offset);
  sign(e, "[", 1);
  while (!accept(c, "]"))
    if (depth == MAX_DEPTH || !read_field(c, e, offset, depth) || !separator(c, "]")) return false;
  sign(e, "]", 1);
  return true;
}

static HD_COLD hd_status malformed(const char *what) { return hd_fail(HD_ERR_IO, "the header is malformed: %s", what); }

static bool is_word(word w, const char *text) {
  return w.length == strlen(text) && memcmp(w.text, text, w.length) == 0;
}

typedef struct dictionary {
  word descr;
  int64_t extent[MAX_DIMENSIONS];
  int rank;
} dictionary;

static HD_COLD hd_status read_dictionary(cursor c, dictionary *found, element *e, hd_npy_layout *layout) {
  bool has_descr = false, has_order = false, has_shape = false;
  if (!accept(&c, "{")) return malformed("it is not a dictionary");
  while (!accept(&c, "}")) {
    word key;
    if (!read_string(&c, &key) || !accept(&c, ":")) return malformed("a key was expected");
    if (is_word(key, "descr") && !has_descr) {
      accept(&c, "");
      found->descr.text = c.at;
      has_descr = read_descr(&c, e, &layout->element_size, 0);
      found->descr.length = (size_t)(c.at - found->descr.text);
      if (!has_descr) return malformed("descr is not an element type");
    } else if (is_word(key, "fortran_order") && !has_order) {
      layout->fortran_order = accept(&c, "True");
      has_order = layout->fortran_order || accept(&c, "False");
      if (!has_order) return malformed("fortran_order is neither True nor False");
    } else if (is_word(key, "shape") && !has_shape) {
      has_shape = read_shape(&c, found->extent, &found->rank);
      if (!has_shape) return malformed("shape is not a tuple of extents");
    } else {
      return malformed("a key is unknown or repeated");
    }
    if (!separator(&c, "}")) return malformed("a comma was expected");
  }
  accept(&c, "");
  if (c.at != c.end) return malformed("there is text after the dictionary");
  return has_descr && has_order && has_shape ? HD_OK : malformed("it lacks descr, fortran_order or shape");
}

static HD_COLD hd_status check_dtype(const hd_array_type *type) {
  if (type->inner) return hd_fail(HD_ERR_ARGUMENT, "a .npy file cannot hold an array of arrays");
  return type->dtype ? HD_OK : hd_fail(HD_ERR_ARGUMENT, "the array type has no dtype");
}

static HD_COLD hd_status match(const dictionary *found, const element *theirs, element *ours, const hd_array_type *type,
                               hd_npy_layout *layout) {
  const word dtype = {type->dtype, strlen(type->dtype)};
  int64_t bytes = 0;
  const bool parsed = *dtype.text == '[' ? read_descr(&(cursor){dtype.text, dtype.text + dtype.length}, ours, &bytes, 0)
                                         : read_scalar(dtype, ours, &bytes);
  if (!parsed || ours->too_big || bytes != (int64_t)type->element_size)
    return hd_fail(HD_ERR_ARGUMENT, "the dtype %s does not describe %zu bytes", type->dtype, type->element_size);
  if (theirs->too_big || layout->element_size < 1 || layout->element_size > INT32_MAX ||
      theirs->length != ours->length || theirs->count != ours->count ||
      memcmp(theirs->signature, ours->signature, ours->length) != 0)
    return hd_fail(HD_ERR_ARGUMENT, "the file's element type is %.*s, but the array's is %s",
                   found->descr.length < 300 ? (int)found->descr.length : 300, found->descr.text, type->dtype);
  if (found->rank != type->rank)
    return hd_fail(HD_ERR_ARGUMENT, "the file's rank is %d, but the array's is %d", found->rank, type->rank);
  memcpy(layout->extent, found->extent, (size_t)type->rank * sizeof(int64_t));
  bool as_it_is = layout->element_size == bytes;
  for (int64_t k = 0; k < ours->count; k++) as_it_is &= ours->place[k] >= 0 && ours->place[k] == theirs->place[k];
  if (as_it_is) return HD_OK;

  layout->source_byte = malloc(type->element_size * sizeof(int32_t)); /* NOLINT: an element has at least a byte */
  if (!layout->source_byte) return hd_fail(HD_ERR_MEMORY, "cannot allocate memory to convert the elements");
  for (int64_t k = 0; k < bytes; k++) layout->source_byte[k] = PADDING;
  for (int64_t k = 0; k < ours->count; k++) layout->source_byte[byte_of(ours->place[k])] = theirs->place[k];
  return HD_OK;
}

HD_COLD hd_status hd_npy_parse(const char *text, size_t length, const hd_array_type *type, hd_npy_layout *layout) {
  HD_TRY(check_dtype(type));
  *layout = (hd_npy_layout){0};
  /* An extent takes at least two characters of a dtype and eight bytes of its signature. */
  const size_t places = type->element_size, characters = 4 * strlen(type->dtype);
  int32_t *memory = malloc(2 * (places * sizeof(int32_t) + characters));
  if (!memory) return hd_fail(HD_ERR_MEMORY, "cannot allocate memory to read the header");
  char *signatures = (char *)(memory + 2 * places);
  element theirs = {signatures, 0, characters, memory, 0, (int64_t)places, false};
  element ours = {signatures + characters, 0, characters, memory + places, 0, (int64_t)places, false};
  dictionary found = {0};
  hd_status status = read_dictionary((cursor){text, text + length}, &found, &theirs, layout);
  if (status == HD_OK) status = match(&found, &theirs, &ours, type, layout);
  free(memory);
  return status;
}

void hd_npy_convert(const hd_npy_layout *layout, const hd_array_type *type, char *to, const char *from, int64_t count) {
  const int32_t *source = layout->source_byte;
  const size_t bytes = type->element_size;
  for (int64_t i = 0; i < count; i++, to += bytes, from += layout->element_size)
    for (size_t k = 0; k < bytes; k++) {
      if (source[k] >= 0)
        to[k] = from[source[k]];
      else
        to[k] = (char)(source[k] != PADDING && from[~source[k]] != 0);
    }
}

HD_COLD hd_status hd_npy_format(const hd_array_type *type, const int64_t extent[], bool fortran_order, char **text,
                                size_t *length) {
  HD_TRY(check_dtype(type));
  const size_t capacity = strlen(type->dtype) + sizeof(hd_list_text) + (size_t)3 * HD_ALIGNMENT;
  const int version = capacity <= UINT16_MAX ? 1 : 2;
  const size_t prefix = version == 1 ? 10 : 12;
  char *header = *text = malloc(capacity);
  if (!header) return hd_fail(HD_ERR_MEMORY, "cannot allocate the header");
  const char *quote = *type->dtype == '[' ? "" : "'";
  hd_list_text shape = hd_list(extent, type->rank);
  if (type->rank == 1) memcpy(strchr(shape.text, ')'), ",)", 3);
  const size_t used = prefix + (size_t)snprintf(header + prefix, capacity - prefix,
                                                "{'descr': %s%s%s, 'fortran_order': %s, 'shape': %s, }", quote,
                                                type->dtype, quote, fortran_order ? "True" : "False", shape.text);
  *length = (used / HD_ALIGNMENT + 1) * HD_ALIGNMENT;
  memset(header + used, ' ', *length - used);
  header[*length - 1] = '\n';
  snprintf(header, prefix, "\x93NUMPY%c", version);
  for (size_t k = 8; k < prefix; k++) header[k] = (char)((*length - prefix) >> 8 * (k - 8));
  return HD_OK;
}
