/* How a batch of random kernels describes itself to harness.c. */
#ifndef FUZZ_HARNESS_H
#define FUZZ_HARNESS_H

#include "heddle.h"

enum { CALLS = 3, MOST_ARGUMENTS = 96 };

typedef struct parameter {
  const char *name;          /* null after the last */
  const hd_array_type *type; /* null for a scalar */
  const char *scalars;       /* a letter for each scalar of an element, as in Python's struct module */
  bool ragged;               /* the arrays in an array of arrays may be shorter than `extent` says */
  bool given;                /* the scalar's value is extent[call][0] */
  int64_t extent[CALLS][HD_MAX_RANK], low[CALLS][HD_MAX_RANK]; /* of an array, and then of those in it */
} parameter;

typedef struct trial {
  const char *name; /* null after the last */
  uint64_t seed;
  bool has_nans;                                    /* among the reals of its arrays */
  hd_status failure;                                /* a call may give this status, if the reference's does */
  hd_status (*call)(hd_queue *q, void **arguments); /* each points at an array's handle or at a scalar */
  const parameter *parameters;
} trial;

extern const trial trials[];

#endif
