/* The CUDA device's table of functions. Each leaves the calling thread's current device as it found it, if the program
 * uses that one. Releasing ignores errors, so that an exit handler can destroy arrays after CUDA has shut down. */
#include "hd_cuda_version.cuh"
#include "hd_device.h"

#ifdef HD_CUDA

#include "hd_copy.cuh"

#include <pthread.h>

namespace {

hd_status checked(cudaError_t error, const char *action) {
  if (error == cudaSuccess) return HD_OK;
  cudaGetLastError(); /* it is reported here, and must not surface again in the caller's own checks */
  return hd_fail(error == cudaErrorMemoryAllocation ? HD_ERR_MEMORY : HD_ERR_DEVICE, "cannot %s: %s", action,
                 cudaGetErrorString(error));
}

cudaStream_t stream_of(const hd_lane *lane) { return static_cast<cudaStream_t>(lane->stream); }

/* Whether the program has a context on a GPU. Only the driver can say so without making one. */
bool is_in_use(int ordinal) {
  using query = int (*)(int device, unsigned *flags, int *active);
  static const query get_state = [] {
    void *function = nullptr;
#if CUDART_VERSION >= 12050
    cudaGetDriverEntryPointByVersion("cuDevicePrimaryCtxGetState", &function, 12000, cudaEnableDefault, nullptr);
#else
    cudaGetDriverEntryPoint("cuDevicePrimaryCtxGetState", &function, cudaEnableDefault, nullptr);
#endif
    return reinterpret_cast<query>(function);
  }();
  unsigned flags = 0;
  int active = 0;
  return !get_state || get_state(ordinal, &flags, &active) != 0 || active;
}

bool is_per_thread(cudaStream_t stream) {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  if (!stream) return true;
#endif
  return stream == cudaStreamPerThread;
}

/* Puts what this thread does next on the lane after what any thread has done on it. */
cudaError_t take_baton(const hd_lane *lane) {
  return cudaStreamWaitEvent(stream_of(lane), static_cast<cudaEvent_t>(lane->baton));
}

/* Taking it again first keeps the work of a thread that passed it meanwhile. */
void pass_baton(const hd_lane *lane) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  take_baton(lane);
  cudaEventRecord(static_cast<cudaEvent_t>(lane->baton), stream_of(lane));
  pthread_mutex_unlock(&lock);
}

hd_status enter(const hd_lane *lane, hd_thread_state *saved) {
  saved->error = cudaPeekAtLastError();
  saved->ordinal = lane->ordinal;
  if (hd_cuda_device_count() > 1) cudaGetDevice(&saved->ordinal);
  if (saved->ordinal != lane->ordinal) HD_TRY(checked(cudaSetDevice(lane->ordinal), "select the GPU"));
  return lane->baton ? checked(take_baton(lane), "order the threads of a queue") : HD_OK;
}

/* Selecting a GPU makes a context on it, which takes memory there and fails if another process has it to itself. */
void leave(const hd_lane *lane, const hd_thread_state *saved) {
  if (lane->baton) pass_baton(lane);
  if (saved->ordinal != lane->ordinal && is_in_use(saved->ordinal)) cudaSetDevice(saved->ordinal);
}

/* An error that was there before the call is the caller's own, and is left for the caller. */
hd_status check_launches(const hd_thread_state *saved, const char *kernel) {
  const cudaError_t error = cudaPeekAtLastError();
  if (error == cudaSuccess || error == saved->error) return HD_OK;
  return hd_fail_within(checked(error, "launch on the GPU"), "%s", kernel);
}

class on_device {
public:
  explicit on_device(const hd_lane *lane) : lane_(lane) { enter(lane, &saved_); }
  ~on_device() { leave(lane_, &saved_); }
  on_device(const on_device &) = delete;
  on_device &operator=(const on_device &) = delete;

private:
  const hd_lane *lane_;
  hd_thread_state saved_;
};

/* An atomic update of 8 or 16 bits swaps the whole 32-bit word round them, which must lie within the allocation. */
size_t in_whole_words(size_t bytes) {
  if (bytes == 0) return 4;
  return bytes > SIZE_MAX - 3 ? bytes : (bytes + 3) / 4 * 4;
}

hd_status allocated(cudaError_t error, void *memory, size_t bytes, const char *where, hd_block *block) {
  if (error != cudaSuccess) return hd_fail_within(checked(error, "allocate them"), "%zu bytes %s", bytes, where);
  *block = {static_cast<char *>(memory), bytes};
  return HD_OK;
}

hd_status allocate(const hd_lane *lane, hd_block *block, size_t bytes) {
  const on_device scope(lane);
  void *memory = nullptr;
  const cudaError_t error = cudaMalloc(&memory, in_whole_words(bytes));
  return allocated(error, memory, bytes, "on the GPU", block);
}

hd_status allocate_pinned(const hd_lane *lane, hd_block *block, size_t bytes) {
  const on_device scope(lane);
  void *memory = nullptr;
  const cudaError_t error = cudaHostAlloc(&memory, in_whole_words(bytes), cudaHostAllocMapped | cudaHostAllocPortable);
  return allocated(error, memory, bytes, "of pinned host memory", block);
}

void release(const hd_lane *lane, hd_block *block) {
  if (!block->memory) return;
  const on_device scope(lane);
  cudaFree(block->memory);
  *block = {};
}

void release_pinned(const hd_lane *lane, hd_block *block) {
  if (!block->memory) return;
  const on_device scope(lane);
  cudaFreeHost(block->memory);
  *block = {};
}

hd_status move(const hd_lane *lane, void *to, const void *from, size_t bytes, hd_direction direction) {
  static const cudaMemcpyKind kinds[] = {cudaMemcpyHostToHost, cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost,
                                         cudaMemcpyDeviceToDevice};
  const on_device scope(lane);
  return checked(cudaMemcpyAsync(to, from, bytes, kinds[direction], stream_of(lane)), "transfer the data");
}

hd_status copy(const hd_lane *lane, const hd_copy *box) {
  const on_device scope(lane);
  return checked(launch_copy(*box, stream_of(lane)), "copy on the GPU");
}

hd_status fill(const hd_lane *lane, const hd_copy *box) {
  const on_device scope(lane);
  return checked(launch_fill(*box, stream_of(lane)), "fill on the GPU");
}

hd_status wait_lane(const hd_lane *lane) {
  const on_device scope(lane);
  return checked(cudaStreamSynchronize(stream_of(lane)), "finish the work on the GPU");
}

hd_status order(const hd_lane *later, const hd_lane *earlier, void *event) {
  {
    const on_device scope(earlier);
    HD_TRY(checked(cudaEventRecord(static_cast<cudaEvent_t>(event), stream_of(earlier)), "order two queues"));
  }
  const on_device scope(later);
  return checked(cudaStreamWaitEvent(stream_of(later), static_cast<cudaEvent_t>(event)), "order two queues");
}

/* An error of the profile's must not show in the program's own checks. */
cudaError_t quietly(cudaError_t error) {
  if (error != cudaSuccess && cudaPeekAtLastError() == error) cudaGetLastError();
  return error;
}

void mark(const hd_lane *lane, void **event) {
  const on_device scope(lane);
  cudaEvent_t own = static_cast<cudaEvent_t>(*event);
  if (!own && quietly(cudaEventCreateWithFlags(&own, cudaEventDefault)) != cudaSuccess) return;
  *event = own;
  quietly(cudaEventRecord(own, stream_of(lane)));
}

bool time_between(const hd_lane *lane, void *start, void *end, bool wait, int64_t *nanoseconds) {
  const on_device scope(lane);
  float milliseconds = 0;
  *nanoseconds = 0;
  if (!start || !end) return true;
  if (wait) quietly(cudaEventSynchronize(static_cast<cudaEvent_t>(end)));
  const cudaError_t error =
      quietly(cudaEventElapsedTime(&milliseconds, static_cast<cudaEvent_t>(start), static_cast<cudaEvent_t>(end)));
  if (error == cudaSuccess && milliseconds > 0) *nanoseconds = (int64_t)(1e6 * milliseconds);
  return error != cudaErrorNotReady;
}

void forget_mark(const hd_lane *lane, void *event) {
  const on_device scope(lane);
  if (event) quietly(cudaEventDestroy(static_cast<cudaEvent_t>(event)));
}

hd_status check_pointer(const hd_lane *lane, const void *p) {
  const on_device scope(lane);
  cudaPointerAttributes attributes;
  HD_TRY(checked(cudaPointerGetAttributes(&attributes, p), "examine the pointer"));
  if (attributes.type == cudaMemoryTypeUnregistered) return hd_fail(HD_ERR_ARGUMENT, "%p is not device memory", p);
  if (attributes.type == cudaMemoryTypeDevice && attributes.device != lane->ordinal)
    return hd_fail(HD_ERR_STATE, "%p is on cuda:%d, not cuda:%d", p, attributes.device, lane->ordinal);
  return HD_OK;
}

hd_status read_facts(int ordinal, hd_gpu_facts *facts) {
  int major = 0, minor = 0;
  const struct {
    cudaDeviceAttr attribute;
    int *value;
  } wanted[] = {{cudaDevAttrMultiProcessorCount, &facts->multiprocessors},
                {cudaDevAttrComputeCapabilityMajor, &major},
                {cudaDevAttrComputeCapabilityMinor, &minor},
                {cudaDevAttrMaxThreadsPerMultiProcessor, &facts->threads_per_multiprocessor},
                {cudaDevAttrMaxSharedMemoryPerBlockOptin, &facts->shared_bytes_per_block},
                {cudaDevAttrMaxSharedMemoryPerMultiprocessor, &facts->shared_bytes_per_multiprocessor},
                {cudaDevAttrL2CacheSize, &facts->l2_bytes}};
  for (const auto &fact : wanted)
    HD_TRY(checked(cudaDeviceGetAttribute(fact.value, fact.attribute, ordinal), "query the GPU"));
  facts->ordinal = ordinal;
  facts->compute_capability = 10 * major + minor;
  return HD_OK;
}

void close_lane(hd_lane *lane, hd_lane_resources *resources, hd_queue *q) {
  const on_device scope(lane);
  if (lane->baton) cudaEventDestroy(static_cast<cudaEvent_t>(lane->baton));
  lane->baton = nullptr;
  cudaFree(q->counter_sets);
  cudaFreeHost(resources->fault);
  if (resources->event) cudaEventDestroy(static_cast<cudaEvent_t>(resources->event));
  if (resources->owns_stream && lane->stream) cudaStreamDestroy(stream_of(lane));
}

hd_status equip(hd_lane *lane, hd_lane_resources *resources, hd_queue *q) {
  const on_device scope(lane);
  const char *action = "set up the GPU";
  const size_t counter_bytes = sizeof *q->counters * HD_GPU_COUNTER_SETS * HD_GPU_COUNTERS;
  if (resources->owns_stream) {
    /* A blocking stream, so that users' own launches on the default stream keep their order with the queue's. */
    cudaStream_t stream;
    HD_TRY(checked(cudaStreamCreate(&stream), action));
    lane->stream = stream;
  }
  cudaEvent_t event;
  HD_TRY(checked(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), action));
  resources->event = event;
  if (!resources->owns_stream && is_per_thread(stream_of(lane))) {
    HD_TRY(checked(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), action));
    lane->baton = event;
  }
  HD_TRY(
      checked(cudaHostAlloc(&resources->fault, sizeof(hd_fault), cudaHostAllocMapped | cudaHostAllocPortable), action));
  *resources->fault = {};
  HD_TRY(checked(cudaMalloc(&q->counter_sets, counter_bytes), action));
  q->counters = q->counter_sets;
  HD_TRY(checked(cudaMemsetAsync(q->counters, 0, counter_bytes, stream_of(lane)), action));
  return read_facts(lane->ordinal, &q->gpu);
}

/* The GPU that the program has chosen or is using. Failing that, the processes on a node take the GPUs in turn. */
hd_status default_ordinal(int count, bool may_choose, int *ordinal) {
  HD_TRY(checked(cudaGetDevice(ordinal), "find a CUDA device"));
  const int rank = hd_rank_on_node();
  if (may_choose && count > 1 && rank > 0 && *ordinal == 0 && !is_in_use(0)) *ordinal = rank % count;
  return HD_OK;
}

hd_status open_lane(hd_lane *lane, hd_lane_resources *resources, hd_queue *q) {
  int count = 0;
  HD_TRY(checked(cudaGetDeviceCount(&count), "find a CUDA device"));
  if (lane->ordinal < 0) HD_TRY(default_ordinal(count, resources->owns_stream, &lane->ordinal));
#if CUDART_VERSION >= 12080
  if (lane->stream) HD_TRY(checked(cudaStreamGetDevice(stream_of(lane), &lane->ordinal), "use the stream"));
#endif
  if (lane->ordinal >= count)
    return hd_fail(HD_ERR_DEVICE, "there is no cuda:%d; this machine has %d", lane->ordinal, count);
  const hd_status status = equip(lane, resources, q);
  if (status != HD_OK) close_lane(lane, resources, q);
  return status;
}

int count_devices() {
  int count = 0;
  if (cudaGetDeviceCount(&count) == cudaSuccess) return count;
  cudaGetLastError();
  return 0;
}

} // namespace

int hd_cuda_device_count(void) {
  static const int count = count_devices();
  return count;
}

const hd_device *hd_cuda_device(void) {
  static const hd_device device = {
      "cuda",         false,     cudaStreamPerThread, allocate,  release, move,          copy,
      fill,           open_lane, close_lane,          wait_lane, order,   check_pointer, allocate_pinned,
      release_pinned, enter,     check_launches,      leave,     mark,    time_between,  forget_mark};
  return &device;
}

#endif
