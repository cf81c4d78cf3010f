// Queues, and the protocol of hd_call.h as a generated driver follows it.
#define _POSIX_C_SOURCE 200809L
#include "support.h"

#include <pthread.h>

TEST(devices_are_named_exactly) {
  const char *bad[] = {"", "gpu", "CPU", "cuda:", "cuda:-1", "cuda:1x", "cuda:99999999999", "cpu:0"};
  hd_queue *q = NULL;
  for (int k = 0; k < COUNT_OF(bad); k++) REFUSED(hd_queue_create(&q, bad[k]), HD_ERR_ARGUMENT);
  MESSAGE_HAS("\"cpu:0\"");
  REFUSED(hd_queue_create(&q, "cuda:4000"), HD_ERR_DEVICE);
  REFUSED(hd_queue_create(NULL, "cpu"), HD_ERR_ARGUMENT);
  ck_assert_ptr_null(q);
  hd_queue_destroy(NULL);
  ck_assert_str_eq(hd_status_name(HD_ERR_OVERLAP), "HD_ERR_OVERLAP");
}

TEST(a_null_queue_is_the_default_one) {
  setenv("HEDDLE_DEVICE", test_device(), 0);
  ck_assert(strncmp(hd_queue_device(NULL), test_device(), 3) == 0);
  hd_array a = counting(&Vec, LIST(5));
  ck_assert_ptr_nonnull(hd_array_device_view(NULL, &a, HD_READ));
  OK(hd_queue_wait(NULL));
  EXPECT_MOVED(NULL, 5, 0);
  DESTROY(&a);
}

TEST(the_instruction_set_is_only_lowered) {
  const char *names[] = {"", "avx512", "avx2", "generic", "neon"};
  const hd_isa ceilings[] = {HD_ISA_AVX512, HD_ISA_AVX512, HD_ISA_AVX2, HD_ISA_GENERIC, HD_ISA_GENERIC};
  hd_queue *q = NULL;
  hd_isa best = HD_ISA_GENERIC;
  setenv("HEDDLE_ISA", "sse9", 1);
  REFUSED(hd_queue_create(&q, "cpu"), HD_ERR_ARGUMENT);
  MESSAGE_HAS("HEDDLE_ISA is \"sse9\"");
  for (int k = 0; k < COUNT_OF(names); k++) {
    setenv("HEDDLE_ISA", names[k], 1);
    q = new_queue("cpu");
    if (k == 0) best = q->isa;
    ck_assert_int_eq(q->isa, best < ceilings[k] ? best : ceilings[k]);
    hd_queue_destroy(q);
  }
}

TEST(only_the_same_view_may_overlap) {
  hd_array a = zeros(&Shifted, LIST(4, 4)), moved;
  hd_array same = alias(&Mat, LIST(4, 4), NULL, hd_array_host_data(&a));
  hd_array turned = alias(&Left, LIST(4, 4), NULL, hd_array_host_data(&a));
  hd_array_share(&moved, &a);
  OK(hd_array_offset(&moved, LIST(1, 0)));
  OK(overlap(&a, &a, true));
  OK(overlap(&a, &same, true));
  REFUSED(overlap(&a, &same, false), HD_ERR_OVERLAP);
  MESSAGE_HAS("axpy: y is written and is the same array as x");
  REFUSED(overlap(&a, &turned, true), HD_ERR_OVERLAP);
  REFUSED(overlap(&a, &moved, true), HD_ERR_OVERLAP);
  DESTROY(&a, &same, &turned, &moved);
}

TEST(every_pair_with_a_written_operand_is_compared) {
  enum { MOST = HD_FEW_OPERANDS + 2 };
  hd_array arrays[MOST];
  uint16_t classes[MOST];
  for (int k = 0; k < MOST; k++) arrays[k] = zeros(&Vec, LIST(3)), classes[k] = k % 3 == 0;
  const hd_twins twins = {classes, 2, "0001"};
  for (int count = 2; count <= MOST; count++)
    for (int i = 0; i < count; i++)
      for (int j = 0; j <= i; j++) {
        hd_operand operands[MOST];
        for (int k = 0; k < count; k++)
          operands[k] = (hd_operand){"x", &arrays[k == i ? j : k], k % 2 ? HD_READ : HD_READ_WRITE, NULL};
        hd_call call;
        OK(hd_call_open(&call, test_queue(), "many", operands, count));
        const bool allowed = i == j || (i % 2 && j % 2) || (classes[i] && classes[j]);
        REFUSED(hd_call_disjoint(&call, &twins), allowed ? HD_OK : HD_ERR_OVERLAP);
      }
  for (int k = 0; k < MOST; k++) DESTROY(&arrays[k]);
}

TEST(blocks_of_a_large_array_are_told_apart) {
  const hd_array_type type = {.name = "Cube", .rank = 3, .element_size = 1};
  hd_array a;
  OK(hd_array_create_uninit(&a, &type, LIST(400, 400, 400)));
  for (int d = 0; d < 3; d++)
    for (int shared = 0; shared < 2; shared++) {
      int64_t lo[] = {1, 2, 3}, hi[] = {399, 398, 397};
      lo[d] = 200 - shared;
      hi[d] = 200;
      hd_array low = slice(&a, LIST(0, 0, 0), hi), high = slice(&a, lo, LIST(400, 400, 400));
      REFUSED(overlap(&low, &high, true), shared ? HD_ERR_OVERLAP : HD_OK);
      DESTROY(&low, &high);
    }
  DESTROY(&a);
}

// Sets `bit` in each byte that a random view of `memory` covers.
static hd_array random_view(unsigned char *memory, int bit) {
  const hd_array_type type = {
      .name = "Any", .rank = 3, .layout = HD_LAYOUT_STRIDED, .element_size = 1U << test_random_int(0, 2)};
  int64_t extent[3], stride[3];
  for (int d = 0; d < 3; d++)
    extent[d] = test_random_int(0, 30) ? test_random_int(1, 3) : 0, stride[d] = test_random_int(-20, 20);
  unsigned char *first = memory + 500 + test_random_int(0, 20);
  const hd_array a = alias(&type, extent, stride, first);
  for (int64_t p = 0; p < a.size; p++)
    for (size_t k = 0; k < type.element_size; k++) (first + offset_of(&a, p) * (int64_t)type.element_size)[k] |= bit;
  return a;
}

TEST(overlap_is_exact_on_random_views) {
  int overlapping = 0;
  for (int round = 0; round < 5000; round++) {
    unsigned char memory[1024] = {0};
    hd_array a = random_view(memory, 1), b = random_view(memory, 2);
    const bool meet = memchr(memory, 3, sizeof memory) != NULL;
    overlapping += meet;
    REFUSED(overlap(&a, &b, false), meet ? HD_ERR_OVERLAP : HD_OK);
    DESTROY(&a, &b);
  }
  ck_assert(overlapping > 1000 && overlapping < 4000);
}

TEST(a_view_that_repeats_an_element_is_never_written) {
  int repeating = 0;
  for (int round = 0; round < 3000; round++) {
    unsigned char memory[1024] = {0};
    hd_array a = random_view(memory, 1);
    int64_t bytes = 0;
    for (size_t k = 0; k < sizeof memory; k++) bytes += memory[k];
    const bool repeats = bytes < a.size * (int64_t)a.type->element_size;
    repeating += repeats;
    hd_operand operand = {"a", &a, HD_READ_WRITE, NULL};
    hd_call call;
    REFUSED(hd_call_open(&call, test_queue(), "set", &operand, 1), repeats ? HD_ERR_OVERLAP : HD_OK);
    DESTROY(&a);
  }
  ck_assert(repeating > 100);
}

TEST(two_aliases_of_one_view_stay_one_array_on_the_device) {
  hd_queue *q = new_queue("debug");
  double memory[2] = {1, 2};
  hd_array x = alias(&Vec, LIST(2), NULL, memory), y = alias(&Vec, LIST(2), NULL, memory);
  hd_operand operands[] = {{"x", &x, HD_READ, NULL}, {"y", &y, HD_OVERWRITE, NULL}};
  hd_call call;
  OK(hd_call_open(&call, q, "twice", operands, 2));
  OK(hd_call_begin(&call));
  for (int pass = 0; pass < 2; pass++)
    for (int i = 0; i < 2; i++) ((double *)operands[1].data)[i] = 2 * ((double *)operands[0].data)[i];
  OK(hd_call_end(&call, HD_OK));
  ck_assert(element(&y, 1) == 8);
  DESTROY(&x, &y);
  hd_queue_destroy(q);
}

TEST(a_workspace_is_aligned_and_reused) {
  void *first[2], *again[2];
  for (int round = 0; round < 2; round++) {
    hd_call call;
    OK(hd_call_open(&call, test_queue(), "sum", NULL, 0));
    OK(hd_call_begin(&call));
    for (int slot = 0; slot < 2; slot++)
      OK(hd_call_workspace(&call, slot, 1000 - 500 * (size_t)round, round ? &again[slot] : &first[slot]));
    void *huge;
    REFUSED(hd_call_workspace(&call, 2, (size_t)1 << 60, &huge), HD_ERR_MEMORY);
    OK(hd_call_end(&call, HD_OK));
  }
  ck_assert(first[0] != first[1] && first[0] == again[0] && first[1] == again[1] && (uintptr_t)first[1] % 64 == 0);
}

TEST(local_arrays_are_apart_and_reused) {
  enum { SLOTS = 40 };
  void *first[SLOTS], *memory;
  for (int round = 0; round < 2; round++) {
    hd_call call;
    OK(hd_call_open(&call, test_queue(), "solve", NULL, 0));
    OK(hd_call_begin(&call));
    for (int slot = 0; slot < SLOTS; slot++) {
      OK(hd_call_local(&call, slot, (size_t)(100 - round) * (size_t)slot, &memory));
      if (round == 0) first[slot] = memory;
      EXPECT(memory == first[slot] && (uintptr_t)memory % 64 == 0, "slot %d", slot);
      for (int other = 0; other < slot; other++) EXPECT(memory != first[other], "slots %d and %d", slot, other);
    }
    REFUSED(hd_call_end(&call, hd_call_local(&call, SLOTS, (size_t)1 << 60, &memory)), HD_ERR_MEMORY);
    MESSAGE_HAS("solve: a local array: ");
  }
}

TEST(calls_that_run_at_once_have_their_own_local_arrays) {
  hd_queue *q = new_queue("cpu");
  hd_call calls[2];
  void *memory[2];
  for (int k = 0; k < 2; k++) {
    OK(hd_call_open(&calls[k], q, "solve", NULL, 0));
    OK(hd_call_begin(&calls[k]));
    OK(hd_call_local(&calls[k], 0, 8, &memory[k]));
  }
  ck_assert_ptr_ne(memory[0], memory[1]);
  for (int k = 0; k < 2; k++) OK(hd_call_end(&calls[k], HD_OK));
  hd_queue_destroy(q);
}

TEST(the_size_of_a_local_array_is_checked) {
  const hd_call call = {.kernel = "solve"};
  const int64_t huge = INT64_C(1) << 40;
  size_t bytes = 0;
  OK(hd_call_local_bytes(&call, "a.lua:3: t", 2, LIST(3, 5), 8, &bytes));
  ck_assert_uint_eq(bytes, 120);
  OK(hd_call_local_bytes(&call, "a.lua:3: t", 3, LIST(huge, huge, 0), 8, &bytes));
  ck_assert_uint_eq(bytes, 0);
  REFUSED(hd_call_local_bytes(&call, "a.lua:3: t", 2, LIST(huge, huge), 8, &bytes), HD_ERR_MEMORY);
  REFUSED(hd_call_local_bytes(&call, "a.lua:3: t", 2, LIST(0, -2), 8, &bytes), HD_ERR_ARGUMENT);
  MESSAGE_HAS("solve: a.lua:3: t: the extent -2 of dimension 1 is negative");
}

TEST(the_first_fault_is_reported_once) {
  hd_queue *q = new_queue("cpu");
  hd_call call;
  OK(hd_call_open(&call, q, "gather", NULL, 0));
  OK(hd_call_begin(&call));
  ck_assert(hd_fault_raise(call.fault, HD_ERR_BOUNDS, "gather: a.lua:3: x", 1, 10, -2, 10));
  ck_assert(!hd_fault_raise(call.fault, HD_ERR_BOUNDS, "gather: a.lua:4: y", 0, -1, 0, 10));
  REFUSED(hd_call_end(&call, HD_OK), HD_ERR_BOUNDS);
  ck_assert_str_eq(hd_last_error(), "gather: a.lua:3: x: index 10 is outside -2..10 in dimension 1");
  OK(hd_queue_wait(q));
  hd_queue_destroy(q);
}

enum { THREADS = 6, WIDTH = 64 };
#define ROUNDS test_large(200, 20)

typedef struct worker {
  pthread_t thread;
  int number;
  hd_queue *common;
  const hd_array *input, *output;
} worker;

// Reads one shared array and writes a row of another, on a shared queue and on its own in turn.
static void *work(void *argument) {
  const worker *w = argument;
  hd_queue *own = new_queue(test_device());
  EXPECT(!*hd_last_error(), "a new thread has the message %s", hd_last_error());
  for (int round = 0; round < ROUNDS; round++) {
    hd_array row = slice(w->output, LIST(w->number, 0), LIST(w->number + 1, WIDTH)), input, copy;
    hd_array_share(&input, w->input);
    fill(round % 2 ? own : w->common, &row, -1);
    OK(hd_array_copy(round % 3 ? own : w->common, &row, &input));
    OK(hd_array_deep_copy(&copy, &input));
    expect_counting(round % 2 ? &input : &copy);
    hd_call call;
    OK(hd_call_open(&call, w->common, "count", NULL, 0));
    OK(hd_call_begin(&call));
    hd_call_launched(&call);
    OK(hd_call_end(&call, HD_OK));
    DESTROY(&row, &input, &copy);
  }
  hd_queue_destroy(own);
  return NULL;
}

TEST(host_threads_share_queues_and_arrays) {
  hd_queue *common = new_queue(test_device());
  hd_array input = counting(&Mat, LIST(1, WIDTH)), output = zeros(&Mat, LIST(THREADS, WIDTH));
  worker workers[THREADS];
  REFUSED(hd_array_copy(common, NULL, NULL), HD_ERR_ARGUMENT);
  for (int k = 0; k < THREADS; k++) {
    workers[k] = (worker){.number = k, .common = common, .input = &input, .output = &output};
    ck_assert_int_eq(pthread_create(&workers[k].thread, NULL, work, &workers[k]), 0);
  }
  for (int k = 0; k < THREADS; k++) pthread_join(workers[k].thread, NULL);
  for (int p = 0; p < THREADS * WIDTH; p++) EXPECT(element(&output, p) == p % WIDTH, "element %d", p);
  ck_assert(hd_array_use_count(&input) == 1 && hd_queue_stats(common).launches == (int64_t)THREADS * ROUNDS);
  DESTROY(&input, &output);
  hd_queue_destroy(common);
}
