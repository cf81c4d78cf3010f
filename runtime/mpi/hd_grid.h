/* The inside of a grid. Private to the runtime. */
#ifndef HD_GRID_H
#define HD_GRID_H

#include "hd_links.h"

#ifdef HD_MPI

enum { HD_HALO_PLANS = 64 };

enum { HD_NO_LINK = -1 };

typedef struct hd_halo_plan hd_halo_plan;

struct hd_grid {
  hd_grid_options box; /* with every entry of `blocks` chosen */
  hd_links *links;     /* their communicator is Cartesian, and the grid's own */
  int place[HD_MAX_GRID_RANK];
  int64_t lo[HD_MAX_GRID_RANK], hi[HD_MAX_GRID_RANK];

  /* A direction's digits in base 3, lowest first, are its steps along the dimensions, plus 1. It has a link if it
   * steps only along dimensions that are cut, and meets no wall. */
  int directions, toward[HD_DIRECTIONS];
  hd_halo_plan *plans[HD_HALO_PLANS];
  int next_slot;
  bool has_exchanged;
  int64_t refused_begin; /* the latest call that was one, or 0 */
  int closer;            /* the key of the attribute that closes the links */
};

bool hd_mpi_is_running(void);
/* hd_grid_create_with, for a caller whose own checks have given `status`. */
hd_status hd_grid_make(hd_grid **g, MPI_Comm comm, const hd_grid_options *options, hd_status status);
/* hd_agree for the start of a call, when another process may be in an exchange, or may have left after a refusal. */
hd_status hd_grid_agree(const hd_grid *g, const hd_vote *vote);

/* How many cells precede the block at `place` along dimension d; one past the last block gives all of them. */
int64_t hd_grid_start(const hd_grid *g, int d, int place);
/* -1, 0 or 1 */
int hd_grid_step(int direction, int d);
/* Refuses an array that cannot hold this process's block, and digests its element type and its later extents. */
hd_status hd_grid_check_array(const hd_grid *g, const hd_array *a, hd_queue_state *q, hd_access mode, uint64_t *digest);
/* The shape of the cells of `a` from lo to hi. `byte_offset` counts from the first element of `a`. */
hd_array hd_grid_part(const hd_grid *g, const hd_array *a, const int64_t lo[], const int64_t hi[]);

void hd_halo_plan_destroy(const hd_grid *g, hd_halo_plan *plan);

#endif

#endif
