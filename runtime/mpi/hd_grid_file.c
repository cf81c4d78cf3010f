/* Saves and loads a grid's box as one .npy file, by two-phase I/O: each process writes or reads one stretch of the
 * file, a chunk at a time, and trades the chunk's cells with the processes that own them. MPI-IO would do the same, but
 * Open MPI's reports success when the disk fails. The processes agree after every step that can fail on some of them.
 */
#include "hd_grid.h"

#ifdef HD_MPI

#include "hd_npy.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { GRID_CHUNK_BYTES = 4 << 20 };

/* Cells counted from 0, with the dimensions in the file's order, slowest first. */
typedef struct file_box {
  int64_t lo[HD_MAX_RANK], extent[HD_MAX_RANK];
} file_box;

/* A block on its way to or from a file. */
typedef struct grid_passage {
  const hd_grid *grid;
  const char *operation, *path;
  bool saves;
  hd_array block;
  int64_t shape[HD_MAX_RANK]; /* of the whole box */
  struct {
    int64_t data_start, element_size;
    bool fortran_order;
    char name[PATH_MAX + 64];
  } file;

  /* A chunk is `layers` indices of the dimension `cut`, one of each slower dimension, and all of the faster ones. */
  file_box whole;
  int cut, processes;
  int64_t layers, chunks, rounds; /* each process takes `rounds` chunks in a row */

  hd_block buffer, chunk; /* the block and a chunk, as the file has them */
  MPI_Request *requests;
  MPI_Status *outcomes;
  int request_count;
} grid_passage;

/* ---- Chunks ---- */

static int array_dimension(const grid_passage *p, int k) { return p->file.fortran_order ? p->block.rank - 1 - k : k; }

static HD_COLD int64_t box_bytes(const grid_passage *p, const file_box *box) {
  int64_t bytes = p->file.element_size;
  for (int k = 0; k < p->block.rank; k++) bytes *= box->extent[k];
  return bytes;
}

/* Where `part` starts in a dense array of `box`. */
static HD_COLD int64_t offset_in_box(const grid_passage *p, const file_box *box, const file_box *part) {
  int64_t offset = 0;
  for (int k = 0; k < p->block.rank; k++) offset = offset * box->extent[k] + part->lo[k] - box->lo[k];
  return offset * p->file.element_size;
}

static HD_COLD file_box common_box(const grid_passage *p, const file_box *a, const file_box *b) {
  file_box common = {{0}, {0}};
  for (int k = 0; k < p->block.rank; k++) {
    const int64_t a_end = a->lo[k] + a->extent[k], b_end = b->lo[k] + b->extent[k], end = a_end < b_end ? a_end : b_end;
    common.lo[k] = a->lo[k] > b->lo[k] ? a->lo[k] : b->lo[k];
    common.extent[k] = end > common.lo[k] ? end - common.lo[k] : 0;
  }
  return common;
}

static HD_COLD file_box block_of(const grid_passage *p, int process) {
  const hd_grid *g = p->grid;
  file_box block = p->whole;
  int place[HD_MAX_GRID_RANK];
  MPI_Cart_coords(g->links->comm, process, g->box.rank, place);
  for (int k = 0; k < p->block.rank; k++) {
    const int d = array_dimension(p, k);
    if (d >= g->box.rank) continue;
    block.lo[k] = hd_grid_start(g, d, place[d]);
    block.extent[k] = hd_grid_start(g, d, place[d] + 1) - block.lo[k];
  }
  return block;
}

static int64_t chunks_along_cut(const grid_passage *p) { return (p->whole.extent[p->cut] - 1) / p->layers + 1; }

/* Empty once the file has run out. */
static HD_COLD file_box chunk_of(const grid_passage *p, int process, int64_t round) {
  int64_t number = process * p->rounds + round;
  if (number >= p->chunks) return (file_box){{0}, {0}};
  file_box chunk = p->whole;
  chunk.lo[p->cut] = number % chunks_along_cut(p) * p->layers;
  chunk.extent[p->cut] = p->layers;
  number /= chunks_along_cut(p);
  for (int k = p->cut - 1; k >= 0; number /= p->whole.extent[k--]) {
    chunk.lo[k] = number % p->whole.extent[k];
    chunk.extent[k] = 1;
  }
  return common_box(p, &chunk, &p->whole);
}

static HD_COLD hd_status plan_chunks(grid_passage *p) {
  MPI_Comm_size(p->grid->links->comm, &p->processes);
  for (int k = 0; k < p->block.rank; k++) p->whole.extent[k] = p->shape[array_dimension(p, k)];
  if (p->block.size == 0) return HD_OK;
  int64_t layer = p->file.element_size;
  for (p->cut = p->block.rank - 1; p->cut > 0 && layer * p->whole.extent[p->cut] <= GRID_CHUNK_BYTES; p->cut--)
    layer *= p->whole.extent[p->cut];
  p->layers = layer < GRID_CHUNK_BYTES ? GRID_CHUNK_BYTES / layer : 1;
  p->chunks = chunks_along_cut(p);
  for (int k = 0; k < p->cut; k++) p->chunks *= p->whole.extent[k];
  p->rounds = (p->chunks - 1) / p->processes + 1;

  const file_box largest = chunk_of(p, 0, 0);
  p->requests = calloc(2 * (size_t)p->processes, sizeof(MPI_Request));
  p->outcomes = calloc(2 * (size_t)p->processes, sizeof(MPI_Status));
  if (!p->requests || !p->outcomes) return hd_fail(HD_ERR_MEMORY, "cannot allocate the requests");
  HD_TRY(hd_host_allocate(&p->chunk, (size_t)box_bytes(p, &largest), false));
  return hd_host_allocate(&p->buffer, (size_t)(p->block.size * p->file.element_size), false);
}

static HD_COLD void release_passage(grid_passage *p) {
  hd_host_release(&p->buffer);
  hd_host_release(&p->chunk);
  free(p->requests);
  free(p->outcomes);
}

/* ---- The two phases ---- */

static HD_COLD int post_cells(grid_passage *p, hd_parcel parcel, int process, bool sends) {
  MPI_Request *request = &p->requests[p->request_count++];
  MPI_Comm comm = p->grid->links->comm;
  if (sends) return MPI_Isend(parcel.start, parcel.count, parcel.type, process, HD_TAG_FILE, comm, request);
  return MPI_Irecv(parcel.start, parcel.count, parcel.type, process, HD_TAG_FILE, comm, request);
}

/* This process's block and another's chunk. What they share is contiguous in the block. */
static HD_COLD int post_from_block(grid_passage *p, const file_box *block, int process, int64_t round) {
  const file_box chunk = chunk_of(p, process, round), part = common_box(p, block, &chunk);
  const size_t bytes = (size_t)box_bytes(p, &part);
  if (bytes == 0) return MPI_SUCCESS;
  return post_cells(p, hd_bytes_parcel(p->buffer.memory + offset_in_box(p, block, &part), bytes), process, p->saves);
}

/* This process's chunk and another's block. The bytes of an element count as the fastest dimension. */
static HD_COLD int post_from_chunk(grid_passage *p, const file_box *chunk, int process) {
  const file_box block = block_of(p, process), part = common_box(p, &block, chunk);
  if (box_bytes(p, &part) == 0) return MPI_SUCCESS;
  const int rank = p->block.rank;
  int whole[HD_MAX_RANK + 1], extent[HD_MAX_RANK + 1], start[HD_MAX_RANK + 1] = {0};
  for (int k = 0; k < rank; k++) {
    whole[k] = (int)chunk->extent[k];
    extent[k] = (int)part.extent[k];
    start[k] = (int)(part.lo[k] - chunk->lo[k]);
  }
  whole[rank] = extent[rank] = (int)p->file.element_size;
  MPI_Datatype type;
  MPI_Type_create_subarray(rank + 1, whole, extent, start, MPI_ORDER_C, MPI_BYTE, &type);
  MPI_Type_commit(&type);
  const int error = post_cells(p, (hd_parcel){p->chunk.memory, 1, type}, process, !p->saves);
  MPI_Type_free(&type);
  return error;
}

static HD_COLD hd_status trade_cells(grid_passage *p, const file_box *chunk, int64_t round) {
  const file_box block = block_of(p, p->grid->links->process);
  int error = MPI_SUCCESS;
  p->request_count = 0;
  for (int process = 0; process < p->processes && error == MPI_SUCCESS; process++) {
    error = post_from_chunk(p, chunk, process);
    if (error == MPI_SUCCESS) error = post_from_block(p, &block, process, round);
  }
  if (error == MPI_SUCCESS) error = MPI_Waitall(p->request_count, p->requests, p->outcomes);
  return hd_mpi_status(error, "reach the other processes");
}

static HD_COLD hd_status file_failed(const char *action) {
  return hd_fail(HD_ERR_IO, "cannot %s the file: %s", action, strerror(errno));
}

static HD_COLD hd_status pass_grid_chunk(const grid_passage *p, int descriptor, const file_box *chunk) {
  const int64_t start = p->file.data_start + offset_in_box(p, &p->whole, chunk), bytes = box_bytes(p, chunk);
  for (int64_t done = 0; done < bytes;) {
    const size_t left = (size_t)(bytes - done);
    const ssize_t moved = p->saves ? pwrite(descriptor, p->chunk.memory + done, left, start + done)
                                   : pread(descriptor, p->chunk.memory + done, left, start + done);
    if (moved < 0 && errno == EINTR) continue;
    if (moved < 0) return file_failed(p->saves ? "write" : "read");
    if (moved == 0) return hd_fail(HD_ERR_IO, "the file is truncated");
    done += moved;
  }
  return HD_OK;
}

/* A process whose file has failed goes on trading, so that the others are not left waiting. */
static HD_COLD hd_status pass_block(grid_passage *p, int descriptor) {
  hd_status status = HD_OK;
  for (int64_t round = 0; round < p->rounds; round++) {
    const file_box chunk = chunk_of(p, p->grid->links->process, round);
    if (p->saves) HD_TRY(trade_cells(p, &chunk, round));
    if (status == HD_OK) status = pass_grid_chunk(p, descriptor, &chunk);
    if (!p->saves) HD_TRY(trade_cells(p, &chunk, round));
  }
  return status;
}

/* ---- The calls ---- */

static HD_COLD hd_status agree_on_step(const grid_passage *p, hd_status status) {
  const int64_t format[] = {p->file.element_size, p->file.fortran_order};
  hd_vote vote = {.operation = p->operation, .arguments = "the file that they see at that path"};
  vote.digest = hd_digest(1, format, sizeof format);
  vote.status = status == HD_OK ? HD_OK : hd_fail_within(status, "%.400s", p->path);
  return hd_agree(p->grid->links->comm, &vote);
}

static HD_COLD hd_status check_passage(grid_passage *p, const hd_array *a, uint64_t *digest) {
  const hd_grid *g = p->grid;
  if (!p->path) return hd_fail(HD_ERR_ARGUMENT, "the path is null");
  *digest = hd_digest(1, p->path, strlen(p->path));
  HD_TRY(hd_grid_check_array(g, a, NULL, p->saves ? HD_READ : HD_READ_WRITE, digest));
  p->block = hd_grid_part(g, a, g->lo, g->hi);
  int64_t bytes = p->file.element_size = (int64_t)a->type->element_size;
  for (int d = 0; d < a->rank; d++) {
    p->shape[d] = d < g->box.rank ? g->box.cells[d] : a->extent[d];
    if (__builtin_mul_overflow(bytes, p->shape[d], &bytes)) return hd_fail(HD_ERR_ARGUMENT, "the byte count overflows");
  }
  return HD_OK;
}

static HD_COLD hd_status enter_passage(grid_passage *p, const hd_array *a) {
  if (!p->grid) return hd_fail(HD_ERR_ARGUMENT, "%s: the grid is null", p->operation);
  hd_vote vote = {.operation = p->operation, .arguments = "the path, or the array's element type or later extents"};
  vote.status = check_passage(p, a, &vote.digest);
  return hd_grid_agree(p->grid, &vote);
}

/* Process 0 creates the file, and tells the others of it even if it has failed. */
static HD_COLD hd_status create_grid_file(grid_passage *p, const hd_array *a, hd_replacement *file) {
  hd_status status = HD_OK;
  if (p->grid->links->process == 0) {
    p->file.fortran_order = hd_npy_prefers_fortran_order(a);
    status = hd_npy_create(file, p->path, a->type, p->shape, p->file.fortran_order, &p->file.data_start);
    if (status == HD_OK) snprintf(p->file.name, sizeof p->file.name, "%s", file->temporary);
  }
  const int error = MPI_Bcast(&p->file, sizeof p->file, MPI_BYTE, 0, p->grid->links->comm);
  return status == HD_OK ? hd_mpi_status(error, "reach the other processes") : status;
}

static HD_COLD hd_status gather_block(grid_passage *p, const hd_array *a, int *descriptor) {
  void *first;
  HD_TRY(plan_chunks(p));
  HD_TRY(hd_access_open(a, NULL, HD_READ, &first));
  if (p->block.size == 0) return HD_OK;
  const hd_array dense = hd_npy_dense(&p->block, p->file.fortran_order);
  const hd_copy copy = hd_copy_between(p->buffer.memory, &dense, (char *)first + p->block.byte_offset, &p->block);
  hd_host_copy(&copy);
  if (p->grid->links->process * p->rounds >= p->chunks) return HD_OK;
  *descriptor = open(p->file.name, O_WRONLY | O_CLOEXEC);
  return *descriptor < 0 ? file_failed("open") : HD_OK;
}

/* Some file systems report a failed write only now. */
static HD_COLD hd_status close_stretch(int descriptor, hd_status status) {
  if (descriptor < 0) return status;
  if (status == HD_OK && fsync(descriptor) != 0 && errno != EINVAL) status = file_failed("write");
  if (close(descriptor) != 0 && status == HD_OK) status = file_failed("write");
  return status;
}

static HD_COLD hd_status write_grid_file(grid_passage *p, const hd_array *a) {
  int descriptor = -1;
  const hd_status ready = agree_on_step(p, gather_block(p, a, &descriptor));
  const hd_status written = close_stretch(descriptor, ready == HD_OK ? pass_block(p, descriptor) : ready);
  return ready == HD_OK ? agree_on_step(p, written) : ready;
}

HD_COLD hd_status hd_grid_save(const hd_grid *g, const hd_array *a, const char *path) {
  grid_passage p = {.grid = g, .operation = "hd_grid_save", .path = path, .saves = true};
  hd_replacement file = {.descriptor = -1};
  HD_TRY(enter_passage(&p, a));
  hd_status status = agree_on_step(&p, create_grid_file(&p, a, &file));
  if (status == HD_OK) status = write_grid_file(&p, a);
  release_passage(&p);
  const hd_status finished = hd_npy_finish(&file, status);
  if (status == HD_OK) return agree_on_step(&p, finished);
  MPI_Barrier(g->links->comm); /* nobody returns while the unfinished file is still there */
  return status;
}

static HD_COLD hd_status open_grid_file(grid_passage *p, const hd_array *a, hd_npy_file *file, hd_block *converted) {
  HD_TRY(hd_npy_open(file, p->path, a->type));
  if (memcmp(file->layout.extent, p->shape, (size_t)a->rank * sizeof(int64_t)) != 0)
    return hd_fail(HD_ERR_BOUNDS, "the file's shape is %s, but the box's is %s",
                   hd_list(file->layout.extent, a->rank).text, hd_list(p->shape, a->rank).text);
  p->file.data_start = file->data_start;
  p->file.element_size = file->layout.element_size;
  p->file.fortran_order = file->layout.fortran_order;
  if (file->layout.source_byte)
    HD_TRY(hd_host_allocate(converted, (size_t)p->block.size * a->type->element_size, false));
  return plan_chunks(p);
}

HD_COLD hd_status hd_grid_load(const hd_grid *g, hd_array *a, const char *path) {
  grid_passage p = {.grid = g, .operation = "hd_grid_load", .path = path};
  hd_npy_file file;
  hd_block converted = {0};
  void *first = NULL;
  HD_TRY(enter_passage(&p, a));
  hd_status status = agree_on_step(&p, open_grid_file(&p, a, &file, &converted));
  if (status == HD_OK) status = agree_on_step(&p, pass_block(&p, file.descriptor));
  if (status == HD_OK) status = agree_on_step(&p, hd_access_acquire(a, NULL, HD_READ_WRITE, &first));
  if (status == HD_OK && p.block.size > 0) {
    hd_access_commit(a, NULL, HD_READ_WRITE);
    if (converted.memory) hd_npy_convert(&file.layout, a->type, converted.memory, p.buffer.memory, p.block.size);
    const hd_array dense = hd_npy_dense(&p.block, p.file.fortran_order);
    const hd_copy copy = hd_copy_between((char *)first + p.block.byte_offset, &p.block,
                                         converted.memory ? converted.memory : p.buffer.memory, &dense);
    hd_host_copy(&copy);
  }
  hd_npy_close(&file);
  hd_host_release(&converted);
  release_passage(&p);
  return status;
}

#endif
