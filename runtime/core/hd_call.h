/* What a generated kernel asks of the runtime. Its driver runs, in this order:
 *
 *   hd_call_open       refuses operands that are null, empty, without memory or on another device
 *   (its own checks)   bounds and require, failing through hd_call_fail
 *   hd_call_disjoint   refuses a written operand that shares elements with another
 *   hd_call_begin      brings the operands to the queue's side and sets their `data`
 *   (its launches)     each counted with hd_call_launched
 *   hd_call_end        exactly once after a begin that succeeded, and never otherwise
 *
 * Nothing changes before begin. With arrays that live on the host alone, all of this is inline and takes no lock. */
#ifndef HD_CALL_H
#define HD_CALL_H

#include "heddle.h"

#ifdef __cplusplus
extern "C" {
#endif

#define HD_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define HD_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define HD_HOST_INLINE static inline __attribute__((always_inline, unused))

/* Returns from the calling function unless `expression` is HD_OK. */
#define HD_TRY(expression)                                                                                             \
  do {                                                                                                                 \
    const hd_status hd_tried = (expression);                                                                           \
    if (HD_UNLIKELY(hd_tried != HD_OK)) return hd_tried;                                                               \
  } while (0)

typedef enum hd_device_kind { HD_DEVICE_CPU, HD_DEVICE_DEBUG, HD_DEVICE_CUDA } hd_device_kind;

/* NEON runs the generic code. AVX2 implies FMA, and AVX-512 its F, DQ, BW and VL parts. */
typedef enum hd_isa { HD_ISA_GENERIC, HD_ISA_AVX2, HD_ISA_AVX512 } hd_isa;

typedef struct hd_gpu_facts {
  int ordinal;
  int multiprocessors;
  int compute_capability; /* 90 for 9.0 */
  int threads_per_multiprocessor;
  int shared_bytes_per_block; /* the most that a kernel can opt in to */
  int shared_bytes_per_multiprocessor;
  int l2_bytes;
} hd_gpu_facts;

typedef struct hd_print_ring hd_print_ring;
enum { HD_FAULT_TEXT = -1, HD_FAULT_FORMAT = -2 };

/* The serial steps of a GPU's queued loops: the last that the host has queued, that went on, and that ended its loop.
 */
typedef struct hd_steps {
  int64_t queued;
  volatile int64_t passed, stopped;
} hd_steps;

/* The first failure inside a launch. */
typedef struct hd_fault {
  int raised;
  hd_status status;
  int dimension; /* HD_FAULT_TEXT or HD_FAULT_FORMAT when `site` is the whole message */
  int64_t index, lo, hi;
  union {
    int64_t integer; /* %d, and the bits of %u */
    double real;     /* %g */
  } shown[16];
  char site[472];
  hd_print_ring *ring; /* on a GPU, where `print` goes: this is the record that every kernel can reach */
  hd_steps steps;
} hd_fault;

enum { HD_WORKSPACE_SLOTS = 4, HD_GPU_COUNTERS = 264, HD_GPU_COUNTER_SETS = 64 };

/* The part of a queue that kernels read. */
struct hd_queue {
  hd_device_kind kind;
  hd_isa isa;
  const char *creator;      /* &hd_this_thread of the thread that made it */
  int64_t creator_launches; /* that thread alone writes this, so it needs no atomic add */
  int64_t other_launches;
  void *stream;           /* CUDA: the cudaStream_t */
  unsigned *counters;     /* CUDA: HD_GPU_COUNTERS zeros in device memory, which each launch must leave as zeros */
  unsigned *counter_sets; /* the first of HD_GPU_COUNTER_SETS such sets */
  hd_gpu_facts gpu;
};

/* The part of a storage that kernels read. */
struct hd_storage {
  char *data[2];                /* the first element on the host and on the device */
  int host_ready;               /* the hd_access bits that the host may use with no bookkeeping */
  int may_alias;                /* whether another storage can reach the same elements */
  uintptr_t host_low, host_end; /* the addresses that the host side spans */
};

/* In an array of arrays, `data` is a table on the queue's side with one row per element, found with the outer handle's
 * strides. A row is HD_ROW_WORDS(R) of int64_t: the address of the inner array's first element (or row), then its R
 * extents, strides and lower bounds. An empty inner handle gives a row of zeros. */
#define HD_ROW_WORDS(inner_rank) (1 + 3 * (inner_rank))

typedef struct hd_operand {
  const char *name;
  const hd_array *array;
  hd_access mode; /* may change until begin. HD_OVERWRITE: every element of the view is written and none read before */
  void *data;     /* from begin on: the view's first element on the queue's side */
} hd_operand;

/* Which operands may be the very same view although one is written. Those that are alike in this form a class, so the
 * table stays small however many there are. */
typedef struct hd_twins {
  const uint16_t *class_of; /* for each operand */
  int classes;
  const char *allowed; /* a matrix over the classes, of '0' and '1' */
} hd_twins;

typedef struct hd_frame hd_frame;
typedef struct hd_kernel_totals hd_kernel_totals;

typedef struct hd_call {
  const char *kernel;
  hd_queue *queue; /* never null */
  hd_operand *operands;
  int count;
  bool plain;      /* a cpu queue, and operands that needed no bookkeeping */
  bool apart;      /* its few operands were seen at once to share no memory */
  bool has_region; /* its loops on the CPU may share one */
  bool has_spread; /* one of those has left its arrays in the caches of several threads */
  hd_fault *fault; /* from begin on: where launches record a failure; a GPU can write to it */
  hd_frame *frame; /* the memory of its local arrays, once it has any */
  hd_fault host_fault;
  hd_kernel_totals *profiled; /* these are set only under HEDDLE_PROFILE */
  int64_t started, bytes;
} hd_call;

/* What keeps every call of the process off the inline path. */
enum { HD_DUTY_PEERS = 1, HD_DUTY_PROFILE = 2 };
extern int hd_call_duties;
HD_HOST_INLINE bool hd_has_duty(int duty) { return __atomic_load_n(&hd_call_duties, __ATOMIC_RELAXED) & duty; }

extern __thread char hd_this_thread;
extern hd_queue *hd_default_queue; /* null until its first use */

/* Set this thread's message and return `status`. hd_call_fail puts the kernel's name first. */
hd_status hd_fail(hd_status status, const char *format, ...) __attribute__((cold, format(printf, 2, 3)));
hd_status hd_call_fail(const hd_call *call, hd_status status, const char *format, ...)
    __attribute__((cold, format(printf, 3, 4)));

/* At least `bytes` of uninitialised memory, aligned to 64 bytes: on the GPU for a CUDA queue, else on the host. It is
 * this call's until the call ends or asks for the slot again, and is kept so that a repeated call allocates nothing. */
hd_status hd_call_workspace(hd_call *call, int slot, size_t bytes, void **memory);
/* CUDA: the same, in pinned host memory that kernels write through the same pointer. Read it after hd_call_wait. */
hd_status hd_call_results(hd_call *call, size_t bytes, void **memory);
/* The same for a local array, on the queue's side, in any number of slots. The queue keeps it for later calls. */
hd_status hd_call_local(hd_call *call, int slot, size_t bytes, void **memory);
/* The size of a local array. It refuses a negative extent, and a size that overflows. */
hd_status hd_call_local_bytes(const hd_call *call, const char *site, int rank, const int64_t extent[],
                              size_t element_bytes, size_t *bytes);
/* One more such slot, for a step of the runtime's own, such as a sort. */
hd_status hd_call_temporary(hd_call *call, size_t bytes, void **memory);
/* The host's copy of the table that is an operand's `data`. It is only read. */
void *hd_call_rows(const hd_call *call, const void *table);
/* The mean and the greatest size of the inner arrays behind such a table. */
typedef struct hd_row_sizes {
  int64_t mean, greatest;
} hd_row_sizes;
hd_row_sizes hd_call_row_sizes(const hd_call *call, const void *table);
/* A quick test that no written operand can share anything with another, on either side. */
bool hd_call_is_apart(const hd_call *call);
/* Waits for the launches so far and for their printed lines, and reports one that could not start or that recorded a
 * fault. */
hd_status hd_call_wait(hd_call *call);

/* The general forms of the inline functions below. */
hd_status hd_call_open_general(hd_call *call);
hd_status hd_call_disjoint_general(const hd_call *call, const hd_twins *twins);
hd_status hd_call_begin_general(hd_call *call);
hd_status hd_call_end_general(hd_call *call, hd_status status);

HD_HOST_INLINE bool hd_host_sides_apart(const hd_storage *a, const hd_storage *b) {
  return a->host_end <= b->host_low || b->host_end <= a->host_low;
}

/* A quick test that two storages share nothing; `plain` says that only their host sides matter. */
HD_HOST_INLINE bool hd_storages_apart(const hd_storage *a, const hd_storage *b, bool plain) {
  if (HD_LIKELY(a != b && !(a->may_alias | b->may_alias))) return true;
  return plain && hd_host_sides_apart(a, b);
}

/* Up to this many operands, their pairs are tested inline, in loops that unroll to the pairs with a written one. */
enum { HD_FEW_OPERANDS = 8 };
#ifdef __CUDACC__
#define HD_EACH_OF_FEW
#else
#define HD_EACH_OF_FEW _Pragma("GCC unroll 8")
#endif

HD_HOST_INLINE bool hd_operands_apart(const hd_array *const arrays[], const int modes[], int count) {
  HD_EACH_OF_FEW
  for (int i = 0; i < count; i++) {
    HD_EACH_OF_FEW
    for (int j = 0; j < i; j++) {
      if (modes[i] == HD_READ && modes[j] == HD_READ) continue;
      if (HD_UNLIKELY(!hd_host_sides_apart(arrays[i]->storage, arrays[j]->storage))) return false;
    }
  }
  return true;
}

/* Whether the host may use an operand with no bookkeeping; if so, this sets its `data`. */
HD_HOST_INLINE bool hd_operand_ready(hd_operand *operand, const hd_array *a, int mode) {
  if (HD_UNLIKELY(!a || !a->storage)) return false;
  if (HD_UNLIKELY((__atomic_load_n(&a->storage->host_ready, __ATOMIC_ACQUIRE) & mode) != mode)) return false;
  operand->data = a->storage->data[0] + a->byte_offset;
  return true;
}

HD_HOST_INLINE hd_status hd_call_open(hd_call *call, hd_queue *q, const char *kernel, hd_operand *operands, int count) {
  /* Copies, because compilers forget what memory holds at each atomic load. */
  const int few = count <= HD_FEW_OPERANDS ? count : 0;
  const hd_array *arrays[HD_FEW_OPERANDS] = {NULL};
  int modes[HD_FEW_OPERANDS] = {0};
  HD_EACH_OF_FEW
  for (int i = 0; i < few; i++) arrays[i] = operands[i].array, modes[i] = (int)operands[i].mode;

  if (!q) q = __atomic_load_n(&hd_default_queue, __ATOMIC_ACQUIRE);
  call->kernel = kernel;
  call->queue = q;
  call->operands = operands;
  call->count = count;
  if (HD_UNLIKELY(!q || q->kind != HD_DEVICE_CPU || hd_has_duty(~0))) goto general;
  HD_EACH_OF_FEW
  for (int i = 0; i < few; i++)
    if (!hd_operand_ready(&operands[i], arrays[i], modes[i])) goto general;
  for (int i = few; i < count; i++)
    if (!hd_operand_ready(&operands[i], operands[i].array, (int)operands[i].mode)) goto general;
  call->apart = few == count && hd_operands_apart(arrays, modes, few);
  call->plain = true;
  return HD_OK;
general:
  call->apart = call->plain = false;
  return hd_call_open_general(call);
}

/* HD_ERR_OVERLAP if a written operand shares an element with another, unless they are one view and `twins`, which may
 * be null, allows that. */
HD_HOST_INLINE hd_status hd_call_disjoint(const hd_call *call, const hd_twins *twins) {
  return HD_LIKELY(call->apart) ? HD_OK : hd_call_disjoint_general(call, twins);
}

/* On a GPU, the call then has the queue to itself, and the queue's device is the thread's current one, until end. */
HD_HOST_INLINE hd_status hd_call_begin(hd_call *call) {
  call->fault = &call->host_fault;
  call->frame = NULL;
  call->has_region = call->has_spread = false;
  call->host_fault.raised = 0;
  return HD_LIKELY(call->plain) ? HD_OK : hd_call_begin_general(call);
}

HD_HOST_INLINE bool hd_call_on_gpu(const hd_call *call) { return call->queue->kind == HD_DEVICE_CUDA; }
HD_HOST_INLINE void *hd_call_stream(const hd_call *call) { return call->queue->stream; }
HD_HOST_INLINE hd_isa hd_call_isa(const hd_call *call) { return call->queue->isa; }

HD_HOST_INLINE void hd_call_launched(const hd_call *call) {
  hd_queue *q = call->queue;
  if (HD_LIKELY(q->creator == &hd_this_thread))
    __atomic_store_n(&q->creator_launches, q->creator_launches + 1, __ATOMIC_RELAXED);
  else
    __atomic_fetch_add(&q->other_launches, 1, __ATOMIC_RELAXED);
}

/* Returns `status`; in place of HD_OK, a fault of the C kernels or a GPU launch that could not start. Never waits. */
HD_HOST_INLINE hd_status hd_call_end(hd_call *call, hd_status status) {
  return HD_LIKELY(call->plain && !call->host_fault.raised) ? status : hd_call_end_general(call, status);
}

/* Records a failure from any CPU or GPU thread; the first one wins, and gives true. With a dimension, the message is
 * "SITE: index I is outside LO..HI in dimension D", so a site reads like "step: heat.lua:12: u". */
static __attribute__((cold, noinline, unused)) HD_HOST_DEVICE bool hd_fault_raise(hd_fault *fault, hd_status status,
                                                                                  const char *site, int dimension,
                                                                                  int64_t index, int64_t lo,
                                                                                  int64_t hi) {
#ifdef __CUDA_ARCH__
  if (*(volatile int *)&fault->raised || atomicExch(&fault->raised, 1)) return false;
  __threadfence_system(); /* the host must see this before any result of the launch */
#else
  if (__atomic_exchange_n(&fault->raised, 1, __ATOMIC_RELAXED)) return false;
#endif
  fault->status = status;
  fault->dimension = dimension;
  fault->index = index;
  fault->lo = lo;
  fault->hi = hi;
  size_t length = 0;
  for (; site[length] && length + 1 < sizeof fault->site; length++) fault->site[length] = site[length];
  fault->site[length] = 0;
  return true;
}

/* Reads a bool from memory, where NumPy and some Fortran compilers take any byte but 0 for true. */
HD_INLINE bool hd_truth(const void *p) { return *(const unsigned char *)p != 0; }

#ifdef __cplusplus
}
#endif

#endif
