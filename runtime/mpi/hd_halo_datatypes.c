/* Describes the messages of a halo exchange to MPI in the way that it moves fastest: as a plain buffer, as a buffer
 * with a gap, or where they lie in the arrays. */
#include "hd_halo.h"

#ifdef HD_MPI

#include <stdlib.h>

enum {
  /* MPI sends up to this many bytes eagerly, and is then quickest with a plain buffer. */
  SHORT_MESSAGE = 8 << 10,
  /* It moves a longer one faster in place, if the runs of adjacent bytes are at least this long. MPICH needs longer
   * ones where they lie in several arrays. */
  LONG_RUN = 128,
  LONG_RUN_OF_SEVERAL = 512,
  /* Within a node it hands a contiguous buffer over by a system call, which up to this size costs more than the copy
   * that it saves. A gap in the datatype keeps the message in its shared memory. */
  MIDDLING_MESSAGE = 32 << 10
};

HD_COLD hd_halo_message hd_halo_no_message(void) {
  hd_halo_message message = {.gapped = MPI_DATATYPE_NULL};
  for (int k = 0; k < HD_PLACEMENTS; k++) message.in_place[k] = MPI_DATATYPE_NULL;
  return message;
}

static MPI_Aint field_distance(const hd_halo_plan *plan, int field) {
  return (MPI_Aint)((uintptr_t)plan->fields[field].data[HD_HOST] - (uintptr_t)plan->fields[0].data[HD_HOST]);
}

int hd_halo_plan_placement(hd_halo_plan *plan) {
  uint64_t digest = 1;
  for (int f = 1; f < plan->count; f++)
    digest = hd_digest(digest, &(MPI_Aint){field_distance(plan, f)}, sizeof(MPI_Aint));
  digest |= (uint64_t)1 << 63;
  for (int k = 0; k < HD_PLACEMENTS; k++) {
    if (plan->placements[k] == 0) plan->placements[k] = digest;
    if (plan->placements[k] == digest) return k;
  }
  return HD_THROUGH_BUFFERS;
}

static HD_COLD bool is_quicker_in_place(const hd_halo_message *message, int fields) {
  int64_t bytes = 0;
  for (const hd_halo_piece *piece = message->pieces; piece < message->pieces + message->piece_count; piece++) {
    int64_t size = piece->copy.unit;
    if (size < (fields > 1 ? LONG_RUN_OF_SEVERAL : LONG_RUN)) return false;
    for (int d = 0; d < piece->copy.rank; d++) size *= piece->copy.extent[d];
    bytes += size;
  }
  return bytes > SHORT_MESSAGE && (size_t)bytes == message->bytes; /* padding has no place in the arrays */
}

/* The datatype of a message's bytes in the arrays, counted from the first element of the first. */
static HD_COLD hd_status describe_in_place(const hd_halo_plan *plan, const hd_halo_message *message, hd_halo_cells end,
                                           MPI_Datatype *whole) {
  const int count = message->piece_count;
  MPI_Datatype *boxes = calloc((size_t)count, sizeof(MPI_Datatype));
  MPI_Aint *offsets = calloc((size_t)count, sizeof *offsets);
  int *ones = calloc((size_t)count, sizeof *ones);
  const bool has_memory = boxes && offsets && ones;
  for (int k = 0; has_memory && k < count; k++) {
    const hd_halo_piece *piece = &message->pieces[k];
    const int64_t *stride = end == HD_GHOSTS ? piece->copy.to_stride : piece->copy.from_stride;
    MPI_Type_contiguous((int)piece->copy.unit, MPI_BYTE, &boxes[k]);
    for (int d = piece->copy.rank - 1; d >= 0; d--) {
      MPI_Datatype row = boxes[k];
      MPI_Type_create_hvector((int)piece->copy.extent[d], 1, stride[d], row, &boxes[k]);
      MPI_Type_free(&row);
    }
    offsets[k] = field_distance(plan, piece->field) + (end == HD_GHOSTS ? piece->to : piece->from);
    ones[k] = 1;
  }
  if (has_memory) {
    MPI_Type_create_struct(count, ones, offsets, boxes, whole);
    MPI_Type_commit(whole);
    for (int k = 0; k < count; k++) MPI_Type_free(&boxes[k]);
  }
  free(boxes);
  free(offsets);
  free(ones);
  return has_memory ? HD_OK : hd_fail(HD_ERR_MEMORY, "cannot allocate a plan");
}

hd_status hd_halo_plan_place(hd_halo_plan *plan, hd_halo_route *route, int placement) {
  for (hd_halo_cells end = HD_GHOSTS; end <= HD_SOURCES; end++) {
    hd_halo_message *message = end == HD_GHOSTS ? &route->in : &route->out;
    if (message->is_quicker_in_place && message->in_place[placement] == MPI_DATATYPE_NULL)
      HD_TRY(describe_in_place(plan, message, end, &message->in_place[placement]));
  }
  return HD_OK;
}

static HD_COLD MPI_Datatype describe_gapped(size_t bytes) {
  MPI_Datatype type;
  MPI_Type_create_hindexed(2, (int[]){(int)bytes - 1, 1}, (MPI_Aint[]){0, (MPI_Aint)bytes}, MPI_BYTE, &type);
  MPI_Type_commit(&type);
  return type;
}

HD_COLD void hd_halo_choose_datatypes(hd_halo_message *message, int fields, hd_halo_cells end) {
  message->is_quicker_in_place = is_quicker_in_place(message, fields);
  if (end == HD_SOURCES && message->bytes > SHORT_MESSAGE && message->bytes < MIDDLING_MESSAGE)
    message->gapped = describe_gapped(message->bytes);
}

HD_COLD void hd_halo_free_datatypes(hd_halo_message *message) {
  int finished;
  MPI_Finalized(&finished);
  for (int k = 0; k < HD_PLACEMENTS && !finished; k++)
    if (message->in_place[k] != MPI_DATATYPE_NULL) MPI_Type_free(&message->in_place[k]);
  if (!finished && message->gapped != MPI_DATATYPE_NULL) MPI_Type_free(&message->gapped);
}

#endif
