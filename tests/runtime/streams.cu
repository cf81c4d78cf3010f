// What only a GPU has: users' streams and kernels, order across queues, faults that arrive late, and exit handlers.
#include "complex_checks.h"
#include "hd_check.h"

#include <cuda/std/complex>
#include <thread>

// Last, because Check defines a macro named fail.
#include "device.h"

#define NEEDS_GPU()                                                                                                    \
  if (!test_on_cuda()) SKIP("there is no GPU")

static const hd_array_type Vec = {"Vec", 1, {0}, HD_LAYOUT_RIGHT, HD_INDEX_I64, false, 8, 8, "<f8", nullptr};

static hd_array zeros(int64_t count) {
  hd_array a;
  OK(hd_array_create(&a, &Vec, &count));
  return a;
}

static double first(const hd_array *a) {
  const double *data = static_cast<const double *>(hd_array_host_view(a, HD_READ));
  EXPECT(data, "no host view: %s", hd_last_error());
  return *data;
}

// Registered before main, and so before the first CUDA call: it runs after CUDA has shut down.
static hd_array left_for_exit;
static hd_queue *queue_left_for_exit;
static void destroy_at_exit() {
  hd_array_destroy(&left_for_exit);
  hd_queue_destroy(queue_left_for_exit);
}
static __attribute__((constructor(101))) void register_exit_handler() { atexit(destroy_at_exit); }

TEST(an_array_may_be_left_to_an_exit_handler) {
  NEEDS_GPU();
  const int64_t count = 100;
  OK(hd_queue_create(&queue_left_for_exit, "cuda:0"));
  OK(hd_array_create_device(queue_left_for_exit, &left_for_exit, &Vec, &count));
  ck_assert(hd_array_is_device_alloc(&left_for_exit));
}

// Slow, so that whatever fails to wait for it sees the old values.
static __global__ void add_late(double *to, const double *from, double value) {
  for (const long long start = clock64(); clock64() - start < 20000000;) continue;
  *to = *from + value;
}

static void add(hd_queue *q, hd_array *to, const hd_array *from, double value) {
  hd_operand operands[] = {{"to", to, HD_READ_WRITE, nullptr}, {"from", from, HD_READ, nullptr}};
  hd_call call;
  OK(hd_call_open(&call, q, "add", operands, 2));
  OK(hd_call_begin(&call));
  add_late<<<1, 1, 0, cudaStream_t(hd_call_stream(&call))>>>((double *)operands[0].data, (double *)operands[1].data,
                                                             value);
  OK(hd_call_end(&call, HD_OK));
}

TEST(uses_are_ordered_across_queues_and_streams) {
  NEEDS_GPU();
  enum { QUEUES = 7 };
  cudaStream_t streams[QUEUES];
  hd_queue *queues[QUEUES];
  hd_array source = zeros(1), copies[QUEUES];
  const double nine = 9;
  for (int k = 0; k < QUEUES; k++) {
    ck_assert_int_eq(cudaStreamCreateWithFlags(&streams[k], cudaStreamNonBlocking), cudaSuccess);
    OK(hd_queue_from_stream(&queues[k], streams[k]));
    ck_assert_ptr_eq(hd_queue_stream(queues[k]), streams[k]);
    copies[k] = zeros(1);
    OK(hd_array_copy_to_device(queues[k], &copies[k]));
  }
  add(queues[0], &source, &source, 5);
  ck_assert_int_eq(cudaStreamQuery(streams[0]), cudaErrorNotReady);
  for (int k = 0; k < QUEUES; k++) add(queues[k], &copies[k], &source, k);
  OK(hd_array_fill(test_queue(), &source, &nine));
  ck_assert(first(&source) == 9);
  for (int k = 0; k < QUEUES; k++) {
    if (k % 2) ck_assert(first(&copies[k]) == 5 + k);
    hd_queue_destroy(queues[k]);
    ck_assert_int_eq(cudaStreamDestroy(streams[k]), cudaSuccess);
    ck_assert(first(&copies[k]) == 5 + k);
    hd_array_destroy(&copies[k]);
  }
  hd_array_destroy(&source);
}

TEST(threads_share_a_queue_on_the_per_thread_stream) {
  NEEDS_GPU();
  hd_queue *q;
  hd_array a = zeros(1);
  double seen = 0;
  OK(hd_queue_from_stream(&q, cudaStreamPerThread));
  add(q, &a, &a, 1);
  std::thread([&] { add(q, &a, &a, 2); }).join();
  add(q, &a, &a, 4);
  std::thread([&] { seen = first(&a); }).join();
  ck_assert_double_eq(seen, 7);
  hd_queue_destroy(q);
  hd_array_destroy(&a);
}

TEST(a_users_kernel_on_the_default_stream_is_waited_for) {
  NEEDS_GPU();
  hd_array a = zeros(1), copy;
  double *data = static_cast<double *>(hd_array_device_view(test_queue(), &a, HD_READ_WRITE));
  add_late<<<1, 1>>>(data, data, 3);
  OK(hd_array_deep_copy(&copy, &a));
  add_late<<<1, 1>>>(data, data, 4);
  ck_assert(first(&a) == 7 && first(&copy) == 3);
  hd_array_destroy(&a);
  hd_array_destroy(&copy);
}

TEST(storage_belongs_to_one_device) {
  NEEDS_GPU();
  hd_queue *debug;
  hd_array a = zeros(1);
  double value = 1;
  OK(hd_queue_create(&debug, "debug"));
  REFUSED(hd_array_alias_device(test_queue(), &a, &value), HD_ERR_ARGUMENT);
  OK(hd_array_fill(test_queue(), &a, &value));
  REFUSED(hd_array_fill(debug, &a, &value), HD_ERR_STATE);
  MESSAGE_HAS("belongs to the device cuda:0, not debug");
  OK(hd_array_move_to_host(&a));
  OK(hd_array_fill(debug, &a, &value));
  REFUSED(hd_array_copy_to_device(test_queue(), &a), HD_ERR_STATE);
  hd_array_destroy(&a);
  hd_queue_destroy(debug);
}

static __global__ void probe(hd_fault *fault, const unsigned *counters, int64_t hi, unsigned *result) {
  HD_CHECK_INDEX(threadIdx.x < 40 ? 0 : 12, 0, hi, "probe: a.lua:7: x", 0);
  *result = counters[255] + 42;
}

TEST(a_fault_is_reported_by_the_next_call_that_waits) {
  NEEDS_GPU();
  for (int64_t hi = 12; hi <= 13; hi++) {
    hd_call call;
    void *result;
    OK(hd_call_open(&call, test_queue(), "probe", nullptr, 0));
    OK(hd_call_begin(&call));
    ck_assert(call.queue->gpu.multiprocessors > 0 && call.queue->gpu.shared_bytes_per_block >= 48 << 10);
    OK(hd_call_results(&call, hi == 12 ? 4 : 100000, &result));
    probe<<<8, 256, 0, cudaStream_t(hd_call_stream(&call))>>>(call.fault, call.queue->counters, hi, (unsigned *)result);
    OK(hd_call_end(&call, HD_OK));
    REFUSED(hd_queue_wait(test_queue()), hi == 12 ? HD_ERR_BOUNDS : HD_OK);
    MESSAGE_HAS("probe: a.lua:7: x: index 12 is outside 0..12 in dimension 0");
    ck_assert_int_eq(*(unsigned *)result, 42);
  }
}

TEST(a_launch_that_cannot_start_is_reported_at_once) {
  NEEDS_GPU();
  hd_call call;
  OK(hd_call_open(&call, test_queue(), "probe", nullptr, 0));
  OK(hd_call_begin(&call));
  probe<<<1, 2048, 0, cudaStream_t(hd_call_stream(&call))>>>(nullptr, nullptr, 0, nullptr);
  REFUSED(hd_call_end(&call, HD_OK), HD_ERR_DEVICE);
  MESSAGE_HAS("probe: cannot launch");
  OK(hd_queue_wait(test_queue()));
}

static __global__ void check_complex(double *memory) {
  memory[0] = complex_failures<cuda::std::complex<double>>((hd_cf64 *)(memory + 1));
}

TEST(complex_numbers_work_in_a_users_kernel_at_the_alignment_of_one_real) {
  NEEDS_GPU();
  const double values[] = {-1, 1, 2, 3, 4, 5, 6};
  hd_array a = zeros(7);
  OK(hd_array_copy_in(test_queue(), &a, values, HD_HOST_TO_HOST, 7, 0));
  check_complex<<<1, 1>>>(static_cast<double *>(hd_array_device_view(test_queue(), &a, HD_READ_WRITE)));
  ck_assert_double_eq(first(&a), 0);
  ck_assert_double_eq(static_cast<double *>(hd_array_host_data(&a))[6], 8);
  hd_array_destroy(&a);
}
