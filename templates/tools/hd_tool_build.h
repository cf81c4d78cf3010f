/* What one build of a spec's kernels gives to `heddle check` and `heddle bench`, and what its instruments call. */
#ifndef HD_TOOL_BUILD_H
#define HD_TOOL_BUILD_H

#include "heddle.h"

typedef struct hd_tool_kernel {
  hd_status (*call)(hd_queue *q, void *const arguments[]);
  const hd_array_type *const *types; /* by argument; null for one that is no array */
} hd_tool_kernel;

/* The real targets; the reference, forwards and backwards; and the reference with each kind of instrument. */
extern const hd_tool_kernel hd_tool_fast[], hd_tool_reference[], hd_tool_reversed[], hd_tool_traced[],
    hd_tool_counted[];

/* Memory for a scratch array, until the slot is asked for again. */
void *hd_tool_scratch(int slot, int64_t bytes);

/* `depth` counts the independent loops round this one, and `site` numbers an access of the kernel. */
void hd_trace_enter(int depth);
void hd_trace_iteration(int depth);
void hd_trace_leave(int depth);
const void *hd_trace_read(const void *place, int site);
void hd_trace_write(void *place, const void *value, size_t bytes, int site);

/* What one launch did. */
void hd_count_operations(int64_t f32, int64_t f64);
void hd_count_traffic(int position, int64_t bytes);

#endif
