/* One box of cells over several MPI processes. Compile the runtime with -DHD_MPI to use it.
 * The calls that return a status are collective, and a refusal on one process reaches all: in the same call or, from an
 * exchange after the grid's first, one neighbour further with each call. */
#ifndef HD_MPI_H
#define HD_MPI_H

#include "heddle.h"

#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HD_MAX_GRID_RANK 4

typedef struct hd_grid hd_grid;

typedef struct hd_grid_options {
  int rank;
  int64_t cells[HD_MAX_GRID_RANK];
  int64_t origin[HD_MAX_GRID_RANK]; /* the index of the first cell */
  bool periodic[HD_MAX_GRID_RANK];
  int blocks[HD_MAX_GRID_RANK]; /* how many along each dimension; 0 leaves it to Heddle */
} hd_grid_options;

/* Splits a box into one block for each process of `comm`. An array on it may have more dimensions than the box: the
 * later ones are whole on every process. */
hd_status hd_grid_create_with(hd_grid **g, MPI_Comm comm, const hd_grid_options *options);
/* The same with cells counted from 0, and every cut left to Heddle. */
hd_status hd_grid_create(hd_grid **g, MPI_Comm comm, int rank, const int64_t cells[], const bool periodic[]);
/* Collective too. */
void hd_grid_destroy(hd_grid *g);
/* The cells that this process owns: lo up to, not including, hi. */
void hd_grid_block(const hd_grid *g, int64_t lo[], int64_t hi[]);
/* How many blocks the box has along each dimension. */
void hd_grid_blocks(const hd_grid *g, int blocks[]);

/* Fills whatever `a` holds beyond the block, except what lies outside a side of the box that is not periodic. */
hd_status hd_halo_exchange(hd_queue *q, hd_grid *g, hd_array *a);
/* The same for arrays of any types, ranks and ghost widths, with one message to each neighbour. */
hd_status hd_halo_exchange_all(hd_queue *q, hd_grid *g, hd_array *const *arrays, int count);
/* One array's exchange in two halves. Begin reads the block, so kernels may use it meanwhile; the ghosts are ready
 * after end. */
hd_status hd_halo_begin(hd_queue *q, hd_grid *g, hd_array *a);
hd_status hd_halo_end(hd_queue *q, hd_grid *g, hd_array *a);

/* One .npy file of the whole box, which replaces the old one atomically. */
hd_status hd_grid_save(const hd_grid *g, const hd_array *a, const char *path);
/* Reads the block of an array that exists, and leaves its ghosts alone. */
hd_status hd_grid_load(const hd_grid *g, hd_array *a, const char *path);

#ifdef __cplusplus
}
#endif

#endif
