/* cuBLAS on the shared stream, for peers that call it themselves. */
#ifndef BENCH_CUBLAS_CUH
#define BENCH_CUBLAS_CUH

#include "cuda_calls.cuh"

#include <cublas_v2.h>

cublasHandle_t cublas();

#endif
