// A node with several GPUs, on the emulator: which one a queue takes, and that it makes no context on another.
#include "cuda_runtime.h"

#include "device.h"

static __attribute__((constructor)) void show_four_gpus() { emulator::gpus = 4; }

static void start_afresh() {
  emulator::contexts = 0;
  emulator::current_gpu = 0;
}

// Does some work on a new queue, and expects it to be on `name`.
static void work_on(const char *device, const char *name) {
  static const hd_array_type type = {"Vec", 1, {0}, HD_LAYOUT_RIGHT, HD_INDEX_I64, false, 8, 8, "<f8", nullptr};
  const int64_t count = 3;
  const double value = 5;
  hd_queue *q;
  hd_array a;
  OK(hd_queue_create(&q, device));
  ck_assert_str_eq(hd_queue_device(q), name);
  OK(hd_array_create(&a, &type, &count));
  OK(hd_array_fill(q, &a, &value));
  ck_assert(static_cast<double *>(hd_array_host_view(&a, HD_READ))[2] == value);
  hd_array_destroy(&a);
  hd_queue_destroy(q);
}

TEST(a_queue_makes_no_context_on_another_gpu) {
  start_afresh();
  work_on("cuda:1", "cuda:1");
  ck_assert_uint_eq(emulator::contexts, 1U << 1);
}

TEST(the_gpu_that_the_program_uses_stays_current) {
  for (const int own : {0, 2}) {
    start_afresh();
    cudaSetDevice(own);
    work_on("cuda:1", "cuda:1");
    ck_assert_int_eq(emulator::current_gpu, own);
    ck_assert_uint_eq(emulator::contexts, 1U << 1 | 1U << own);
  }
}

TEST(the_processes_on_a_node_take_its_gpus_in_turn) {
  for (const char *variable : {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID"}) {
    setenv(variable, "7", 1);
    start_afresh();
    work_on(nullptr, "cuda:3");
    work_on("cuda", "cuda:3");
    ck_assert_uint_eq(emulator::contexts, 1U << 3);
    start_afresh();
    cudaSetDevice(0);
    work_on(nullptr, "cuda:0");
    unsetenv(variable);
  }
}
