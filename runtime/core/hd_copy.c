/* Runs a simplified hd_copy on the host. The box is cut into tiles that threads share out. Where the two sides are
 * dense along different dimensions, a tile is transposed in registers into a buffer that stays in the first cache, and
 * leaves it in whole lines; those bypass the cache when the copy is too large for it. */
#include "hd_internal.h"

#include "hd_threads.h"

#include <string.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum {
  LINE = 64,
  SMALL_BYTES = 1 << 10,      /* up to this, planning costs more than it saves */
  PARALLEL_BYTES = 256 << 10, /* below this, starting the threads costs more than they save */
  STREAMING_BYTES = 12 << 20,
  RUN_BYTES = 32 << 10, /* of a tile that needs no transposing */
  TILE_TO_BYTES = 512,  /* of a transposed tile, along the target's dense dimension */
  TILE_FROM_UNITS = 64, /* and along the source's */
  STAGE_PITCH = TILE_TO_BYTES + LINE
};

typedef int64_t pair __attribute__((vector_size(16), aligned(1), may_alias));
typedef int32_t quad __attribute__((vector_size(16), aligned(1), may_alias));

#if defined(__clang__) || __GNUC__ >= 12
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (__typeof__(a)){__VA_ARGS__})
#endif

/* A rectangle of units. `along` is the target's fastest dimension and `across` another. */
typedef struct tile {
  char *to;
  const char *from;
  int64_t along, across;
  bool first, last; /* along */
} tile;

typedef struct plan {
  hd_copy outer; /* the dimensions outside the rectangle */
  int64_t along, across, to_along, to_across, from_along, from_across;
  int64_t tile_along, tile_across, tiles_along, tiles_across;
  int64_t lead; /* units that a transposed tile takes over from the one before, to start its rows on cache lines */
  bool transposes, streams;
} plan;

static void stream_run(char *to, const char *from, int64_t bytes) {
#ifdef __x86_64__
  typedef long long aligned_pair __attribute__((vector_size(16)));
  const int64_t head = (int64_t)(-(uintptr_t)to % LINE);
  if (head + LINE <= bytes) {
    if (head) memcpy(to, from, (size_t)head);
    for (to += head, from += head, bytes -= head; bytes >= LINE; to += LINE, from += LINE, bytes -= LINE)
      for (int k = 0; k < LINE / 16; k++)
#ifdef __clang__
        __builtin_nontemporal_store((aligned_pair)((const pair *)from)[k], (aligned_pair *)(void *)to + k);
#else
        __builtin_ia32_movntdq((aligned_pair *)(void *)to + k, (aligned_pair)((const pair *)from)[k]);
#endif
  }
#endif
  if (bytes) memcpy(to, from, (size_t)bytes);
}

static void finish_streaming(void) {
#ifdef __x86_64__
  __builtin_ia32_sfence();
#endif
}

static void write_run(const plan *p, char *to, const char *from, int64_t bytes) {
  if (p->streams)
    stream_run(to, from, bytes);
  else
    memcpy(to, from, (size_t)bytes);
}

ALWAYS_INLINE void move_sized(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count,
                              size_t unit) {
  for (int64_t i = 0; i < count; i++) memcpy(to + i * to_step, from + i * from_step, unit);
}

static void move_units(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count, int64_t unit) {
  switch (unit) {
  case 1:
    move_sized(to, to_step, from, from_step, count, 1);
    break;
  case 2:
    move_sized(to, to_step, from, from_step, count, 2);
    break;
  case 4:
    move_sized(to, to_step, from, from_step, count, 4);
    break;
  case 8:
    move_sized(to, to_step, from, from_step, count, 8);
    break;
  case 16:
    move_sized(to, to_step, from, from_step, count, 16);
    break;
  default:
    move_sized(to, to_step, from, from_step, count, (size_t)unit);
  }
}

/* Each transposes four source rows of `count` units into the stage, and returns how many units of each it took. */
static int64_t transpose_8(char *stage, const char *from, int64_t pitch, int64_t count) {
  int64_t j = 0;
  for (; j + 2 <= count; j += 2, from += 16, stage += (ptrdiff_t)2 * STAGE_PITCH) {
    const pair a = *(const pair *)from, b = *(const pair *)(from + pitch);
    const pair c = *(const pair *)(from + 2 * pitch), d = *(const pair *)(from + 3 * pitch);
    pair *first = (pair *)stage, *second = (pair *)(stage + STAGE_PITCH);
    first[0] = SHUFFLE(a, b, 0, 2), first[1] = SHUFFLE(c, d, 0, 2);
    second[0] = SHUFFLE(a, b, 1, 3), second[1] = SHUFFLE(c, d, 1, 3);
  }
  return j;
}

static int64_t transpose_4(char *stage, const char *from, int64_t pitch, int64_t count) {
  const ptrdiff_t row = STAGE_PITCH / 16;
  int64_t j = 0;
  for (quad *to = (quad *)stage; j + 4 <= count; j += 4, from += 16, to += 4 * row) {
    const quad a = *(const quad *)from, b = *(const quad *)(from + pitch);
    const quad c = *(const quad *)(from + 2 * pitch), d = *(const quad *)(from + 3 * pitch);
    const quad ab_low = SHUFFLE(a, b, 0, 4, 1, 5), ab_high = SHUFFLE(a, b, 2, 6, 3, 7);
    const quad cd_low = SHUFFLE(c, d, 0, 4, 1, 5), cd_high = SHUFFLE(c, d, 2, 6, 3, 7);
    to[0] = SHUFFLE(ab_low, cd_low, 0, 1, 4, 5), to[row] = SHUFFLE(ab_low, cd_low, 2, 3, 6, 7);
    to[2 * row] = SHUFFLE(ab_high, cd_high, 0, 1, 4, 5), to[3 * row] = SHUFFLE(ab_high, cd_high, 2, 3, 6, 7);
  }
  return j;
}

static void fill_stage(const plan *p, tile t, char *stage) {
  const int64_t unit = p->outer.unit, pitch = p->from_along;
  for (int64_t i = 0; i < t.along; i += 4) {
    const int64_t rows = t.along - i < 4 ? t.along - i : 4;
    char *to = stage + i * unit;
    const char *from = t.from + i * pitch;
    int64_t done = 0;
    if (rows == 4 && unit == 8) done = transpose_8(to, from, pitch, t.across);
    if (rows == 4 && unit == 4) done = transpose_4(to, from, pitch, t.across);
    for (int64_t r = 0; r < rows && done < t.across; r++)
      move_units(to + r * unit + done * STAGE_PITCH, STAGE_PITCH, from + r * pitch + done * unit, unit, t.across - done,
                 unit);
  }
}

static void transpose_tile(const plan *p, tile t) {
  _Alignas(LINE) char stage[TILE_FROM_UNITS * STAGE_PITCH];
  const int64_t unit = p->outer.unit, lead = t.first ? 0 : p->lead;
  t.to -= lead * unit;
  t.from -= lead * p->from_along;
  t.along += lead;
  fill_stage(p, t, stage);

  /* The source rows are too many and too short for the hardware to prefetch, so the writes make way for it. */
  const int64_t row_bytes = t.across * unit, rows_per_write = p->streams ? (t.along + t.across - 1) / t.across : 0;
  for (int64_t j = 0, i = 0; j < t.across; j++) {
    for (int64_t r = 0; r < rows_per_write && i < t.along; r++, i++)
      for (int64_t at = row_bytes; at < 2 * row_bytes; at += LINE) __builtin_prefetch(t.from + i * p->from_along + at);
    char *to = t.to + j * p->to_across;
    int64_t start = lead * unit, end = t.along * unit;
    if (lead) start -= (int64_t)((uintptr_t)(to + start) % LINE);
    if (p->lead && !t.last) end -= (int64_t)((uintptr_t)(to + end) % LINE);
    write_run(p, to + start, stage + j * STAGE_PITCH + start, end - start);
  }
}

/* Fills a dense run from a pattern that is a whole number of units and of cache lines. */
static void fill_run(const plan *p, char *to, const char *value, int64_t count) {
  _Alignas(LINE) char pattern[LINE * LINE];
  const int64_t unit = p->outer.unit, repeats = LINE * (LINE / unit);
  const int64_t period = (count < repeats ? count : repeats) * unit, bytes = count * unit;
  memcpy(pattern, value, (size_t)unit);
  for (int64_t have = unit; have < period; have *= 2)
    memcpy(pattern + have, pattern, (size_t)(have < period - have ? have : period - have));
  for (int64_t at = 0; at < bytes; at += period)
    write_run(p, to + at, pattern, period < bytes - at ? period : bytes - at);
}

static void copy_tile(const plan *p, tile t) {
  const int64_t unit = p->outer.unit;
  if (t.along * unit < LINE && t.along < t.across) { /* the longer loop goes inside */
    for (int64_t i = 0; i < t.along; i++)
      move_units(t.to + i * p->to_along, p->to_across, t.from + i * p->from_along, p->from_across, t.across, unit);
    return;
  }
  for (int64_t j = 0; j < t.across; j++, t.to += p->to_across, t.from += p->from_across) {
    if (p->to_along == unit && p->from_along == unit)
      write_run(p, t.to, t.from, t.along * unit);
    else if (p->to_along == unit && p->from_along == 0 && unit <= LINE && t.along >= LINE)
      fill_run(p, t.to, t.from, t.along);
    else
      move_units(t.to, p->to_along, t.from, p->from_along, t.along, unit);
  }
}

static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

/* Tiles that follow each other continue the same source rows, which keeps the prefetchers going. */
static void run_tiles(void *context, int thread, int threads) {
  const plan *p = context;
  int64_t tiles = p->tiles_along * p->tiles_across;
  for (int d = 0; d < p->outer.rank; d++) tiles *= p->outer.extent[d];
  const int64_t end = hd_share_start(tiles, thread + 1, threads);
  for (int64_t number = hd_share_start(tiles, thread, threads); number < end; number++) {
    int64_t rest = number;
    tile t = {.to = p->outer.to, .from = p->outer.from};
    const int64_t j = rest % p->tiles_across * p->tile_across;
    rest /= p->tiles_across;
    const int64_t i = rest % p->tiles_along * p->tile_along;
    rest /= p->tiles_along;
    for (int d = p->outer.rank - 1; d >= 0; rest /= p->outer.extent[d--]) {
      t.to += rest % p->outer.extent[d] * p->outer.to_stride[d];
      t.from += rest % p->outer.extent[d] * p->outer.from_stride[d];
    }
    t.to += i * p->to_along + j * p->to_across;
    t.from += i * p->from_along + j * p->from_across;
    t.along = smaller(p->tile_along, p->along - i);
    t.first = i == 0;
    t.last = i + t.along == p->along;
    t.across = smaller(p->tile_across, p->across - j);
    (p->transposes ? transpose_tile : copy_tile)(p, t);
  }
  if (p->streams) finish_streaming();
}

static void take_dimension(hd_copy *copy, int d, int64_t *extent, int64_t *to_stride, int64_t *from_stride) {
  *extent = copy->extent[d];
  *to_stride = copy->to_stride[d];
  *from_stride = copy->from_stride[d];
  for (copy->rank--; d < copy->rank; d++) {
    copy->extent[d] = copy->extent[d + 1];
    copy->to_stride[d] = copy->to_stride[d + 1];
    copy->from_stride[d] = copy->from_stride[d + 1];
  }
}

static plan make_plan(const hd_copy *copy, int64_t bytes) {
  plan p = {.outer = *copy, .across = 1, .streams = bytes >= STREAMING_BYTES};
  const int dense = hd_copy_transposed_dimension(copy);
  p.transposes = dense >= 0 && copy->unit <= LINE && copy->extent[copy->rank - 1] * copy->unit >= LINE;
  if (copy->rank == 0 || copy->unit > RUN_BYTES) { /* long runs are cut up as bytes */
    p.along = copy->unit;
    p.outer.unit = p.to_along = p.from_along = 1;
  } else {
    take_dimension(&p.outer, p.outer.rank - 1, &p.along, &p.to_along, &p.from_along);
  }
  if (p.outer.rank > 0)
    take_dimension(&p.outer, p.transposes ? dense : p.outer.rank - 1, &p.across, &p.to_across, &p.from_across);

  const int64_t unit = p.outer.unit;
  p.tile_along = (p.transposes ? TILE_TO_BYTES : RUN_BYTES) / unit;
  p.tile_across = p.transposes ? TILE_FROM_UNITS : p.tile_along / smaller(p.along, p.tile_along);
  uintptr_t row_starts = (uintptr_t)copy->to;
  for (int d = 0; d < copy->rank - 1; d++) row_starts |= (uintptr_t)copy->to_stride[d];
  if (p.transposes && p.streams && LINE % unit == 0 && row_starts % LINE != 0) p.lead = LINE / unit;
  p.tiles_along = (p.along + p.tile_along - 1) / p.tile_along;
  p.tiles_across = (p.across + p.tile_across - 1) / p.tile_across;
  return p;
}

static void copy_small(const hd_copy *copy) {
  const int last = copy->rank ? copy->rank - 1 : 0;
  for (int64_t j = 0; j < (last ? copy->extent[0] : 1); j++)
    move_units(copy->to + j * copy->to_stride[0], copy->to_stride[last], copy->from + j * copy->from_stride[0],
               copy->from_stride[last], copy->rank ? copy->extent[last] : 1, copy->unit);
}

void hd_host_copy(const hd_copy *copy) {
  int64_t bytes = copy->unit;
  for (int d = 0; d < copy->rank; d++) bytes *= copy->extent[d];
  if (copy->rank <= 2 && bytes <= SMALL_BYTES) {
    copy_small(copy);
    return;
  }
  plan p = make_plan(copy, bytes);
  if (bytes >= PARALLEL_BYTES && !copy->one_thread)
    hd_parallel(run_tiles, &p);
  else
    run_tiles(&p, 0, 1);
}
