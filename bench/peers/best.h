/* Jobs whose peer differs by device: a plain C loop or a packaged library on the CPU, and NVIDIA's library on the GPU.
   All pointers are to the device's memory. The weak functions are null where their library is not installed. */
#ifndef BENCH_BEST_H
#define BENCH_BEST_H

#include "device.h"

#ifdef __cplusplus
extern "C" {
#endif

#define OPTIONAL __attribute__((weak))

/* plain_cpu.c, or cublas.cu. Complex numbers are pairs of doubles. */
#define VECTOR_PEER BY_DEVICE("plain", "cuBLAS")
double peer_dot_f64(const double *x, const double *y, int64_t n);
float peer_dot_f32(const float *x, const float *y, int64_t n);
void peer_su3(void *c, const void *a, const void *b, int64_t sites);

/* plain_cpu.c, or cub.cu. */
#define SCAN_PEER BY_DEVICE("plain", "CUB")
void peer_scan_i32(int32_t *y, const int32_t *x, int64_t n);
void peer_scan_f64(double *y, const double *x, int64_t n);
int64_t peer_select_negative(int32_t *list, const double *x, int64_t n);

/* C = alpha A B + beta C, where C is m x n. All are dense by rows; a transposed operand is stored as its transpose. */
typedef struct {
  Element element;
  int64_t m, n, k;
  bool a_transposed, b_transposed;
  double alpha, beta;
} Product;

/* openblas.c, or cublas.cu. */
#define BLAS_PEER BY_DEVICE("OpenBLAS", "cuBLAS")
OPTIONAL void blas_gemm(Product product, void *c, const void *a, const void *b);
OPTIONAL void blas_complex_gemm(void *c, const void *a, const void *b, int64_t n);
OPTIONAL void blas_transpose(double *to, const double *from, int64_t n);

/* xsmm.c, or cublas.cu: C = A B for `count` matrices of n x n. */
#define BATCH_PEER BY_DEVICE("libxsmm", "cuBLAS")
OPTIONAL void batch_gemm(double *c, const double *a, const double *b, int n, int64_t count);

#ifdef HD_CUDA

/* cusparse.cu. Preparing analyses the matrix, and is not timed. */
void cusparse_prepare(double *y, const int32_t *start, const int32_t *column, const double *value, const double *x,
                      int64_t rows, int64_t entries);
void cusparse_spmv(void);

#else

/* plain_cpu.c: with no threads, with `omp simd`, and with the memory of a program's first step. */
void serial_triad(double *a, const double *b, const double *c, double s, int64_t n);
double simd_dot_f64(const double *x, const double *y, int64_t n);
float simd_dot_f32(const float *x, const float *y, int64_t n);
void serial_scan_i32(int32_t *y, const int32_t *x, int64_t n);
void serial_scan_f64(double *y, const double *x, int64_t n);
double plain_first_step(double b, double c, double s, int64_t n);

/* openblas.c */
OPTIONAL void blas_reverse_axes(double *to, const double *from, int64_t n);

/* kokkos_stream_heat.cpp and kokkos_mass.cpp, on one thread. */
OPTIONAL void kokkos_start(void);
OPTIONAL void kokkos_triad_f64(double *a, const double *b, const double *c, double s, int64_t n);
OPTIONAL void kokkos_mass(double *y, const double *x, const double *basis, const double *w, int64_t elements);

#endif

#ifdef __cplusplus
}
#endif

#endif
