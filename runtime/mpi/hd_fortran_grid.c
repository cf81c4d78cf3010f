/* The calls of hd_mpi.h, for Fortran's communicators, lists and bounds. */
#include "hd_fortran_grid.h"

#include "hd_grid.h"

#ifdef HD_MPI

#define WITH_MPI(call) (call)

static HD_COLD hd_status collect_options(hd_grid_options *options, const hd_fortran_list *cells,
                                         const hd_fortran_list *periodic, const hd_fortran_list *origin,
                                         const hd_fortran_list *blocks) {
  const int rank = options->rank = (int)cells->count;
  HD_TRY(hd_fortran_check_list(periodic, "periodic", rank));
  HD_TRY(hd_fortran_check_list(origin, "origin", rank));
  HD_TRY(hd_fortran_check_list(blocks, "blocks", rank));
  for (int d = 0; d < HD_MAX_GRID_RANK; d++) {
    options->cells[d] = cells->entry[d];
    options->periodic[d] = periodic->entry[d];
    options->origin[d] = origin->count < 0 ? 1 : origin->entry[d];
    options->blocks[d] = (int)blocks->entry[d];
  }
  return HD_OK;
}

static HD_COLD hd_status create_from_lists(hd_grid **g, int comm, const hd_fortran_list *cells,
                                           const hd_fortran_list *periodic, const hd_fortran_list *origin,
                                           const hd_fortran_list *blocks) {
  hd_grid_options options;
  const hd_status status = collect_options(&options, cells, periodic, origin, blocks);
  return hd_grid_make(g, hd_mpi_is_running() ? MPI_Comm_f2c(comm) : MPI_COMM_NULL, &options, status);
}

static void describe_block(const hd_grid *g, int64_t lo[], int64_t hi[], int blocks[]) {
  hd_grid_block(g, lo, hi);
  hd_grid_blocks(g, blocks);
  for (int d = 0; d < HD_MAX_GRID_RANK; d++) hi[d]--;
}

#else

#define WITH_MPI(call) lacks_mpi()

static HD_COLD hd_status lacks_mpi(void) {
  return hd_fail(HD_ERR_STATE, "grids need MPI; compile the generated C with mpicc and -DHD_MPI");
}

#endif

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"

hd_status hd_fortran_grid_create(struct hd_grid **g, int comm, const hd_fortran_list *cells,
                                 const hd_fortran_list *periodic, const hd_fortran_list *origin,
                                 const hd_fortran_list *blocks) {
  return WITH_MPI(create_from_lists(g, comm, cells, periodic, origin, blocks));
}

void hd_fortran_grid_destroy(struct hd_grid *g) {
  if (g) WITH_MPI(hd_grid_destroy(g));
}

void hd_fortran_grid_describe(const struct hd_grid *g, int64_t lo[HD_MAX_RANK], int64_t hi[HD_MAX_RANK],
                              int blocks[HD_MAX_RANK]) {
  if (g) WITH_MPI(describe_block(g, lo, hi, blocks));
}

hd_status hd_fortran_halo_exchange(hd_queue *q, struct hd_grid *g, hd_array *a) {
  return WITH_MPI(hd_halo_exchange(q, g, a));
}

hd_status hd_fortran_halo_exchange_all(hd_queue *q, struct hd_grid *g, hd_array *const *arrays, int count) {
  return WITH_MPI(hd_halo_exchange_all(q, g, arrays, count));
}

hd_status hd_fortran_halo_begin(hd_queue *q, struct hd_grid *g, hd_array *a) {
  return WITH_MPI(hd_halo_begin(q, g, a));
}

hd_status hd_fortran_halo_end(hd_queue *q, struct hd_grid *g, hd_array *a) { return WITH_MPI(hd_halo_end(q, g, a)); }

hd_status hd_fortran_grid_save(const struct hd_grid *g, const hd_array *a, const char *path) {
  return WITH_MPI(hd_grid_save(g, a, path));
}

hd_status hd_fortran_grid_load(const struct hd_grid *g, hd_array *a, const char *path) {
  return WITH_MPI(hd_grid_load(g, a, path));
}

#pragma GCC diagnostic pop
