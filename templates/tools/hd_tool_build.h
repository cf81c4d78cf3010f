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
/* For `heddle tune`: one kernel under other schedules. The list ends with null. */
extern const hd_tool_kernel *const hd_tool_candidates[];

/* Memory for a scratch array, until the slot is asked for again. */
void *hd_tool_scratch(int slot, int64_t bytes);

/* Who shares an array: one of these, or else the iterations of the independent loops from some depth on. */
enum { HD_SHARED_BY_ALL = -2, HD_SHARED_BY_TEAM = -1 };

/* `depth` counts the independent loops round this one, and `site` numbers an access or an operation of the kernel. */
void hd_trace_launch(void);
void hd_trace_enter(int depth);
void hd_trace_iteration(int depth);
void hd_trace_leave(int depth);
const void *hd_trace_read(const void *place, int site, int sharing);
void hd_trace_write(void *place, const void *value, size_t bytes, bool is_unique, int site, int sharing);
/* A member starts; goes on after a collective; and goes on after a barrier. */
void hd_trace_member(int64_t team, int64_t member, int warp);
void hd_trace_resume(int64_t member);
void hd_trace_barrier(int64_t member, bool whole_team);

float hd_jitter_f32(float value, int site);
double hd_jitter_f64(double value, int site);

/* What one launch did. */
void hd_count_operations(int64_t f32, int64_t f64);
void hd_count_traffic(int position, int64_t bytes);
void hd_count_local_traffic(int64_t bytes, int64_t array_bytes);

#endif
