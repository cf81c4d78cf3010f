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

enum { HD_COPIES_EACH = 8, HD_COPYING_THREADS = 1024 };

/* Integers of either sign add alike. */
typedef enum hd_addend { HD_ADD_I32, HD_ADD_F32, HD_ADD_I64, HD_ADD_F64 } hd_addend;

typedef struct hd_kept {
  void *array, *own;
  int64_t elements;
  hd_addend addend;
} hd_kept;

/* Those of one run of a loop. */
typedef struct hd_copies {
  char *lists; /* thread 0's, of HD_COPIES_EACH */
  size_t apart;
  int threads;
  int64_t parts_each; /* about how many parts share a copy */
  unsigned char counts[HD_COPYING_THREADS];
} hd_copies;

/* Whether the runtime has cleared a thread's copy of a dense array, and will hand it over. */
bool hd_keep_copy(hd_copies *copies, int thread, hd_kept copy);

void hd_add_copies(hd_copies *copies);

/* What a copy costs each part, in elements. */
HD_HOST_INLINE int64_t hd_copy_cost(const hd_copies *copies, int64_t elements) {
  return copies && elements >= HD_LEAST_KEPT ? elements / copies->parts_each : elements;
}

#endif
