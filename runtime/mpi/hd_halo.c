/* Runs halo exchanges. The ghosts are written on every side of an array that is current, so the exchange makes nothing
 * stale, and only ghosts and their sources cross between host and device. */
#include "hd_halo.h"

#ifdef HD_MPI

/* One call's work. */
typedef struct halo_call {
  hd_grid *grid;
  hd_array *const *arrays;
  int count;
  hd_vote vote;
  hd_queue_state *queue;
  hd_halo_plan *plan;
  bool is_whole;  /* rather than a begin or an end */
  int placement;  /* by which messages may go straight from and to the host side */
  bool on_device; /* whether any array is current there */
} halo_call;

/* ---- Moving the cells ---- */

/* Readies the current sides for writing; a cpu queue has only the host's. The caller holds the storage's lock. */
static hd_status acquire_current_sides(hd_store *s, hd_queue_state *q) {
  const bool on_cpu = hd_side_of(q) == HD_HOST;
  if (on_cpu || s->current[HD_HOST]) HD_TRY(hd_store_acquire(s, NULL, true, true));
  if (on_cpu) hd_store_make_only_current(s, HD_HOST);
  return s->current[HD_DEVICE] ? hd_store_acquire(s, q, true, true) : HD_OK;
}

static hd_status acquire_fields(halo_call *x) {
  /* All first, since one of the arrays may overlap another, whose current sides this would change. */
  for (int f = 0; f < x->count; f++) HD_TRY(hd_peers_flush(hd_store_of(x->arrays[f]), x->queue, true));
  for (int f = 0; f < x->count; f++) {
    hd_store *s = hd_store_of(x->arrays[f]);
    char **data = x->plan->fields[f].data;
    hd_store_lock(s);
    const hd_status status = acquire_current_sides(s, x->queue);
    for (hd_side side = HD_HOST; side <= HD_DEVICE; side++)
      data[side] = s->current[side] ? hd_store_data(s, side) + x->arrays[f]->byte_offset : NULL;
    hd_store_unlock(s);
    HD_TRY(status);
    hd_peers_outdate(s);
    x->on_device |= data[HD_DEVICE] != NULL;
  }
  x->placement = x->is_whole && !x->on_device ? hd_halo_plan_placement(x->plan) : HD_THROUGH_BUFFERS;
  return HD_OK;
}

typedef enum halo_step { PACK, UNPACK, WRAP } halo_step;

/* Runs the pieces of the arrays that are current on a side. An array that is current on both is packed on the host. */
static hd_status run_pieces(const halo_call *x, const hd_halo_message *message, halo_step step, hd_side side,
                            bool *ran) {
  char *buffer = message->buffer[side].memory;
  for (hd_halo_piece *piece = message->pieces; piece < message->pieces + message->piece_count; piece++) {
    char *const *data = x->plan->fields[piece->field].data;
    if (!data[side] || (step == PACK && side == HD_DEVICE && data[HD_HOST])) continue;
    piece->copy.to = (step == PACK ? buffer : data[side]) + piece->to;
    piece->copy.from = (step == UNPACK ? buffer : data[side]) + piece->from;
    if (side == HD_HOST)
      hd_host_copy(&piece->copy);
    else
      HD_TRY(x->queue->lane.device->copy(&x->queue->lane, &piece->copy));
    if (ran) *ran = true;
  }
  return HD_OK;
}

static hd_status move_buffer(const halo_call *x, const hd_halo_message *message, hd_side to) {
  const hd_direction direction = to == HD_HOST ? HD_DEVICE_TO_HOST : HD_HOST_TO_DEVICE;
  const hd_lane *lane = &x->queue->lane;
  hd_queue_count(x->queue, direction, (int64_t)message->bytes);
  return lane->device->move(lane, message->buffer[to].memory, message->buffer[!to].memory, message->bytes, direction);
}

static bool goes_in_place(const halo_call *x, const hd_halo_message *message) {
  return x->placement != HD_THROUGH_BUFFERS && message->is_quicker_in_place;
}

static hd_parcel parcel_of(const halo_call *x, const hd_halo_message *message) {
  if (goes_in_place(x, message))
    return (hd_parcel){x->plan->fields[0].data[HD_HOST], 1, message->in_place[x->placement]};
  char *buffer = message->buffer[HD_HOST].memory;
  if (message->gapped == MPI_DATATYPE_NULL) return hd_bytes_parcel(buffer, message->bytes);
  buffer[message->bytes] = buffer[message->bytes - 1];
  return (hd_parcel){buffer, 1, message->gapped};
}

/* Makes ready the messages of every link, or of the unsettled ones. The device goes first, since its buffer is
 * downloaded whole. */
static hd_status pack_ghosts(const halo_call *x, bool everywhere) {
  hd_links *links = x->grid->links;
  bool downloads = false;
  for (int k = 0; x->on_device && k < links->count; k++) {
    bool packed = false;
    if (everywhere || links->link[k].unsettled)
      HD_TRY(run_pieces(x, &x->plan->routes[k].out, PACK, HD_DEVICE, &packed));
    if (packed) HD_TRY(move_buffer(x, &x->plan->routes[k].out, HD_HOST));
    downloads |= packed;
  }
  if (downloads) HD_TRY(hd_queue_drain(x->queue, true));
  for (int k = 0; k < links->count; k++) {
    hd_halo_route *route = &x->plan->routes[k];
    if (!everywhere && !links->link[k].unsettled) continue;
    if (x->placement != HD_THROUGH_BUFFERS) HD_TRY(hd_halo_plan_place(x->plan, route, x->placement));
    if (!goes_in_place(x, &route->out)) HD_TRY(run_pieces(x, &route->out, PACK, HD_HOST, NULL));
    links->link[k].out = parcel_of(x, &route->out);
    links->link[k].in = parcel_of(x, &route->in);
    links->link[k].key = route->key;
  }
  return HD_OK;
}

static hd_status wrap_around(const halo_call *x, const hd_halo_message *copies) {
  if (x->on_device) HD_TRY(run_pieces(x, copies, WRAP, HD_DEVICE, NULL));
  return run_pieces(x, copies, WRAP, HD_HOST, NULL);
}

static hd_status unpack_ghosts(const halo_call *x) {
  bool uploads = false;
  for (int k = 0; k < x->grid->links->count; k++) {
    const hd_halo_message *in = &x->plan->routes[k].in;
    if (in->piece_count == 0 || goes_in_place(x, in)) continue;
    HD_TRY(run_pieces(x, in, UNPACK, HD_HOST, NULL));
    if (!x->on_device) continue;
    HD_TRY(move_buffer(x, in, HD_DEVICE));
    HD_TRY(run_pieces(x, in, UNPACK, HD_DEVICE, NULL));
    uploads = true;
  }
  HD_TRY(wrap_around(x, &x->plan->wrapped_ghosts));
  return uploads ? hd_queue_drain(x->queue, true) : HD_OK; /* the next exchange reuses the buffers */
}

/* ---- Finding the plan ---- */

static hd_status check_fields(halo_call *x, hd_queue *queue) {
  HD_TRY(hd_queue_resolve(queue, &x->queue));
  if (x->count < 0) return hd_fail(HD_ERR_ARGUMENT, "the count is negative (%d)", x->count);
  if (x->count > 0 && !x->arrays) return hd_fail(HD_ERR_ARGUMENT, "the list of arrays is null");
  x->vote.digest = 1;
  x->vote.arguments = x->count == 1 ? "the array's element type, layout or later extents, or in the number of arrays"
                                    : "the number of arrays, or in their element types, layouts or later extents";
  for (int f = 0; f < x->count; f++) {
    const hd_status status = hd_grid_check_array(x->grid, x->arrays[f], x->queue, HD_READ_WRITE, &x->vote.digest);
    if (status != HD_OK) return x->count > 1 ? hd_fail_within(status, "array %d", f) : status;
    x->vote.digest += x->arrays[f]->type->layout;
  }
  return HD_OK;
}

static bool has_begun(const hd_halo_plan *plan, const hd_array *a) {
  return plan->pending == a->storage && plan->fields[0].shape.byte_offset == a->byte_offset;
}

static bool plan_serves(const halo_call *x, const hd_halo_plan *plan) {
  return hd_halo_plan_suits(plan, x->arrays, x->count, x->vote.digest, &x->queue->lane);
}

/* Slots fill in order, and then the oldest plan that is free makes way. */
static HD_COLD hd_status add_plan(halo_call *x) {
  hd_grid *g = x->grid;
  for (int tried = 0; tried < HD_HALO_PLANS; tried++) {
    const int slot = (g->next_slot + tried) % HD_HALO_PLANS;
    if (g->plans[slot] && g->plans[slot]->pending && !g->plans[slot]->end_refused) continue;
    HD_TRY(hd_halo_plan_create(g, x->arrays, x->count, x->vote.digest, &x->queue->lane, &x->plan));
    hd_halo_plan_destroy(g, g->plans[slot]);
    g->plans[slot] = x->plan;
    g->next_slot = slot + 1;
    return HD_OK;
  }
  return hd_fail(HD_ERR_STATE, "%d exchanges have begun and not ended", HD_HALO_PLANS);
}

static hd_status find_free_plan(halo_call *x) {
  for (int slot = 0; slot < HD_HALO_PLANS && x->grid->plans[slot]; slot++) {
    hd_halo_plan *plan = x->grid->plans[slot];
    for (int f = 0; plan->pending && f < x->count; f++) {
      if (!has_begun(plan, x->arrays[f])) continue;
      if (!plan->end_refused) return hd_fail(HD_ERR_STATE, "an exchange of this array has begun and not ended");
      plan->pending = NULL;
      HD_TRY(hd_links_wait(x->grid->links, plan->requests));
    }
    if (!x->plan && !plan->pending && plan_serves(x, plan)) x->plan = plan;
  }
  return x->plan ? HD_OK : add_plan(x);
}

static hd_status find_begun_plan(halo_call *x) {
  for (int slot = 0; slot < HD_HALO_PLANS && x->grid->plans[slot]; slot++) {
    hd_halo_plan *plan = x->grid->plans[slot];
    if (!has_begun(plan, x->arrays[0]) || !plan_serves(x, plan)) continue;
    x->plan = plan;
    x->vote.instance = plan->begun_in;
    return HD_OK;
  }
  /* Were this a refusal of its own, it would fail the neighbours' next begin, and so on for ever. */
  const int64_t refused = x->grid->refused_begin;
  x->vote.is_echo = refused > 0 && x->grid->links->call - refused < (int64_t)2 * HD_HALO_PLANS;
  return hd_fail(HD_ERR_STATE, "no exchange of this array has begun on this device");
}

/* ---- The calls ---- */

/* A mistake in setting up shows in the grid's first exchange, so there everyone hears of it at once. */
static hd_status open_exchange(halo_call *x) {
  if (!x->grid->has_exchanged) HD_TRY(hd_grid_agree(x->grid, &x->vote));
  x->grid->has_exchanged = true;
  return hd_links_open(x->grid->links, &x->vote, x->is_whole);
}

/* Where either end of a link has a new plan, the two swap their wishes, and then send what was wished for. */
static HD_COLD hd_status settle_links(halo_call *x) {
  hd_links *links = x->grid->links;
  const size_t bytes = (size_t)x->count * sizeof(hd_halo_wish);
  for (int k = 0; k < links->count; k++) {
    if (!links->link[k].unsettled) continue;
    links->link[k].out = hd_bytes_parcel(x->plan->wishes, bytes);
    links->link[k].in = hd_bytes_parcel(x->plan->routes[k].heard, bytes);
  }
  HD_TRY(hd_links_swap(links, &x->vote));
  for (int k = 0; k < links->count && x->vote.status == HD_OK; k++)
    if (links->link[k].unsettled) x->vote.status = hd_halo_plan_grant(x->grid, x->plan, x->arrays, k);
  if (x->vote.status == HD_OK) x->vote.status = pack_ghosts(x, false);
  return hd_links_offer(links, &x->vote);
}

static hd_status prepare_exchange(halo_call *x, hd_queue *q) {
  HD_TRY(check_fields(x, q));
  HD_TRY(find_free_plan(x));
  HD_TRY(acquire_fields(x));
  return pack_ghosts(x, true);
}

/* Sets the messages going, and fills the ghosts that need none. */
static hd_status start_exchange(halo_call *x, hd_queue *q) {
  if (!x->grid) return hd_fail(HD_ERR_ARGUMENT, "%s: the grid is null", x->vote.operation);
  hd_links *links = x->grid->links;
  x->vote.status = prepare_exchange(x, q);
  HD_TRY(open_exchange(x));
  if (links->unsettled) HD_TRY(settle_links(x));
  hd_links_accept(links, x->plan->requests);
  x->vote.status = wrap_around(x, &x->plan->wrapped_block);
  if (x->vote.status == HD_OK) return HD_OK;
  hd_links_wait(links, x->plan->requests);
  return hd_links_abandon(links, &x->vote);
}

static hd_status finish_exchange(halo_call *x) {
  x->vote.status = hd_links_wait(x->grid->links, x->plan->requests);
  if (x->vote.status == HD_OK) x->vote.status = unpack_ghosts(x);
  return x->vote.status == HD_OK ? HD_OK : hd_links_abandon(x->grid->links, &x->vote);
}

static hd_status whole_exchange(hd_queue *q, hd_grid *g, hd_array *const arrays[], int count, const char *operation) {
  halo_call x = {.grid = g, .arrays = arrays, .count = count, .vote.operation = operation, .is_whole = true};
  HD_TRY(start_exchange(&x, q));
  return finish_exchange(&x);
}

hd_status hd_halo_exchange(hd_queue *q, hd_grid *g, hd_array *a) {
  return whole_exchange(q, g, &a, 1, "hd_halo_exchange");
}

hd_status hd_halo_exchange_all(hd_queue *q, hd_grid *g, hd_array *const *arrays, int count) {
  return whole_exchange(q, g, arrays, count, "hd_halo_exchange_all");
}

/* Until the end the array is the caller's to use or move, so its messages go through buffers. */
hd_status hd_halo_begin(hd_queue *q, hd_grid *g, hd_array *a) {
  halo_call x = {.grid = g, .arrays = &a, .count = 1, .vote.operation = "hd_halo_begin"};
  const hd_status status = start_exchange(&x, q);
  if (status != HD_OK && g && g->has_exchanged) g->refused_begin = g->links->call;
  HD_TRY(status);
  /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a call with no plan has been refused. */
  x.plan->pending = a->storage;
  x.plan->fields[0].shape.byte_offset = a->byte_offset;
  x.plan->begun_in = g->links->call;
  x.plan->end_refused = false;
  return HD_OK;
}

static hd_status prepare_end(halo_call *x, hd_queue *q) {
  hd_links *links = x->grid->links;
  HD_TRY(check_fields(x, q));
  HD_TRY(find_begun_plan(x));
  x->plan->end_refused = true; /* until it has passed */
  for (hd_link *link = links->link; link < links->link + links->count; link++) {
    link->out = link->in = hd_bytes_parcel(NULL, 0);
    link->key = 1;
  }
  return acquire_fields(x);
}

/* The ghosts are on their way already, so the opening is empty. */
hd_status hd_halo_end(hd_queue *q, hd_grid *g, hd_array *a) {
  if (!g) return hd_fail(HD_ERR_ARGUMENT, "hd_halo_end: the grid is null");
  halo_call x = {.grid = g, .arrays = &a, .count = 1, .vote.operation = "hd_halo_end"};
  MPI_Request openings[2 * HD_MAX_LINKS];
  x.vote.status = prepare_end(&x, q);
  HD_TRY(open_exchange(&x));
  hd_links_accept(g->links, openings);
  HD_TRY(hd_links_wait(g->links, openings));
  x.plan->pending = NULL;
  return finish_exchange(&x);
}

#endif
