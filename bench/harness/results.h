/* Writes each finished row at once, so that a run that is cut short keeps what it measured: a line of progress on
   standard output, and a line of JSON in the results file. */
#ifndef BENCH_RESULTS_H
#define BENCH_RESULTS_H

#include "row.h"

/* A figure that does not apply is 0, and a text null. */
typedef struct {
  Row row;
  double seconds, ratio, share, generated_bytes;
  Standing peer;
  const char *verdict; /* met, short, measured (there is no goal), wrong or skipped */
  const char *note;
} Result;

/* A null path writes progress only. */
void results_open(const char *family, const char *path, double copy_rate);
void results_add(const Result *result);
void results_close(void);

#endif
