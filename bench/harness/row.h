/* One row of the benchmark table: Heddle raced against its peers on random data, checked, and judged.

     if (!row_begin(row)) return;
     OUTPUT(Vec, a, n);                    // the Heddle array a, and the same values for the peers at peer_a
     INPUT(Vec, b, n);
     while (next_round()) {
       HEDDLE(scale(queue, &a, &b));
       LAP("plain", plain_scale(peer_a, peer_b, n));
     }
     CHECK(Vec, a);
     row_end();

   The ratio is taken to the fastest peer. A row that ends without a check counts as wrong. */
#ifndef BENCH_ROW_H
#define BENCH_ROW_H

#include "race.h"

#include "heddle.h"

typedef struct {
  enum { GOAL_NONE, GOAL_RATIO, GOAL_SHARE, GOAL_SECONDS } kind;
  double value;
} Goal;

#define NO_GOAL ((Goal){GOAL_NONE, 0})
#define RATIO(least) ((Goal){GOAL_RATIO, least})
#define SHARE(least) ((Goal){GOAL_SHARE, least})
#define WITHIN(seconds) ((Goal){GOAL_SECONDS, seconds})

typedef struct {
  const char *name, *size;
  Goal goal;
  double bytes, flops; /* the least traffic, and the arithmetic, of one call; 0 where they say nothing */
  double work;         /* Heddle's work over the peer's, where that is not 1 */
  double footprint;    /* bytes of memory, where a machine may not have them */
  double x;            /* the row's place in a sweep */
  int threads;         /* 0: all */
  int cold_rounds;     /* see race_begin */
  bool tuned_peer;     /* the peer reads Heddle's inputs and writes to memory as good; else it gets malloc's */
  const char *missing; /* a peer that is not installed, for which the row is skipped */
} Row;

/* For Row.missing. Optional peers are weak symbols. */
#define UNLESS_LINKED(function, peer) unless_linked((void (*)(void))(function), peer)
const char *unless_linked(void (*function)(void), const char *peer);

extern hd_queue *queue;

/* Prepares the device. Only rows whose "name size" contains one of the comma-separated `filter` words will run. */
void rows_open(const char *family, const char *filter, const char *results_path, double seconds_per_row);

/* Returns the program's exit status: 1 if a row was wrong, but not if it was slow. */
int rows_close(void);

/* False if the row is filtered out or skipped. */
bool row_begin(Row row);
void row_fail(const char *why);
void row_set_goal(Goal goal);
void row_set_generated_bytes(double bytes);
void row_end(void);

/* A row for the geometric mean of the ratios between the two calls, unless some of those rows have none. */
void mean_begin(void);
void mean_end(const char *name, Goal goal);

/* printf into one of a few buffers that are reused in turn. */
__attribute__((format(printf, 1, 2))) const char *text(const char *format, ...);

void check_span(Span got, const void *wanted);
void check_number(double got, double wanted, double tolerance);

/* Fails the row. */
static inline void expect_ok(hd_status status) {
  if (status != HD_OK) row_fail(hd_last_error());
}

/* Ends the program. */
void insist_ok(hd_status status);

void fill_random(Span span, double low, double high);

/* Memory for a peer, which lasts until the row ends. */
void *peer_memory(size_t bytes);
void *peer_output(Span like);
void *peer_input(Span like);

#define HEDDLE(call) LAP("Heddle", expect_ok(call))

#define ELEMENT_OF(Type)                                                                                               \
  _Generic((Type##_value *)0, float *: ELEMENT_F32, int32_t *: ELEMENT_I32, uint8_t *: ELEMENT_U8, default: ELEMENT_F64)
#define PARTS_OF(Type) _Generic((Type##_value *)0, hd_cf64 * : 2, default : 1)
#define SPAN(Type, a, mode)                                                                                            \
  ((Span){Type##_device_view(queue, &(a), mode).data, PARTS_OF(Type) * Type##_size(&(a)), ELEMENT_OF(Type)})

/* Declares a random array on the device, which is destroyed at the end of the block. The extents come last. */
#define ARRAY_IN(low, high, Type, a, ...)                                                                              \
  __attribute__((cleanup(Type##_destroy))) Type a = {0};                                                               \
  insist_ok(Type##_create_device(queue, &(a), ##__VA_ARGS__));                                                         \
  fill_random(SPAN(Type, a, HD_OVERWRITE), low, high)
#define PEER_READS(Type, a) const Type##_value *peer_##a = peer_input(SPAN(Type, a, HD_READ))
#define INPUT_IN(low, high, Type, a, ...)                                                                              \
  ARRAY_IN(low, high, Type, a, ##__VA_ARGS__);                                                                         \
  PEER_READS(Type, a)
#define ARRAY(...) ARRAY_IN(-1, 1, __VA_ARGS__)
#define INPUT(...) INPUT_IN(-1, 1, __VA_ARGS__)

/* An output starts as noise, alike on both sides, so an element that only one of them writes is found. */
#define OUTPUT_IN(low, high, Type, a, ...)                                                                             \
  ARRAY_IN(low, high, Type, a, ##__VA_ARGS__);                                                                         \
  Type##_value *peer_##a = peer_output(SPAN(Type, a, HD_READ))
#define OUTPUT(...) OUTPUT_IN(-1, 1, __VA_ARGS__)

#define CHECK(Type, a) check_span(SPAN(Type, a, HD_READ), peer_##a)

static inline double square(int64_t n) { return (double)n * (double)n; }
static inline double cube(int64_t n) { return square(n) * (double)n; }

#endif
