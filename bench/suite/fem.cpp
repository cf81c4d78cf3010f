// Finite elements, applied in factors and assembled.
#include "fem.h"

#include "trial.h"

// An element is a block of 4 x 4 x 4 threads with shared memory, or one CPU iteration with local arrays.
#ifdef __CUDACC__
#define ELEMENT static __device__ __forceinline__
#define SHARED __shared__
#define BOX(k, nk, j, nj, i, ni)                                                                                       \
  for (int k = threadIdx.z; k < nk; k += 4)                                                                            \
    for (int j = threadIdx.y; j < nj; j += 4)                                                                          \
      for (int i = threadIdx.x; i < ni; i += 4)
#define SYNC __syncthreads()

template <class F> __global__ __launch_bounds__(64) void blocks(F f) { f(blockIdx.x); }

#define ELEMENTS(e, n, ...) blocks<<<n, dim3(4, 4, 4), 0, stream()>>>([=] __device__(int64_t e) __VA_ARGS__)
#else
#define ELEMENT static inline
#define SHARED
#define BOX(k, nk, j, nj, i, ni)                                                                                       \
  for (int k = 0; k < nk; k++)                                                                                         \
    for (int j = 0; j < nj; j++) PRAGMA(omp simd) for (int i = 0; i < ni; i++)
#define SYNC
#define ELEMENTS(e, n, ...) FOR_1D(e, 0, n, __VA_ARGS__)
#endif
#define TOTAL(i, n, term)                                                                                              \
  ({                                                                                                                   \
    double s_ = 0;                                                                                                     \
    UNROLLED_FOR (int i = 0; i < n; i++) s_ += term;                                                                   \
    s_;                                                                                                                \
  })
constexpr int D = 3, Q = 4;

template <bool diffusion>
ELEMENT void apply(double *__restrict y, const double *__restrict x, const double *__restrict b,
                   const double *__restrict g, const double *__restrict w) {
  SHARED double B[Q][D], G[Q][D], Bt[D][Q], Gt[D][Q], X[D][D][D], a[2][D][D][Q], m[3][D][Q][Q], c[3][Q][Q][Q];
  BOX (k, D, j, D, i, D) X[k][j][i] = x[(k * D + j) * D + i];
  BOX (k, 1, i, D, p, Q) {
    B[p][i] = Bt[i][p] = b[p * D + i];
    G[p][i] = Gt[i][p] = g[p * D + i];
  }
  SYNC;
  BOX (k, D, j, D, p, Q) {
    a[0][k][j][p] = TOTAL(i, D, Gt[i][p] * X[k][j][i]);
    a[1][k][j][p] = TOTAL(i, D, Bt[i][p] * X[k][j][i]);
  }
  SYNC;
  BOX (k, D, q, Q, p, Q) {
    m[0][k][q][p] = TOTAL(j, D, B[q][j] * a[0][k][j][p]);
    m[1][k][q][p] = TOTAL(j, D, G[q][j] * a[1][k][j][p]);
    m[2][k][q][p] = TOTAL(j, D, B[q][j] * a[1][k][j][p]);
  }
  SYNC;
  BOX (r, Q, q, Q, p, Q) {
    const double gx = TOTAL(k, D, B[r][k] * m[0][k][q][p]), gy = TOTAL(k, D, B[r][k] * m[1][k][q][p]),
                 gz = TOTAL(k, D, G[r][k] * m[2][k][q][p]);
    const double *o = w + (r * Q + q) * Q + p;
    c[0][r][q][p] = o[0] * gx + o[64] * gy + o[128] * gz;
    if (diffusion) {
      c[1][r][q][p] = o[64] * gx + o[192] * gy + o[256] * gz;
      c[2][r][q][p] = o[128] * gx + o[256] * gy + o[320] * gz;
    }
  }
  SYNC;
  BOX (k, D, q, Q, p, Q) {
    m[0][k][q][p] = TOTAL(r, Q, B[r][k] * c[0][r][q][p]);
    if (diffusion) {
      m[1][k][q][p] = TOTAL(r, Q, B[r][k] * c[1][r][q][p]);
      m[2][k][q][p] = TOTAL(r, Q, G[r][k] * c[2][r][q][p]);
    }
  }
  SYNC;
  BOX (k, D, j, D, p, Q) {
    a[0][k][j][p] = TOTAL(q, Q, B[q][j] * m[0][k][q][p]);
    if (diffusion) a[1][k][j][p] = TOTAL(q, Q, G[q][j] * m[1][k][q][p] + B[q][j] * m[2][k][q][p]);
  }
  SYNC;
  BOX (k, D, j, D, i, D)
    y[(k * D + j) * D + i] += diffusion ? TOTAL(p, Q, G[p][i] * a[0][k][j][p] + B[p][i] * a[1][k][j][p])
                                        : TOTAL(p, Q, B[p][i] * a[0][k][j][p]);
}

CASE(diffusion3dpa) {
  const int64_t n = t.pick(15625, 160000);
  OUT(Nodal, y, 0, 1, n);
  IN(Nodal, x, -1, 1, n);
  IN(Basis, B, -1, 1);
  IN(Basis, G, -1, 1);
  IN(Metric, w, 0, 1, n);
  AGAINST (diffusion3dpa, y_, x_, B_, G_, w_)
    ELEMENTS(e, n, { apply<true>(y + 27 * e, x + 27 * e, B, G, w + 384 * e); });
}

CASE(convection3dpa) {
  const int64_t n = t.pick(15625, 260000);
  OUT(Nodal, y, 0, 1, n);
  IN(Nodal, x, -1, 1, n);
  IN(Basis, B, -1, 1);
  IN(Basis, G, -1, 1);
  IN(Velocity, w, 0, 1, n);
  AGAINST (convection3dpa, y_, x_, B_, G_, w_)
    ELEMENTS(e, n, { apply<false>(y + 27 * e, x + 27 * e, B, G, w + 192 * e); });
}

ELEMENT void assemble(double *__restrict M, const double *__restrict basis, const double *__restrict weights) {
  SHARED double B[5][4], w[5][5][5];
  BOX (k, 1, p, 5, i, 4) B[p][i] = basis[p * 4 + i];
  BOX (r, 5, q, 5, p, 5) w[r][q][p] = weights[(r * 5 + q) * 5 + p];
  SYNC;
  for (int c = 0; c < 4; c++)
    for (int b = 0; b < 4; b++)
      for (int a = 0; a < 4; a++)
        BOX (k, 4, j, 4, i, 4)
          M[((c * 4 + b) * 4 + a) * 64 + (k * 4 + j) * 4 + i] = ({
            double s = 0;
            UNROLLED_FOR (int r = 0; r < 5; r++)
              UNROLLED_FOR (int q = 0; q < 5; q++)
                UNROLLED_FOR (int p = 0; p < 5; p++)
                  s += B[r][c] * B[r][k] * B[q][b] * B[q][j] * B[p][a] * B[p][i] * w[r][q][p];
            s;
          });
}

CASE(mass3dea) { // bound by arithmetic, so the CPU's sizes are smaller
  const int64_t n = ON_GPU ? t.pick(8000, 32000) : t.pick(64, 256);
  OUT(Assembled, M, 0, 1, n);
  IN(Basis54, B, -1, 1);
  IN(Weights5, w, 0, 1, n);
  AGAINST (mass3dea, M_, B_, w_) ELEMENTS(e, n, { assemble(M + 4096 * e, B, w + 125 * e); });
}
