/* The programs behind `heddle check`, `bench` and `tune`. They read cases from a file that the command writes, and
 * answer with lines of tab-separated fields, which the command turns into its report. Include this before any system
 * header. */
#ifndef HD_TOOL_H
#define HD_TOOL_H

#ifndef _DEFAULT_SOURCE
#define _DEFAULT_SOURCE 1 /* NOLINT: -std=c11 hides POSIX otherwise */
#endif

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hd_tool_build.h"

enum { MOST_DEPTH = 16, PLACE_BYTES = 512 };

typedef union number {
  double real;
  int64_t whole;
} number;

/* A scalar of an element, or the scalars of one fixed array in it, and how they are filled. */
typedef struct leaf {
  char kind; /* f, i or u; a bool is a u */
  int bytes;
  int64_t count, *offsets;
  char fill; /* r: random, w: random whole reals, s: sorted, p: a permutation, v: the values, over and over */
  int64_t value_count;
  number *values; /* unless given in full: the least and the greatest */
} leaf;

typedef struct argument {
  bool is_array, compared, restored;
  int same_as; /* the argument whose array is passed for this one too, or -1 */
  size_t element_bytes;
  int leaf_count;
  leaf *leaves;
  int64_t extent[MOST_DEPTH][HD_MAX_RANK], lo[MOST_DEPTH][HD_MAX_RANK]; /* by depth, in an array of arrays */
  char *file;
  int64_t elements;
  char *contents; /* before the call, in the order of the indices */
} argument;

typedef enum placement { PLACED_BY_RUNTIME, PLACED_WITH_GAPS, PLACED_AT_PAGE_END } placement;

typedef struct test_case {
  int number, kernel;
  placement placement;
  bool ragged;      /* inner arrays have any extents up to those given */
  bool any_order;   /* atomics may decide where results go */
  bool steered;     /* a second call on the results would do other work */
  bool traced;      /* whether to look for races */
  bool magnified;   /* whether each back end also runs it as if it were large */
  int patience;     /* the reference's time limit in seconds, or 0 for the usual one */
  double tolerance; /* infinite if rounding leaves nothing to compare */
  int argument_count;
  argument *arguments;
} test_case;

/* ---- cases.c ---- */

/* One line of the answer. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Ends the program over something that is no fault of a kernel. */
_Noreturn void give_up(const char *reason);
void must(hd_status status);
void *allocate(size_t count, size_t bytes);

/* Answers the questions that both programs take; else calls `run` on the cases of a file until it gives false. */
int serve(int argc, char **argv, bool (*run)(test_case *c));
/* The back ends that the command line names. */
extern int back_end_count;
extern char **back_ends;
hd_queue *queue_of(const char *back_end);
/* Says which build runs now, so that a crash can be laid at its door, and starts its time limit. */
void announce(const test_case *c, const char *build);

/* ---- contents.c ---- */

uint64_t mixed(uint64_t seed, uint64_t value);
number read_scalar(const leaf *l, const char *element, int64_t position);
/* Fills `contents`. */
void make_contents(argument *a, uint64_t seed);

/* ---- operands.c ---- */

/* An argument as one call gets it. */
typedef struct operand {
  hd_array array;
  char *value; /* if it is no array */
  char *mapping, *memory;
  size_t mapping_bytes, memory_bytes;
} operand;

typedef struct call {
  const test_case *c;
  operand *operands;
  void **pointers;
} call;

call call_make(test_case *c);
void call_destroy(call *k);
/* An argument's elements now, in the order of `contents`. The caller frees them. */
char *call_result(const call *k, int position);
/* Whether the bytes round and between an argument's elements are as they were. Spoils the elements. */
bool call_kept_within(const call *k, int position);
/* Writes the subscripts of the element with that number, or else of the one that holds that address. */
bool call_locate(const call *k, int position, int64_t element, const void *address, char text[PLACE_BYTES]);

/* ---- stopwatch.c ---- */

/* Times batches of calls on one set of arguments. */
typedef struct stopwatch {
  hd_queue *queue;
  call call;
  hd_array *originals; /* by argument, of those that are set back */
  int repeats;         /* the calls in a batch */
} stopwatch;

stopwatch stopwatch_make(test_case *c, const char *back_end);
/* Brings the arrays to the queue's side, and chooses enough repeats for the clock. */
hd_status stopwatch_calibrate(stopwatch *watch, const hd_tool_kernel *kernel);
/* The time of one call in a batch. */
hd_status stopwatch_time(const stopwatch *watch, const hd_tool_kernel *kernel, double *seconds);
void stopwatch_destroy(stopwatch *watch);

/* ---- compare.c ---- */

typedef struct difference {
  int64_t count; /* of the elements that differ; the rest describes the first */
  int64_t element, position;
  int leaf;
  char got[32], wanted[32];
  int64_t far_off; /* elements that are not equal, and that jitter moves far */
} difference;

/* What a result is held to. */
typedef struct standard {
  const char *wanted;
  const char *farthest; /* each scalar as jitter has moved it the most; may be null */
  double tolerance;
  double input_size; /* of the call's reals */
} standard;

difference compare(const argument *a, const char *got, standard s);
void keep_farthest(const argument *a, char *farthest, const char *jittered, const char *wanted);
double input_size(const test_case *c);
void sort_elements(const argument *a, char *elements);
/* Whether a result holds any new value that is a number. */
bool is_informative(const argument *a, const char *result);

/* ---- trace.c ---- */

/* Two accesses to one place that nothing orders. */
typedef struct conflict {
  const void *place;   /* null if there is none */
  const char *between; /* "iteration", "team" or "member" */
  int writer, other;   /* sites */
  bool both_write;
} conflict;

void trace_start(void);
/* The first conflict since the start. */
conflict trace_finish(void);

/* ---- jitter.c ---- */

/* 0 leaves the arithmetic as it is. */
extern uint64_t jitter_seed;

#endif
