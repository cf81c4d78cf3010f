/* Saves and loads .npy files. A file is checked against its own length before anything of its claimed size is
 * allocated, and is replaced by a rename, so a reader or a crash sees the old one or the new. */
#include "hd_npy.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_HEADER_BYTES = 1 << 20, CHUNK_BYTES = 8 << 20, MAX_LINKS = 40 };

static HD_COLD hd_status system_failed(const char *action) {
  return hd_fail(errno == ENOMEM ? HD_ERR_MEMORY : HD_ERR_IO, "cannot %s: %s", action, strerror(errno));
}

static HD_COLD hd_status move_bytes(int descriptor, void *memory, int64_t bytes, bool writes) {
  for (char *at = memory; bytes > 0;) {
    const size_t wanted = bytes < 1 << 30 ? (size_t)bytes : 1 << 30;
    const ssize_t done = writes ? write(descriptor, at, wanted) : read(descriptor, at, wanted);
    if (done < 0 && errno == EINTR) continue;
    if (done < 0) return system_failed(writes ? "write the file" : "read the file");
    if (done == 0) return hd_fail(HD_ERR_IO, "the file is truncated");
    at += done;
    bytes -= done;
  }
  return HD_OK;
}

static HD_COLD hd_status read_header(hd_npy_file *file, int64_t file_bytes, const hd_array_type *type) {
  unsigned char prefix[12] = {0};
  HD_TRY(move_bytes(file->descriptor, prefix, file_bytes < 8 ? file_bytes : 8, false));
  if (memcmp(prefix, "\x93NUMPY", file_bytes < 6 ? (size_t)file_bytes : 6) != 0)
    return hd_fail(HD_ERR_IO, "it is not a .npy file: the magic string is missing");
  if (file_bytes < 10)
    return hd_fail(HD_ERR_IO, "the file is truncated: it has only %lld bytes", (long long)file_bytes);
  if (prefix[6] < 1 || prefix[6] > 3 || prefix[7] != 0)
    return hd_fail(HD_ERR_IO, "the format version is %d.%d, and only 1.0, 2.0 and 3.0 are known", prefix[6], prefix[7]);
  const int length_bytes = prefix[6] == 1 ? 2 : 4;
  HD_TRY(move_bytes(file->descriptor, prefix + 8, length_bytes, false));
  const int64_t length = prefix[8] | prefix[9] << 8 | prefix[10] << 16 | (int64_t)prefix[11] << 24;
  file->data_start = 8 + length_bytes + length;
  if (file->data_start > file_bytes)
    return hd_fail(HD_ERR_IO, "the file is truncated: its header claims %lld bytes, and it has %lld in all",
                   (long long)length, (long long)file_bytes);
  if (length > MAX_HEADER_BYTES)
    return hd_fail(HD_ERR_IO, "the header has %lld bytes, and the limit is %d", (long long)length, MAX_HEADER_BYTES);
  char *text = malloc((size_t)length + 1);
  if (!text) return hd_fail(HD_ERR_MEMORY, "cannot allocate the header");
  hd_status status = move_bytes(file->descriptor, text, length, false);
  if (status == HD_OK) status = hd_npy_parse(text, (size_t)length, type, &file->layout);
  free(text);
  return status;
}

static HD_COLD hd_status check_file(hd_npy_file *file, const hd_array_type *type) {
  struct stat facts;
  if (fstat(file->descriptor, &facts) != 0) return system_failed("examine the file");
  if (!S_ISREG(facts.st_mode)) return hd_fail(HD_ERR_IO, "it is not a regular file");
  HD_TRY(read_header(file, facts.st_size, type));
  const int64_t *extent = file->layout.extent, present = facts.st_size - file->data_start;
  int64_t promised = file->layout.element_size;
  for (int d = 0; d < type->rank; d++)
    if (__builtin_mul_overflow(promised, extent[d], &promised)) promised = INT64_MAX;
  if (promised == present) return HD_OK;
  return hd_fail(HD_ERR_IO, "the file is %s: the shape %s needs %s%lld bytes of data, and it has %lld",
                 promised > present ? "truncated" : "too long", hd_list(extent, type->rank).text,
                 promised == INT64_MAX ? "over " : "", (long long)promised, (long long)present);
}

HD_COLD hd_status hd_npy_open(hd_npy_file *file, const char *path, const hd_array_type *type) {
  /* Without O_NONBLOCK, a named pipe would hang here and never reach its refusal. */
  *file = (hd_npy_file){.descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  if (file->descriptor < 0) return system_failed("open the file");
  const hd_status status = check_file(file, type);
  if (status != HD_OK) hd_npy_close(file);
  return status;
}

HD_COLD void hd_npy_close(hd_npy_file *file) {
  if (file->descriptor >= 0) close(file->descriptor);
  free(file->layout.source_byte);
  *file = (hd_npy_file){.descriptor = -1};
}

/* Where a path leads, whether or not there is a file yet, so that a link stays a link. */
static HD_COLD hd_status follow_links(const char *path, char **target) {
  char link[PATH_MAX];
  *target = strdup(path);
  for (int followed = 0; *target; followed++) {
    const ssize_t length = readlink(*target, link, sizeof link - 1);
    if (length < 0) return HD_OK;
    if (followed == MAX_LINKS) return hd_fail(HD_ERR_IO, "cannot resolve the path: it leads through too many links");
    link[length] = 0;
    char *from = *target;
    const char *slash = strrchr(from, '/');
    const int folder = slash && link[0] != '/' ? (int)(slash + 1 - from) : 0;
    const size_t capacity = (size_t)folder + (size_t)length + 1;
    *target = malloc(capacity);
    if (*target) snprintf(*target, capacity, "%.*s%s", folder, from, link);
    free(from);
  }
  return hd_fail(HD_ERR_MEMORY, "cannot allocate the path");
}

static HD_COLD hd_status start_replacement(hd_replacement *file, const char *path) {
  struct stat old;
  const bool exists = stat(path, &old) == 0;
  if (!exists && errno != ENOENT) return system_failed("create the file");
  if (exists && !S_ISREG(old.st_mode)) return hd_fail(HD_ERR_IO, "it is not a regular file");
  if (exists && access(path, W_OK) != 0) return system_failed("replace the file");
  HD_TRY(follow_links(path, &file->target));
  const char *slash = strrchr(file->target, '/');
  const int folder = slash ? (int)(slash + 1 - file->target) : 0;
  const size_t capacity = (size_t)folder + 64;
  file->temporary = malloc(capacity);
  if (!file->temporary) return hd_fail(HD_ERR_MEMORY, "cannot allocate the path");
  do {
    static unsigned started;
    snprintf(file->temporary, capacity, "%.*s.hd-%ld-%u.tmp", folder, file->target, (long)getpid(),
             __atomic_fetch_add(&started, 1, __ATOMIC_RELAXED));
    file->descriptor = open(file->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  } while (file->descriptor < 0 && errno == EEXIST);
  if (file->descriptor < 0) return system_failed("create the file");
  if (exists) fchmod(file->descriptor, old.st_mode & 0777); /* not every file system has modes */
  return HD_OK;
}

HD_COLD hd_status hd_npy_create(hd_replacement *file, const char *path, const hd_array_type *type,
                                const int64_t extent[], bool fortran_order, int64_t *data_start) {
  char *header;
  size_t length;
  *file = (hd_replacement){.descriptor = -1};
  HD_TRY(hd_npy_format(type, extent, fortran_order, &header, &length));
  *data_start = (int64_t)length;
  hd_status status = start_replacement(file, path);
  if (status == HD_OK) status = move_bytes(file->descriptor, header, *data_start, true);
  free(header);
  return status == HD_OK ? HD_OK : hd_npy_finish(file, status);
}

HD_COLD hd_status hd_npy_finish(hd_replacement *file, hd_status status) {
  if (file->descriptor >= 0) {
    if (status == HD_OK && fsync(file->descriptor) != 0 && errno != EINVAL) status = system_failed("write the file");
    if (close(file->descriptor) != 0 && status == HD_OK) status = system_failed("write the file");
    if (status == HD_OK && rename(file->temporary, file->target) != 0) status = system_failed("replace the file");
    if (status != HD_OK) unlink(file->temporary);
  }
  free(file->target);
  free(file->temporary);
  *file = (hd_replacement){.descriptor = -1};
  return status;
}

bool hd_npy_prefers_fortran_order(const hd_array *a) {
  if (a->type->layout == HD_LAYOUT_STRIDED) return llabs(a->stride[0]) < llabs(a->stride[a->rank - 1]);
  return a->type->layout == HD_LAYOUT_LEFT && a->rank > 1;
}

HD_COLD hd_array hd_npy_dense(const hd_array *shape, bool fortran_order) {
  hd_array dense = *shape;
  int64_t stride = 1;
  for (int k = 0; k < dense.rank; k++) {
    const int d = fortran_order ? k : dense.rank - 1 - k;
    dense.stride[d] = stride;
    stride *= dense.extent[d];
  }
  return dense;
}

/* An array on its way to or from a file. */
typedef struct passage {
  int descriptor;
  bool saves;
  const hd_npy_layout *layout;
  int64_t chunk; /* elements */
  hd_block dense, unconverted;
} passage;

static HD_COLD hd_status pass_chunk(passage *p, const hd_array *part, char *first) {
  const hd_npy_layout *layout = p->layout;
  const hd_array in_file = hd_npy_dense(part, layout->fortran_order);
  const int64_t file_bytes = part->size * layout->element_size;
  if (p->saves) {
    const hd_copy gather = hd_copy_between(p->dense.memory, &in_file, first, part);
    hd_host_copy(&gather);
    return move_bytes(p->descriptor, p->dense.memory, file_bytes, true);
  }
  HD_TRY(move_bytes(p->descriptor, layout->source_byte ? p->unconverted.memory : p->dense.memory, file_bytes, false));
  if (layout->source_byte) hd_npy_convert(layout, part->type, p->dense.memory, p->unconverted.memory, part->size);
  const hd_copy scatter = hd_copy_between(first, part, p->dense.memory, &in_file);
  hd_host_copy(&scatter);
  return HD_OK;
}

/* Cuts a view along the file's k-th slowest dimension, and on along the next while the parts exceed a chunk. */
static HD_COLD hd_status pass_in_chunks(passage *p, const hd_array *view, char *first, int k) {
  if (view->size <= p->chunk) return pass_chunk(p, view, first);
  const int d = p->layout->fortran_order ? view->rank - 1 - k : k;
  const int64_t layer = view->size / view->extent[d], step = layer < p->chunk ? p->chunk / layer : 1;
  for (int64_t i = 0; i < view->extent[d]; i += step) {
    hd_array part = *view;
    part.extent[d] = view->extent[d] - i < step ? view->extent[d] - i : step;
    part.size = part.extent[d] * layer;
    HD_TRY(pass_in_chunks(p, &part, first + i * view->stride[d] * (int64_t)view->type->element_size, k + 1));
  }
  return HD_OK;
}

static HD_COLD hd_status pass(int descriptor, const hd_npy_layout *layout, const hd_array *a, char *first, bool saves) {
  if (a->size == 0) return HD_OK;
  const hd_array in_file = hd_npy_dense(a, layout->fortran_order);
  bool direct = !layout->source_byte;
  for (int d = 0; d < a->rank; d++) direct = direct && (a->extent[d] == 1 || a->stride[d] == in_file.stride[d]);
  if (direct) return move_bytes(descriptor, first, a->size * layout->element_size, saves);

  const int64_t fits = CHUNK_BYTES / layout->element_size + 1; /* NOLINT: the header's check refuses a size of 0 */
  passage p = {.descriptor = descriptor, .saves = saves, .layout = layout, .chunk = a->size < fits ? a->size : fits};
  hd_status status = hd_host_allocate(&p.dense, (size_t)p.chunk * a->type->element_size, false);
  if (status == HD_OK && layout->source_byte)
    status = hd_host_allocate(&p.unconverted, (size_t)(p.chunk * layout->element_size), false);
  if (status == HD_OK) status = pass_in_chunks(&p, a, first, 0);
  hd_host_release(&p.dense);
  hd_host_release(&p.unconverted);
  return status;
}

static HD_COLD hd_status save(const hd_array *a, const char *path) {
  const hd_npy_layout layout = {.fortran_order = hd_npy_prefers_fortran_order(a),
                                .element_size = (int64_t)a->type->element_size};
  hd_replacement file;
  int64_t data_start;
  void *first;
  HD_TRY(hd_npy_create(&file, path, a->type, a->extent, layout.fortran_order, &data_start));
  const hd_status status = hd_access_open(a, NULL, HD_READ, &first);
  return hd_npy_finish(&file, status == HD_OK ? pass(file.descriptor, &layout, a, first, true) : status);
}

HD_COLD hd_status hd_array_save(const hd_array *a, const char *path) {
  HD_TRY(hd_check_handle(a, "save"));
  if (!path) return hd_type_fail(a->type, "save", HD_ERR_ARGUMENT, "the path is null");
  const hd_status status = save(a, path);
  return status == HD_OK ? HD_OK : hd_type_result(a->type, "save", hd_fail_within(status, "%.400s", path));
}

static HD_COLD hd_status load(hd_array *a, const hd_array_type *type, const char *path) {
  hd_npy_file file;
  hd_array loaded = {0};
  HD_TRY(hd_check_type(type));
  HD_TRY(hd_npy_open(&file, path, type));
  hd_status status = hd_array_make(NULL, &loaded, type, file.layout.extent, HD_UNWRITTEN);
  if (status == HD_OK) status = pass(file.descriptor, &file.layout, &loaded, hd_array_host_data(&loaded), false);
  hd_npy_close(&file);
  if (status == HD_OK)
    *a = loaded;
  else
    hd_array_destroy(&loaded);
  return status;
}

HD_COLD hd_status hd_array_load(hd_array *a, const hd_array_type *type, const char *path) {
  if (!a || !path) return hd_type_fail(type, "load", HD_ERR_ARGUMENT, "the %s is null", a ? "path" : "array");
  const hd_status status = load(a, type, path);
  return status == HD_OK ? HD_OK : hd_type_result(type, "load", hd_fail_within(status, "%.400s", path));
}
