/* Orders the uses of one storage by several queues. A storage remembers which queues have used it, and a queue is made
 * to wait only when it meets another's use, so a program with one queue never records an event. */
#include "hd_internal.h"

static hd_use *find_use(hd_store *s, const hd_queue_state *q) {
  for (int i = 0; i < s->use_count; i++)
    if (s->uses[i].queue == q) return &s->uses[i];
  return NULL;
}

static void forget_use(hd_store *s, int i) {
  hd_queue_release(s->uses[i].queue);
  s->uses[i] = s->uses[--s->use_count];
}

static hd_status add_use(hd_store *s, hd_queue_state *q, hd_use **use) {
  bool wrote = false;
  if (s->use_count == HD_MAX_USES) {
    /* Once q follows another queue, it can stand for that queue's use as well as its own. */
    HD_TRY(hd_queue_order(q, s->uses[0].queue));
    wrote = s->uses[0].wrote;
    forget_use(s, 0);
  }
  hd_queue_retain(q);
  *use = &s->uses[s->use_count++];
  **use = (hd_use){.queue = q, .wrote = wrote, .behind = true};
  return HD_OK;
}

hd_status hd_order_use(hd_store *s, hd_queue_state *q, bool write) {
  hd_use *own = find_use(s, q);
  if (!own) HD_TRY(add_use(s, q, &own));
  if (write || own->behind)
    for (int i = 0; i < s->use_count; i++)
      if (s->uses[i].queue != q && (write || s->uses[i].wrote)) HD_TRY(hd_queue_order(q, s->uses[i].queue));
  own->behind = false;
  if (!write) return HD_OK;
  own->wrote = true;
  for (int i = s->use_count - 1; i >= 0; i--)
    if (s->uses[i].queue != q) forget_use(s, i);
  return HD_OK;
}

void hd_order_confirm(hd_store *s, hd_queue_state *q, bool write) {
  hd_use *own = find_use(s, q);
  if (!own && add_use(s, q, &own) != HD_OK) {
    hd_queue_drain(q, false);
    return;
  }
  if (!write) return;
  own->wrote = true;
  for (int i = 0; i < s->use_count; i++)
    if (s->uses[i].queue != q) s->uses[i].behind = true;
}

hd_status hd_order_wait_for_writers(hd_store *s) {
  for (int i = 0; i < s->use_count; i++)
    if (s->uses[i].wrote) HD_TRY(hd_queue_drain(s->uses[i].queue, true));
  s->uploading = false;
  return HD_OK;
}

void hd_order_finish(hd_store *s) {
  while (s->use_count > 0) {
    hd_queue_drain(s->uses[0].queue, false);
    forget_use(s, 0);
  }
  s->uploading = false;
}

hd_queue_state *hd_order_writer(const hd_store *s) {
  for (int i = s->use_count - 1; i >= 0; i--)
    if (s->uses[i].wrote) return s->uses[i].queue;
  return NULL;
}
