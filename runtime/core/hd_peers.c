/* Keeps overlapping storages coherent, as a snooping cache does. Two storages are *peers* if they share elements on one
 * side, which takes an alias; each may have a private copy on its other side. Before a storage is used, its peers write
 * newer private data back to the shared side, and once it is written their private copies are stale.
 *
 * Only a storage with a device side has anything to write back or to lose, so only those are registered, and a program
 * that lacks either aliases or a device never searches. */
#include "hd_internal.h"

static pthread_mutex_t registry_lock = PTHREAD_MUTEX_INITIALIZER; /* taken last, after any storage's */
static hd_interval *registry;
static int64_t registry_edition = 1; /* grows whenever a storage may have gained a peer */
static bool has_had_aliases;

static void lock_registry(void) { pthread_mutex_lock(&registry_lock); }

static void unlock_registry(void) {
  if (registry && has_had_aliases) {
    __atomic_fetch_or(&hd_call_duties, HD_DUTY_PEERS, __ATOMIC_RELAXED);
    hd_surveys_outdate(); /* an inner array may have gained a peer */
  } else {
    __atomic_fetch_and(&hd_call_duties, ~HD_DUTY_PEERS, __ATOMIC_RELAXED);
  }
  pthread_mutex_unlock(&registry_lock);
}

static __attribute__((constructor)) void keep_registry_across_forks(void) {
  pthread_atfork(lock_registry, unlock_registry, unlock_registry);
}

void hd_peers_expect_aliases(void) {
  if (__atomic_load_n(&has_had_aliases, __ATOMIC_RELAXED)) return;
  lock_registry();
  __atomic_store_n(&has_had_aliases, true, __ATOMIC_RELAXED);
  unlock_registry();
}

void hd_peers_register(hd_store *s) {
  const bool belongs = s->head.data[HD_DEVICE] && !s->type.inner && s->whole.size > 0;
  __atomic_store_n(&s->alone_in_edition, 0, __ATOMIC_RELAXED);
  if (!belongs && !s->entries[HD_DEVICE].store) return;
  const hd_span span = hd_shape_span(&s->whole);
  lock_registry();
  for (hd_side side = HD_HOST; side <= HD_DEVICE; side++) {
    hd_registry_entry *entry = &s->entries[side];
    const char *start = s->head.data[side];
    if (entry->store) registry = hd_interval_remove(registry, &entry->addresses);
    *entry = (hd_registry_entry){0};
    if (!belongs || !start) continue;
    *entry = (hd_registry_entry){
        {.low = (uintptr_t)(start + span.lowest), .end = (uintptr_t)(start + span.end)}, .store = s, .start = start};
    registry = hd_interval_insert(registry, &entry->addresses);
  }
  if (belongs) __atomic_fetch_add(&registry_edition, 1, __ATOMIC_RELEASE);
  unlock_registry();
}

enum { PEER_BATCH = 32 };

/* Peers are found a batch at a time, because their locks cannot be taken under the registry's. */
typedef struct peer_search {
  const hd_store *store;
  hd_side side;                  /* of `store`, which is looked up */
  uintptr_t last_low, last_node; /* where the batch before ended */
  int count;
  hd_store *found[PEER_BATCH];
  hd_side shared[PEER_BATCH];
} peer_search;

/* Fails for a storage whose last handle is being destroyed. */
static bool try_to_retain(hd_store *s) {
  int64_t count = __atomic_load_n(&s->references, __ATOMIC_RELAXED);
  while (count > 0)
    if (__atomic_compare_exchange_n(&s->references, &count, count + 1, true, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
      return true;
  return false;
}

static bool side_meets(const hd_store *s, hd_side side, const hd_registry_entry *entry) {
  const char *start = hd_store_data(s, side);
  return start && entry->store && hd_views_meet(&s->whole, start, &entry->store->whole, entry->start);
}

static bool consider_peer(hd_interval *addresses, void *context) {
  peer_search *search = context;
  const hd_registry_entry *entry = (hd_registry_entry *)addresses;
  hd_store *other = entry->store;
  const uintptr_t low = addresses->low, node = (uintptr_t)addresses;
  if (low < search->last_low || (low == search->last_low && node <= search->last_node)) return false;
  if (other == search->store || !side_meets(search->store, search->side, entry)) return false;
  /* Storages that share both sides meet on the host alone, or both sides would go stale. */
  if (search->side == HD_DEVICE && side_meets(search->store, HD_HOST, &other->entries[HD_HOST])) return false;
  if (!try_to_retain(other)) return false;
  search->found[search->count] = other;
  search->shared[search->count] = (hd_side)(entry - other->entries);
  search->last_low = low;
  search->last_node = node;
  return ++search->count == PEER_BATCH;
}

static void find_batch(peer_search *search) {
  const hd_span span = hd_shape_span(&search->store->whole);
  const char *start = hd_store_data(search->store, search->side);
  search->count = 0;
  if (!start) return;
  lock_registry();
  hd_interval_search(registry, (uintptr_t)(start + span.lowest), (uintptr_t)(start + span.end), consider_peer, search);
  pthread_mutex_unlock(&registry_lock);
}

typedef hd_status peer_action(hd_store *other, hd_side shared, const void *context);

bool hd_peers_are_absent(const hd_store *s) {
  return __atomic_load_n(&s->alone_in_edition, __ATOMIC_RELAXED) ==
         __atomic_load_n(&registry_edition, __ATOMIC_ACQUIRE);
}

/* Calls `action` with the lock of each peer in turn, until it fails. */
static hd_status for_each_peer(hd_store *s, peer_action *action, const void *context) {
  if (!hd_has_duty(HD_DUTY_PEERS) || s->type.inner || s->whole.size == 0) return HD_OK;
  const int64_t edition = __atomic_load_n(&registry_edition, __ATOMIC_ACQUIRE);
  if (__atomic_load_n(&s->alone_in_edition, __ATOMIC_RELAXED) == edition) return HD_OK;

  hd_status status = HD_OK;
  bool alone = true;
  for (hd_side side = HD_HOST; side <= HD_DEVICE; side++) {
    peer_search search = {.store = s, .side = side};
    do {
      find_batch(&search);
      for (int k = 0; k < search.count; k++) {
        alone = false;
        hd_store_lock(search.found[k]);
        if (status == HD_OK) status = action(search.found[k], search.shared[k], context);
        hd_store_unlock(search.found[k]);
        hd_store_release(search.found[k]);
      }
    } while (search.count == PEER_BATCH);
  }
  if (alone) __atomic_store_n(&s->alone_in_edition, edition, __ATOMIC_RELAXED);
  return status;
}

typedef struct peer_use {
  hd_queue_state *queue;
  bool write;
} peer_use;

static hd_status flush_peer(hd_store *other, hd_side shared, const void *context) {
  const peer_use *use = context;
  if (!other->current[shared] || (use->write && other->uploading)) HD_TRY(hd_order_wait_for_writers(other));
  HD_TRY(hd_store_write_back(other, shared));
  if (shared == HD_HOST) return HD_OK;
  /* Work on shared device memory is ordered as if it were work on each of the storages. */
  if (hd_side_of(use->queue) == HD_HOST) return hd_order_wait_for_writers(other);
  HD_TRY(hd_store_check_device(other, use->queue));
  return hd_order_use(other, use->queue, use->write);
}

hd_status hd_peers_flush(hd_store *s, hd_queue_state *q, bool write) {
  return for_each_peer(s, flush_peer, &(peer_use){q, write});
}

/* Nothing is poisoned, since the call that writes may be about to read this copy. */
static hd_status outdate_peer(hd_store *other, hd_side shared, const void *unused) {
  (void)unused;
  if (other->current[shared]) other->current[!shared] = false;
  return HD_OK;
}

void hd_peers_outdate(hd_store *s) { for_each_peer(s, outdate_peer, NULL); }

typedef struct write_claim {
  int64_t number;
  hd_side side;
} write_claim;

static hd_status check_claim(hd_store *other, hd_side shared, const void *context) {
  const write_claim *claim = context;
  if (other->claim != claim->number || shared == claim->side) return HD_OK;
  return hd_fail(HD_ERR_OVERLAP, "it is a part of an alias that overlaps another written array, and each would be "
                                 "written in a copy of its own; take both as slices of one alias");
}

static hd_status claim_one(const hd_array *a, void *context) {
  hd_store *s = hd_store_of(a);
  HD_TRY(for_each_peer(s, check_claim, context));
  hd_store_lock(s);
  s->claim = ((const write_claim *)context)->number;
  hd_store_unlock(s);
  return HD_OK;
}

hd_status hd_peers_claim(const hd_call *call, int *refused) {
  static int64_t claims;
  if (!hd_has_duty(HD_DUTY_PEERS)) return HD_OK;
  write_claim claim = {__atomic_add_fetch(&claims, 1, __ATOMIC_RELAXED), hd_side_of(hd_queue_of(call))};
  for (*refused = 0; *refused < call->count; ++*refused)
    if (call->operands[*refused].mode != HD_READ) HD_TRY(hd_visit(call->operands[*refused].array, claim_one, &claim));
  return HD_OK;
}
