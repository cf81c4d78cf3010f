/* Plans a halo exchange. Every face, edge and corner comes straight from the process that owns it, so an exchange is
 * one round of messages. Processes may hold ghosts of different widths, and tell their neighbours here. */
#include "hd_halo.h"

#ifdef HD_MPI

#include "hd_npy.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* From this many adjacent bytes on, MPI moves a box faster in place than through a buffer. */
enum { LONG_RUN = 128, LONG_MESSAGE = 4096 };

hd_status hd_halo_check_widths(const hd_grid *g, const hd_array *a) {
  for (int d = 0; d < g->rank; d++)
    for (int step = -1; step <= 1; step += 2) {
      const int place = (g->place[d] + step + g->blocks[d]) % g->blocks[d];
      if (!g->periodic[d] && place != g->place[d] + step) continue;
      const int64_t width = step < 0 ? g->lo[d] - a->lo[d] : a->lo[d] + a->extent[d] - g->hi[d];
      const int64_t block = hd_grid_start(g, d, place + 1) - hd_grid_start(g, d, place);
      if (width > block)
        return hd_fail(HD_ERR_BOUNDS,
                       "the ghosts are %lld wide in dimension %d, wider than the neighbour's block of %lld",
                       (long long)width, d, (long long)block);
    }
  return HD_OK;
}

bool hd_halo_plan_suits(const hd_halo_plan *plan, const hd_array *a, uint64_t digest, const hd_lane *lane) {
  bool same = plan->digest == digest && plan->lane.device == lane->device && plan->lane.ordinal == lane->ordinal;
  for (int d = 0; same && d < a->rank; d++)
    same =
        plan->shape.lo[d] == a->lo[d] && plan->shape.extent[d] == a->extent[d] && plan->shape.stride[d] == a->stride[d];
  return same;
}

/* A box of the array, and the process at its other end. */
typedef struct route {
  int process;
  hd_array part;
} route;

/* The routes by direction: `in` fills the ghosts that lie that way, and `out` the same ghosts of the process opposite.
 */
typedef struct routes {
  int count;
  route in[HD_DIRECTIONS], out[HD_DIRECTIONS];
} routes;

static HD_COLD int neighbour(const hd_grid *g, const int step[], int sign) {
  int place[HD_MAX_GRID_RANK], process;
  for (int d = 0; d < g->rank; d++) {
    place[d] = g->place[d] + sign * step[d];
    if (!g->periodic[d] && (place[d] < 0 || place[d] == g->blocks[d])) return MPI_PROC_NULL;
  }
  MPI_Cart_rank(g->comm, place, &process);
  return process;
}

static HD_COLD hd_status find_route(const hd_grid *g, const hd_array *a, const int step[], route *in, route *out) {
  int64_t lo[HD_MAX_GRID_RANK], hi[HD_MAX_GRID_RANK], wanted[HD_MAX_GRID_RANK] = {0};
  for (int d = 0; d < g->rank; d++) {
    const int64_t edges[] = {a->lo[d], g->lo[d], g->hi[d], a->lo[d] + a->extent[d]};
    lo[d] = edges[step[d] + 1];
    hi[d] = edges[step[d] + 2];
  }
  *in = (route){neighbour(g, step, 1), hd_grid_part(a, lo, hi)};
  out->process = neighbour(g, step, -1);
  const int error = MPI_Sendrecv(in->part.extent, g->rank, MPI_INT64_T, in->process, HD_TAG_WIDTHS, wanted, g->rank,
                                 MPI_INT64_T, out->process, HD_TAG_WIDTHS, g->comm, MPI_STATUS_IGNORE);
  HD_TRY(hd_mpi_status(error, HD_ERR_IO, "reach a neighbour"));
  for (int d = 0; d < g->rank; d++) {
    lo[d] = step[d] < 0 ? g->hi[d] - wanted[d] : g->lo[d];
    hi[d] = lo[d] + wanted[d];
  }
  out->part = hd_grid_part(a, lo, hi);
  return HD_OK;
}

static HD_COLD hd_status find_routes(const hd_grid *g, const hd_array *a, routes *r) {
  int directions = 1;
  for (int d = 0; d < g->rank; d++) directions *= 3;
  for (int direction = 0; direction < directions; direction++) {
    if (direction == directions / 2) continue; /* the block itself */
    int step[HD_MAX_GRID_RANK];
    for (int d = 0, rest = direction; d < g->rank; d++, rest /= 3) step[d] = rest % 3 - 1;
    HD_TRY(find_route(g, a, step, &r->in[r->count], &r->out[r->count]));
    r->count++;
  }
  return HD_OK;
}

static HD_COLD void add_piece(hd_halo_pieces *pieces, const hd_array *to, const hd_array *from) {
  static char origin;
  hd_halo_piece *piece = &pieces->piece[pieces->count++];
  piece->copy = hd_copy_between(&origin, to, &origin, from);
  piece->copy.one_thread = true; /* the other processes of the node have the other cores */
  piece->to = to->byte_offset + (int64_t)((uintptr_t)piece->copy.to - (uintptr_t)&origin);
  piece->from = from->byte_offset + (int64_t)((uintptr_t)piece->copy.from - (uintptr_t)&origin);
}

/* The datatype of a message's bytes in the array, from the copies that would pack them; null if a run is short. */
static HD_COLD MPI_Datatype describe_in_place(const hd_halo_piece packs[], int count) {
  MPI_Datatype boxes[HD_DIRECTIONS], whole;
  MPI_Aint offsets[HD_DIRECTIONS];
  int ones[HD_DIRECTIONS];
  for (int k = 0; k < count; k++)
    if (packs[k].copy.unit < LONG_RUN) return MPI_DATATYPE_NULL;
  for (int k = 0; k < count; k++) {
    const hd_copy *copy = &packs[k].copy;
    MPI_Type_contiguous((int)copy->unit, MPI_BYTE, &boxes[k]);
    for (int d = copy->rank - 1; d >= 0; d--) {
      MPI_Datatype row = boxes[k];
      MPI_Type_create_hvector((int)copy->extent[d], 1, copy->from_stride[d], row, &boxes[k]);
      MPI_Type_free(&row);
    }
    offsets[k] = packs[k].from;
    ones[k] = 1;
  }
  MPI_Type_create_struct(count, ones, offsets, boxes, &whole);
  MPI_Type_commit(&whole);
  for (int k = 0; k < count; k++) MPI_Type_free(&boxes[k]);
  return whole;
}

/* Gathers the routes of each process into one message, in the order of their directions, as its other end does. */
static HD_COLD hd_status add_messages(hd_halo_traffic *traffic, route list[], int count, bool fortran_order) {
  for (int first = 0; first < count; first++) {
    const int process = list[first].process, first_piece = traffic->pieces.count;
    const int64_t start = traffic->bytes;
    for (int k = first; process != MPI_PROC_NULL && k < count; k++) {
      if (list[k].process != process || list[k].part.size == 0) continue;
      hd_array packed = hd_npy_dense(&list[k].part, fortran_order);
      packed.byte_offset = traffic->bytes;
      add_piece(&traffic->pieces, &packed, &list[k].part);
      traffic->bytes += packed.size * (int64_t)packed.type->element_size;
      list[k].process = MPI_PROC_NULL;
    }
    const int64_t bytes = traffic->bytes - start;
    if (bytes > INT_MAX)
      return hd_fail(HD_ERR_ARGUMENT, "%lld bytes of ghosts for one neighbour are over 2 GiB", (long long)bytes);
    if (bytes == 0) continue;
    MPI_Datatype in_place = bytes < LONG_MESSAGE ? MPI_DATATYPE_NULL
                                                 : describe_in_place(&traffic->pieces.piece[first_piece],
                                                                     traffic->pieces.count - first_piece);
    traffic->message[traffic->message_count++] =
        (struct hd_halo_message){process, (int)bytes, start, in_place, first_piece, traffic->pieces.count};
  }
  return HD_OK;
}

/* Turns the copies that would pack a buffer into those that unpack it. */
static HD_COLD void reverse(hd_halo_pieces *pieces) {
  for (hd_halo_piece *piece = pieces->piece; piece < pieces->piece + pieces->count; piece++) {
    const hd_halo_piece pack = *piece;
    piece->to = pack.from;
    piece->from = pack.to;
    memcpy(piece->copy.to_stride, pack.copy.from_stride, sizeof pack.copy.to_stride);
    memcpy(piece->copy.from_stride, pack.copy.to_stride, sizeof pack.copy.to_stride);
  }
}

static HD_COLD hd_status allocate_buffers(hd_halo_traffic *traffic, const hd_lane *lane) {
  const size_t bytes = (size_t)traffic->bytes;
  const hd_device *device = lane->device;
  if (bytes == 0) return HD_OK;
  if (device) HD_TRY(device->allocate(lane, &traffic->buffer[HD_DEVICE], bytes));
  if (device && device->allocate_pinned) return device->allocate_pinned(lane, &traffic->buffer[HD_HOST], bytes);
  return hd_host_allocate(&traffic->buffer[HD_HOST], bytes, false);
}

static HD_COLD hd_status fill_plan(hd_halo_plan *plan, const hd_grid *g, const hd_array *a, routes *r) {
  int fortran_order = hd_npy_prefers_fortran_order(a);
  HD_TRY(hd_mpi_status(MPI_Bcast(&fortran_order, 1, MPI_INT, 0, g->comm), HD_ERR_IO, "reach the other processes"));
  HD_TRY(find_routes(g, a, r));
  for (int k = 0; k < r->count; k++) {
    if (r->in[k].process != g->process) continue;
    if (r->in[k].part.size > 0) add_piece(&plan->wrapped, &r->in[k].part, &r->out[k].part);
    r->in[k].process = r->out[k].process = MPI_PROC_NULL;
  }
  HD_TRY(add_messages(&plan->out, r->out, r->count, fortran_order));
  HD_TRY(add_messages(&plan->in, r->in, r->count, fortran_order));
  reverse(&plan->in.pieces);
  HD_TRY(allocate_buffers(&plan->out, &plan->lane));
  return allocate_buffers(&plan->in, &plan->lane);
}

HD_COLD hd_status hd_halo_plan_create(const hd_grid *g, const hd_array *a, uint64_t digest, const hd_lane *lane,
                                      const char *operation, hd_halo_plan **plan) {
  hd_halo_plan *made = calloc(1, sizeof *made);
  routes *r = calloc(1, sizeof *r);
  hd_status status = hd_agree_on(g, operation, made && r ? HD_OK : hd_fail(HD_ERR_MEMORY, "cannot allocate a plan"));
  if (status == HD_OK && made && r) {
    made->shape = *a;
    made->digest = digest;
    made->lane = (hd_lane){lane->device, lane->ordinal, NULL};
    status = hd_agree_on(g, operation, fill_plan(made, g, a, r));
  }
  free(r);
  if (status == HD_OK)
    *plan = made;
  else
    hd_halo_plan_destroy(made);
  return status;
}

static HD_COLD void release_traffic(hd_halo_traffic *traffic, const hd_lane *lane, bool mpi_has_finished) {
  const hd_device *device = lane->device;
  for (int k = 0; k < traffic->message_count && !mpi_has_finished; k++)
    if (traffic->message[k].in_place != MPI_DATATYPE_NULL) MPI_Type_free(&traffic->message[k].in_place);
  if (device) device->release(lane, &traffic->buffer[HD_DEVICE]);
  if (device && device->release_pinned) device->release_pinned(lane, &traffic->buffer[HD_HOST]);
  hd_host_release(&traffic->buffer[HD_HOST]);
}

HD_COLD void hd_halo_plan_destroy(hd_halo_plan *plan) {
  if (!plan) return;
  int finished;
  MPI_Finalized(&finished);
  if (!finished) hd_halo_wait(plan);
  release_traffic(&plan->out, &plan->lane, finished);
  release_traffic(&plan->in, &plan->lane, finished);
  free(plan);
}

hd_status hd_halo_wait(hd_halo_plan *plan) {
  MPI_Status outcomes[2 * HD_DIRECTIONS];
  const int count = plan->request_count;
  plan->request_count = 0;
  return hd_mpi_status(MPI_Waitall(count, plan->request, outcomes), HD_ERR_IO, "exchange the ghosts");
}

#endif
