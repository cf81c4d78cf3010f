// Reads a symmetric sparse matrix in Matrix Market's coordinate format.
#ifndef MATRIX_MARKET_H
#define MATRIX_MARKET_H

#include "conjugate_gradients.h"

// Takes real or integer entries in general or symmetric storage. Anything else ends the program with the line and
// cause.
SparseMatrix read_matrix_market(const char *path);

#endif
