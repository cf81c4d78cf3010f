/* Splits a box among processes, and brings them to one verdict before any of them commits to a message. */
#include "hd_grid.h"

#ifdef HD_MPI

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

hd_status hd_mpi_status(int error, hd_status status, const char *action) {
  if (error == MPI_SUCCESS) return HD_OK;
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(error, text, &length);
  return hd_fail(status, "cannot %s: %.*s", action, length, text);
}

/* FNV-1a */
uint64_t hd_digest(uint64_t digest, const void *bytes, size_t count) {
  for (size_t i = 0; i < count; i++) digest = (digest ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3U;
  return digest;
}

/* Gives everyone the failure of the lowest process that has one. */
static HD_COLD hd_status share_failure(MPI_Comm comm, const hd_vote *vote) {
  struct {
    hd_status status;
    char message[900];
  } failure = {vote->status, ""};
  int process;
  MPI_Comm_rank(comm, &process);
  int first = vote->status == HD_OK ? INT_MAX : process;
  snprintf(failure.message, sizeof failure.message, "%s", hd_last_error());
  int error = MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, comm);
  if (error == MPI_SUCCESS) error = MPI_Bcast(&failure, sizeof failure, MPI_BYTE, first, comm);
  HD_TRY(hd_mpi_status(error, HD_ERR_IO, "reach the other processes"));
  return hd_fail(failure.status, "%s: process %d: %s", vote->operation, first, failure.message);
}

hd_status hd_agree(MPI_Comm comm, hd_vote *vote) {
  /* One AND decides it all: a word is the same everywhere if each bit survives in it or in its complement. */
  const uint64_t operation = hd_digest(1, vote->operation, strlen(vote->operation));
  uint64_t all[] = {vote->status == HD_OK, operation, ~operation, vote->digest, ~vote->digest, vote->choices};
  const int error = MPI_Allreduce(MPI_IN_PLACE, all, sizeof all / sizeof *all, MPI_UINT64_T, MPI_BAND, comm);
  HD_TRY(hd_mpi_status(error, HD_ERR_IO, "reach the other processes"));
  if (!all[0]) return share_failure(comm, vote);
  if (~(all[1] | all[2])) return hd_fail(HD_ERR_STATE, "%s: another process is in a different call", vote->operation);
  if (~(all[3] | all[4]))
    return hd_fail(HD_ERR_ARGUMENT, "%s: the processes differ in %s", vote->operation, vote->arguments);
  vote->choices = all[5];
  return HD_OK;
}

hd_status hd_agree_on(const hd_grid *g, const char *operation, hd_status status) {
  return hd_agree(g->comm, &(hd_vote){.operation = operation, .status = status, .arguments = ""});
}

typedef struct split {
  int blocks[HD_MAX_GRID_RANK];
  double surface; /* of the cuts, over the volume; negative while no split is known */
} split;

/* Tries every way to deal `processes` out over the dimensions from d on; a tie goes to cuts in earlier dimensions. */
static HD_COLD void search(const hd_grid *g, int d, int processes, split tried, split *best) {
  if (d == g->rank) {
    if (processes == 1 && (best->surface < 0 || tried.surface < best->surface * (1 - 1e-9))) *best = tried;
    return;
  }
  for (int blocks = processes; blocks >= (d == g->rank - 1 ? processes : 1); blocks--) {
    if (processes % blocks != 0 || blocks > g->cells[d]) continue;
    split next = tried;
    next.blocks[d] = blocks;
    next.surface += (double)blocks / (double)g->cells[d];
    search(g, d + 1, processes / blocks, next, best);
  }
}

static HD_COLD hd_status describe(hd_grid *g, int processes, int rank, const int64_t cells[], const bool periodic[]) {
  if (rank < 1 || rank > HD_MAX_GRID_RANK)
    return hd_fail(HD_ERR_ARGUMENT, "the box's rank is %d, and must be 1 to %d", rank, HD_MAX_GRID_RANK);
  if (!cells || !periodic) return hd_fail(HD_ERR_ARGUMENT, "%s is null", cells ? "periodic" : "cells");
  int64_t count = 1;
  g->rank = rank;
  for (int d = 0; d < rank; d++) {
    if (cells[d] < 1 || __builtin_mul_overflow(count, cells[d], &count))
      return hd_fail(HD_ERR_ARGUMENT, "a box cannot have %s cells", hd_list(cells, rank).text);
    g->cells[d] = cells[d];
    g->periodic[d] = periodic[d];
  }
  split best = {.surface = -1};
  search(g, 0, processes, (split){0}, &best);
  if (best.surface < 0)
    return hd_fail(HD_ERR_ARGUMENT, "a box of %s cells cannot be cut into a block for each of %d processes",
                   hd_list(cells, rank).text, processes);
  memcpy(g->blocks, best.blocks, sizeof g->blocks);
  return HD_OK;
}

int64_t hd_grid_start(const hd_grid *g, int d, int place) {
  const int64_t longer = g->cells[d] % g->blocks[d];
  return g->cells[d] / g->blocks[d] * place + (place < longer ? place : longer);
}

static HD_COLD hd_status connect_grid(hd_grid *g, MPI_Comm comm) {
  int periodic[HD_MAX_GRID_RANK];
  for (int d = 0; d < g->rank; d++) periodic[d] = g->periodic[d];
  HD_TRY(hd_mpi_status(MPI_Cart_create(comm, g->rank, g->blocks, periodic, 0, &g->comm), HD_ERR_IO,
                       "make the grid's communicator"));

  MPI_Comm_set_errhandler(g->comm, MPI_ERRORS_RETURN);
  MPI_Comm_rank(g->comm, &g->process);
  MPI_Cart_coords(g->comm, g->process, g->rank, g->place);
  for (int d = 0; d < g->rank; d++) {
    g->lo[d] = hd_grid_start(g, d, g->place[d]);
    g->hi[d] = hd_grid_start(g, d, g->place[d] + 1);
  }
  return HD_OK;
}

static bool mpi_is_running(void) {
  int started, finished;
  MPI_Initialized(&started);
  MPI_Finalized(&finished);
  return started && !finished;
}

HD_COLD hd_status hd_grid_create(hd_grid **g, MPI_Comm comm, int rank, const int64_t cells[], const bool periodic[]) {
  if (!mpi_is_running()) return hd_fail(HD_ERR_STATE, "hd_grid_create: MPI is not running; call MPI_Init first");
  if (comm == MPI_COMM_NULL) return hd_fail(HD_ERR_ARGUMENT, "hd_grid_create: the communicator is null");
  int processes;
  MPI_Comm_size(comm, &processes);
  hd_grid made = {0}, *kept = malloc(sizeof *kept);
  hd_vote vote = {.operation = "hd_grid_create", .arguments = "the rank, cells or periodic"};
  vote.status = !g      ? hd_fail(HD_ERR_ARGUMENT, "g is null")
                : !kept ? hd_fail(HD_ERR_MEMORY, "cannot allocate a grid")
                        : describe(&made, processes, rank, cells, periodic);
  vote.digest = hd_digest(hd_digest(1, made.cells, sizeof made.cells), made.periodic, sizeof made.periodic);
  hd_status status = hd_agree(comm, &vote);
  if (status == HD_OK) status = connect_grid(&made, comm);

  if (status == HD_OK && g && kept) {
    *kept = made;
    *g = kept;
  } else {
    free(kept);
  }
  return status;
}

HD_COLD void hd_grid_destroy(hd_grid *g) {
  if (!g) return;
  for (int slot = 0; slot < HD_HALO_PLANS; slot++) hd_halo_plan_destroy(g->plans[slot]);
  if (mpi_is_running()) MPI_Comm_free(&g->comm);
  free(g);
}

void hd_grid_block(const hd_grid *g, int64_t lo[], int64_t hi[]) {
  for (int d = 0; g && d < g->rank; d++) {
    if (lo) lo[d] = g->lo[d];
    if (hi) hi[d] = g->hi[d];
  }
}

void hd_grid_blocks(const hd_grid *g, int blocks[]) {
  for (int d = 0; g && blocks && d < g->rank; d++) blocks[d] = g->blocks[d];
}

hd_status hd_grid_check_array(const hd_grid *g, const hd_array *a, hd_queue_state *q, hd_access mode,
                              uint64_t *digest) {
  HD_TRY(hd_check_operand(a, q, mode));
  if (hd_is_nested(a)) return hd_fail(HD_ERR_ARGUMENT, "an array of arrays cannot lie on a grid");
  if (a->rank != g->rank)
    return hd_fail(HD_ERR_ARGUMENT, "the array's rank is %d, but the grid's is %d", a->rank, g->rank);
  for (int d = 0; d < g->rank; d++)
    if (a->lo[d] > g->lo[d] || a->lo[d] + a->extent[d] < g->hi[d])
      return hd_fail(
          HD_ERR_BOUNDS, "the array holds %lld..%lld in dimension %d, which does not cover its block, %lld..%lld",
          (long long)a->lo[d], (long long)a->lo[d] + a->extent[d], d, (long long)g->lo[d], (long long)g->hi[d]);
  const char *dtype = a->type->dtype ? a->type->dtype : "";
  *digest = hd_digest(a->type->element_size, dtype, strlen(dtype));
  return HD_OK;
}

hd_array hd_grid_part(const hd_array *a, const int64_t lo[], const int64_t hi[]) {
  hd_array part = *a;
  part.byte_offset = 0;
  for (int d = 0; d < a->rank; d++) {
    part.extent[d] = hi[d] - lo[d];
    if (part.extent[d] > 0) part.byte_offset += (lo[d] - a->lo[d]) * a->stride[d] * (int64_t)a->type->element_size;
  }
  hd_shape_refresh(&part);
  return part;
}

#endif
