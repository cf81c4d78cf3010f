/* cuSPARSE as the peer of best.h, for one matrix at a time. */
#include "best.h"

#include "cuda_calls.cuh"

#include <cusparse.h>

static cusparseHandle_t library;
static cusparseConstSpMatDescr_t matrix;
static cusparseConstDnVecDescr_t input;
static cusparseDnVecDescr_t output;
static void *buffer;

template <typename Step, typename Last> static void call(Step step, Last last) {
  const double one = 1, zero = 0;
  CUDA(step(library, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix, input, &zero, output, CUDA_R_64F,
            CUSPARSE_SPMV_ALG_DEFAULT, last));
}

void cusparse_prepare(double *y, const int32_t *start, const int32_t *column, const double *value, const double *x,
                      int64_t rows, int64_t entries) {
  CUDA(cusparseCreate(&library));
  CUDA(cusparseSetStream(library, stream()));
  CUDA(cusparseCreateConstCsr(&matrix, rows, rows, entries, start, column, value, CUSPARSE_INDEX_32I,
                              CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
  CUDA(cusparseCreateConstDnVec(&input, rows, x, CUDA_R_64F));
  CUDA(cusparseCreateDnVec(&output, rows, y, CUDA_R_64F));
  size_t bytes = 0;
  call(cusparseSpMV_bufferSize, &bytes);
  buffer = workspace(bytes);
  call(cusparseSpMV_preprocess, buffer);
}

void cusparse_spmv(void) { call(cusparseSpMV, buffer); }
