/* Runs a simplified hd_copy on the GPU, in the widest words that its addresses allow. A part of hd_device_cuda.cu. */
#ifndef HD_COPY_CUH
#define HD_COPY_CUH

#include "hd_device.h"

#include <cuda_runtime.h>
#include <string.h>

namespace {

constexpr int block_threads = 256, widest = 16, max_blocks = 1 << 20;

/* A box with its fastest dimension first. Strides count bytes. */
struct box_of_words {
  char *to;
  const char *from;
  int rank;
  int64_t size, extent[HD_MAX_RANK + 1], to_stride[HD_MAX_RANK + 1], from_stride[HD_MAX_RANK + 1];

  void add(int64_t count, int64_t to_step, int64_t from_step) {
    if (count == 1) return;
    size *= extent[rank] = count;
    to_stride[rank] = to_step;
    from_stride[rank++] = from_step;
  }

  template <class Index> __device__ void locate(Index position, int64_t &to_offset, int64_t &from_offset) const {
    to_offset = from_offset = 0;
#pragma unroll
    for (int d = 0; d <= HD_MAX_RANK; d++) {
      if (d >= rank) break;
      const Index rest = d + 1 == rank ? 0 : position / Index(extent[d]), i = position - rest * Index(extent[d]);
      to_offset += int64_t(i) * to_stride[d];
      from_offset += int64_t(i) * from_stride[d];
      position = rest;
    }
  }
};

/* The largest power of two, up to 16, that divides the addresses and the strides, and `bytes`. */
int alignment_of(const hd_copy &copy, int64_t bytes, int skip_to = -1, int skip_from = -1) {
  uint64_t bits = uintptr_t(copy.to) | uintptr_t(copy.from) | uint64_t(bytes) | widest;
  for (int d = 0; d < copy.rank; d++)
    bits |= uint64_t(d == skip_to ? 0 : copy.to_stride[d]) | uint64_t(d == skip_from ? 0 : copy.from_stride[d]);
  return int(bits & -bits);
}

box_of_words words_of(const hd_copy &copy, int word) {
  box_of_words box = {copy.to, copy.from, 0, 1, {}, {}, {}};
  box.add(copy.unit / word, word, word);
  for (int d = copy.rank - 1; d >= 0; d--) box.add(copy.extent[d], copy.to_stride[d], copy.from_stride[d]);
  return box;
}

unsigned blocks_for(int64_t items, int64_t per_block) {
  const int64_t blocks = (items + per_block - 1) / per_block;
  return unsigned(blocks < max_blocks ? blocks : max_blocks);
}

template <class... Parameters>
cudaError_t launch(void (*kernel)(Parameters...), unsigned blocks, cudaStream_t stream, Parameters... arguments) {
  cudaLaunchConfig_t config = {};
  config.gridDim = blocks;
  config.blockDim = block_threads;
  config.stream = stream;
  return cudaLaunchKernelEx(&config, kernel, arguments...);
}

__device__ void move_word(char *to, const char *from, int word) {
  if (word == 16)
    *reinterpret_cast<uint4 *>(to) = *reinterpret_cast<const uint4 *>(from);
  else if (word == 8)
    *reinterpret_cast<uint64_t *>(to) = *reinterpret_cast<const uint64_t *>(from);
  else if (word == 4)
    *reinterpret_cast<uint32_t *>(to) = *reinterpret_cast<const uint32_t *>(from);
  else if (word == 2)
    *reinterpret_cast<uint16_t *>(to) = *reinterpret_cast<const uint16_t *>(from);
  else
    *to = *from;
}

/* A piece of a fill's value travels as an argument, so a fill needs no transfer. */
struct alignas(widest) fill_piece {
  char bytes[256];
};

/* Copies the box; one with no source takes its words from `piece`. */
__global__ void __launch_bounds__(block_threads) hd_copy_words(box_of_words box, int word, fill_piece piece) {
  __shared__ fill_piece value;
  if (!box.from) {
    if (threadIdx.x == 0) value = piece;
    __syncthreads();
  }
  const char *from = box.from ? box.from : value.bytes;
  for (int64_t p = int64_t(blockIdx.x) * block_threads + threadIdx.x; p < box.size;
       p += int64_t(gridDim.x) * block_threads) {
    int64_t to_offset, from_offset;
    if (box.size <= UINT32_MAX)
      box.locate(uint32_t(p), to_offset, from_offset);
    else
      box.locate(uint64_t(p), to_offset, from_offset);
    move_word(box.to + to_offset, from + from_offset, word);
  }
}

/* Planes that are dense along `along` in the target and along `across` in the source. */
struct planes {
  box_of_words outer;
  int64_t along, across, from_pitch, to_pitch;
  unsigned tiles_along, tiles_across;
};

/* A block takes one tile through padded shared memory, with `width` words to an access on both sides. */
template <class Word, int width, int side>
__global__ void __launch_bounds__(block_threads) hd_copy_transposed(planes p) {
  struct alignas(sizeof(Word) * width) access {
    Word word[width];
  };
  constexpr int columns = side / width, rows = block_threads / columns, passes = side / rows;
  __shared__ Word tile[side][side + 1];

  const unsigned rest = blockIdx.x / p.tiles_along;
  const int64_t i0 = int64_t(blockIdx.x % p.tiles_along) * side, j0 = int64_t(rest % p.tiles_across) * side;
  int64_t to_offset, from_offset;
  p.outer.locate(rest / p.tiles_across, to_offset, from_offset);
  const char *from = p.outer.from + from_offset + i0 * p.from_pitch + j0 * int64_t(sizeof(Word));
  char *to = p.outer.to + to_offset + j0 * p.to_pitch + i0 * int64_t(sizeof(Word));
  const int along = int(min(p.along - i0, int64_t(side))), across = int(min(p.across - j0, int64_t(side)));
  const int column = threadIdx.x % columns * width, first_row = threadIdx.x / columns;

  access held[passes] = {};
#pragma unroll
  for (int pass = 0; pass < passes; pass++) {
    const int i = first_row + pass * rows;
    if (i < along && column < across)
      held[pass] = *reinterpret_cast<const access *>(from + i * p.from_pitch + column * sizeof(Word));
  }
#pragma unroll
  for (int pass = 0; pass < passes; pass++)
#pragma unroll
    for (int k = 0; k < width; k++) tile[first_row + pass * rows][column + k] = held[pass].word[k];
  __syncthreads();
#pragma unroll
  for (int pass = 0; pass < passes; pass++) {
    const int j = first_row + pass * rows;
    access turned;
#pragma unroll
    for (int k = 0; k < width; k++) turned.word[k] = tile[column + k][j];
    if (j < across && column < along) *reinterpret_cast<access *>(to + j * p.to_pitch + column * sizeof(Word)) = turned;
  }
}

struct transposer {
  void (*kernel)(planes);
  int side;
};

template <class Word, int width, int side> transposer transposer_of() {
  return {hd_copy_transposed<Word, width, side>, side};
}

/* Rows that are not aligned share their ends with other tiles, so theirs are larger where the planes are. */
transposer choose_transposer(int64_t unit, bool wide, int64_t shorter_side) {
  if (unit == 16) return transposer_of<uint4, 1, 32>();
  if (unit == 8 && !wide && shorter_side >= 1024) return transposer_of<uint64_t, 1, 64>();
  if (unit == 8) return wide ? transposer_of<uint64_t, 2, 32>() : transposer_of<uint64_t, 1, 32>();
  if (unit == 4) return wide ? transposer_of<uint32_t, 4, 64>() : transposer_of<uint32_t, 1, 64>();
  return unit == 2 ? transposer_of<uint16_t, 1, 64>() : transposer_of<uint8_t, 1, 64>();
}

cudaError_t launch_copy(const hd_copy &copy, cudaStream_t stream) {
  if (copy.rank == 0) return cudaMemcpyAsync(copy.to, copy.from, size_t(copy.unit), cudaMemcpyDeviceToDevice, stream);
  const int word = alignment_of(copy, copy.unit), last = copy.rank - 1, dense = hd_copy_transposed_dimension(&copy);
  /* With few words along a side most of a tile would idle, and the cache joins the plain copy's accesses anyway. */
  if (dense >= 0 && word == copy.unit && copy.extent[last] >= 8 && copy.extent[dense] >= 8) {
    planes p = {{copy.to, copy.from, 0, 1, {}, {}, {}},
                copy.extent[last],
                copy.extent[dense],
                copy.from_stride[last],
                copy.to_stride[dense],
                0,
                0};
    for (int d = last - 1; d >= 0; d--)
      if (d != dense) p.outer.add(copy.extent[d], copy.to_stride[d], copy.from_stride[d]);
    const bool wide = alignment_of(copy, (p.along | p.across) * word, last, dense) == widest;
    const transposer chosen = choose_transposer(word, wide, p.along < p.across ? p.along : p.across);
    p.tiles_along = unsigned((p.along + chosen.side - 1) / chosen.side);
    p.tiles_across = unsigned((p.across + chosen.side - 1) / chosen.side);
    const int64_t tiles = p.outer.size * p.tiles_along * p.tiles_across;
    if (tiles <= INT32_MAX) return launch(chosen.kernel, unsigned(tiles), stream, p);
  }
  const box_of_words box = words_of(copy, word);
  return launch(hd_copy_words, blocks_for(box.size, block_threads), stream, box, word, fill_piece{});
}

cudaError_t launch_fill(hd_copy copy, cudaStream_t stream) {
  const char *value = copy.from;
  const int64_t unit = copy.unit;
  const bool dense = copy.rank == 1 && copy.to_stride[0] == unit;
  if (dense && memcmp(value, value + 1, size_t(unit - 1)) == 0)
    return cudaMemsetAsync(copy.to, *value, size_t(copy.extent[0] * unit), stream);

  fill_piece piece = {};
  copy.from = nullptr;
  if (dense && widest % unit == 0 && uintptr_t(copy.to) % widest == 0 && copy.extent[0] * unit % widest == 0) {
    for (int64_t at = 0; at < widest; at += unit) memcpy(piece.bytes + at, value, size_t(unit));
    const box_of_words box =
        words_of({copy.to, nullptr, widest, 1, {copy.extent[0] * unit / widest}, {widest}, {0}, false}, widest);
    return launch(hd_copy_words, blocks_for(box.size, 8 * block_threads), stream, box, widest, piece);
  }
  cudaError_t error = cudaSuccess;
  for (int64_t at = 0; at < unit && error == cudaSuccess; at += copy.unit, copy.to += copy.unit) {
    copy.unit = unit - at < int64_t(sizeof piece) ? unit - at : int64_t(sizeof piece);
    memcpy(piece.bytes, value + at, size_t(copy.unit));
    const int word = alignment_of(copy, copy.unit);
    const box_of_words box = words_of(copy, word);
    error = launch(hd_copy_words, blocks_for(box.size, 8 * block_threads), stream, box, word, piece);
  }
  return error;
}

} // namespace

#endif
