/* Large contractions: the host's choice of tiles, and a warp's f64 product on tensor cores.
 *
 * The lanes of a warp stand in 4 rows of 8. A lane owns every eighth column of the warp's sums, so that each of the
 * warp's stores fills whole sectors. */
#ifndef HD_GPU_PRODUCT_CUH
#define HD_GPU_PRODUCT_CUH

#include "hd_driver.h"
#include "hd_gpu_stage.cuh"

/* In proportion to the time that `tiles` of this size take: a tile's arithmetic goes with its area, and its copies with
 * its edges, and a multiprocessor's last tile has no other to overlap with. Infinite if the device has too little
 * shared memory for one. */
HD_OUT_OF_LINE double hd_tiling_cost(const hd_call *call, int64_t tiles, int rows, int columns, int shared_bytes) {
  if (shared_bytes > call->queue->gpu.shared_bytes_per_block) return INFINITY;
  const double turns = (double)hd_pieces(tiles, call->queue->gpu.multiprocessors) + hd_tuning::last_tile_cost;
  return turns * (rows * columns + hd_tuning::edge_cost * (rows + columns));
}

/* How much of the depth one block sums: all of it, unless there are too few tiles to fill the device. A multiple of
 * `step`, and not much under `least`. */
HD_OUT_OF_LINE int64_t hd_part_depth(const hd_call *call, int64_t tiles, int64_t depth, int step, int least) {
  const int64_t wanted = tiles > 0 ? hd_tuning::product_blocks * call->queue->gpu.multiprocessors / tiles : 1;
  const int64_t parts = wanted < depth / least ? wanted : depth / least;
  return depth > 0 ? hd_pieces(depth, step * (parts > 1 ? parts : 1)) * step : step;
}

/* Starts a kernel that may need more shared memory than a block has without asking. */
template <class Kernel, class... Arguments>
static hd_status hd_launch_tiles(const hd_call *call, Kernel kernel, hd_shape shape, const Arguments &...arguments) {
  if (shape.shared_bytes > HD_PLAIN_SHARED_BYTES)
    HD_TRY(hd_cuda_status(
        call, cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, (int)shape.shared_bytes)));
  return hd_launch(call, kernel, shape, arguments...);
}

/* A lane's place in a product without tensor cores. Lanes in squares of four share both their loads in pairs, which
 * halves the time that shared memory takes over them. */
HD_DEVICE int hd_lane_row() { return (int)((threadIdx.x >> 1 & 1) | (threadIdx.x >> 3 & 2)); }
HD_DEVICE int hd_lane_column() { return (int)((threadIdx.x & 1) | (threadIdx.x >> 1 & 6)); }

/* A lane's place as tensor cores have it. Of each eight rows it owns a neighbouring pair. */
HD_DEVICE int hd_tensor_row() { return (int)(threadIdx.x % 4); }
HD_DEVICE int hd_tensor_column() { return (int)(threadIdx.x % 32 / 4); }

/* One operand of a warp's product, in shared memory. */
struct hd_panel {
  const double *first;
  int stride, depth_stride;
  double scale;

  __device__ double at(int index, int k) const { return first[index * stride + k * depth_stride]; }
};

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
/* Adds a product that is 8 rows by 16 columns by 4 deep to a lane's two columns of its two rows. The instructions' own
 * rows are our columns. */
HD_DEVICE void hd_tensor_step(double *upper, double *lower, double row, const double *columns) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+d"(upper[0]), "+d"(lower[0]), "+d"(upper[1]), "+d"(lower[1])
      : "d"(columns[0]), "d"(columns[1]), "d"(row));
#else
#pragma unroll
  for (int c = 0; c < 2; c++)
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(upper[c]), "+d"(lower[c])
        : "d"(columns[c]), "d"(row));
#endif
}
#endif

/* What a lane holds of four steps of the depth, for ROWS x COLUMNS sums, both even. */
template <int ROWS, int COLUMNS> struct hd_operands {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  /* Each lane loads one of the four, and one in eight of either side. */
  double row[ROWS / 2], column[COLUMNS], row_scale, column_scale;

  __device__ __forceinline__ void load(hd_panel rows, hd_panel columns, int k) {
    const int along = hd_tensor_row(), across = hd_tensor_column();
#pragma unroll
    for (int c = 0; c < COLUMNS; c++) column[c] = columns.at(across + 8 * c, along + k);
#pragma unroll
    for (int r = 0; r < ROWS / 2; r++) row[r] = rows.at(across + 8 * r, along + k);
    row_scale = rows.scale, column_scale = columns.scale;
  }

  /* The whole warp calls it. Scaling waits until here, so that nothing waits for a load. */
  __device__ __forceinline__ void add_to(double *sums, int sign) const {
    double scaled_row[ROWS / 2], scaled[COLUMNS];
#pragma unroll
    for (int c = 0; c < COLUMNS; c++) scaled[c] = column_scale * column[c];
#pragma unroll
    for (int r = 0; r < ROWS / 2; r++) scaled_row[r] = sign * (row_scale * row[r]);
#pragma unroll
    for (int r = 0; r < ROWS; r += 2) {
#pragma unroll
      for (int c = 0; c < COLUMNS; c += 2)
        hd_tensor_step(&sums[r * COLUMNS + c], &sums[(r + 1) * COLUMNS + c], scaled_row[r / 2], &scaled[c]);
    }
  }
#else
  double row[4][ROWS], column[4][COLUMNS];

  __device__ __forceinline__ void load(hd_panel rows, hd_panel columns, int k) {
#pragma unroll
    for (int step = 0; step < 4; step++) {
#pragma unroll
      for (int r = 0; r < ROWS; r++)
        row[step][r] = rows.scale * rows.at(r / 2 * 8 + 2 * hd_tensor_row() + r % 2, k + step);
#pragma unroll
      for (int c = 0; c < COLUMNS; c++)
        column[step][c] = columns.scale * columns.at(hd_tensor_column() + 8 * c, k + step);
    }
  }

  __device__ __forceinline__ void add_to(double *sums, int sign) const {
#pragma unroll
    for (int step = 0; step < 4; step++) {
#pragma unroll
      for (int at = 0; at < ROWS * COLUMNS; at++)
        sums[at] = fma(sign * row[step][at / COLUMNS], column[step][at % COLUMNS], sums[at]);
    }
  }
#endif
};

/* Adds SIGN times the product of two panels to each lane's sums. The whole warp calls it. */
template <int ROWS, int COLUMNS, int DEPTH, int SIGN>
HD_DEVICE void hd_tensor_product(double *sums, hd_panel rows, hd_panel columns) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#pragma unroll
#else
#pragma unroll 1
#endif
  for (int k = 0; k < DEPTH; k += 4) {
    hd_operands<ROWS, COLUMNS> operands;
    operands.load(rows, columns, k);
    operands.add_to(sums, SIGN);
  }
}

#endif
