// What statements.c runs on a GPU's queue, real or emulated.
#ifndef TESTS_RUNTIME_STATEMENTS_H
#define TESTS_RUNTIME_STATEMENTS_H

#include "hd_sort.h"

#ifdef __cplusplus
extern "C" {
#endif

// CUB is slow to compile, so this has only the first GPU_SORTS kinds of statements.c.
enum { GPU_SORTS = 4 };
hd_status sort_on_gpu(hd_call *call, const hd_sort_args *args);

#define LINE_FORMAT "line %d: %g %f %b"
#define LINE_VALUES(i) (i), 0.1 * (double)(i), (double)(0.1F * (float)(i)), (i) % 2
hd_status print_on_gpu(hd_call *call, int64_t lines);

#ifdef __cplusplus
}
#endif

#endif
