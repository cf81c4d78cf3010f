/* Splits a box among processes, and finds each one's neighbours. */
#include "hd_grid.h"

#ifdef HD_MPI

#include <stdlib.h>
#include <string.h>

/* Leaves room for ghosts, and is as far as a kernel's range goes. */
#define FARTHEST_CELL ((int64_t)1 << 62)

typedef struct split {
  int blocks[HD_MAX_GRID_RANK];
  double surface; /* of the cuts, over the volume; negative while no split is known */
} split;

/* Tries every way to deal `processes` out over the dimensions from d on; a tie goes to cuts in earlier dimensions. */
static HD_COLD void search_splits(const hd_grid_options *box, int d, int processes, split tried, split *best) {
  if (d == box->rank) {
    if (processes == 1 && (best->surface < 0 || tried.surface < best->surface * (1 - 1e-9))) *best = tried;
    return;
  }
  for (int blocks = processes; blocks >= (d == box->rank - 1 ? processes : 1); blocks--) {
    if (processes % blocks != 0 || blocks > box->cells[d]) continue;
    if (box->blocks[d] != 0 && box->blocks[d] != blocks) continue;
    split next = tried;
    next.blocks[d] = blocks;
    next.surface += (double)blocks / (double)box->cells[d];
    search_splits(box, d + 1, processes / blocks, next, best);
  }
}

static HD_COLD hd_status choose_blocks(hd_grid_options *box, int processes) {
  split best = {.surface = -1};
  search_splits(box, 0, processes, (split){0}, &best);
  if (best.surface >= 0) {
    memcpy(box->blocks, best.blocks, sizeof box->blocks);
    return HD_OK;
  }
  int64_t asked[HD_MAX_GRID_RANK], left = processes;
  bool any_fixed = false, any_free = false, divides = true;
  for (int d = 0; d < box->rank; d++) {
    asked[d] = box->blocks[d];
    any_free |= asked[d] == 0;
    if (asked[d] == 0) continue;
    any_fixed = true;
    divides &= asked[d] > 0 && left % asked[d] == 0;
    left /= asked[d];
  }
  const hd_list_text cells = hd_list(box->cells, box->rank), blocks = hd_list(asked, box->rank);
  if (!divides || (!any_free && left != 1))
    return hd_fail(HD_ERR_ARGUMENT, "the blocks %s cannot multiply to the number of processes, %d", blocks.text,
                   processes);
  return hd_fail(HD_ERR_ARGUMENT, "a box of %s cells cannot be cut into a block for each of %d processes%s%s",
                 cells.text, processes, any_fixed ? " with the blocks " : "", any_fixed ? blocks.text : "");
}

/* Copies the entries that count into a box of zeros, and digests them. */
static HD_COLD hd_status describe_box(hd_grid_options *box, const hd_grid_options *options, uint64_t *digest) {
  if (!options) return hd_fail(HD_ERR_ARGUMENT, "options is null");
  const int rank = box->rank = options->rank;
  if (rank < 1 || rank > HD_MAX_GRID_RANK)
    return hd_fail(HD_ERR_ARGUMENT, "the box's rank is %d, and must be 1 to %d", rank, HD_MAX_GRID_RANK);
  int64_t count = 1;
  for (int d = 0; d < rank; d++) {
    box->cells[d] = options->cells[d];
    box->origin[d] = options->origin[d];
    box->periodic[d] = options->periodic[d];
    box->blocks[d] = options->blocks[d];
    if (box->cells[d] < 1 || __builtin_mul_overflow(count, box->cells[d], &count))
      return hd_fail(HD_ERR_ARGUMENT, "a box cannot have %s cells", hd_list(options->cells, rank).text);
    if (box->origin[d] < -FARTHEST_CELL || box->origin[d] > FARTHEST_CELL - box->cells[d])
      return hd_fail(HD_ERR_ARGUMENT, "with the origin %s, the box reaches past 2^62",
                     hd_list(options->origin, rank).text);
    const int64_t entries[] = {box->cells[d], box->origin[d], box->periodic[d], box->blocks[d]};
    *digest = hd_digest(*digest, entries, sizeof entries);
  }
  return HD_OK;
}

int64_t hd_grid_start(const hd_grid *g, int d, int place) {
  const int64_t longer = g->box.cells[d] % g->box.blocks[d];
  return g->box.cells[d] / g->box.blocks[d] * place + (place < longer ? place : longer);
}

HD_COLD int hd_grid_step(int direction, int d) {
  for (; d > 0; d--) direction /= 3;
  return direction % 3 - 1;
}

static HD_COLD int find_neighbour(hd_grid *g, int direction) {
  int place[HD_MAX_GRID_RANK], process;
  for (int d = 0; d < g->box.rank; d++) {
    place[d] = g->place[d] + hd_grid_step(direction, d);
    const bool leaves_box = place[d] < 0 || place[d] == g->box.blocks[d];
    if (leaves_box && (!g->box.periodic[d] || g->box.blocks[d] == 1)) return HD_NO_LINK;
  }
  MPI_Cart_rank(g->links->comm, place, &process);
  return process == g->links->process ? HD_NO_LINK : hd_links_add(g->links, process);
}

/* MPI_Finalize deletes the attributes of MPI_COMM_SELF first. So a process that stops after a refusal answers its
 * neighbours to the last, even if it never destroys the grid. */
static HD_COLD int close_links(MPI_Comm self, int key, void *links, void *unused) {
  (void)self, (void)key, (void)unused;
  hd_links_close(links);
  return MPI_SUCCESS;
}

static HD_COLD hd_status connect_grid(hd_grid *g, MPI_Comm parent) {
  const hd_grid_options *box = &g->box;
  int periodic[HD_MAX_GRID_RANK], diameter = 0;
  for (int d = 0; d < box->rank; d++) {
    const int farthest = box->periodic[d] ? box->blocks[d] / 2 : box->blocks[d] - 1;
    if (farthest > diameter) diameter = farthest;
    periodic[d] = box->periodic[d];
  }
  MPI_Comm comm;
  HD_TRY(hd_mpi_status(MPI_Cart_create(parent, box->rank, box->blocks, periodic, 0, &comm),
                       "make the grid's communicator"));
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  hd_links_init(g->links, comm, diameter);
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, close_links, &g->closer, NULL);
  MPI_Comm_set_attr(MPI_COMM_SELF, g->closer, g->links);

  MPI_Cart_coords(comm, g->links->process, box->rank, g->place);
  g->directions = 1;
  for (int d = 0; d < box->rank; d++) {
    g->lo[d] = box->origin[d] + hd_grid_start(g, d, g->place[d]);
    g->hi[d] = box->origin[d] + hd_grid_start(g, d, g->place[d] + 1);
    g->directions *= 3;
  }
  for (int direction = 0; direction < g->directions; direction++) g->toward[direction] = find_neighbour(g, direction);
  return HD_OK;
}

bool hd_mpi_is_running(void) {
  int started, finished;
  MPI_Initialized(&started);
  MPI_Finalized(&finished);
  return started && !finished;
}

HD_COLD hd_status hd_grid_make(hd_grid **g, MPI_Comm comm, const hd_grid_options *options, hd_status status) {
  const char *operation = "hd_grid_create";
  if (!hd_mpi_is_running()) return hd_fail(HD_ERR_STATE, "%s: MPI is not running; call MPI_Init first", operation);
  if (comm == MPI_COMM_NULL) return hd_fail(HD_ERR_ARGUMENT, "%s: the communicator is null", operation);
  int processes;
  MPI_Comm_size(comm, &processes);
  hd_grid made = {.links = calloc(1, sizeof *made.links)}, *kept = malloc(sizeof *kept);
  hd_vote vote = {.operation = operation, .digest = 1, .arguments = "the rank, cells, origin, periodic or blocks"};
  if (status == HD_OK && !g) status = hd_fail(HD_ERR_ARGUMENT, "g is null");
  if (status == HD_OK && (!kept || !made.links)) status = hd_fail(HD_ERR_MEMORY, "cannot allocate a grid");
  if (status == HD_OK) status = describe_box(&made.box, options, &vote.digest);
  vote.status = status == HD_OK ? choose_blocks(&made.box, processes) : status;
  status = hd_agree(comm, &vote);
  if (status == HD_OK && made.links) status = connect_grid(&made, comm);

  if (status == HD_OK && g && kept) {
    *kept = made;
    *g = kept;
  } else {
    free(made.links);
    free(kept);
  }
  return status;
}

HD_COLD hd_status hd_grid_create_with(hd_grid **g, MPI_Comm comm, const hd_grid_options *options) {
  return hd_grid_make(g, comm, options, HD_OK);
}

HD_COLD hd_status hd_grid_create(hd_grid **g, MPI_Comm comm, int rank, const int64_t cells[], const bool periodic[]) {
  hd_grid_options options = {.rank = rank};
  if (!cells || !periodic)
    return hd_grid_make(g, comm, NULL, hd_fail(HD_ERR_ARGUMENT, "%s is null", cells ? "periodic" : "cells"));
  for (int d = 0; d < rank && d < HD_MAX_GRID_RANK; d++) {
    options.cells[d] = cells[d];
    options.periodic[d] = periodic[d];
  }
  return hd_grid_create_with(g, comm, &options);
}

HD_COLD void hd_grid_destroy(hd_grid *g) {
  if (!g) return;
  const bool running = hd_mpi_is_running();
  if (running) {
    MPI_Comm_delete_attr(MPI_COMM_SELF, g->closer);
    MPI_Comm_free_keyval(&g->closer);
  }
  for (int slot = 0; slot < HD_HALO_PLANS; slot++) hd_halo_plan_destroy(g, g->plans[slot]);
  if (running) MPI_Comm_free(&g->links->comm);
  free(g->links);
  free(g);
}

void hd_grid_block(const hd_grid *g, int64_t lo[], int64_t hi[]) {
  for (int d = 0; g && d < g->box.rank; d++) {
    if (lo) lo[d] = g->lo[d];
    if (hi) hi[d] = g->hi[d];
  }
}

void hd_grid_blocks(const hd_grid *g, int blocks[]) {
  for (int d = 0; g && blocks && d < g->box.rank; d++) blocks[d] = g->box.blocks[d];
}

HD_COLD hd_status hd_grid_agree(const hd_grid *g, const hd_vote *vote) {
  HD_TRY(hd_links_meet(g->links, vote->operation));
  return hd_agree(g->links->comm, vote);
}

hd_status hd_grid_check_array(const hd_grid *g, const hd_array *a, hd_queue_state *q, hd_access mode,
                              uint64_t *digest) {
  const int rank = g->box.rank;
  HD_TRY(hd_check_operand(a, q, mode));
  if (hd_is_nested(a)) return hd_fail(HD_ERR_ARGUMENT, "an array of arrays cannot lie on a grid");
  if (a->rank < rank) return hd_fail(HD_ERR_ARGUMENT, "the array's rank is %d, but the grid's is %d", a->rank, rank);
  for (int d = 0; d < rank; d++)
    if (a->lo[d] > g->lo[d] || a->lo[d] + a->extent[d] < g->hi[d])
      return hd_fail(
          HD_ERR_BOUNDS, "the array holds %lld..%lld in dimension %d, which does not cover its block, %lld..%lld",
          (long long)a->lo[d], (long long)a->lo[d] + a->extent[d], d, (long long)g->lo[d], (long long)g->hi[d]);
  const uint32_t sizes[] = {(uint32_t)a->type->element_size, (uint32_t)a->rank};
  const char *dtype = a->type->dtype ? a->type->dtype : "";
  *digest = hd_digest(hd_digest(*digest, sizes, sizeof sizes), dtype, strlen(dtype));
  *digest = hd_digest(*digest, a->extent + rank, (size_t)(a->rank - rank) * sizeof *a->extent);
  return HD_OK;
}

HD_COLD hd_array hd_grid_part(const hd_grid *g, const hd_array *a, const int64_t lo[], const int64_t hi[]) {
  hd_array part = *a;
  part.byte_offset = 0;
  for (int d = 0; d < g->box.rank; d++) part.extent[d] = hi[d] - lo[d];
  hd_shape_refresh(&part);
  for (int d = 0; part.size > 0 && d < g->box.rank; d++)
    part.byte_offset += (lo[d] - a->lo[d]) * a->stride[d] * (int64_t)a->type->element_size;
  return part;
}

#endif
