/* A stable MSD radix sort between double buffers. Each level spreads the range that its keys really span over the
 * buckets, so narrow keys take few levels, and after the first or second a bucket fits in cache. Small buckets end in
 * an insertion sort. Threads partition a large bucket together, and share out the others. */
#include "hd_internal.h"

#include "hd_sort.h"
#include "hd_threads.h"

#include <string.h>

#define SPECIALISED static inline __attribute__((always_inline))

enum {
  INSERTION_KEYS = 24,
  CACHED_KEYS = 1 << 15, /* up to this, a bucket is in cache, and may be cut as finely as is useful */
  CACHED_BITS = 13,
  MEMORY_BITS = 10, /* more streams than this fall out of the cache before they fill a line */
  MEMORY_BUCKETS = 1 << MEMORY_BITS,
  THREAD_COUNTS = (64 / CACHED_BITS + 1) << CACHED_BITS, /* in the tables of all levels of one thread's recursion */
  SHARED_KEYS = 1 << 15                                  /* below this, one thread is faster */
};

/* How keys compare: as the unsigned numbers that rank_of gives. */
typedef struct key_format {
  size_t bytes;
  bool is_real;
  uint64_t flip; /* an integer's sign bit, if it has one */
} key_format;

typedef struct radix_sort {
  key_format format;
  hd_sort_buffers buffers;
  const hd_sort_args *args;
  int threads;
} radix_sort;

/* A run of keys in one of the two buffers. It is sorted into the same places of the first. */
typedef struct key_run {
  int side;
  int64_t start, end;
} key_run;

typedef struct rank_range {
  uint64_t least, most;
} rank_range;

/* A key's bucket is (rank - least) >> shift. */
typedef struct digit {
  uint64_t least;
  int shift, buckets;
} digit;

SPECIALISED uint64_t load_word(const char *words, int64_t i, size_t bytes) {
  uint64_t wide;
  uint32_t narrow;
  uint16_t half;
  if (bytes == 8) return memcpy(&wide, words + 8 * i, 8), wide;
  if (bytes == 4) return memcpy(&narrow, words + 4 * i, 4), narrow;
  if (bytes == 2) return memcpy(&half, words + 2 * i, 2), half;
  return bytes ? (unsigned char)words[i] : 0;
}

SPECIALISED void store_word(char *words, int64_t i, size_t bytes, uint64_t word) {
  if (bytes == 8)
    memcpy(words + 8 * i, &word, 8);
  else if (bytes == 4)
    memcpy(words + 4 * i, &(uint32_t){(uint32_t)word}, 4);
  else if (bytes == 2)
    memcpy(words + 2 * i, &(uint16_t){(uint16_t)word}, 2);
  else if (bytes == 1)
    words[i] = (char)word;
}

/* A real goes from sign and magnitude to excess notation, in which both zeros are one number. */
SPECIALISED uint64_t rank_of(key_format format, uint64_t key) {
  if (!format.is_real) return key ^ format.flip;
  const int top = 8 * (int)format.bytes - 1;
  const uint64_t sign = (uint64_t)1 << top, infinity = format.bytes == 8 ? 0x7ff0000000000000 : 0x7f800000;
  const uint64_t magnitude = key & ~sign, negative = -(key >> top);
  return magnitude > infinity ? sign + infinity + 1 : sign + ((magnitude ^ negative) - negative);
}

SPECIALISED uint64_t rank_at(key_format format, const char *keys, int64_t i) {
  return rank_of(format, load_word(keys, i, format.bytes));
}

/* Runs a statement with a `format` that the compiler knows, for the usual keys. */
#define FOR_FORMAT(given, ...)                                                                                         \
  do {                                                                                                                 \
    if ((given).bytes == 8) {                                                                                          \
      const key_format format = {8, (given).is_real, (given).flip};                                                    \
      __VA_ARGS__;                                                                                                     \
    } else if ((given).bytes == 4) {                                                                                   \
      const key_format format = {4, (given).is_real, (given).flip};                                                    \
      __VA_ARGS__;                                                                                                     \
    } else {                                                                                                           \
      const key_format format = {(given).bytes == 2 ? 2 : 1, false, (given).flip};                                     \
      __VA_ARGS__;                                                                                                     \
    }                                                                                                                  \
  } while (0)

/* ---- Passes over a run ---- */

SPECIALISED rank_range range_as(key_format format, const char *keys, key_run run) {
  rank_range range = {UINT64_MAX, 0};
  for (int64_t i = run.start; i < run.end; i++) {
    const uint64_t rank = rank_at(format, keys, i);
    range.least = rank < range.least ? rank : range.least;
    range.most = rank > range.most ? rank : range.most;
  }
  return range;
}

static rank_range range_of(const radix_sort *sort, key_run run) {
  FOR_FORMAT(sort->format, return range_as(format, sort->buffers.keys[run.side], run));
}

SPECIALISED void count_as(key_format format, const char *keys, key_run run, digit d, int64_t counts[]) {
  for (int64_t i = run.start; i < run.end; i++) counts[(rank_at(format, keys, i) - d.least) >> d.shift]++;
}

static void count_buckets(const radix_sort *sort, key_run run, digit d, int64_t counts[]) {
  memset(counts, 0, (size_t)d.buckets * sizeof *counts);
  FOR_FORMAT(sort->format, count_as(format, sort->buffers.keys[run.side], run, d, counts));
}

SPECIALISED void scatter_as(key_format format, const hd_sort_buffers *buffers, key_run run, digit d, int64_t next[]) {
  const char *keys = buffers->keys[run.side], *payload = buffers->payload[run.side];
  char *new_keys = buffers->keys[!run.side], *new_payload = buffers->payload[!run.side];
  const size_t payload_bytes = buffers->payload_bytes;
  for (int64_t i = run.start; i < run.end; i++) {
    const uint64_t key = load_word(keys, i, format.bytes);
    const int64_t to = next[(rank_of(format, key) - d.least) >> d.shift]++;
    store_word(new_keys, to, format.bytes, key);
    if (payload_bytes == 4) store_word(new_payload, to, 4, load_word(payload, i, 4));
    if (payload_bytes == 8) store_word(new_payload, to, 8, load_word(payload, i, 8));
  }
}

/* Moves a run to the other buffer. `next` holds where each bucket starts, and then where it ends. */
static void scatter(const radix_sort *sort, key_run run, digit d, int64_t next[]) {
  FOR_FORMAT(sort->format, scatter_as(format, &sort->buffers, run, d, next));
}

SPECIALISED void insert_as(key_format format, const hd_sort_buffers *buffers, key_run run) {
  const char *keys = buffers->keys[run.side], *payload = buffers->payload[run.side];
  char *new_keys = buffers->keys[0], *new_payload = buffers->payload[0];
  const size_t payload_bytes = buffers->payload_bytes == 8 ? 8 : buffers->payload_bytes ? 4 : 0;
  for (int64_t i = run.start; i < run.end; i++) {
    const uint64_t key = load_word(keys, i, format.bytes), rank = rank_of(format, key);
    const uint64_t carried = load_word(payload, i, payload_bytes);
    int64_t to = i;
    for (; to > run.start && rank_at(format, new_keys, to - 1) > rank; to--) {
      store_word(new_keys, to, format.bytes, load_word(new_keys, to - 1, format.bytes));
      store_word(new_payload, to, payload_bytes, load_word(new_payload, to - 1, payload_bytes));
    }
    store_word(new_keys, to, format.bytes, key);
    store_word(new_payload, to, payload_bytes, carried);
  }
}

static void insertion_sort(const radix_sort *sort, key_run run) {
  FOR_FORMAT(sort->format, insert_as(format, &sort->buffers, run));
}

/* For a run that is in order already. */
static void settle_run(const radix_sort *sort, key_run run) {
  if (run.side == 0) return;
  const hd_sort_buffers *buffers = &sort->buffers;
  const size_t start = (size_t)run.start, count = (size_t)(run.end - run.start);
  size_t bytes = sort->format.bytes;
  memcpy(buffers->keys[0] + start * bytes, buffers->keys[1] + start * bytes, count * bytes);
  bytes = buffers->payload_bytes;
  if (bytes) memcpy(buffers->payload[0] + start * bytes, buffers->payload[1] + start * bytes, count * bytes);
}

static int bit_width(uint64_t positive) { return 64 - __builtin_clzll(positive); }

static digit top_digit(rank_range range, int bits) {
  const uint64_t spread = range.most - range.least;
  const int shift = bit_width(spread) > bits ? bit_width(spread) - bits : 0;
  return (digit){range.least, shift, (int)(spread >> shift) + 1};
}

/* ---- One thread ---- */

static void sort_alone(const radix_sort *sort, key_run run, int64_t table[]) {
  const int64_t count = run.end - run.start;
  if (count <= INSERTION_KEYS) {
    insertion_sort(sort, run);
    return;
  }
  const rank_range range = range_of(sort, run);
  if (range.least == range.most) {
    settle_run(sort, run);
    return;
  }
  const int enough = bit_width((uint64_t)count), most = count <= CACHED_KEYS ? CACHED_BITS : MEMORY_BITS;
  const digit d = top_digit(range, enough < most ? enough : most);
  count_buckets(sort, run, d, table);
  int64_t at = run.start, largest = 0;
  for (int b = 0; b < d.buckets; b++) {
    const int64_t size = table[b];
    table[b] = at;
    at += size;
    largest = size > largest ? size : largest;
  }
  scatter(sort, run, d, table);
  run.side = !run.side;
  if (d.shift == 0) {
    settle_run(sort, run);
    return;
  }
  /* Neighbouring small buckets share one insertion sort, in which no key goes far. */
  int64_t start = run.start;
  for (int b = 0; largest > INSERTION_KEYS && b < d.buckets; start = table[b++]) {
    if (table[b] - start <= INSERTION_KEYS) continue;
    insertion_sort(sort, (key_run){run.side, run.start, start});
    sort_alone(sort, (key_run){run.side, start, table[b]}, table + d.buckets);
    run.start = table[b];
  }
  insertion_sort(sort, run);
}

/* ---- All threads ---- */

typedef struct sort_tables {
  rank_range range; /* of the thread's share of the run */
  int64_t shared_counts[MEMORY_BUCKETS], own[THREAD_COUNTS];
} sort_tables;

typedef struct shared_run {
  const radix_sort *sort;
  key_run run;
  int buckets; /* 0 once the run is sorted */
  int64_t bounds[MEMORY_BUCKETS + 1];
  int next_bucket;
} shared_run;

static sort_tables *tables_of(const radix_sort *sort, int thread) {
  return (sort_tables *)(void *)sort->buffers.extra + thread;
}

/* Whether one thread would hold up the others with so many keys. */
static bool is_for_all_threads(const radix_sort *sort, int64_t count) {
  return sort->threads > 1 && count >= SHARED_KEYS && count >= sort->args->count / 4 / sort->threads;
}

static key_run share_of(key_run run, int thread, int threads) {
  const int64_t count = run.end - run.start;
  return (key_run){run.side, run.start + hd_share_start(count, thread, threads),
                   run.start + hd_share_start(count, thread + 1, threads)};
}

static rank_range range_of_all(const radix_sort *sort, key_run share, int thread, int threads) {
  rank_range range = tables_of(sort, thread)->range = range_of(sort, share);
  hd_thread_barrier(threads);
  for (int t = 0; t < threads; t++) {
    const rank_range other = tables_of(sort, t)->range;
    if (other.least < range.least) range.least = other.least;
    if (other.most > range.most) range.most = other.most;
  }
  return range;
}

/* Partitions the run, and sorts those of its buckets that are not for all threads. */
static void partition_together(void *context, int thread, int threads) {
  shared_run *shared = context;
  const radix_sort *sort = shared->sort;
  sort_tables *tables = tables_of(sort, thread);
  key_run share = share_of(shared->run, thread, threads);
  const rank_range range = range_of_all(sort, share, thread, threads);
  if (range.least == range.most) {
    settle_run(sort, share);
    return;
  }
  const digit d = top_digit(range, MEMORY_BITS);
  count_buckets(sort, share, d, tables->shared_counts);
  hd_thread_barrier(threads);

  int64_t at = shared->run.start;
  for (int b = 0; b < d.buckets; b++) {
    for (int t = 0; t < threads; t++) {
      if (t == thread) tables->own[b] = at;
      at += tables_of(sort, t)->shared_counts[b];
    }
    if (thread == 0) shared->bounds[b + 1] = at;
  }
  scatter(sort, share, d, tables->own);
  hd_thread_barrier(threads);

  share.side = !share.side;
  if (d.shift == 0) {
    settle_run(sort, share);
    return;
  }
  if (thread == 0) shared->buckets = d.buckets;
  for (int b; (b = __atomic_fetch_add(&shared->next_bucket, 1, __ATOMIC_RELAXED)) < d.buckets;) {
    const key_run bucket = {share.side, shared->bounds[b], shared->bounds[b + 1]};
    if (!is_for_all_threads(sort, bucket.end - bucket.start)) sort_alone(sort, bucket, tables->own);
  }
}

static void sort_together(const radix_sort *sort, key_run run) {
  shared_run shared = {.sort = sort, .run = run, .bounds = {run.start}};
  hd_parallel(partition_together, &shared);
  for (int b = 0; b < shared.buckets; b++) {
    const key_run bucket = {!run.side, shared.bounds[b], shared.bounds[b + 1]};
    if (is_for_all_threads(sort, bucket.end - bucket.start)) sort_together(sort, bucket);
  }
}

/* ---- Values that travel as positions ---- */

static void number_positions(void *context, int thread, int threads) {
  const radix_sort *sort = context;
  const key_run share = share_of((key_run){0, 0, sort->args->count}, thread, threads);
  for (int64_t i = share.start; i < share.end; i++)
    store_word(sort->buffers.payload[0], i, sort->buffers.payload_bytes, (uint64_t)i);
}

static void gather_values(void *context, int thread, int threads) {
  const radix_sort *sort = context;
  const hd_sort_buffers *buffers = &sort->buffers;
  const key_run share = share_of((key_run){0, 0, sort->args->count}, thread, threads);
  const size_t bytes = sort->args->value_bytes;
  const int64_t pitch = sort->args->value_stride * (int64_t)bytes;
  for (int64_t i = share.start; i < share.end; i++) {
    const uint64_t position = load_word(buffers->payload[0], i, buffers->payload_bytes);
    memcpy((char *)sort->args->values + i * pitch, buffers->old_values + position * bytes, bytes);
  }
}

static void for_all_values(radix_sort *sort, hd_parallel_body *body) {
  if (sort->threads > 1)
    hd_parallel(body, sort);
  else
    body(sort, 0, 1);
}

hd_status hd_sort(hd_call *call, const hd_sort_args *args) {
  if (args->count < 2) return HD_OK;
  const uint64_t flip = args->key_kind == HD_KEY_SIGNED ? (uint64_t)1 << (8 * args->key_bytes - 1) : 0;
  radix_sort sort = {.format = {args->key_bytes, args->key_kind == HD_KEY_REAL, flip},
                     .args = args,
                     .threads = args->count < SHARED_KEYS ? 1 : hd_max_threads()};
  HD_TRY(hd_sort_stage(call, args, (size_t)sort.threads * sizeof(sort_tables), &sort.buffers));
  if (sort.buffers.old_values) for_all_values(&sort, number_positions);
  const key_run all = {0, 0, args->count};
  if (sort.threads > 1)
    sort_together(&sort, all);
  else
    sort_alone(&sort, all, tables_of(&sort, 0)->own);
  if (sort.buffers.old_values) for_all_values(&sort, gather_values);
  return hd_sort_unstage(call, args, &sort.buffers, sort.buffers.keys[0], sort.buffers.payload[0]);
}
