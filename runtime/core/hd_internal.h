/* The private halves of queues and storage, and what the runtime's files ask of each other.
 * Locks are taken in this order: a queue's call_lock, an outer storage, an inner storage, a queue's stream_lock or
 * the registry's. */
#ifndef HD_INTERNAL_H
#define HD_INTERNAL_H

#include "hd_device.h"

#include <pthread.h>

/* For code that runs once per array or per failure: it compiles faster and smaller. */
#define HD_COLD __attribute__((cold))

/* ---- Messages (hd_status.c) ---- */

/* Like hd_fail, with "Field_operation: " in front. */
hd_status hd_type_fail(const hd_array_type *type, const char *operation, hd_status status, const char *format, ...)
    __attribute__((cold, format(printf, 4, 5)));
/* Passes `status` on, naming the array function in the message if it is a failure. */
hd_status hd_type_result(const hd_array_type *type, const char *operation, hd_status status);
/* Turns a recorded fault into a status and a message, and clears it. */
hd_status hd_fault_take(hd_fault *fault);

typedef struct hd_list_text {
  char text[HD_MAX_RANK * 22 + 3];
} hd_list_text;
/* "(3, 4, 5)" */
hd_list_text hd_list(const int64_t values[], int count);

/* ---- Queues (hd_queue.c) ---- */

typedef struct hd_timeline hd_timeline;
typedef struct hd_argument_totals hd_argument_totals;

/* What a GPU's queue keeps for `print`. */
typedef struct hd_printer {
  hd_block memory, counter;
  bool is_open, must_stop;
  pthread_t thread;
} hd_printer;

typedef struct hd_queue_state {
  hd_queue head;
  hd_lane lane;
  hd_lane_resources resources;
  char name[24];
  int64_t references; /* the user's, and one for each storage that remembers a use on it */
  int64_t bytes_to_device, bytes_to_host;

  pthread_mutex_t stream_lock; /* lets other threads wait for the stream while its owner may destroy the queue */
  bool closed;
  hd_fault unreported; /* a GPU fault that was still pending when the queue was destroyed */

  pthread_mutex_t frames_lock;
  hd_frame *idle_frames;

  pthread_mutex_t call_lock; /* held through a kernel call on a GPU; guards the rest */
  hd_thread_state caller;
  hd_block workspace[HD_WORKSPACE_SLOTS], results, large_results;
  hd_printer printer;
  hd_timeline *timeline; /* of the profile */
} hd_queue_state;

static inline hd_queue_state *hd_queue_of(const hd_call *call) { return (hd_queue_state *)call->queue; }

/* The queue itself, or the default one for null. */
hd_status hd_queue_resolve(const hd_queue *q, hd_queue_state **state);
void hd_queue_retain(hd_queue_state *q);
void hd_queue_release(hd_queue_state *q);
/* Waits for the queue's work; with `report_faults`, a fault that a kernel recorded is returned and cleared. */
hd_status hd_queue_drain(hd_queue_state *q, bool report_faults);
/* Makes what `later` does from now on follow what `earlier` has been given so far. */
hd_status hd_queue_order(hd_queue_state *later, hd_queue_state *earlier);
/* Adds a transfer to the queue's statistics and to the profile. The second leaves the profile to its caller. */
void hd_queue_count(hd_queue_state *q, hd_direction direction, int64_t bytes);
void hd_queue_add_to_stats(hd_queue_state *q, hd_direction direction, int64_t bytes);
hd_status hd_lane_wait(const hd_lane *lane);

/* ---- Local arrays (hd_locals.c) ---- */

void hd_frame_give_back(hd_call *call);
void hd_frames_release(hd_queue_state *q);

/* ---- A GPU's printed lines (hd_print.c); these need the call_lock, and do nothing unless the call prints ---- */

void hd_print_flush(hd_queue_state *q);
/* Waits for the call's launches. */
hd_status hd_print_close(hd_queue_state *q);

/* ---- Shapes (hd_shape.c) ---- */

/* The bytes that a view reaches, counted from its first element: lowest <= 0, and end is one past the highest. */
typedef struct hd_span {
  int64_t lowest, end;
} hd_span;

hd_status hd_check_type(const hd_array_type *type);
/* Checks a type and its extents, and fills `shape` as a dense view with no storage. */
hd_status hd_shape_make(hd_array *shape, const hd_array_type *type, const int64_t extent[]);
/* Checks strides against the type, and gives them to `shape`. */
hd_status hd_shape_set_strides(hd_array *shape, const int64_t stride[]);
/* Recomputes `size` and `contiguous` after the extents have shrunk. */
void hd_shape_refresh(hd_array *shape);
/* Makes the strides dense, keeping the dimensions' order in memory. */
void hd_shape_compact(hd_array *shape);
hd_span hd_shape_span(const hd_array *shape);
/* The offset, in elements, of the view's p-th element, last index fastest. */
int64_t hd_shape_offset(const hd_array *shape, int64_t p);
/* The simplified copy between two views of equal, non-zero extents, given their first elements. */
hd_copy hd_copy_between(void *to, const hd_array *to_shape, const void *from, const hd_array *from_shape);

/* ---- Interval trees (hd_intervals.c) ---- */

/* A node, which its owner allocates. A tree is its root, and null when empty. */
typedef struct hd_interval {
  uintptr_t low, end, highest_end;
  struct hd_interval *child[2];
} hd_interval;

typedef bool (*hd_interval_test)(hd_interval *node, void *context);

/* These return the new root. */
hd_interval *hd_interval_insert(hd_interval *root, hd_interval *node);
hd_interval *hd_interval_remove(hd_interval *root, const hd_interval *node);
/* Tests the intervals that meet low..end, by their start and then by the node's address, until one passes. */
bool hd_interval_search(hd_interval *root, uintptr_t low, uintptr_t end, hd_interval_test test, void *context);

/* ---- Storage (hd_storage.c) ---- */

typedef enum hd_side { HD_HOST, HD_DEVICE } hd_side;

/* A queue that may still have work on a storage's device side. */
typedef struct hd_use {
  hd_queue_state *queue;
  bool wrote;
  bool behind; /* another queue has written since this one was last ordered */
} hd_use;

enum { HD_MAX_USES = 4 };

/* One side of a storage, in the registry of hd_peers.c. */
typedef struct hd_registry_entry {
  hd_interval addresses;
  struct hd_store *store; /* null while it is not registered */
  const char *start;
} hd_registry_entry;

/* What is true of every inner array of an array of arrays; false where that is not known. */
typedef struct hd_findings {
  bool writable;  /* ready for that, on the survey's queue */
  bool unaliased; /* no other storage can reach its elements */
  bool unshared;  /* no other handle has its storage */
} hd_findings;

typedef struct hd_survey {
  int64_t edition;             /* in which it holds, or 0 */
  const hd_queue_state *queue; /* null for the host */
  hd_findings found;
  hd_row_sizes sizes;
  hd_block handles; /* what the table does not tell of each */
} hd_survey;

typedef struct hd_store {
  hd_storage head;
  int64_t references;
  hd_array_type type;
  hd_array whole; /* the shape of all of it */
  bool repeats, read_only;
  void (*on_release)(void *context); /* gives imported memory back to its owner */
  void *context;

  pthread_mutex_t lock; /* guards the rest */
  hd_block owned[2];    /* none on a side that is absent or aliased */
  bool current[2];
  uintptr_t low[2], end[2]; /* the addresses that each side spans, or zeros; read without the lock */
  bool uploading;           /* the device may still be reading the host side */
  bool host_is_device;      /* a cpu queue has been asked for the device side */
  hd_lane home;             /* the device that it belongs to, while it has a device side */
  hd_use uses[HD_MAX_USES];
  int use_count;
  uintptr_t device_ready; /* its only user, plus the hd_access bits that need no bookkeeping; read without the lock */

  hd_block rows[2]; /* arrays of arrays: the host's table, and the host's copy of the device's */
  hd_survey survey;
  bool rows_changed;
  bool watched; /* some survey has had it as an inner array; read without the lock */

  hd_argument_totals *last_writer; /* for the profile */

  hd_registry_entry entries[2];
  int64_t alone_in_edition; /* of the registry: it had no peers then */
  int64_t claim;            /* the last call that meant to write it */
} hd_store;

static inline hd_store *hd_store_of(const hd_array *a) { return (hd_store *)a->storage; }
static inline hd_side hd_side_of(const hd_queue_state *q) { return q && q->lane.device ? HD_DEVICE : HD_HOST; }
static inline char *hd_store_data(const hd_store *s, hd_side side) {
  return __atomic_load_n(&s->head.data[side], __ATOMIC_ACQUIRE);
}
static inline bool hd_is_whole(const hd_array *a) { return a->size == hd_store_of(a)->whole.size; }
static inline bool hd_is_nested(const hd_array *a) { return a->type->inner != NULL; }

/* Gives `shape` new storage with no memory. */
hd_status hd_store_create(hd_array *shape);
void hd_store_release(hd_store *s);
void hd_store_lock(hd_store *s);
/* Also publishes what kernels' inline path may now do. */
void hd_store_unlock(hd_store *s);

/* These need the lock. A null or cpu queue means the host side. */
hd_status hd_store_check_device(const hd_store *s, const hd_queue_state *q);
hd_status hd_store_allocate(hd_store *s, hd_queue_state *q, bool zero);
/* Allocates the queue's side, orders the queue after earlier uses, and with `keep` brings that side up to date. */
hd_status hd_store_acquire(hd_store *s, hd_queue_state *q, bool keep, bool write);
/* Copies the other side to the queue's, whatever their state. */
hd_status hd_store_transfer(hd_store *s, hd_queue_state *q);
void hd_store_make_only_current(hd_store *s, hd_side side);
/* Brings a side up to date if the other is newer, with no queue, and waits. It leaves kernels' faults for later. */
hd_status hd_store_write_back(hd_store *s, hd_side side);
/* The same, only for memory that is the user's. */
hd_status hd_store_write_back_alias(hd_store *s, hd_side side);
/* Frees a side, or forgets its alias, once no queue uses it. */
void hd_store_drop(hd_store *s, hd_side side);
hd_status hd_store_alias(hd_store *s, hd_queue_state *q, void *p);

/* ---- Storages that overlap (hd_peers.c) ---- */

void hd_peers_expect_aliases(void);
/* After a side has come, gone or moved. It needs the storage's lock, and the rest must not have it. */
void hd_peers_register(hd_store *s);
/* Whether a storage is known to have no peers. */
bool hd_peers_are_absent(const hd_store *s);
/* Before any use: puts what was written through other storages where this one will find it. */
hd_status hd_peers_flush(hd_store *s, hd_queue_state *q, bool write);
/* After a write. */
void hd_peers_outdate(hd_store *s);
/* Refuses a call that would write private copies of two storages that overlap, and says at which operand. */
hd_status hd_peers_claim(const hd_call *call, int *refused);

/* Whether an access would change nothing that a storage records. It takes no lock, since a call may ask this of each
 * of thousands of inner arrays. */
HD_HOST_INLINE bool hd_store_is_ready(const hd_store *s, const hd_queue_state *q, hd_access mode) {
  if (hd_has_duty(HD_DUTY_PEERS) && !hd_peers_are_absent(s)) return false;
  if (hd_side_of(q) == HD_HOST)
    return (__atomic_load_n(&s->head.host_ready, __ATOMIC_ACQUIRE) & (int)mode) == (int)mode;
  const uintptr_t ready = __atomic_load_n(&s->device_ready, __ATOMIC_ACQUIRE);
  return (ready & ~(uintptr_t)HD_READ_WRITE) == (uintptr_t)q && (ready & mode) == mode;
}

/* ---- Surveys of arrays of arrays (hd_survey.c) ---- */

int64_t hd_survey_edition(void);
void hd_surveys_outdate(void);
static inline bool hd_is_watched(const hd_store *s) { return __atomic_load_n(&s->watched, __ATOMIC_SEQ_CST); }
/* After a change to a storage's memory, its readiness or its number of handles. */
static inline void hd_store_changed(const hd_store *s) {
  if (hd_is_watched(s)) hd_surveys_outdate();
}
/* Drops the survey if a handle has changed. Every access starts with this, and the rest rely on it. */
void hd_survey_verify(const hd_array *a);
hd_findings hd_survey_findings(const hd_array *a);
/* The same with or without a survey, as the order of a sum may follow from it. */
hd_row_sizes hd_survey_sizes(const hd_array *a);

/* These need the outer storage's lock. `since` is the edition from before the table was brought into line. */
hd_status hd_survey_reserve(hd_store *s);
void hd_survey_take(const hd_array *a, const hd_queue_state *q, int64_t since);
/* Whether an access would change neither an inner array nor the table. */
bool hd_survey_covers(const hd_array *a, const hd_queue_state *q, hd_access mode);

/* ---- Order among queues (hd_order.c); these need the storage's lock ---- */

hd_status hd_order_use(hd_store *s, hd_queue_state *q, bool write);
/* Repeats the record of a use once its work is in the queue, in case another thread has dropped it meanwhile. */
void hd_order_confirm(hd_store *s, hd_queue_state *q, bool write);
hd_status hd_order_wait_for_writers(hd_store *s);
/* Waits for every use and forgets them. */
void hd_order_finish(hd_store *s);
hd_queue_state *hd_order_writer(const hd_store *s);

/* ---- Overlap (hd_overlap.c) ---- */

/* Whether two arrays are the same elements under the same subscripts. */
bool hd_same_view(const hd_array *a, const hd_array *b);
/* Whether two views share a byte, given where their storages start. */
bool hd_views_meet(const hd_array *a, const char *a_start, const hd_array *b, const char *b_start);
/* Whether two subscripts name one element, as with a stride of 0. */
bool hd_shape_repeats(const hd_array *shape);
/* Refuses to write an array that holds an element twice, at any depth. */
hd_status hd_check_distinct(const hd_array *a);

/* ---- Handles (hd_array.c) ---- */

typedef enum hd_contents { HD_NO_MEMORY, HD_UNWRITTEN, HD_ZEROS } hd_contents;

/* The public functions without their names in the message. A null or cpu queue means the host side. */
hd_status hd_array_make(hd_queue_state *q, hd_array *a, const hd_array_type *type, const int64_t extent[],
                        hd_contents wanted);
hd_status hd_array_set_strides(hd_array *a, const int64_t stride[]);
hd_status hd_array_alias(hd_array *a, hd_queue_state *q, void *p);

/* ---- Access to views, all the way down (hd_access.c) ---- */

typedef hd_status (*hd_visitor)(const hd_array *a, void *context);
/* Visits `a`, then each inner array at every depth that is not an empty handle, until one visit fails. */
hd_status hd_visit(const hd_array *a, hd_visitor visitor, void *context);

/* Refuses a null or empty handle, in the name of an array function. */
hd_status hd_check_handle(const hd_array *a, const char *operation);
hd_status hd_check_mode(hd_access mode);
/* The steps of an access. Only `check` may refuse; `commit` makes the other side stale unless the mode is HD_READ. */
hd_status hd_access_check(const hd_array *a, hd_queue_state *q, hd_access mode);
hd_status hd_access_acquire(const hd_array *a, hd_queue_state *q, hd_access mode, void **data);
void hd_access_commit(const hd_array *a, hd_queue_state *q, hd_access mode);
void hd_access_confirm(const hd_array *a, hd_queue_state *q, hd_access mode);
/* The check of an argument that a kernel would take: it may be null or empty, and must not repeat what is written. */
hd_status hd_check_operand(const hd_array *a, hd_queue_state *q, hd_access mode);
/* Check, acquire and commit. */
hd_status hd_access_open(const hd_array *a, hd_queue_state *q, hd_access mode, void **data);

static inline int64_t hd_inner_offset(const hd_array *a, int64_t p) {
  return a->rank == 1 ? p * a->stride[0] : hd_shape_offset(a, p);
}

static inline hd_array *hd_inner_array(const hd_array *a, int64_t p) {
  return (hd_array *)(void *)(hd_store_data(hd_store_of(a), HD_HOST) + a->byte_offset) + hd_inner_offset(a, p);
}

/* Runs a copy on the side of a call that has begun (hd_elements.c). */
hd_status hd_call_copy(const hd_call *call, const hd_copy *copy);

/* This thread's reusable host memory: the workspace slots, then one for the runtime's own use (hd_call.c). */
enum { HD_RUNTIME_SLOT = HD_WORKSPACE_SLOTS };
hd_status hd_thread_workspace(int slot, size_t bytes, void **memory);

#endif
