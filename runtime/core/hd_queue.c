/* Queues: choosing the device and the instruction set, waiting, counting. A destroyed queue lingers, closed, for as
 * long as some storage remembers it. */
#include "hd_profile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RESULT_BYTES = 4096 };

__thread char hd_this_thread;
hd_queue *hd_default_queue;

static hd_isa machine_isa(void) {
#if defined(__x86_64__) && !defined(HD_GENERIC_ONLY)
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return HD_ISA_GENERIC;
  if (!__builtin_cpu_supports("bmi") || !__builtin_cpu_supports("bmi2")) return HD_ISA_GENERIC;
  const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                    __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  return wide ? HD_ISA_AVX512 : HD_ISA_AVX2;
#else
  return HD_ISA_GENERIC;
#endif
}

static const char *const isa_names[] = {"generic", "avx2", "avx512"};

static hd_status choose_isa(hd_isa *isa) {
  const char *wanted = getenv("HEDDLE_ISA");
  *isa = machine_isa();
  if (!wanted || !*wanted) return HD_OK;
  for (hd_isa named = HD_ISA_GENERIC; named <= HD_ISA_AVX512; named++) {
    if (strcmp(strcmp(wanted, "neon") == 0 ? "generic" : wanted, isa_names[named]) != 0) continue;
    if (named < *isa) *isa = named;
    return HD_OK;
  }
  return hd_fail(HD_ERR_ARGUMENT, "HEDDLE_ISA is \"%s\", and must be generic, avx2, avx512 or neon", wanted);
}

static hd_status cuda_lane(hd_lane *lane) {
#ifdef HD_CUDA
  lane->device = hd_cuda_device();
  return HD_OK;
#else
  (void)lane;
  return hd_fail(HD_ERR_DEVICE, "this program was built without CUDA (-DHD_CUDA)");
#endif
}

static hd_status parse_device(const char *name, hd_lane *lane) {
  if (strcmp(name, "cpu") == 0) return HD_OK;
  if (strcmp(name, "debug") == 0) {
    lane->device = hd_debug_device();
    return HD_OK;
  }
  if (strcmp(name, "cuda") == 0) return cuda_lane(lane);
  const size_t digits = strncmp(name, "cuda:", 5) == 0 ? strspn(name + 5, "0123456789") : 0;
  if (digits == 0 || digits > 6 || name[5 + digits])
    return hd_fail(HD_ERR_ARGUMENT, "the device \"%s\" is none of cpu, cuda, cuda:N and debug", name);
  lane->ordinal = (int)strtol(name + 5, NULL, 10);
  return cuda_lane(lane);
}

static hd_status default_lane(hd_lane *lane) {
  const char *name = getenv("HEDDLE_DEVICE");
  if (name && *name) {
    const hd_status status = parse_device(name, lane);
    return status == HD_OK ? HD_OK : hd_fail_within(status, "HEDDLE_DEVICE=%s", name);
  }
#ifdef HD_CUDA
  if (hd_cuda_device_count() > 0) return cuda_lane(lane);
#endif
  return HD_OK;
}

static HD_COLD hd_status open_gpu(hd_queue_state *q) {
  const hd_device *device = q->lane.device;
  HD_TRY(device->open(&q->lane, &q->resources, &q->head));
  const hd_status status = device->allocate_pinned(&q->lane, &q->results, RESULT_BYTES);
  if (status != HD_OK) device->close(&q->lane, &q->resources, &q->head);
  q->head.kind = HD_DEVICE_CUDA;
  q->head.stream = q->lane.stream;
  snprintf(q->name, sizeof q->name, "%s:%d", device->name, q->lane.ordinal);
  return status;
}

static HD_COLD hd_status open_queue(hd_queue **out, hd_lane lane, bool owns_stream) {
  hd_isa isa;
  HD_TRY(choose_isa(&isa));
  hd_queue_state *q = calloc(1, sizeof *q);
  if (!q) return hd_fail(HD_ERR_MEMORY, "cannot allocate a queue");
  q->head.isa = isa;
  q->head.creator = &hd_this_thread;
  q->lane = lane;
  q->resources.owns_stream = owns_stream;
  q->references = 1;
  if (lane.device && lane.device->open) {
    const hd_status status = open_gpu(q);
    if (status != HD_OK) {
      free(q);
      return status;
    }
  } else {
    q->head.kind = lane.device ? HD_DEVICE_DEBUG : HD_DEVICE_CPU;
    snprintf(q->name, sizeof q->name, "%s", lane.device ? lane.device->name : "cpu");
  }
  pthread_mutex_init(&q->stream_lock, NULL);
  pthread_mutex_init(&q->frames_lock, NULL);
  pthread_mutex_init(&q->call_lock, NULL);
  hd_profile_start(q);
  *out = &q->head;
  return HD_OK;
}

static HD_COLD hd_status create_queue(hd_queue **q, const char *device) {
  hd_lane lane = {.ordinal = -1};
  HD_TRY(device ? parse_device(device, &lane) : default_lane(&lane));
  return open_queue(q, lane, true);
}

HD_COLD hd_status hd_queue_create(hd_queue **q, const char *device) {
  const hd_status status = q ? create_queue(q, device) : hd_fail(HD_ERR_ARGUMENT, "q is null");
  return status == HD_OK ? HD_OK : hd_fail_within(status, "hd_queue_create");
}

HD_COLD hd_status hd_queue_from_stream(hd_queue **q, void *cuda_stream) {
  hd_lane lane = {.ordinal = -1, .stream = cuda_stream};
  if (!q) return hd_fail(HD_ERR_ARGUMENT, "hd_queue_from_stream: q is null");
  hd_status status = cuda_lane(&lane);
  if (status == HD_OK) status = open_queue(q, lane, false);
  return status == HD_OK ? HD_OK : hd_fail_within(status, "hd_queue_from_stream");
}

/* The default queue is never destroyed, so exit handlers can use it whenever they run. */
static HD_COLD hd_status make_default_queue(void) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  hd_queue *q = NULL;
  const hd_status status = hd_default_queue ? HD_OK : create_queue(&q, NULL);
  if (q) __atomic_store_n(&hd_default_queue, q, __ATOMIC_RELEASE);
  pthread_mutex_unlock(&lock);
  return status == HD_OK ? HD_OK : hd_fail_within(status, "the default queue");
}

hd_status hd_queue_resolve(const hd_queue *q, hd_queue_state **state) {
  if (!q && !__atomic_load_n(&hd_default_queue, __ATOMIC_ACQUIRE)) HD_TRY(make_default_queue());
  *state = (hd_queue_state *)(q ? q : hd_default_queue);
  return HD_OK;
}

void hd_queue_retain(hd_queue_state *q) { __atomic_fetch_add(&q->references, 1, __ATOMIC_RELAXED); }

void hd_queue_release(hd_queue_state *q) {
  if (__atomic_sub_fetch(&q->references, 1, __ATOMIC_ACQ_REL) != 0) return;
  pthread_mutex_destroy(&q->stream_lock);
  pthread_mutex_destroy(&q->frames_lock);
  pthread_mutex_destroy(&q->call_lock);
  free(q);
}

HD_COLD void hd_queue_destroy(hd_queue *queue) {
  if (!queue) return;
  hd_queue_state *q = (hd_queue_state *)queue;
  const hd_device *device = q->lane.device;
  if (queue->kind == HD_DEVICE_CUDA) {
    pthread_mutex_lock(&q->stream_lock);
    /* Once CUDA has shut down the wait fails, and the fault record is no longer mapped. */
    if (device->wait(&q->lane) == HD_OK) q->unreported = *q->resources.fault;
    hd_profile_forget_queue(q);
    hd_frames_release(q);
    device->release(&q->lane, &q->printer.counter);
    device->release_pinned(&q->lane, &q->printer.memory);
    for (int slot = 0; slot < HD_WORKSPACE_SLOTS; slot++) device->release(&q->lane, &q->workspace[slot]);
    device->release_pinned(&q->lane, &q->results);
    device->release_pinned(&q->lane, &q->large_results);
    device->close(&q->lane, &q->resources, queue);
    q->resources.fault = &q->unreported;
    q->closed = true;
    pthread_mutex_unlock(&q->stream_lock);
  } else {
    hd_frames_release(q);
  }
  hd_queue_release(q);
}

hd_status hd_lane_wait(const hd_lane *lane) {
  return lane->device && lane->device->wait ? lane->device->wait(lane) : HD_OK;
}

hd_status hd_queue_drain(hd_queue_state *q, bool report_faults) {
  if (q->head.kind != HD_DEVICE_CUDA) return HD_OK;
  pthread_mutex_lock(&q->stream_lock);
  hd_status status = q->closed ? HD_OK : hd_lane_wait(&q->lane);
  if (status == HD_OK && report_faults) status = hd_fault_take(q->resources.fault);
  pthread_mutex_unlock(&q->stream_lock);
  return status;
}

hd_status hd_queue_order(hd_queue_state *later, hd_queue_state *earlier) {
  if (earlier->head.kind != HD_DEVICE_CUDA) return HD_OK;
  pthread_mutex_lock(&earlier->stream_lock);
  const hd_status status =
      earlier->closed ? HD_OK : later->lane.device->order(&later->lane, &earlier->lane, earlier->resources.event);
  pthread_mutex_unlock(&earlier->stream_lock);
  return status;
}

hd_status hd_queue_wait(hd_queue *queue) {
  hd_queue_state *q;
  HD_TRY(hd_queue_resolve(queue, &q));
  return hd_queue_drain(q, true);
}

void hd_queue_count(hd_queue_state *q, hd_direction direction, int64_t bytes) {
  hd_queue_add_to_stats(q, direction, bytes);
  if (hd_has_duty(HD_DUTY_PROFILE) && hd_side_of(q) == HD_DEVICE) hd_profile_transfer(NULL, direction, bytes, 0);
}

void hd_queue_add_to_stats(hd_queue_state *q, hd_direction direction, int64_t bytes) {
  if (!q || !q->lane.device) return;
  if (direction == HD_HOST_TO_DEVICE) __atomic_fetch_add(&q->bytes_to_device, bytes, __ATOMIC_RELAXED);
  if (direction == HD_DEVICE_TO_HOST) __atomic_fetch_add(&q->bytes_to_host, bytes, __ATOMIC_RELAXED);
}

hd_stats hd_queue_stats(const hd_queue *queue) {
  hd_queue_state *q;
  if (hd_queue_resolve(queue, &q) != HD_OK) return (hd_stats){0};
  return (hd_stats){.launches = __atomic_load_n(&q->head.creator_launches, __ATOMIC_RELAXED) +
                                __atomic_load_n(&q->head.other_launches, __ATOMIC_RELAXED),
                    .bytes_to_device = __atomic_load_n(&q->bytes_to_device, __ATOMIC_RELAXED),
                    .bytes_to_host = __atomic_load_n(&q->bytes_to_host, __ATOMIC_RELAXED)};
}

const char *hd_queue_device(const hd_queue *queue) {
  hd_queue_state *q;
  return hd_queue_resolve(queue, &q) == HD_OK ? q->name : NULL;
}

const char *hd_queue_isa(const hd_queue *queue) {
  hd_queue_state *q;
  if (hd_queue_resolve(queue, &q) != HD_OK) return NULL;
#ifdef __ARM_NEON
  return "neon";
#else
  return isa_names[q->head.isa];
#endif
}

void *hd_queue_stream(const hd_queue *queue) {
  hd_queue_state *q;
  return hd_queue_resolve(queue, &q) == HD_OK ? q->head.stream : NULL;
}
