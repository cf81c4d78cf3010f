/* The general path of a kernel call (see hd_call.h), and the memory that calls reuse. */
#include "hd_profile.h"

int hd_call_duties;

static HD_COLD hd_status operand_failed(const hd_call *call, const hd_operand *operand, hd_status status) {
  return hd_fail_within(status, "%s: %s", call->kernel, operand->name);
}

hd_status hd_call_open_general(hd_call *call) {
  hd_queue_state *q;
  hd_status status = hd_queue_resolve(call->queue, &q);
  if (status != HD_OK) return hd_fail_within(status, "%s", call->kernel);
  call->queue = &q->head;
  for (int i = 0; i < call->count; i++) {
    status = hd_check_operand(call->operands[i].array, q, call->operands[i].mode);
    if (status != HD_OK) return operand_failed(call, &call->operands[i], status);
  }
  return HD_OK;
}

/* Two storages that alias the same host memory would get a device copy each. Where they are one view and one is
 * written, that one stands for both; otherwise an operand stands for itself. */
static int representative(const hd_call *call, int i) {
  if (call->apart) return i;
  const hd_array *a = call->operands[i].array;
  for (int j = 0; j < call->count && (j < i || call->operands[i].mode == HD_READ); j++) {
    const hd_array *b = call->operands[j].array;
    if (call->operands[j].mode != HD_READ && a->storage != b->storage &&
        (a->storage->may_alias | b->storage->may_alias) && hd_same_view(a, b))
      return j;
  }
  return i;
}

/* An operand's old contents are needed after all if another operand reads them. */
static bool is_passed_twice(const hd_call *call, int i) {
  const hd_array *a = call->operands[i].array;
  for (int j = 0; j < call->count; j++) {
    const hd_array *b = call->operands[j].array;
    if (j != i && !hd_storages_apart(a->storage, b->storage, false) && hd_same_view(a, b)) return true;
  }
  return false;
}

/* Everything is brought up to date before anything goes stale, since operands may share storage. */
static hd_status open_operands(hd_call *call, hd_queue_state *q) {
  hd_operand *operands = call->operands;
  const bool profiles = hd_has_duty(HD_DUTY_PROFILE);
  if (profiles) hd_profile_open(call);
  call->apart = hd_call_is_apart(call);
  for (int i = 0; !call->apart && i < call->count; i++) {
    if (operands[i].mode == HD_OVERWRITE && is_passed_twice(call, i)) operands[i].mode = HD_READ_WRITE;
    const int j = representative(call, i);
    if (j == i) continue;
    operands[j].mode = HD_READ_WRITE;
    operands[i].mode = HD_READ;
  }
  for (int i = 0; i < call->count; i++) {
    const int j = representative(call, i);
    if (profiles) hd_profile_operand(call, j);
    const hd_status status = hd_access_acquire(operands[j].array, q, operands[j].mode, &operands[i].data);
    if (profiles) hd_profile_operand(call, -1);
    if (status != HD_OK) return operand_failed(call, &operands[j], status);
  }
  int refused = 0;
  const hd_status status = hd_peers_claim(call, &refused);
  if (status != HD_OK) return operand_failed(call, &operands[refused], status);
  for (int i = 0; i < call->count; i++) hd_access_commit(operands[i].array, q, operands[i].mode);
  if (profiles) hd_profile_begin(call);
  return HD_OK;
}

hd_status hd_call_begin_general(hd_call *call) {
  hd_queue_state *q = hd_queue_of(call);
  if (!hd_call_on_gpu(call)) return open_operands(call, q);

  pthread_mutex_lock(&q->call_lock);
  call->fault = q->resources.fault;
  hd_status status = q->lane.device->enter(&q->lane, &q->caller);
  if (status == HD_OK) status = open_operands(call, q);
  if (status != HD_OK) {
    q->lane.device->leave(&q->lane, &q->caller);
    pthread_mutex_unlock(&q->call_lock);
  }
  return status;
}

static const hd_array *array_of_table(const hd_call *call, const void *table) {
  const hd_operand *operand = call->operands;
  while (operand->data != table || !hd_is_nested(operand->array)) operand++;
  return operand->array;
}

hd_row_sizes hd_call_row_sizes(const hd_call *call, const void *table) {
  return hd_survey_sizes(array_of_table(call, table));
}

void *hd_call_rows(const hd_call *call, const void *table) {
  if (!hd_call_on_gpu(call)) return (void *)table;
  const hd_store *s = hd_store_of(array_of_table(call, table));
  return s->rows[HD_DEVICE].memory + ((const char *)table - hd_store_data(s, HD_DEVICE));
}

hd_status hd_call_wait(hd_call *call) {
  hd_queue_state *q = hd_queue_of(call);
  if (!hd_call_on_gpu(call)) return hd_fault_take(call->fault);
  HD_TRY(q->lane.device->check_launches(&q->caller, call->kernel));
  const hd_status status = hd_queue_drain(q, true);
  hd_print_flush(q);
  return status == HD_ERR_DEVICE ? hd_fail_within(status, "%s", call->kernel) : status;
}

hd_status hd_call_end_general(hd_call *call, hd_status status) {
  hd_queue_state *q = hd_queue_of(call);
  if (hd_has_duty(HD_DUTY_PROFILE)) hd_profile_end(call);
  if (call->frame) hd_frame_give_back(call);
  if (!hd_call_on_gpu(call)) return status == HD_OK ? hd_fault_take(call->fault) : status;

  if (status == HD_OK) status = q->lane.device->check_launches(&q->caller, call->kernel);
  const hd_status printed = hd_print_close(q);
  if (status == HD_OK && printed != HD_OK) status = hd_fail_within(printed, "%s", call->kernel);
  for (int i = 0; i < call->count; i++)
    if (representative(call, i) == i) hd_access_confirm(call->operands[i].array, q, call->operands[i].mode);
  q->lane.device->leave(&q->lane, &q->caller);
  pthread_mutex_unlock(&q->call_lock);
  return status;
}

static __thread hd_block thread_blocks[HD_RUNTIME_SLOT + 1];
static pthread_key_t thread_exit_key;
static bool has_thread_exit_key;

static void release_thread_blocks(void *blocks) {
  for (int slot = 0; slot <= HD_RUNTIME_SLOT; slot++) hd_host_release((hd_block *)blocks + slot);
}

static void make_thread_exit_key(void) {
  has_thread_exit_key = pthread_key_create(&thread_exit_key, release_thread_blocks) == 0;
}

/* A thread must not call into this library's code after the library has been unloaded. */
static __attribute__((destructor)) void delete_thread_exit_key(void) {
  if (has_thread_exit_key) pthread_key_delete(thread_exit_key);
}

hd_status hd_thread_workspace(int slot, size_t bytes, void **memory) {
  hd_block *block = &thread_blocks[slot];
  if (!block->memory || block->bytes < bytes) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_thread_exit_key);
    if (has_thread_exit_key) pthread_setspecific(thread_exit_key, thread_blocks);
    hd_host_release(block);
    HD_TRY(hd_host_allocate(block, bytes, false));
  }
  *memory = block->memory;
  return HD_OK;
}

/* Earlier launches may still be using the old block, so growing one waits for them. */
static hd_status reserve_on_gpu(hd_queue_state *q, hd_block *block, size_t bytes, bool pinned, void **memory) {
  const hd_device *device = q->lane.device;
  if (!block->memory || block->bytes < bytes) {
    if (block->memory) HD_TRY(hd_lane_wait(&q->lane));
    (pinned ? device->release_pinned : device->release)(&q->lane, block);
    HD_TRY((pinned ? device->allocate_pinned : device->allocate)(&q->lane, block, bytes));
  }
  *memory = block->memory;
  return HD_OK;
}

hd_status hd_call_workspace(hd_call *call, int slot, size_t bytes, void **memory) {
  hd_queue_state *q = hd_queue_of(call);
  const hd_status status = hd_call_on_gpu(call) ? reserve_on_gpu(q, &q->workspace[slot], bytes, false, memory)
                                                : hd_thread_workspace(slot, bytes, memory);
  return status == HD_OK ? HD_OK : hd_fail_within(status, "%s: its workspace", call->kernel);
}

hd_status hd_call_results(hd_call *call, size_t bytes, void **memory) {
  hd_queue_state *q = hd_queue_of(call);
  const hd_status status =
      reserve_on_gpu(q, bytes <= q->results.bytes ? &q->results : &q->large_results, bytes, true, memory);
  return status == HD_OK ? HD_OK : hd_fail_within(status, "%s: its results", call->kernel);
}
