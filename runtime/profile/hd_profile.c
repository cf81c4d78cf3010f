/* Times calls and counts transfers. A GPU's calls lie between two events, which are read once they have passed, so the
 * profile makes nothing wait until the program ends. What it cannot allocate, it leaves out. */
#include "hd_profile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* A call on a GPU. */
typedef struct gpu_span {
  struct gpu_span *next;
  hd_kernel_totals *kernel;
  void *start, *end;
  int64_t issued, bytes;
} gpu_span;

/* The spans of one queue, oldest first. */
struct hd_timeline {
  hd_timeline *next;
  hd_queue_state *queue;
  int track;
  gpu_span *open, *first, *last, *spare;
  gpu_span *latest; /* the last that was read, from whose end the next is placed */
  int64_t latest_end;
};

static struct {
  pthread_mutex_t lock; /* taken after any other */
  bool traces;
  int64_t started;
  int tracks;
  hd_kernel_totals *kernels;
  hd_argument_totals elsewhere;
  hd_timeline *timelines;
} profile = {.lock = PTHREAD_MUTEX_INITIALIZER};

static __thread hd_argument_totals *charged_argument;

int64_t hd_profile_clock(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static int new_track(const char *name) {
  if (profile.traces) hd_trace_name_track(profile.tracks + 1, name);
  return ++profile.tracks;
}

static int track_of_thread(void) {
  static __thread int track;
  if (!track) track = new_track("host");
  return track;
}

/* ---- Kernels ---- */

/* One block, with the names copied behind it, since a library may be unloaded before the report. */
static hd_kernel_totals *new_totals(const hd_call *call) {
  size_t bytes = sizeof(hd_kernel_totals) + (size_t)call->count * sizeof(hd_argument_totals) + strlen(call->kernel) + 1;
  for (int i = 0; i < call->count; i++) bytes += strlen(call->operands[i].name) + 1;
  hd_kernel_totals *kernel = calloc(1, bytes);
  if (!kernel) return NULL;
  kernel->count = call->count;
  kernel->name = (char *)(kernel->arguments + call->count);
  char *end = stpcpy(kernel->name, call->kernel);
  for (int i = 0; i < call->count; i++) {
    kernel->arguments[i].name = end + 1;
    end = stpcpy(end + 1, call->operands[i].name);
  }
  return kernel;
}

static hd_kernel_totals *totals_of(const hd_call *call) {
  pthread_mutex_lock(&profile.lock);
  hd_kernel_totals **link = &profile.kernels;
  while (*link && ((*link)->count != call->count || strcmp((*link)->name, call->kernel) != 0)) link = &(*link)->next;
  if (!*link) *link = new_totals(call);
  hd_kernel_totals *kernel = *link;
  pthread_mutex_unlock(&profile.lock);
  return kernel;
}

static void add_call(hd_kernel_totals *kernel, int track, int64_t start, int64_t time, int64_t bytes) {
  kernel->calls++;
  kernel->time += time;
  kernel->bytes += (double)bytes;
  if (profile.traces) hd_trace_add(&(hd_trace_event){"kernel", kernel->name, track, start, time, bytes});
}

/* ---- The GPU's events ---- */

static void recycle_span(hd_timeline *timeline, gpu_span *span) {
  span->next = timeline->spare;
  timeline->spare = span;
}

static void read_spans(hd_timeline *timeline, bool wait) {
  const hd_lane *lane = &timeline->queue->lane;
  for (gpu_span *span; (span = timeline->first);) {
    int64_t time = 0, gap = 0, start = span->issued;
    if (!lane->device->time_between(lane, span->start, span->end, wait, &time)) return;
    if (timeline->latest) {
      if (profile.traces) lane->device->time_between(lane, timeline->latest->end, span->start, false, &gap);
      if (timeline->latest_end + gap > start) start = timeline->latest_end + gap;
      recycle_span(timeline, timeline->latest);
    }
    add_call(span->kernel, timeline->track, start, time, span->bytes);
    timeline->first = span->next;
    timeline->latest = span;
    timeline->latest_end = start + time;
  }
}

static hd_timeline *timeline_of(hd_queue_state *q) {
  if (q->timeline || !(q->timeline = calloc(1, sizeof *q->timeline))) return q->timeline;
  *q->timeline = (hd_timeline){.next = profile.timelines, .queue = q, .track = new_track(q->name)};
  return profile.timelines = q->timeline;
}

static void open_span(const hd_call *call) {
  hd_queue_state *q = hd_queue_of(call);
  hd_timeline *timeline = timeline_of(q);
  if (!timeline) return;
  gpu_span *span = timeline->spare ? timeline->spare : calloc(1, sizeof *span);
  if (!span) return;
  timeline->spare = span->next;
  *span = (gpu_span){NULL, call->profiled, span->start, span->end, hd_profile_clock(), call->bytes};
  timeline->open = span;
  q->lane.device->mark(&q->lane, &span->start);
}

/* Earlier spans are read here, while the GPU has this call to work on. */
static void close_span(hd_timeline *timeline) {
  gpu_span *span = timeline ? timeline->open : NULL;
  if (!span) return;
  const hd_lane *lane = &timeline->queue->lane;
  lane->device->mark(lane, &span->end);
  read_spans(timeline, false);
  *(timeline->first ? &timeline->last->next : &timeline->first) = span;
  timeline->last = span;
  timeline->open = NULL;
}

void hd_profile_forget_queue(hd_queue_state *q) {
  hd_timeline *timeline = q->timeline;
  if (!timeline || !hd_has_duty(HD_DUTY_PROFILE)) return;
  pthread_mutex_lock(&profile.lock);
  read_spans(timeline, true);
  hd_timeline **link = &profile.timelines;
  while (*link != timeline) link = &(*link)->next;
  *link = timeline->next;
  pthread_mutex_unlock(&profile.lock);
  if (timeline->latest) recycle_span(timeline, timeline->latest);
  for (gpu_span *span; (span = timeline->spare); free(span)) {
    timeline->spare = span->next;
    q->lane.device->forget_mark(&q->lane, span->start);
    q->lane.device->forget_mark(&q->lane, span->end);
  }
  free(timeline);
}

static void read_all_spans(void) {
  if (!hd_has_duty(HD_DUTY_PROFILE)) return;
  pthread_mutex_lock(&profile.lock);
  for (hd_timeline *timeline = profile.timelines; timeline; timeline = timeline->next) read_spans(timeline, true);
  pthread_mutex_unlock(&profile.lock);
}

/* ---- Calls and transfers ---- */

void hd_profile_operand(const hd_call *call, int operand) {
  charged_argument = operand >= 0 && call->profiled ? &call->profiled->arguments[operand] : NULL;
}

typedef struct operand_survey {
  hd_argument_totals *writer; /* null if it is only read */
  int64_t bytes;
} operand_survey;

static hd_status survey_operand(const hd_array *a, void *context) {
  operand_survey *survey = context;
  if (!hd_is_nested(a)) survey->bytes += a->size * (int64_t)a->type->element_size;
  if (survey->writer) __atomic_store_n(&hd_store_of(a)->last_writer, survey->writer, __ATOMIC_RELAXED);
  return HD_OK;
}

void hd_profile_open(hd_call *call) { call->profiled = totals_of(call); }

void hd_profile_begin(hd_call *call) {
  if (!call->profiled) return;
  call->bytes = 0;
  for (int i = 0; i < call->count; i++) {
    const hd_access mode = call->operands[i].mode;
    operand_survey survey = {mode == HD_READ ? NULL : &call->profiled->arguments[i], 0};
    hd_visit(call->operands[i].array, survey_operand, &survey);
    call->bytes += mode == HD_READ_WRITE ? 2 * survey.bytes : survey.bytes;
  }
  if (!hd_call_on_gpu(call)) {
    call->started = hd_profile_clock();
    return;
  }
  pthread_mutex_lock(&profile.lock);
  open_span(call);
  pthread_mutex_unlock(&profile.lock);
}

void hd_profile_end(hd_call *call) {
  if (!call->profiled) return;
  const int64_t now = hd_profile_clock();
  pthread_mutex_lock(&profile.lock);
  if (hd_call_on_gpu(call))
    close_span(hd_queue_of(call)->timeline);
  else
    add_call(call->profiled, track_of_thread(), call->started, now - call->started, call->bytes);
  pthread_mutex_unlock(&profile.lock);
}

/* A download outside any call is charged to the argument through which the data were written. */
void hd_profile_transfer(const hd_store *s, hd_direction direction, int64_t bytes, int64_t started) {
  if (direction != HD_HOST_TO_DEVICE && direction != HD_DEVICE_TO_HOST) return;
  const hd_side to = direction == HD_HOST_TO_DEVICE ? HD_DEVICE : HD_HOST;
  hd_argument_totals *argument = charged_argument;
  if (!argument && s && to == HD_HOST) argument = __atomic_load_n(&s->last_writer, __ATOMIC_RELAXED);
  if (!argument) argument = &profile.elsewhere;
  const int64_t now = hd_profile_clock(), start = started ? started : now;
  pthread_mutex_lock(&profile.lock);
  argument->bytes[to] += bytes;
  argument->transfers[to]++;
  if (profile.traces) {
    char name[160];
    snprintf(name, sizeof name, "%s to %s", argument->name ? argument->name : "copy",
             to == HD_HOST ? "host" : "device");
    hd_trace_add(&(hd_trace_event){"transfer", name, track_of_thread(), start, now - start, bytes});
  }
  pthread_mutex_unlock(&profile.lock);
}

/* ---- Start and end ---- */

static void stop_profiling(void) { __atomic_fetch_and(&hd_call_duties, ~HD_DUTY_PROFILE, __ATOMIC_RELAXED); }

static void leave_profile_to_parent(void) {
  stop_profiling();
  hd_trace_abandon();
}

static void read_profile_setting(void) {
  const char *setting = getenv("HEDDLE_PROFILE");
  if (!setting || !*setting || strcmp(setting, "0") == 0) return;
  const char *extension = strrchr(setting, '.');
  profile.traces = extension && strcmp(extension, ".json") == 0;
  if (profile.traces)
    hd_trace_open(setting);
  else if (strcmp(setting, "1") != 0)
    fputs("heddle: HEDDLE_PROFILE should be 1 or a file name that ends in .json, and is taken as 1\n", stderr);
  profile.started = hd_profile_clock();
  pthread_atfork(NULL, NULL, leave_profile_to_parent);
  __atomic_fetch_or(&hd_call_duties, HD_DUTY_PROFILE, __ATOMIC_RELAXED);
}

/* Exit handlers run last first, so one that comes after CUDA has started runs before CUDA shuts down. */
static void read_spans_at_exit(void) { atexit(read_all_spans); }

void hd_profile_start(const hd_queue_state *q) {
  static pthread_once_t first_queue = PTHREAD_ONCE_INIT, first_gpu = PTHREAD_ONCE_INIT;
  pthread_once(&first_queue, read_profile_setting);
  if (hd_has_duty(HD_DUTY_PROFILE) && q->head.kind == HD_DEVICE_CUDA) pthread_once(&first_gpu, read_spans_at_exit);
}

/* A destructor runs after the exit handlers, so it sees their calls too. */
static __attribute__((destructor)) void report_profile(void) {
  if (!hd_has_duty(HD_DUTY_PROFILE)) return;
  read_all_spans();
  pthread_mutex_lock(&profile.lock);
  stop_profiling();
  if (profile.traces)
    hd_trace_close();
  else
    hd_profile_print(&profile.kernels, &profile.elsewhere, hd_profile_clock() - profile.started);
  pthread_mutex_unlock(&profile.lock);
}
