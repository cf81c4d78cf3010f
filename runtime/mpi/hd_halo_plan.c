/* Plans a halo exchange. Every face, edge and corner comes straight from the process that owns it, so an exchange is
 * one round of messages; along a periodic dimension that is not cut, each process then wraps what it has around.
 * Processes may hold ghosts of different widths, so each says what it wishes to be sent. */
#include "hd_halo.h"

#ifdef HD_MPI

#include "hd_npy.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FIELDS = 1 << 16 };

bool hd_halo_plan_suits(const hd_halo_plan *plan, hd_array *const arrays[], int count, uint64_t digest,
                        const hd_lane *lane) {
  if (plan->digest != digest || plan->count != count) return false;
  if (plan->lane.device != lane->device || plan->lane.ordinal != lane->ordinal) return false;
  for (int f = 0; f < count; f++) {
    const hd_array *a = arrays[f], *shape = &plan->fields[f].shape;
    for (int d = 0; d < a->rank; d++)
      if (shape->lo[d] != a->lo[d] || shape->extent[d] != a->extent[d] || shape->stride[d] != a->stride[d])
        return false;
  }
  return true;
}

static HD_COLD hd_status make_wish(const hd_grid *g, const hd_array *a, hd_halo_wish *wish) {
  wish->fortran_order = hd_npy_prefers_fortran_order(a);
  for (int d = 0; d < g->box.rank; d++)
    for (int step = -1; step <= 1; step += 2) {
      const int place = (g->place[d] + step + g->box.blocks[d]) % g->box.blocks[d];
      if (!g->box.periodic[d] && place != g->place[d] + step) continue;
      const int64_t width = step < 0 ? g->lo[d] - a->lo[d] : a->lo[d] + a->extent[d] - g->hi[d];
      const int64_t block = hd_grid_start(g, d, place + 1) - hd_grid_start(g, d, place);
      if (width > block)
        return hd_fail(HD_ERR_BOUNDS,
                       "the ghosts are %lld wide in dimension %d, wider than the neighbour's block of %lld",
                       (long long)width, d, (long long)block);
      (step < 0 ? wish->below : wish->above)[d] = width;
    }
  return HD_OK;
}

/* The ghosts that lie in a direction, or the cells that fill them for the process opposite. */
static HD_COLD hd_array halo_box(const hd_grid *g, const hd_array *a, const hd_halo_wish *wish, int direction,
                                 hd_halo_cells end) {
  int64_t lo[HD_MAX_GRID_RANK], hi[HD_MAX_GRID_RANK];
  for (int d = 0; d < g->box.rank; d++) {
    const int step = hd_grid_step(direction, d);
    lo[d] = g->lo[d];
    hi[d] = g->hi[d];
    if (step < 0) {
      hi[d] = end == HD_GHOSTS ? g->lo[d] : g->hi[d];
      lo[d] = hi[d] - wish->below[d];
    } else if (step > 0) {
      lo[d] = end == HD_GHOSTS ? g->hi[d] : g->lo[d];
      hi[d] = lo[d] + wish->above[d];
    }
  }
  return hd_grid_part(g, a, lo, hi);
}

static HD_COLD void add_piece(hd_halo_message *message, int field, const hd_array *to, const hd_array *from) {
  static char origin;
  hd_halo_piece *piece = &message->pieces[message->piece_count++];
  piece->field = field;
  piece->copy = hd_copy_between(&origin, to, &origin, from);
  piece->copy.one_thread = true; /* the other processes of the node have the other cores */
  piece->to = to->byte_offset + (int64_t)((uintptr_t)piece->copy.to - (uintptr_t)&origin);
  piece->from = from->byte_offset + (int64_t)((uintptr_t)piece->copy.from - (uintptr_t)&origin);
}

static HD_COLD hd_status reserve_pieces(hd_halo_message *message, int fields, int each) {
  message->pieces = calloc((size_t)fields * (size_t)each + 1, sizeof *message->pieces);
  return message->pieces ? HD_OK : hd_fail(HD_ERR_MEMORY, "cannot allocate a plan");
}

static HD_COLD int directions_toward(const hd_grid *g, int link) {
  int count = 0;
  for (int direction = 0; direction < g->directions; direction++) count += g->toward[direction] == link;
  return count;
}

/* Turns the copies that would pack a buffer into those that unpack it. */
static HD_COLD void reverse_pieces(hd_halo_message *message) {
  for (hd_halo_piece *piece = message->pieces; piece < message->pieces + message->piece_count; piece++) {
    const hd_halo_piece pack = *piece;
    piece->to = pack.from;
    piece->from = pack.to;
    memcpy(piece->copy.to_stride, pack.copy.from_stride, sizeof pack.copy.to_stride);
    memcpy(piece->copy.from_stride, pack.copy.to_stride, sizeof pack.copy.to_stride);
  }
}

static HD_COLD hd_status allocate_buffers(hd_halo_message *message, const hd_lane *lane) {
  const hd_device *device = lane->device;
  const size_t bytes = message->bytes + 1; /* for the gap */
  if (message->bytes == 0) return HD_OK;
  if (device) HD_TRY(device->allocate(lane, &message->buffer[HD_DEVICE], bytes));
  if (device && device->allocate_pinned) return device->allocate_pinned(lane, &message->buffer[HD_HOST], bytes);
  return hd_host_allocate(&message->buffer[HD_HOST], bytes, false);
}

/* Both ends lay a message out alike: by array, and then by the direction in which the ghosts lie. */
static HD_COLD hd_status plan_message(const hd_grid *g, hd_halo_plan *plan, hd_array *const arrays[], int link,
                                      hd_halo_cells end) {
  hd_halo_route *route = &plan->routes[link];
  hd_halo_message *message = end == HD_GHOSTS ? &route->in : &route->out;
  HD_TRY(reserve_pieces(message, plan->count, directions_toward(g, link)));
  for (int f = 0; f < plan->count; f++) {
    const hd_halo_wish *wish = end == HD_GHOSTS ? &plan->wishes[f] : &route->heard[f];
    const size_t size = arrays[f]->type->element_size, alignment = size & -size;
    message->bytes += -message->bytes % alignment;
    for (int direction = 0; direction < g->directions; direction++) {
      if (g->toward[end == HD_GHOSTS ? direction : g->directions - 1 - direction] != link) continue;
      const hd_array part = halo_box(g, arrays[f], wish, direction, end);
      if (part.size == 0) continue;
      hd_array packed = hd_npy_dense(&part, wish->fortran_order);
      packed.byte_offset = (int64_t)message->bytes;
      add_piece(message, f, &packed, &part);
      message->bytes += (size_t)part.size * part.type->element_size;
    }
    if (message->bytes > INT_MAX)
      return hd_fail(HD_ERR_ARGUMENT, "%zu bytes of ghosts for one neighbour are over 2 GiB", message->bytes);
  }
  hd_halo_choose_datatypes(message, plan->count, end);
  if (end == HD_GHOSTS) reverse_pieces(message);
  return allocate_buffers(message, &plan->lane);
}

static bool wraps_around(const hd_grid *g, int d) { return g->box.periodic[d] && g->box.blocks[d] == 1; }

/* Fills the ghosts around a box one dimension after another, each with those of the earlier ones. */
static HD_COLD void wrap_box(const hd_grid *g, hd_halo_message *copies, int field, const hd_halo_wish *wish,
                             hd_array box) {
  for (int d = 0; d < g->box.rank && box.size > 0; d++) {
    if (!wraps_around(g, d)) continue;
    const int64_t cells = box.extent[d], step = box.stride[d] * (int64_t)box.type->element_size;
    const int64_t widths[] = {wish->below[d], wish->above[d]};
    const int64_t to[] = {-widths[0], cells}, from[] = {cells - widths[0], 0};
    for (int side = 0; side < 2; side++) {
      hd_array ghosts = box;
      ghosts.extent[d] = widths[side];
      hd_array sources = ghosts;
      ghosts.byte_offset += to[side] * step;
      sources.byte_offset += from[side] * step;
      if (widths[side] > 0) add_piece(copies, field, &ghosts, &sources);
    }
    box.byte_offset -= widths[0] * step;
    box.extent[d] += widths[0] + widths[1];
  }
}

static HD_COLD hd_status plan_wrapping(const hd_grid *g, hd_halo_plan *plan, hd_array *const arrays[]) {
  int sides = 0;
  for (int d = 0; d < g->box.rank; d++) sides += 2 * wraps_around(g, d);
  HD_TRY(reserve_pieces(&plan->wrapped_block, plan->count, sides));
  HD_TRY(
      reserve_pieces(&plan->wrapped_ghosts, plan->count, sides * (g->directions - directions_toward(g, HD_NO_LINK))));
  for (int f = 0; f < plan->count; f++) {
    const hd_halo_wish *wish = &plan->wishes[f];
    wrap_box(g, &plan->wrapped_block, f, wish, hd_grid_part(g, arrays[f], g->lo, g->hi));
    for (int direction = 0; direction < g->directions; direction++)
      if (g->toward[direction] != HD_NO_LINK)
        wrap_box(g, &plan->wrapped_ghosts, f, wish, halo_box(g, arrays[f], wish, direction, HD_GHOSTS));
  }
  return HD_OK;
}

static HD_COLD hd_status fill_plan(const hd_grid *g, hd_halo_plan *plan, hd_array *const arrays[]) {
  const size_t count = (size_t)plan->count, wish_bytes = count * sizeof *plan->wishes;
  plan->fields = calloc(count + 1, sizeof *plan->fields);
  plan->wishes = calloc(count * (size_t)(1 + g->links->count) + 1, sizeof *plan->wishes);
  if (!plan->fields || !plan->wishes) return hd_fail(HD_ERR_MEMORY, "cannot allocate a plan");
  for (int f = 0; f < plan->count; f++) {
    plan->fields[f].shape = *arrays[f];
    const hd_status status = make_wish(g, arrays[f], &plan->wishes[f]);
    if (status != HD_OK) return count > 1 ? hd_fail_within(status, "array %d", f) : status;
  }
  for (int k = 0; k < g->links->count; k++) {
    hd_link *link = &g->links->link[k];
    plan->routes[k].heard = plan->wishes + count * (size_t)(1 + k);
    HD_TRY(plan_message(g, plan, arrays, k, HD_GHOSTS));
    if (link->longest < plan->routes[k].in.bytes) link->longest = plan->routes[k].in.bytes;
    if (link->longest < wish_bytes) link->longest = wish_bytes;
  }
  return plan_wrapping(g, plan, arrays);
}

HD_COLD hd_status hd_halo_plan_create(const hd_grid *g, hd_array *const arrays[], int count, uint64_t digest,
                                      const hd_lane *lane, hd_halo_plan **plan) {
  if (count > MOST_FIELDS) return hd_fail(HD_ERR_ARGUMENT, "%d arrays are over the limit of %d", count, MOST_FIELDS);
  hd_halo_plan *made = calloc(1, sizeof *made + (size_t)g->links->count * sizeof *made->routes);
  if (!made) return hd_fail(HD_ERR_MEMORY, "cannot allocate a plan");
  made->digest = digest;
  made->count = count;
  made->lane = (hd_lane){.device = lane->device, .ordinal = lane->ordinal};
  for (int k = 0; k < g->links->count; k++) made->routes[k].in = made->routes[k].out = hd_halo_no_message();
  const hd_status status = fill_plan(g, made, arrays);
  if (status == HD_OK)
    *plan = made;
  else
    hd_halo_plan_destroy(g, made);
  return status;
}

static HD_COLD void release_message(hd_halo_message *message, const hd_lane *lane) {
  const hd_device *device = lane->device;
  hd_halo_free_datatypes(message);
  if (device) device->release(lane, &message->buffer[HD_DEVICE]);
  if (device && device->release_pinned) device->release_pinned(lane, &message->buffer[HD_HOST]);
  hd_host_release(&message->buffer[HD_HOST]);
  free(message->pieces);
  *message = hd_halo_no_message();
}

HD_COLD hd_status hd_halo_plan_grant(const hd_grid *g, hd_halo_plan *plan, hd_array *const arrays[], int link) {
  hd_halo_route *route = &plan->routes[link];
  const size_t bytes = (size_t)plan->count * sizeof *plan->wishes;
  const bool is_lower = g->links->process < g->links->link[link].process;
  const hd_halo_wish *lower = is_lower ? plan->wishes : route->heard, *higher = is_lower ? route->heard : plan->wishes;
  const uint64_t key = hd_digest(hd_digest(1, lower, bytes), higher, bytes) | 1;
  if (key == route->key) return HD_OK;
  route->key = 0;
  release_message(&route->out, &plan->lane);
  const hd_status status = plan_message(g, plan, arrays, link, HD_SOURCES);
  if (status == HD_OK)
    route->key = key;
  else
    release_message(&route->out, &plan->lane);
  return status;
}

HD_COLD void hd_halo_plan_destroy(const hd_grid *g, hd_halo_plan *plan) {
  if (!plan) return;
  int finished;
  MPI_Finalized(&finished);
  if (plan->pending && !finished) hd_links_wait(g->links, plan->requests);
  for (int k = 0; k < g->links->count; k++) {
    release_message(&plan->routes[k].out, &plan->lane);
    release_message(&plan->routes[k].in, &plan->lane);
  }
  free(plan->wrapped_block.pieces);
  free(plan->wrapped_ghosts.pieces);
  free(plan->wishes);
  free(plan->fields);
  free(plan);
}

#endif
