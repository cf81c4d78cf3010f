/* The inside of a grid, and how its processes come to one verdict. Private to the runtime. */
#ifndef HD_GRID_H
#define HD_GRID_H

#include "hd_internal.h"

#ifdef HD_MPI

#include "hd_mpi.h"

/* The ghosts of a plan travel under the tag of its slot. */
enum { HD_HALO_PLANS = 64, HD_TAG_WIDTHS = HD_HALO_PLANS };

typedef struct hd_halo_plan hd_halo_plan;

struct hd_grid {
  MPI_Comm comm; /* Cartesian, and the grid's own */
  int process, rank;
  int blocks[HD_MAX_GRID_RANK], place[HD_MAX_GRID_RANK];
  bool periodic[HD_MAX_GRID_RANK];
  int64_t cells[HD_MAX_GRID_RANK], lo[HD_MAX_GRID_RANK], hi[HD_MAX_GRID_RANK];
  hd_halo_plan *plans[HD_HALO_PLANS]; /* made together, so a slot means the same exchange on every process */
  int next_slot;
};

/* What a process brings to a collective step. */
typedef struct hd_vote {
  const char *operation; /* the public function */
  hd_status status;
  uint64_t digest;       /* of the arguments that must be the same everywhere */
  const char *arguments; /* what those are, for the message */
  uint64_t choices;      /* comes back as the bits that every process has set */
} hd_vote;

/* HD_OK if every process says so with the same operation and digest; otherwise the same failure everywhere. */
hd_status hd_agree(MPI_Comm comm, hd_vote *vote);
/* The same for a status alone. */
hd_status hd_agree_on(const hd_grid *g, const char *operation, hd_status status);
uint64_t hd_digest(uint64_t digest, const void *bytes, size_t count);
hd_status hd_mpi_status(int error, hd_status status, const char *action);

/* The first cell of the block at `place` along dimension d; one past the last block gives the number of cells. */
int64_t hd_grid_start(const hd_grid *g, int d, int place);
/* Refuses an array that cannot hold this process's block, and digests its element type. */
hd_status hd_grid_check_array(const hd_grid *g, const hd_array *a, hd_queue_state *q, hd_access mode, uint64_t *digest);
/* The shape of a box of `a`, given in its indices. `byte_offset` counts from the first element of `a`. */
hd_array hd_grid_part(const hd_array *a, const int64_t lo[], const int64_t hi[]);

void hd_halo_plan_destroy(hd_halo_plan *plan);

#endif

#endif
