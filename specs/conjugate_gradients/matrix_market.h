// Reads a symmetric sparse matrix in Matrix Market's coordinate format.
#ifndef MATRIX_MARKET_H
#define MATRIX_MARKET_H

#include "conjugate_gradients.h"

// Row i holds the entries from start[i] up to start[i + 1].
typedef struct {
  Indices start, column;
  Reals value;
} SparseMatrix;

// Takes real or integer entries in general or symmetric storage. Anything else ends the program with the line and
// cause.
SparseMatrix read_matrix_market(const char *path);

#endif
