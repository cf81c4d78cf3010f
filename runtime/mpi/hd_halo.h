/* The plan of a halo exchange: which boxes of an array go to which process, and the buffers that carry them. Private to
 * the runtime. */
#ifndef HD_HALO_H
#define HD_HALO_H

#include "hd_grid.h"

#ifdef HD_MPI

enum { HD_DIRECTIONS = 81 /* 3 to the power HD_MAX_GRID_RANK */ };

/* A copy whose two ends are kept as offsets, since a plan serves every array of its shape, on either side. */
typedef struct hd_halo_piece {
  hd_copy copy;
  int64_t to, from;
} hd_halo_piece;

typedef struct hd_halo_pieces {
  int count;
  hd_halo_piece piece[HD_DIRECTIONS];
} hd_halo_pieces;

/* One direction of travel. All that goes to one process, or comes from one, is one message. */
typedef struct hd_halo_traffic {
  hd_halo_pieces pieces; /* between the array and the buffer */
  int message_count;
  struct hd_halo_message {
    int process, bytes;
    int64_t offset;
    MPI_Datatype in_place; /* the same bytes where they lie in the array, or null where packing is quicker */
    int first_piece, end_piece;
  } message[HD_DIRECTIONS];
  int64_t bytes;
  hd_block buffer[2]; /* on the host and on the device */
} hd_halo_traffic;

struct hd_halo_plan {
  hd_array shape; /* holds no count, so its pointers are never followed */
  uint64_t digest;
  hd_lane lane;
  hd_halo_traffic out, in;
  hd_halo_pieces wrapped; /* within the array, where a process is its own neighbour */

  const hd_storage *pending; /* of the array whose exchange has begun, else null */
  int request_count;
  MPI_Request request[2 * HD_DIRECTIONS];
};

/* Refuses ghosts that reach past a neighbour's block. */
hd_status hd_halo_check_widths(const hd_grid *g, const hd_array *a);
bool hd_halo_plan_suits(const hd_halo_plan *plan, const hd_array *a, uint64_t digest, const hd_lane *lane);
/* Collective. */
hd_status hd_halo_plan_create(const hd_grid *g, const hd_array *a, uint64_t digest, const hd_lane *lane,
                              const char *operation, hd_halo_plan **plan);
/* Waits for the messages in flight. */
hd_status hd_halo_wait(hd_halo_plan *plan);

#endif

#endif
