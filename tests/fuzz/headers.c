/* Loads .npy files with mutated headers: each gives a whole array, or an error and no array. Usage: headers COUNT FILE
 */
#include "heddle.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(list) (sizeof(list) / sizeof *(list))

enum { ROOM = 1 << 15, DATA_BYTES = 96 };

static const struct {
  hd_array_type type;
  const char *header;
} originals[] = {
    {{.name = "Mat", .rank = 2, .element_size = 8, .element_align = 8, .dtype = "<f8"},
     "{'descr': '<f8', 'fortran_order': False, 'shape': (3, 4), }"},
    {{.name = "Waves", .rank = 3, .shape = {0, 2, 0}, .index = HD_INDEX_I32, .element_size = 8, .dtype = "<c8"},
     "{'shape': (2, 2, 3), 'descr': '>c8', 'fortran_order': True}"},
    {{.name = "Bodies",
      .rank = 1,
      .element_size = 24,
      .dtype = "[('p', [('x', '<f8', (2,))]), ('id', '<i4'), ('', '|V4')]"},
     "{'descr': [('p', [('x', '>f8', (2,))]), ('', '|V4'), ('id', '<i4')], 'fortran_order': False, 'shape': (4,)}"},
};

static const char *const pieces[] = {"0",
                                     "1",
                                     "2",
                                     "6",
                                     "12",
                                     "-",
                                     "L",
                                     "2147483648",
                                     "4294967297",
                                     "2305843009213693952",
                                     "99999999999999999999",
                                     "'",
                                     "\"",
                                     "(",
                                     ")",
                                     "[",
                                     "]",
                                     "{",
                                     "}",
                                     ",",
                                     ":",
                                     " ",
                                     "\n",
                                     "\\",
                                     "<",
                                     ">",
                                     "|",
                                     "=",
                                     "V",
                                     "f",
                                     "True",
                                     "False",
                                     "%n%s",
                                     "\xff",
                                     "'descr'",
                                     "'shape': (1,),",
                                     "[('a', ",
                                     "('', '|V8'),",
                                     "('id', '<i4'),",
                                     ", (3, 0)",
                                     ", 1",
                                     "()",
                                     "[]"};

static uint64_t state = 1;

static size_t draw(size_t count) {
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (size_t)(state >> 33) % count;
}

/* Replaces a few characters by a piece, which is now and then repeated many times. */
static size_t mutate(char *text, size_t length) {
  const char *piece = draw(5) ? pieces[draw(COUNT_OF(pieces))] : "";
  const size_t at = draw(length + 1), size = strlen(piece), times = draw(30) ? 1 : draw(400), most = draw(3);
  const size_t gone = most < length - at ? most : length - at;
  memmove(text + at + times * size, text + at + gone, length - at - gone);
  for (size_t byte = 0; byte < times * size; byte++) text[at + byte] = piece[byte % size];
  return length + times * size - gone;
}

/* Gives the size of the file. */
static size_t compose(char *file, const char *header) {
  const size_t version = 1 + draw(3), start = version == 1 ? 10 : 12;
  size_t length = (size_t)snprintf(file, ROOM, "\x93NUMPY%*s%s\n", (int)start - 6, "", header) - start;
  for (size_t changes = draw(4); changes > 0; changes--) length = mutate(file + start, length);
  file[6] = (char)version;
  file[7] = 0;
  for (size_t byte = 8; byte < start; byte++) file[byte] = (char)(length >> 8 * (byte - 8));
  if (draw(10) == 0) file[draw(start + length)] = (char)draw(256);
  return start + length + (draw(10) ? DATA_BYTES : draw(2 * (size_t)DATA_BYTES));
}

int main(int argc, char **argv) {
  static char file[ROOM];
  const long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
  long loaded = 0;
  for (long round = 0; round < count; round++) {
    const size_t kind = draw(COUNT_OF(originals)), size = compose(file, originals[kind].header);
    FILE *stream = fopen(argv[2], "wb");
    if (!stream) return 2;
    const size_t written = fwrite(file, 1, size, stream);
    if (fclose(stream) || written != size) return 2;
    hd_array a = {0};
    const hd_status status = hd_array_load(&a, &originals[kind].type, argv[2]);
    const bool refused = !a.storage && status != HD_ERR_MEMORY && strstr(hd_last_error(), argv[2]);
    if (status ? !refused : a.size < 0 || a.size > 2 * (int64_t)DATA_BYTES) {
      printf("round %ld, left in %s: %s\n", round, argv[2], status ? hd_last_error() : "more elements than data");
      return 1;
    }
    loaded += !status;
    hd_array_destroy(&a);
    remove(argv[2]);
  }
  printf("%ld files: %ld loaded, %ld refused\n", count, loaded, count - loaded);
  return loaded == 0 || loaded == count;
}
