/* The memory of local arrays. A call borrows a frame from its queue, with a block for each slot, and gives it back at
 * its end. So a repeated call allocates nothing, and calls that run at once each have their own. */
#include "hd_internal.h"
#include "hd_tiling.h"

#include <stdlib.h>
#include <string.h>

typedef struct local_block {
  hd_block block;
  bool in_use;
} local_block;

struct hd_frame {
  hd_frame *next; /* among the queue's idle ones */
  int count;
  local_block *blocks; /* the runtime's own, then one for each slot */
};

static hd_status borrow_frame(hd_call *call) {
  hd_queue_state *q = hd_queue_of(call);
  pthread_mutex_lock(&q->frames_lock);
  call->frame = q->idle_frames;
  if (call->frame) q->idle_frames = call->frame->next;
  pthread_mutex_unlock(&q->frames_lock);
  if (!call->frame) call->frame = calloc(1, sizeof *call->frame);
  call->plain = false; /* so that its end gives the frame back */
  return call->frame ? HD_OK : hd_fail(HD_ERR_MEMORY, "cannot allocate its description");
}

void hd_frame_give_back(hd_call *call) {
  hd_queue_state *q = hd_queue_of(call);
  hd_frame *frame = call->frame;
  for (int k = 0; k < frame->count; k++) frame->blocks[k].in_use = false;
  pthread_mutex_lock(&q->frames_lock);
  frame->next = q->idle_frames;
  q->idle_frames = frame;
  pthread_mutex_unlock(&q->frames_lock);
}

static hd_status extend_frame(hd_frame *frame, int count) {
  local_block *blocks = calloc((size_t)count, sizeof *blocks);
  if (!blocks) return hd_fail(HD_ERR_MEMORY, "cannot allocate its description");
  if (frame->blocks) memcpy(blocks, frame->blocks, (size_t)frame->count * sizeof *blocks);
  free(frame->blocks);
  frame->blocks = blocks;
  frame->count = count;
  return HD_OK;
}

static void release_local(const hd_lane *lane, hd_block *block) {
  if (lane->device)
    lane->device->release(lane, block);
  else
    hd_host_release(block);
}

static hd_status allocate_local(const hd_lane *lane, hd_block *block, size_t bytes) {
  return lane->device ? lane->device->allocate(lane, block, bytes) : hd_host_allocate(block, bytes, false);
}

static hd_status grow_local(const hd_lane *lane, hd_frame *frame, hd_block *block, size_t bytes) {
  HD_TRY(hd_lane_wait(lane)); /* earlier launches may still be using what is released */
  release_local(lane, block);
  if (allocate_local(lane, block, bytes) == HD_OK) return HD_OK;
  /* What is kept for other kernels must not be why this one fails. */
  for (int k = 0; k < frame->count; k++)
    if (!frame->blocks[k].in_use) release_local(lane, &frame->blocks[k].block);
  return allocate_local(lane, block, bytes);
}

static hd_status reserve_local(hd_call *call, int place, size_t bytes, void **memory) {
  const hd_lane *lane = &hd_queue_of(call)->lane;
  if (!call->frame) HD_TRY(borrow_frame(call));
  hd_frame *frame = call->frame;
  if (!frame->blocks || place >= frame->count) HD_TRY(extend_frame(frame, 2 * place + 8));
  local_block *local = &frame->blocks[place];
  /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it supposes that hd_fail may return HD_OK. */
  if (!local->block.memory || local->block.bytes < bytes) HD_TRY(grow_local(lane, frame, &local->block, bytes));
  local->in_use = true;
  if (lane->device && lane->device->poisons) memset(local->block.memory, HD_POISON, bytes);
  *memory = local->block.memory;
  return HD_OK;
}

hd_status hd_call_local(hd_call *call, int slot, size_t bytes, void **memory) {
  const hd_status status = reserve_local(call, slot + 1, bytes, memory);
  return status == HD_OK ? HD_OK : hd_fail_within(status, "%s: a local array", call->kernel);
}

void *hd_call_spare(hd_call *call, int slot, size_t bytes) {
  void *memory;
  return reserve_local(call, slot + 1, bytes, &memory) == HD_OK ? memory : NULL;
}

hd_status hd_call_temporary(hd_call *call, size_t bytes, void **memory) {
  const hd_status status = reserve_local(call, 0, bytes, memory);
  return status == HD_OK ? HD_OK : hd_fail_within(status, "%s: its workspace", call->kernel);
}

hd_status hd_call_local_bytes(const hd_call *call, const char *site, int rank, const int64_t extent[],
                              size_t element_bytes, size_t *bytes) {
  int64_t total = (int64_t)element_bytes;
  bool overflows = false, empty = false;
  for (int d = 0; d < rank; d++) {
    if (extent[d] < 0)
      return hd_call_fail(call, HD_ERR_ARGUMENT, "%s: the extent %lld of dimension %d is negative", site,
                          (long long)extent[d], d);
    overflows |= __builtin_mul_overflow(total, extent[d], &total);
    empty |= extent[d] == 0;
  }
  if (overflows && !empty)
    return hd_call_fail(call, HD_ERR_MEMORY, "%s: the extents %s are too large", site, hd_list(extent, rank).text);
  *bytes = (size_t)total;
  return HD_OK;
}

void hd_frames_release(hd_queue_state *q) {
  while (q->idle_frames) {
    hd_frame *frame = q->idle_frames;
    q->idle_frames = frame->next;
    for (int k = 0; k < frame->count; k++) release_local(&q->lane, &frame->blocks[k].block);
    free(frame->blocks);
    free(frame);
  }
}
