/* HEDDLE_PROFILE: what it keeps, and how the rest of the runtime feeds it. Private to the runtime.
 * Times are nanoseconds of the monotonic clock. */
#ifndef HD_PROFILE_H
#define HD_PROFILE_H

#include "hd_internal.h"

/* ---- Recording (hd_profile.c) ---- */

/* Reads HEDDLE_PROFILE the first time. Call it for each queue, before its first use. */
void hd_profile_start(const hd_queue_state *q);
void hd_profile_forget_queue(hd_queue_state *q);

/* The rest is for when hd_has_duty(HD_DUTY_PROFILE). */
int64_t hd_profile_clock(void);
/* Before a call's operands move. */
void hd_profile_open(hd_call *call);
/* Charges this thread's transfers to an operand of a call, or to none if `operand` is negative. */
void hd_profile_operand(const hd_call *call, int operand);
/* Once the operands are on the queue's side, and once all the call's work is in the queue. */
void hd_profile_begin(hd_call *call);
void hd_profile_end(hd_call *call);
/* `s` may be null, and `started` 0 if it is not known. */
void hd_profile_transfer(const hd_store *s, hd_direction direction, int64_t bytes, int64_t started);

/* ---- Totals, and their table (hd_profile_table.c) ---- */

struct hd_argument_totals {
  char *name;
  int64_t bytes[2], transfers[2]; /* by the side that they went to */
};

struct hd_kernel_totals {
  hd_kernel_totals *next;
  char *name;
  int64_t calls, time;
  double bytes; /* of its arguments, over all calls */
  int count;
  hd_argument_totals arguments[];
};

/* `elsewhere` has the transfers that belong to no kernel. It sorts the list. */
void hd_profile_print(hd_kernel_totals **kernels, const hd_argument_totals *elsewhere, int64_t run_time);

/* ---- The trace, in Chrome's format (hd_profile_trace.c); one thread at a time ---- */

typedef struct hd_trace_event {
  const char *category, *name;
  int track;
  int64_t start, time, bytes;
} hd_trace_event;

/* A failure is reported on standard error, once, and the later calls then do nothing. */
void hd_trace_open(const char *path);
void hd_trace_name_track(int track, const char *name);
void hd_trace_add(const hd_trace_event *event);
void hd_trace_close(void);
/* Leaves the file to the parent of a fork. */
void hd_trace_abandon(void);

#endif
