#define _POSIX_C_SOURCE 200809L
#include "matrix_market.h"

#include "../example.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#define BLANKS " \t\r\n"

typedef struct {
  const char *path;
  FILE *file;
  char *line, *rest;
  size_t capacity;
  long line_number;
} Reader;

typedef struct {
  int32_t row, column;
  double value;
} Entry;

_Noreturn static void refuse(const Reader *reader, const char *cause) {
  fprintf(stderr, "%s:%ld: %s\n", reader->path, reader->line_number, cause);
  exit(EXIT_FAILURE);
}

static bool read_line(Reader *reader) {
  if (getline(&reader->line, &reader->capacity, reader->file) < 0) return false;
  ++reader->line_number;
  const char *carriage_return = strchr(reader->line, '\r');
  if (carriage_return && carriage_return[strspn(carriage_return, BLANKS)])
    refuse(reader, "the lines end with CR alone; save the file with LF or CRLF line ends");
  reader->rest = reader->line + strspn(reader->line, BLANKS);
  return true;
}

// Moves to the next line that is neither blank nor a comment.
static bool read_data_line(Reader *reader) {
  while (read_line(reader)) {
    if (*reader->rest && *reader->rest != '%') return true;
  }
  return false;
}

static const char *next_word(Reader *reader) {
  char *word = reader->rest + strspn(reader->rest, BLANKS);
  reader->rest = word + strcspn(word, BLANKS);
  if (*reader->rest) *reader->rest++ = '\0';
  return word;
}

static double next_real(Reader *reader) {
  const char *word = next_word(reader);
  char *end = NULL;
  const double value = strtod(word, &end);
  if (end == word || *end || !isfinite(value)) refuse(reader, "expected a finite number");
  return value;
}

static int32_t next_integer(Reader *reader, int32_t least, int32_t most, const char *cause) {
  const double value = next_real(reader);
  if (value < least || value > most || value != floor(value)) refuse(reader, cause);
  return (int32_t)value;
}

// Returns whether only one triangle is stored.
static bool read_banner(Reader *reader) {
  if (!read_line(reader)) refuse(reader, "the file is empty or cannot be read");
  if (strncmp(reader->rest, "\xef\xbb\xbf", 3) == 0) reader->rest += 3;
  if (strcasecmp(next_word(reader), "%%MatrixMarket") != 0 || strcasecmp(next_word(reader), "matrix") != 0)
    refuse(reader, "the file does not start with \"%%MatrixMarket matrix\"");
  if (strcasecmp(next_word(reader), "coordinate") != 0) refuse(reader, "only the coordinate format is read");
  const char *field = next_word(reader), *storage = next_word(reader);
  if (strcasecmp(field, "real") != 0 && strcasecmp(field, "integer") != 0)
    refuse(reader, "only real and integer entries are read");
  const bool symmetric = strcasecmp(storage, "symmetric") == 0;
  if (!symmetric && strcasecmp(storage, "general") != 0) refuse(reader, "only general and symmetric storage are read");
  return symmetric;
}

static int compare_places(const void *first, const void *second) {
  const Entry *a = first, *b = second;
  return a->row != b->row ? a->row - b->row : a->column - b->column;
}

// Sorts the entries, and adds up those of one place. Returns how many are left.
static int32_t merge_entries(Entry *entries, int32_t count) {
  if (count < 2) return count;
  qsort(entries, (size_t)count, sizeof *entries, compare_places);
  int32_t kept = 0;
  for (int32_t e = 0; e < count; ++e) {
    if (kept > 0 && compare_places(&entries[kept - 1], &entries[e]) == 0)
      entries[kept - 1].value += entries[e].value;
    else
      entries[kept++] = entries[e];
  }
  return kept;
}

static double value_at(const Entry *sorted, int32_t count, int32_t row, int32_t column) {
  const Entry *found = bsearch(&(Entry){row, column, 0}, sorted, (size_t)count, sizeof *sorted, compare_places);
  return found ? found->value : 0;
}

// Mirrored entries may differ by rounding, on the scale of the diagonal.
static void require_symmetry(const char *path, const Entry *sorted, int32_t count) {
  for (const Entry *e = sorted; e < sorted + count; ++e) {
    const double mirrored = value_at(sorted, count, e->column, e->row);
    const double scale =
        sqrt(fabs(value_at(sorted, count, e->row, e->row))) * sqrt(fabs(value_at(sorted, count, e->column, e->column)));
    if (fabs(e->value - mirrored) <= 1e-12 * scale) continue;
    fprintf(
        stderr,
        "%s: the matrix is not symmetric, which conjugate gradients need: (%d, %d) is %.15g, and (%d, %d) is %.15g\n",
        path, e->row + 1, e->column + 1, e->value, e->column + 1, e->row + 1, mirrored);
    exit(EXIT_FAILURE);
  }
}

static SparseMatrix compress_rows(const Entry *entries, int32_t count, int32_t rows) {
  SparseMatrix matrix;
  must(Indices_create(&matrix.start, (int64_t)rows + 1));
  must(Indices_create(&matrix.column, count));
  must(Reals_create(&matrix.value, count));
  int32_t *start = Indices_host_view(&matrix.start, HD_READ_WRITE).data;
  int32_t *column = Indices_host_view(&matrix.column, HD_OVERWRITE).data;
  double *value = Reals_host_view(&matrix.value, HD_OVERWRITE).data;

  // Each row is filled from its end, which leaves `start` at its beginning.
  for (int32_t e = 0; e < count; ++e) ++start[entries[e].row];
  for (int32_t row = 0; row < rows; ++row) start[row + 1] += start[row];
  for (int32_t e = count - 1; e >= 0; --e) {
    const int32_t at = --start[entries[e].row];
    column[at] = entries[e].column;
    value[at] = entries[e].value;
  }
  return matrix;
}

SparseMatrix read_matrix_market(const char *path) {
  Reader reader = {.path = path, .file = fopen(path, "r")};
  if (!reader.file) {
    perror(path);
    exit(EXIT_FAILURE);
  }
  const bool symmetric = read_banner(&reader);
  if (!read_data_line(&reader)) refuse(&reader, "the line of sizes is missing");
  const int32_t rows = next_integer(&reader, 1, INT32_MAX / 2, "the number of rows must be from 1 to 2^30 - 1");
  next_integer(&reader, rows, rows, "the matrix is not square");
  const int32_t listed = next_integer(&reader, rows, INT32_MAX / 2, "there must be an entry a row, and under 2^30");

  // The list grows with what the file holds, not with what it claims.
  Entry *entries = NULL;
  size_t capacity = 0;
  int32_t count = 0;
  for (int32_t e = 0; e < listed; ++e) {
    if (!read_data_line(&reader)) refuse(&reader, "the file ends before its last entry");
    if ((size_t)count + 2 > capacity) {
      capacity = 2 * capacity + 2;
      entries = realloc(entries, capacity * sizeof *entries);
      if (!entries) refuse(&reader, "out of memory");
    }
    const int32_t row = next_integer(&reader, 1, rows, "the row is outside the matrix") - 1;
    const int32_t column = next_integer(&reader, 1, rows, "the column is outside the matrix") - 1;
    const double value = next_real(&reader);
    entries[count++] = (Entry){row, column, value};
    if (symmetric && row != column) entries[count++] = (Entry){column, row, value};
  }
  if (read_data_line(&reader)) refuse(&reader, "there are more entries than the line of sizes says");

  count = merge_entries(entries, count);
  require_symmetry(path, entries, count);
  const SparseMatrix matrix = compress_rows(entries, count, rows);
  free(entries);
  free(reader.line);
  fclose(reader.file);
  return matrix;
}
