/* What the generated Fortran modules call for grids. Every module refers to these, so they are there without -DHD_MPI
 * too, and then refuse. */
#ifndef HD_FORTRAN_GRID_H
#define HD_FORTRAN_GRID_H

#include "hd_fortran.h"

struct hd_grid;

/* `comm` is Fortran's handle. The origin is 1 unless it is given. */
hd_status hd_fortran_grid_create(struct hd_grid **g, int comm, const hd_fortran_list *cells,
                                 const hd_fortran_list *periodic, const hd_fortran_list *origin,
                                 const hd_fortran_list *blocks);
void hd_fortran_grid_destroy(struct hd_grid *g);
/* The block's bounds, both included, and the numbers of blocks. */
void hd_fortran_grid_describe(const struct hd_grid *g, int64_t lo[HD_MAX_RANK], int64_t hi[HD_MAX_RANK],
                              int blocks[HD_MAX_RANK]);

hd_status hd_fortran_halo_exchange(hd_queue *q, struct hd_grid *g, hd_array *a);
hd_status hd_fortran_halo_exchange_all(hd_queue *q, struct hd_grid *g, hd_array *const *arrays, int count);
hd_status hd_fortran_halo_begin(hd_queue *q, struct hd_grid *g, hd_array *a);
hd_status hd_fortran_halo_end(hd_queue *q, struct hd_grid *g, hd_array *a);
hd_status hd_fortran_grid_save(const struct hd_grid *g, const hd_array *a, const char *path);
hd_status hd_fortran_grid_load(const struct hd_grid *g, hd_array *a, const char *path);

#endif
