/* The plan of a halo exchange: which boxes of its arrays go over which link, and the buffers that carry them. Private
 * to the runtime. */
#ifndef HD_HALO_H
#define HD_HALO_H

#include "hd_grid.h"

#ifdef HD_MPI

/* How the arrays of an exchange lie in memory, relative to each other, is a placement. Swapped arrays give a few. */
enum { HD_PLACEMENTS = 4, HD_THROUGH_BUFFERS = -1 };

/* The two ends of a message: the ghosts, and the cells that fill them. */
typedef enum hd_halo_cells { HD_GHOSTS, HD_SOURCES } hd_halo_cells;

/* What a process asks of its neighbours for one array. Beyond a wall it asks for nothing. */
typedef struct hd_halo_wish {
  int64_t below[HD_MAX_GRID_RANK], above[HD_MAX_GRID_RANK];
  int64_t fortran_order; /* of the elements in the message */
} hd_halo_wish;

/* A copy whose two ends are kept as offsets, since a plan serves all arrays of its shapes, on either side. */
typedef struct hd_halo_piece {
  hd_copy copy;
  int64_t to, from;
  int field;
} hd_halo_piece;

/* All that goes one way over one link. */
typedef struct hd_halo_message {
  hd_halo_piece *pieces; /* between the arrays and the buffer */
  int piece_count;
  size_t bytes;
  bool is_quicker_in_place;
  MPI_Datatype in_place[HD_PLACEMENTS]; /* the same bytes where they lie in the arrays; null until needed */
  MPI_Datatype gapped; /* the buffer with its last byte one place further on, or null where it goes as it is */
  hd_block buffer[2];  /* on the host and on the device */
} hd_halo_message;

typedef struct hd_halo_route {
  hd_halo_message out, in;
  hd_halo_wish *heard; /* the neighbour's wishes, from which `out` is made */
  uint64_t key;        /* a digest of the wishes of both ends; 0 until they have been swapped */
} hd_halo_route;

typedef struct hd_halo_field {
  hd_array shape; /* holds no count, so its pointers are never followed */
  char *data[2];  /* during a call, the first element on each side that is current */
} hd_halo_field;

struct hd_halo_plan {
  uint64_t digest;
  hd_lane lane;
  int count;
  hd_halo_field *fields;
  hd_halo_wish *wishes;
  uint64_t placements[HD_PLACEMENTS]; /* their digests, or 0 */
  /* Where a process is its own neighbour, copies within the arrays: from the block, and from the ghosts once they have
   * arrived. These have only pieces. */
  hd_halo_message wrapped_block, wrapped_ghosts;

  const hd_storage *pending; /* of the array whose exchange has begun, else null */
  int64_t begun_in;          /* the call that began it */
  bool end_refused;          /* it may never be ended, so it gives way to another */
  MPI_Request requests[2 * HD_MAX_LINKS];
  hd_halo_route routes[]; /* one for each link */
};

/* ---- Plans (hd_halo_plan.c) ---- */

bool hd_halo_plan_suits(const hd_halo_plan *plan, hd_array *const arrays[], int count, uint64_t digest,
                        const hd_lane *lane);
/* Plans all but what the neighbours are to be sent. */
hd_status hd_halo_plan_create(const hd_grid *g, hd_array *const arrays[], int count, uint64_t digest,
                              const hd_lane *lane, hd_halo_plan **plan);
/* Plans that for one link, from the wishes that have been heard on it. */
hd_status hd_halo_plan_grant(const hd_grid *g, hd_halo_plan *plan, hd_array *const arrays[], int link);

/* ---- Datatypes (hd_halo_datatypes.c) ---- */

hd_halo_message hd_halo_no_message(void);
/* For a message whose pieces are planned. */
void hd_halo_choose_datatypes(hd_halo_message *message, int fields, hd_halo_cells end);
void hd_halo_free_datatypes(hd_halo_message *message);
/* The number of the placement that the fields' host sides now have, or HD_THROUGH_BUFFERS if there are too many. */
int hd_halo_plan_placement(hd_halo_plan *plan);
/* Makes sure of the datatypes that a route needs for that placement. */
hd_status hd_halo_plan_place(hd_halo_plan *plan, hd_halo_route *route, int placement);

#endif

#endif
