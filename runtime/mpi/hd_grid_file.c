/* Saves and loads a grid's box as one .npy file through MPI-IO. Each process holds only its own block, and the
 * processes agree after every step that can fail on some of them. */
#include "hd_grid.h"

#ifdef HD_MPI

#include "hd_npy.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A block on its way to or from a file. */
typedef struct file_passage {
  const hd_grid *grid;
  const char *operation, *path;
  bool saves;
  hd_array block;
  hd_block buffer; /* the block as the file has it */
  struct {
    int64_t data_start, element_size;
    bool fortran_order;
    char name[PATH_MAX + 64];
  } file;
} file_passage;

static HD_COLD hd_status agree(const file_passage *p, hd_status status) {
  return hd_agree_on(p->grid, p->operation, status == HD_OK ? HD_OK : hd_fail_within(status, "%.400s", p->path));
}

static HD_COLD hd_status check_arguments(const file_passage *p, const hd_array *a, uint64_t *digest) {
  const hd_grid *g = p->grid;
  if (!p->path) return hd_fail(HD_ERR_ARGUMENT, "the path is null");
  HD_TRY(hd_grid_check_array(g, a, NULL, p->saves ? HD_READ : HD_READ_WRITE, digest));
  *digest = hd_digest(*digest, p->path, strlen(p->path));
  for (int d = 0; d < g->rank; d++)
    if (g->cells[d] > INT_MAX)
      return hd_fail(HD_ERR_ARGUMENT, "MPI-IO takes at most %d cells along a dimension", INT_MAX);
  return HD_OK;
}

static HD_COLD hd_status enter(file_passage *p, const hd_array *a) {
  if (!p->grid) return hd_fail(HD_ERR_ARGUMENT, "%s: the grid is null", p->operation);
  hd_vote vote = {.operation = p->operation, .arguments = "the path or the array's element type"};
  vote.status = check_arguments(p, a, &vote.digest);
  HD_TRY(hd_agree(p->grid->comm, &vote));
  p->block = hd_grid_part(a, p->grid->lo, p->grid->hi);
  return HD_OK;
}

static HD_COLD void name_file(file_passage *p, const char *path) {
  const char *driver = "";
#ifdef MPICH
  if (strchr(path, ':')) driver = "ufs:"; /* MPICH would take the path up to the colon for a file system */
#endif
  snprintf(p->file.name, sizeof p->file.name, "%s%s", driver, path);
}

/* The block within the whole box, or within itself. */
static HD_COLD MPI_Datatype block_type(const file_passage *p, MPI_Datatype element, bool within_box) {
  const hd_grid *g = p->grid;
  int whole[HD_MAX_GRID_RANK], part[HD_MAX_GRID_RANK], start[HD_MAX_GRID_RANK];
  for (int d = 0; d < g->rank; d++) {
    part[d] = (int)(g->hi[d] - g->lo[d]);
    whole[d] = within_box ? (int)g->cells[d] : part[d];
    start[d] = within_box ? (int)g->lo[d] : 0;
  }
  MPI_Datatype type;
  MPI_Type_create_subarray(g->rank, whole, part, start, p->file.fortran_order ? MPI_ORDER_FORTRAN : MPI_ORDER_C,
                           element, &type);
  MPI_Type_commit(&type);
  return type;
}

static HD_COLD hd_status pass_block(const file_passage *p) {
  const char *action = p->saves ? "write the file" : "read the file";
  MPI_File file;
  int error =
      MPI_File_open(p->grid->comm, p->file.name, p->saves ? MPI_MODE_RDWR : MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
  HD_TRY(agree(p, hd_mpi_status(error, HD_ERR_IO, "open the file")));
  MPI_Datatype element;
  MPI_Type_contiguous((int)p->file.element_size, MPI_BYTE, &element);
  MPI_Datatype in_file = block_type(p, element, true), in_memory = block_type(p, element, false);
  error = MPI_File_set_view(file, p->file.data_start, MPI_BYTE, in_file, "native", MPI_INFO_NULL);
  hd_status status = agree(p, hd_mpi_status(error, HD_ERR_IO, action));
  if (status == HD_OK) {
    error = p->saves ? MPI_File_write_all(file, p->buffer.memory, 1, in_memory, MPI_STATUS_IGNORE)
                     : MPI_File_read_all(file, p->buffer.memory, 1, in_memory, MPI_STATUS_IGNORE);
    status = agree(p, hd_mpi_status(error, HD_ERR_IO, action));
  }
  if (status == HD_OK && p->saves) status = agree(p, hd_mpi_status(MPI_File_sync(file), HD_ERR_IO, action));
  error = MPI_File_close(&file);
  MPI_Type_free(&in_memory);
  MPI_Type_free(&in_file);
  MPI_Type_free(&element);
  return status == HD_OK ? agree(p, hd_mpi_status(error, HD_ERR_IO, action)) : status;
}

/* Takes the file's space first, since a collective write that runs out of it may leave the other processes waiting. */
static HD_COLD hd_status create_file(file_passage *p, const hd_array *a, hd_replacement *file) {
  const hd_grid *g = p->grid;
  int64_t bytes = p->file.element_size = (int64_t)a->type->element_size;
  p->file.fortran_order = hd_npy_prefers_fortran_order(a);
  HD_TRY(hd_npy_create(file, p->path, a->type, g->cells, p->file.fortran_order, &p->file.data_start));
  name_file(p, file->temporary);
  for (int d = 0; d < g->rank; d++)
    if (__builtin_mul_overflow(bytes, g->cells[d], &bytes)) return hd_fail(HD_ERR_ARGUMENT, "the byte count overflows");
#ifdef __linux__
  const int error = posix_fallocate(file->descriptor, p->file.data_start, bytes);
  if (error) return hd_fail(HD_ERR_IO, "cannot write %lld bytes to the file: %s", (long long)bytes, strerror(error));
#endif
  return HD_OK;
}

static HD_COLD hd_status gather(file_passage *p, const hd_array *a) {
  void *first;
  HD_TRY(hd_mpi_status(MPI_Bcast(&p->file, sizeof p->file, MPI_BYTE, 0, p->grid->comm), HD_ERR_IO,
                       "reach the other processes"));
  HD_TRY(hd_host_allocate(&p->buffer, (size_t)(p->block.size * p->file.element_size), false));
  HD_TRY(hd_access_open(a, NULL, HD_READ, &first));
  const hd_array dense = hd_npy_dense(&p->block, p->file.fortran_order);
  const hd_copy copy = hd_copy_between(p->buffer.memory, &dense, (char *)first + p->block.byte_offset, &p->block);
  hd_host_copy(&copy);
  return HD_OK;
}

HD_COLD hd_status hd_grid_save(const hd_grid *g, const hd_array *a, const char *path) {
  file_passage p = {.grid = g, .operation = "hd_grid_save", .path = path, .saves = true};
  hd_replacement file = {.descriptor = -1};
  HD_TRY(enter(&p, a));
  hd_status status = agree(&p, g->process == 0 ? create_file(&p, a, &file) : HD_OK);
  if (status == HD_OK) status = agree(&p, gather(&p, a));
  if (status == HD_OK) status = pass_block(&p);
  hd_host_release(&p.buffer);
  const hd_status finished = hd_npy_finish(&file, status);
  if (status == HD_OK) return agree(&p, finished);
  MPI_Barrier(g->comm); /* nobody returns while the unfinished file is still there */
  return status;
}

static HD_COLD hd_status open_file(file_passage *p, const hd_array *a, hd_npy_file *file, hd_block *converted) {
  const hd_grid *g = p->grid;
  HD_TRY(hd_npy_open(file, p->path, a->type));
  if (memcmp(file->layout.extent, g->cells, (size_t)g->rank * sizeof(int64_t)) != 0)
    return hd_fail(HD_ERR_BOUNDS, "the file's shape is %s, but the box's is %s",
                   hd_list(file->layout.extent, g->rank).text, hd_list(g->cells, g->rank).text);
  p->file.data_start = file->data_start;
  p->file.element_size = file->layout.element_size;
  p->file.fortran_order = file->layout.fortran_order;
  name_file(p, p->path);
  if (file->layout.source_byte)
    HD_TRY(hd_host_allocate(converted, (size_t)p->block.size * a->type->element_size, false));
  return hd_host_allocate(&p->buffer, (size_t)(p->block.size * p->file.element_size), false);
}

HD_COLD hd_status hd_grid_load(const hd_grid *g, hd_array *a, const char *path) {
  file_passage p = {.grid = g, .operation = "hd_grid_load", .path = path};
  hd_npy_file file;
  hd_block converted = {0};
  void *first = NULL;
  HD_TRY(enter(&p, a));
  hd_status status = agree(&p, open_file(&p, a, &file, &converted));
  if (status == HD_OK) status = pass_block(&p);
  if (status == HD_OK) status = agree(&p, hd_access_acquire(a, NULL, HD_READ_WRITE, &first));
  if (status == HD_OK) {
    hd_access_commit(a, NULL, HD_READ_WRITE);
    if (converted.memory) hd_npy_convert(&file.layout, a->type, converted.memory, p.buffer.memory, p.block.size);
    const hd_array dense = hd_npy_dense(&p.block, p.file.fortran_order);
    const hd_copy copy = hd_copy_between((char *)first + p.block.byte_offset, &p.block,
                                         converted.memory ? converted.memory : p.buffer.memory, &dense);
    hd_host_copy(&copy);
  }
  hd_npy_close(&file);
  hd_host_release(&converted);
  hd_host_release(&p.buffer);
  return status;
}

#endif
