/* Shares the box of a large loop among OpenMP threads. */
#define _POSIX_C_SOURCE 200809L
#include "hd_cpu.h"
#include "hd_threads.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

#define HD_ISA generic

enum {
  MOST_PARTS = 256,             /* of a reduction */
  MOST_CARRIED_BYTES = 1 << 22, /* in all its parts together, unless that leaves fewer than FEWEST_PARTS */
  FEWEST_PARTS = 16,
  PARTS_PER_THREAD = 8,       /* where one each would not come out even */
  SCAN_BLOCK_BYTES = 1 << 18, /* what is summed must still be in cache when it is replayed */
  NANOSECONDS_ALONE = 4000,   /* of a timed loop's work, below which a parallel region costs more than it saves */
  MOST_SLICES = 64,
  FEWEST_SLICES = 4,
  FEWEST_TERMS = 48, /* in a slice, which must pay for its partial result */
  MOST_PARTIAL_BYTES = 1 << 24,
  PARTS_ALONE = 4, /* between which a call that was expected to be that short looks at the clock */
  /* A core prefetches within a page, and would keep taking a neighbour's lines from under it. */
  WORKSPACE_GAP = 4096,
};

/* A box cut into a grid of parts, and what the workers need besides. */
typedef struct hd_job { /* NOLINT(clang-analyzer-optin.performance.Padding) */
  const hd_loop *loop;
  const void *arguments;
  const hd_box *box;
  int64_t grains[HD_BOX_RANK], cuts[HD_BOX_RANK], parts;
  int threads; /* that have work, and a workspace */
  hd_isa isa;
  hd_task task;
  size_t workspace_bytes; /* of one thread */
  char *carried;          /* a copy for each part in flight */
  size_t carried_bytes;   /* from one copy to the next */
  void *total;            /* the caller's own copy */
  const void *identity;
  _Alignas(HD_LINE_BYTES) int64_t next_part; /* of an uneven loop; on a line of its own, since all write it */
  int64_t nanoseconds;                       /* that the parts of a timed loop have taken */
} hd_job;

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
static size_t whole_lines(size_t bytes) { return (bytes + HD_LINE_BYTES - 1) / HD_LINE_BYTES * HD_LINE_BYTES; }

static uint64_t steps(const hd_box *box, int d) {
  return ((uint64_t)box->hi[d] - (uint64_t)box->lo[d] - 1) / (uint64_t)box->step[d] + 1;
}

/* Past this, stores that bypass the cache win. A server's last level is shared by many cores, so it counts for less. */
static double stream_bytes(void) {
  static long cached;
  long bytes = __atomic_load_n(&cached, __ATOMIC_RELAXED);
  if (!bytes) {
    const long most = 32L << 20;
#ifdef _SC_LEVEL3_CACHE_SIZE
    bytes = sysconf(_SC_LEVEL3_CACHE_SIZE);
#endif
    if (bytes <= 0 || bytes > most) bytes = most;
    __atomic_store_n(&cached, bytes, __ATOMIC_RELAXED);
  }
  return (double)bytes;
}

/* Cuts the box into about `wanted` parts, and at most twice that. */
static void cut(hd_job *job, int64_t wanted) {
  job->parts = 1;
  for (int place = 0; place < job->loop->rank; place++) {
    const int d = job->loop->order[place];
    job->cuts[d] = least(job->grains[d], (wanted + job->parts - 1) / job->parts);
    job->parts *= job->cuts[d];
  }
}

static void run_part(const hd_job *job, hd_worker *worker, int thread, int64_t part, void *carried) {
  const hd_box *box = job->box;
  int64_t lo[HD_BOX_RANK] = {0}, hi[HD_BOX_RANK] = {0};
  for (int place = job->loop->rank - 1; place >= 0; place--) {
    const int d = job->loop->order[place];
    const int64_t cuts = job->cuts[d], which = part % cuts, each = job->grains[d] / cuts, extra = job->grains[d] % cuts;
    const int64_t first = which * each + least(which, extra), next = first + each + (which < extra);
    /* The step comes last: it may be too large to multiply by anything but an index that exists. */
    lo[d] = box->lo[d] + first * job->loop->grain[d] * box->step[d];
    hi[d] = which == cuts - 1 ? box->hi[d] : box->lo[d] + next * job->loop->grain[d] * box->step[d];
    part /= cuts;
  }
  hd_task task = job->task;
  task.slice += part; /* the slices are the slowest of the cuts */
  task.lo = lo;
  task.hi = hi;
  task.carried = carried;
  task.thread = thread;
  if (task.workspace) task.workspace += job->workspace_bytes * (size_t)thread;
  worker(job->arguments, &task);
  if (task.stream) hd_stream_fence();
}

static void *copy_of(const hd_job *job, int64_t slot) { return job->carried + (size_t)slot * job->carried_bytes; }

static void *fresh_copy(const hd_job *job, int64_t slot) {
  return job->identity ? memcpy(copy_of(job, slot), job->identity, job->loop->carried_bytes) : NULL;
}

static int64_t nanoseconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Runs the parts of an uneven loop that no other thread has taken. */
static void take_parts(hd_job *job, int thread) {
  const int64_t start = job->loop->pace ? nanoseconds_now() : 0;
  int taken = 0;
  for (int64_t part; (part = __atomic_fetch_add(&job->next_part, 1, __ATOMIC_RELAXED)) < job->parts; taken++)
    run_part(job, job->loop->workers[job->isa], thread, part, fresh_copy(job, part));
  if (job->loop->pace && taken) __atomic_fetch_add(&job->nanoseconds, nanoseconds_now() - start, __ATOMIC_RELAXED);
}

/* Runs the parts of a timed loop in the calling thread, until they prove to be worth more threads. */
static void start_alone(hd_job *job) {
  const int64_t start = nanoseconds_now(), batch = (job->parts + PARTS_ALONE - 1) / PARTS_ALONE;
  while (job->next_part < job->parts && job->nanoseconds < NANOSECONDS_ALONE) {
    for (const int64_t end = least(job->parts, job->next_part + batch); job->next_part < end; job->next_part++)
      run_part(job, job->loop->workers[job->isa], 0, job->next_part, fresh_copy(job, job->next_part));
    job->nanoseconds = nanoseconds_now() - start;
  }
}

static void run_parts(void *context, int thread, int team) {
  hd_job *job = context;
  hd_worker *worker = job->loop->workers[job->isa];
  const int64_t threads = least(job->threads, team);
  if (thread >= threads) return;
  if (job->loop->uneven) {
    take_parts(job, thread);
    return;
  }
  const int64_t end = hd_share_start(job->parts, thread + 1, threads);
  for (int64_t part = hd_share_start(job->parts, thread, threads); part < end; part++)
    run_part(job, worker, thread, part, fresh_copy(job, part));
}

/* In rounds of one block a thread: sum the blocks, turn the sums into starting values, and replay. */
static void run_scan(void *context, int thread, int team) {
  const hd_job *job = context;
  const hd_loop *loop = job->loop;
  const int64_t width = job->threads;
  for (int64_t first = 0; first < job->parts + width; first += width) {
    const int64_t count = least(width, job->parts - first), before = first ? least(width, count + width) : 0;
    for (int64_t b = thread; b < count; b += team)
      run_part(job, loop->totals[job->isa], thread, first + b, fresh_copy(job, width + b));
    hd_thread_barrier(team);
    if (thread == 0) {
      for (int64_t b = 0; loop->join && b < before; b++) loop->join(job->total, copy_of(job, b));
      for (int64_t b = 0; b < count; b++) {
        loop->advance(fresh_copy(job, b), job->total);
        loop->advance(job->total, copy_of(job, width + b));
      }
    }
    hd_thread_barrier(team);
    for (int64_t b = thread; b < count; b += team)
      run_part(job, loop->workers[job->isa], thread, first + b, copy_of(job, b));
  }
}

static int64_t wanted_parts(const hd_job *job, double work, double indices, double bytes) {
  const hd_loop *loop = job->loop;
  const int64_t slices = job->task.slices - job->task.slice;
  if (slices) return slices % job->threads == 0 || slices >= PARTS_PER_THREAD * job->threads ? 1 : job->threads;
  const int64_t worthwhile = work < HD_SMALL_WORK ? 1 : (int64_t)(work < 1e15 ? 2 * work / HD_SMALL_WORK : 1e9);
  if (loop->advance) return least(worthwhile, 1 + (int64_t)(bytes / SCAN_BLOCK_BYTES + work / (50 * HD_SMALL_WORK)));
  if (loop->join) {
    const int64_t fitting = MOST_CARRIED_BYTES / (int64_t)loop->carried_bytes;
    int64_t parts = fitting < FEWEST_PARTS ? FEWEST_PARTS : MOST_PARTS;
    /* A power of two comes out even on most machines. */
    while (parts > FEWEST_PARTS && (double)parts * loop->part_size > indices) parts /= 2;
    while (parts > worthwhile || (parts > fitting && parts > FEWEST_PARTS)) parts /= 2;
    return parts;
  }
  const int64_t threads = least(job->threads, worthwhile), first = job->grains[loop->order[0]];
  if (threads == 1 || (!loop->uneven && (first % threads == 0 || first >= PARTS_PER_THREAD * threads))) return threads;
  return least(worthwhile, threads * PARTS_PER_THREAD * (loop->uneven ? 2 : 1));
}

/* Cuts a job's box and runs the parts. */
static hd_status run_job(hd_call *call, const hd_job *given, double work, double indices, double bytes) {
  hd_job job = *given;
  const hd_loop *loop = job.loop;
  const bool timed = loop->pace && job.threads > 1;
  hd_pace pace = 0;
  if (timed) __atomic_load(loop->pace, &pace, __ATOMIC_RELAXED);
  const bool seems_short = pace > 0 && pace * indices < NANOSECONDS_ALONE;
  /* A reduction is cut by its size alone. */
  if (timed && !loop->join) work = pace > 0 ? pace * indices / NANOSECONDS_ALONE * HD_SMALL_WORK : 1e15;
  cut(&job, seems_short && !loop->join ? PARTS_ALONE : wanted_parts(&job, work, indices, bytes));
  if (job.task.slice < job.task.slices) job.parts *= job.task.slices;
  job.threads = (int)least(job.threads, job.parts);
  job.task.alone = job.threads == 1;
  job.task.threads = job.threads;

  size_t all_workspaces;
  if (__builtin_mul_overflow(job.workspace_bytes, (size_t)job.threads, &all_workspaces))
    return hd_call_fail(call, HD_ERR_MEMORY, "its scratch is too large for %d threads", job.threads);
  void *memory = NULL;
  if (all_workspaces) HD_TRY(hd_call_workspace(call, HD_SLOT_THREADS, all_workspaces, &memory));
  job.task.workspace = memory;
  if (job.parts == 1) {
    run_part(&job, loop->workers[job.isa], 0, 0, job.total);
    return HD_OK;
  }

  const int64_t copies = loop->advance ? 2 * (int64_t)job.threads : job.parts;
  if (job.identity) HD_TRY(hd_call_workspace(call, HD_SLOT_COPIES, job.carried_bytes * (size_t)copies, &memory));
  job.carried = memory;
  hd_parallel_body *body = loop->advance ? run_scan : run_parts;
  if (seems_short) start_alone(&job);
  if (job.threads == 1)
    body(&job, 0, 1);
  else if (job.next_part < job.parts)
    hd_parallel(body, &job);
  if (timed) {
    pace = (hd_pace)((double)(job.nanoseconds + 1) / indices);
    __atomic_store(loop->pace, &pace, __ATOMIC_RELAXED);
  }
  if (loop->advance) return HD_OK;
  for (int64_t part = 0; loop->join && part < job.parts; part++) loop->join(job.total, copy_of(&job, part));
  return HD_OK;
}

/* Into how many slices the terms of a loop's sums go, by their sizes alone; 0 if they stay whole. */
static int64_t slices_of(const hd_loop *loop, const hd_box *box, double work, double indices) {
  if (indices >= loop->slice_below) return 0;
  const double terms = HD_AS_IF_BYTES((double)box->terms);
  for (int64_t slices = MOST_SLICES; slices >= FEWEST_SLICES; slices /= 2) {
    const double count = (double)slices;
    const bool pays = count * FEWEST_TERMS <= terms && count * HD_SMALL_WORK <= 2 * work;
    if (pays && count * indices * loop->partial_bytes <= MOST_PARTIAL_BYTES) return slices;
  }
  return 0;
}

hd_status hd_run_large(hd_call *call, const hd_loop *loop, const void *arguments, const hd_box *box, double work,
                       int64_t workspace_bytes, void *carried, const void *identity) {
  hd_job job = {.loop = loop, .arguments = arguments, .box = box, .total = carried, .identity = identity};
  double indices = 1;
  for (int d = 0; d < loop->rank; d++) {
    if (box->hi[d] <= box->lo[d]) return HD_OK;
    job.grains[d] = (int64_t)((steps(box, d) - 1) / (uint64_t)loop->grain[d] + 1);
    indices *= (double)steps(box, d);
  }
  double bytes = loop->bytes_per_index * indices;
  for (int i = 0; !loop->bytes_per_index && i < call->count; i++)
    bytes += (double)call->operands[i].array->size * (double)call->operands[i].array->type->element_size;
  if (workspace_bytes < 0) return hd_call_fail(call, HD_ERR_MEMORY, "its scratch is too large");
  job.threads = hd_max_threads();
  job.isa = hd_call_isa(call);
  job.task = (hd_task){.fault = call->fault, .stream = HD_AS_IF_BYTES(bytes) >= stream_bytes()};
  job.workspace_bytes = whole_lines((size_t)workspace_bytes);
  if (workspace_bytes && job.threads > 1) job.workspace_bytes += WORKSPACE_GAP;
  job.carried_bytes = whole_lines(loop->carried_bytes);

  job.task.slices = slices_of(loop, box, work, indices);
  if (job.task.slices) {
    const double partials = (double)job.task.slices * indices;
    HD_TRY(hd_call_workspace(call, HD_SLOT_TOTAL, (size_t)(partials * loop->partial_bytes), &job.task.partials));
    HD_TRY(run_job(call, &job, work, indices, bytes));
    job.task.slice = job.task.slices;
    work = partials;
  }
  return run_job(call, &job, work, indices, bytes);
}
