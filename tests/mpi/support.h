// What the tests of grids share. A failed check aborts every process, since Check's own recovery would leave the others
// waiting in a collective.
#ifndef SUPPORT_H
#define SUPPORT_H

#define _DEFAULT_SOURCE
#include "hd_mpi.h"

#include <string.h>

#define LIST(...) ((const int64_t[]){__VA_ARGS__})
#define CHECK(condition) ((condition) ? (void)0 : give_up(#condition, __FILE__, __LINE__))
#define OK(call) CHECK((call) == HD_OK)
#define REFUSED(call, status, cause) CHECK((call) == (status) && strstr(hd_last_error(), cause))

extern int process, processes;
extern hd_queue *q;
extern long allreduces; // counted by yielding.c

_Noreturn void give_up(const char *what, const char *file, int line);
// The same sequence on every process.
int random_below(int limit);

typedef struct box {
  hd_grid_options is;
  int64_t levels; // the extent of each later dimension of its arrays
  hd_grid *grid;
  int64_t lo[4], hi[4];
} box;

typedef enum pass { WRITE_BLOCK, EXPECT_BLOCK, EXPECT_GHOSTS } pass;

void split(box *b);
hd_array_type type_of(int rank, hd_layout layout, size_t bytes, const char *dtype);
// A cell holds the bytes of its number in the box plus `salt`, and one that nobody has filled holds 0xee.
void visit(const box *b, hd_array *a, int64_t salt, pass what);
hd_array ghosted(const box *b, const hd_array_type *type, const int64_t below[], const int64_t above[], int64_t salt);

void test_exchanges(void);
void test_refusals(void);
void test_files(void);
// Only MPI_Finalize may follow.
void stop_without_destroying(void);

#endif
