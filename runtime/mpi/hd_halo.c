/* Runs halo exchanges. The ghosts are written on every side of the array that is current, so the exchange makes nothing
 * stale, and only ghosts and their sources cross between host and device. */
#include "hd_halo.h"

#ifdef HD_MPI

/* One call's work. */
typedef struct exchange {
  hd_grid *grid;
  const hd_array *array;
  hd_queue_state *queue;
  int slot;
  bool in_place; /* whether messages may go straight from and to the host side */
} exchange;

static char *first_element(const exchange *x, hd_side side) {
  return hd_store_data(hd_store_of(x->array), side) + x->array->byte_offset;
}

static hd_status run_pieces(const exchange *x, hd_side side, const hd_halo_piece *piece, int count, char *to,
                            const char *from) {
  for (; count > 0; count--, piece++) {
    hd_copy copy = piece->copy;
    copy.to = to + piece->to;
    copy.from = from + piece->from;
    if (side == HD_HOST)
      hd_host_copy(&copy);
    else
      HD_TRY(x->queue->lane.device->copy(&x->queue->lane, &copy));
  }
  return HD_OK;
}

static bool goes_in_place(const exchange *x, const struct hd_halo_message *message) {
  return x->in_place && message->in_place != MPI_DATATYPE_NULL;
}

/* Packs or unpacks the messages that go through the buffer. */
static hd_status run_traffic(const exchange *x, hd_side side, const hd_halo_traffic *traffic, char *to,
                             const char *from) {
  for (const struct hd_halo_message *m = traffic->message; m < traffic->message + traffic->message_count; m++)
    if (!goes_in_place(x, m))
      HD_TRY(run_pieces(x, side, traffic->pieces.piece + m->first_piece, m->end_piece - m->first_piece, to, from));
  return HD_OK;
}

static hd_status move_buffer(const exchange *x, const hd_halo_traffic *traffic, hd_side to) {
  const hd_direction direction = to == HD_HOST ? HD_DEVICE_TO_HOST : HD_HOST_TO_DEVICE;
  const hd_lane *lane = &x->queue->lane;
  if (traffic->bytes == 0) return HD_OK;
  hd_queue_count(x->queue, direction, traffic->bytes);
  return lane->device->move(lane, traffic->buffer[to].memory, traffic->buffer[!to].memory, (size_t)traffic->bytes,
                            direction);
}

/* Readies the current sides for writing; a cpu queue has only the host's. The caller holds the storage's lock. */
static hd_status acquire_current_sides(const exchange *x) {
  hd_store *s = hd_store_of(x->array);
  const bool on_cpu = hd_side_of(x->queue) == HD_HOST;
  if (on_cpu || s->current[HD_HOST]) HD_TRY(hd_store_acquire(s, NULL, true, true));
  if (on_cpu) hd_store_make_only_current(s, HD_HOST);
  return s->current[HD_DEVICE] ? hd_store_acquire(s, x->queue, true, true) : HD_OK;
}

static hd_status pack(exchange *x, const hd_halo_plan *plan) {
  const hd_store *s = hd_store_of(x->array);
  x->in_place = x->in_place && (hd_side_of(x->queue) == HD_HOST || !s->current[HD_DEVICE]);
  HD_TRY(acquire_current_sides(x));
  const hd_side source = s->current[HD_HOST] ? HD_HOST : HD_DEVICE;
  HD_TRY(run_traffic(x, source, &plan->out, plan->out.buffer[source].memory, first_element(x, source)));
  if (source == HD_HOST || plan->out.bytes == 0) return HD_OK;
  HD_TRY(move_buffer(x, &plan->out, HD_HOST));
  return hd_queue_drain(x->queue, true);
}

static hd_status wrap_around(const exchange *x, const hd_halo_plan *plan) {
  for (hd_side side = HD_HOST; side <= HD_DEVICE; side++)
    if (hd_store_of(x->array)->current[side])
      HD_TRY(run_pieces(x, side, plan->wrapped.piece, plan->wrapped.count, first_element(x, side),
                        first_element(x, side)));
  return HD_OK;
}

static hd_status unpack(const exchange *x, const hd_halo_plan *plan) {
  const hd_store *s = hd_store_of(x->array);
  const hd_halo_traffic *in = &plan->in;
  HD_TRY(acquire_current_sides(x));
  if (s->current[HD_HOST]) HD_TRY(run_traffic(x, HD_HOST, in, first_element(x, HD_HOST), in->buffer[HD_HOST].memory));
  if (!s->current[HD_DEVICE] || in->bytes == 0) return HD_OK;
  HD_TRY(move_buffer(x, in, HD_DEVICE));
  HD_TRY(run_traffic(x, HD_DEVICE, in, first_element(x, HD_DEVICE), in->buffer[HD_DEVICE].memory));
  return hd_queue_drain(x->queue, true); /* the next exchange reuses the buffers */
}

static hd_status post(const exchange *x, hd_halo_plan *plan, bool sends) {
  const hd_halo_traffic *traffic = sends ? &plan->out : &plan->in;
  for (const struct hd_halo_message *m = traffic->message; m < traffic->message + traffic->message_count; m++) {
    const bool direct = goes_in_place(x, m);
    void *start = direct ? first_element(x, HD_HOST) : traffic->buffer[HD_HOST].memory + m->offset;
    const int count = direct ? 1 : m->bytes;
    MPI_Datatype type = direct ? m->in_place : MPI_BYTE;
    MPI_Request *request = &plan->request[plan->request_count];
    const int error = sends ? MPI_Isend(start, count, type, m->process, x->slot, x->grid->comm, request)
                            : MPI_Irecv(start, count, type, m->process, x->slot, x->grid->comm, request);
    HD_TRY(hd_mpi_status(error, HD_ERR_IO, "exchange the ghosts"));
    plan->request_count++;
  }
  return HD_OK;
}

static hd_status start(exchange *x) {
  hd_halo_plan *plan = x->grid->plans[x->slot];
  hd_store *s = hd_store_of(x->array);
  hd_store_lock(s);
  hd_status status = pack(x, plan);
  /* The neighbours are committed by now, so the messages go even after a failure. */
  if (status != HD_OK) x->in_place = false;
  hd_status posted = post(x, plan, false);
  if (posted == HD_OK) posted = post(x, plan, true);
  if (status == HD_OK) status = posted == HD_OK ? wrap_around(x, plan) : posted;
  hd_store_unlock(s);
  if (status == HD_OK) {
    plan->pending = x->array->storage;
    plan->shape.byte_offset = x->array->byte_offset;
  } else {
    hd_halo_wait(plan);
  }
  return status;
}

static hd_status finish(const exchange *x) {
  hd_halo_plan *plan = x->grid->plans[x->slot];
  hd_store *s = hd_store_of(x->array);
  plan->pending = NULL;
  HD_TRY(hd_halo_wait(plan));
  hd_store_lock(s);
  const hd_status status = unpack(x, plan);
  hd_store_unlock(s);
  return status;
}

/* Votes for the plans that could serve this call: those that are free, or for an end the one that has begun. */
static hd_status consider(exchange *x, hd_queue *queue, bool ends, hd_vote *vote) {
  const hd_array *a = x->array;
  HD_TRY(hd_queue_resolve(queue, &x->queue));
  HD_TRY(hd_grid_check_array(x->grid, a, x->queue, HD_READ_WRITE, &vote->digest));
  vote->digest += a->type->layout;
  for (int slot = 0; slot < HD_HALO_PLANS && x->grid->plans[slot]; slot++) {
    const hd_halo_plan *plan = x->grid->plans[slot];
    const bool begun = plan->pending == a->storage && plan->shape.byte_offset == a->byte_offset;
    if (begun && !ends) return hd_fail(HD_ERR_STATE, "an exchange of this array has begun and not ended");
    if ((ends ? begun : !plan->pending) && hd_halo_plan_suits(plan, a, vote->digest, &x->queue->lane))
      vote->choices |= (uint64_t)1 << slot;
  }
  if (vote->choices) return HD_OK;
  return ends ? hd_fail(HD_ERR_STATE, "no exchange of this array has begun on this device")
              : hd_halo_check_widths(x->grid, a);
}

/* Slots fill in order, and then the oldest plan that is free makes way. */
static HD_COLD hd_status add_plan(exchange *x, const hd_vote *vote) {
  hd_grid *g = x->grid;
  for (int tried = 0; tried < HD_HALO_PLANS; tried++) {
    const int slot = (g->next_slot + tried) % HD_HALO_PLANS;
    if (g->plans[slot] && g->plans[slot]->pending) continue;
    hd_halo_plan *plan;
    HD_TRY(hd_halo_plan_create(g, x->array, vote->digest, &x->queue->lane, vote->operation, &plan));
    hd_halo_plan_destroy(g->plans[slot]);
    g->plans[slot] = plan;
    g->next_slot = slot + 1;
    x->slot = slot;
    return HD_OK;
  }
  return hd_fail(HD_ERR_STATE, "%s: %d exchanges have begun and not ended", vote->operation, HD_HALO_PLANS);
}

static hd_status run(hd_queue *q, hd_grid *g, const hd_array *a, const char *operation, bool begins, bool ends) {
  if (!g) return hd_fail(HD_ERR_ARGUMENT, "%s: the grid is null", operation);
  /* Between a begin and its end the array is the caller's to use or move, so its messages go through buffers. */
  exchange x = {.grid = g, .array = a, .in_place = begins && ends};
  hd_vote vote = {.operation = operation, .arguments = "the array's element type or layout"};
  vote.status = consider(&x, q, !begins, &vote);
  HD_TRY(hd_agree(g->comm, &vote));
  if (vote.choices)
    x.slot = __builtin_ctzll(vote.choices);
  else if (begins)
    HD_TRY(add_plan(&x, &vote));
  else
    return hd_fail(HD_ERR_STATE, "%s: the processes are ending different exchanges", operation);
  hd_status status = begins ? start(&x) : HD_OK;
  if (status == HD_OK && ends) status = finish(&x);
  return status == HD_OK ? HD_OK : hd_fail_within(status, "%s", operation);
}

hd_status hd_halo_exchange(hd_queue *q, hd_grid *g, hd_array *a) {
  return run(q, g, a, "hd_halo_exchange", true, true);
}
hd_status hd_halo_begin(hd_queue *q, hd_grid *g, hd_array *a) { return run(q, g, a, "hd_halo_begin", true, false); }
hd_status hd_halo_end(hd_queue *q, hd_grid *g, hd_array *a) { return run(q, g, a, "hd_halo_end", false, true); }

#endif
