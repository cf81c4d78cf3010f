/* Private copies that outlast a part. A thread clears its copy of an array once, adds into it through all its parts of
 * a loop, and then each thread adds one band of all the copies to the array. That needs no atomics. */
#ifndef HD_COPIES_H
#define HD_COPIES_H

#include "hd_call.h"
#include "hd_simd.h"

/* A smaller copy is handed over sooner by atomics than threads can start again. */
#ifndef HD_LEAST_KEPT
#define HD_LEAST_KEPT 64
#endif

enum { HD_COPIES_EACH = 8 };

/* Integers of either sign add alike. */
typedef enum hd_addend { HD_ADD_I32, HD_ADD_F32, HD_ADD_I64, HD_ADD_F64 } hd_addend;

typedef struct hd_kept {
  void *array, *own;
  int64_t elements;
  hd_addend addend;
  int64_t first, last; /* outside these it is all zero */
} hd_kept;

/* Those of one thread, which alone writes here. */
typedef struct hd_kept_list {
  int count;
  hd_kept copies[HD_COPIES_EACH];
} hd_kept_list;

/* Those of one run of a loop. */
typedef struct hd_copies {
  char *lists; /* thread 0's hd_kept_list */
  size_t apart;
  int threads;        /* that have a list */
  int64_t parts_each; /* about how many parts share a copy */
} hd_copies;

/* A thread calls these before its first part and after its last. */
void hd_start_copies(const hd_copies *copies, int thread);
void hd_finish_copies(const hd_copies *copies, int thread);

/* Whether the runtime has cleared a thread's copy of a dense array, and will hand it over. */
bool hd_keep_copy(hd_copies *copies, int thread, hd_kept copy);

void hd_add_copies(hd_copies *copies);

/* What a copy costs each part, in elements. */
HD_HOST_INLINE int64_t hd_copy_cost(const hd_copies *copies, int64_t elements) {
  return copies && elements >= HD_LEAST_KEPT ? elements / copies->parts_each : elements;
}

#endif
