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
  SHORT_PARTS = 64,           /* past so many, a reduction's parts must be long, since one thread joins them all */
  MOST_SHARES = 64,           /* of an uneven loop; further threads have theirs in common */
  PARTS_PER_THREAD = 8,       /* where one each would not come out even */
  SCAN_BLOCK_BYTES = 1 << 18, /* what is summed must still be in cache when it is replayed */
  NANOSECONDS_ALONE = 4000,   /* of a timed loop's work, below which a parallel region costs more than it saves */
  COARSE_GRAIN = 32,          /* from which the short last grain of a dimension can leave threads waiting */
  MOST_SLICES = 64,
  FEWEST_SLICES = 4,
  FEWEST_TERMS = 48,       /* in a slice, which must pay for its partial result */
  FETCHED_BYTES = 1 << 16, /* that take one thread longer to fetch from the others than it takes to start them */
  MOST_PARTIAL_BYTES = 1 << 24,
  LONG_LISTS = 4,  /* where the data decide how many updates there are, a needless copy costs less than a missing one */
  PARTS_ALONE = 4, /* between which a call that was expected to be that short looks at the clock */
  /* A core prefetches within a page, and would keep taking a neighbour's lines from under it. */
  WORKSPACE_GAP = 4096,
};

/* A run of an uneven loop's parts, on a cache line of its own. */
typedef struct part_share {
  _Alignas(HD_LINE_BYTES) int64_t next;
  int64_t end;
  int64_t nanoseconds; /* for which its threads have worked, in a timed loop */
} part_share;

/* A box cut into a grid of parts, and what the workers need besides. */
typedef struct hd_job {
  const hd_loop *loop;
  const void *arguments;
  const hd_box *box;
  int64_t grains[HD_BOX_RANK], cuts[HD_BOX_RANK], parts;
  int order[HD_BOX_RANK]; /* of the dimensions in the numbering of the parts, the slowest first */
  int threads;            /* that have work, and a workspace */
  hd_isa isa;
  hd_task task;
  size_t workspace_bytes; /* of one thread */
  char *carried;          /* a copy for each part in flight */
  size_t carried_bytes;   /* from one copy to the next */
  void *total;            /* the caller's own copy */
  const void *identity;
  part_share *shares;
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

/* Whether no piece of a dimension is much longer than its share. */
static bool comes_out_even(const hd_job *job, int d, int64_t pieces) {
  const int64_t longest = (job->grains[d] + pieces - 1) / pieces;
  return pieces == 1 || (double)longest * job->loop->grain[d] * (double)pieces <= 1.07 * (double)steps(job->box, d);
}

/* Whether the first dimension is coarse, and there is a second that may be cut as well in its place. */
static bool has_second_choice(const hd_loop *loop) {
  return loop->rank > 1 && loop->grain[loop->order[0]] >= COARSE_GRAIN && !loop->owners && !loop->advance;
}

static void exchange_first_two(hd_job *job) {
  job->order[0] = job->loop->order[1];
  job->order[1] = job->loop->order[0];
}

/* Cuts the box into about `wanted` parts, and at most twice that. */
static void cut(hd_job *job, int64_t wanted) {
  job->parts = 1;
  for (int place = 0; place < job->loop->rank; place++) {
    const int d = job->order[place];
    job->cuts[d] = least(job->grains[d], (wanted + job->parts - 1) / job->parts);
    job->parts *= job->cuts[d];
  }
  /* A thread's run of parts then has its share of the short pieces. */
  const int first = job->loop->order[0];
  if (has_second_choice(job->loop) && !comes_out_even(job, first, job->cuts[first])) exchange_first_two(job);
}

static bool is_cut_by_owner(const hd_job *job) {
  for (int d = 0; d < job->loop->rank; d++)
    if (job->cuts[d] > 1 && !(job->loop->owners >> d & 1)) return false;
  return job->loop->owners != 0;
}

static void run_part(const hd_job *job, hd_worker *worker, int thread, int64_t part, void *carried) {
  const hd_box *box = job->box;
  int64_t lo[HD_BOX_RANK] = {0}, hi[HD_BOX_RANK] = {0};
  for (int place = job->loop->rank - 1; place >= 0; place--) {
    const int d = job->order[place];
    const int64_t cuts = job->cuts[d], which = part % cuts, each = job->grains[d] / cuts, extra = job->grains[d] % cuts;
    /* The longer parts are spread out, so that runs of parts come out even too. */
    const int64_t first = which * each + which * extra / cuts, next = (which + 1) * each + (which + 1) * extra / cuts;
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

/* Work stealing. A thread starts on the same share in every call, and so finds its data in its own cache. */
static void take_parts(const hd_job *job, int thread) {
  const int count = (int)least(job->threads, MOST_SHARES), home = thread % count;
  const int64_t start = job->loop->pace ? nanoseconds_now() : 0;
  int64_t stop = start;
  for (int turn = 0; turn < count; turn++) {
    part_share *share = &job->shares[home + turn < count ? home + turn : home + turn - count];
    if (turn > 0 && __atomic_load_n(&share->next, __ATOMIC_RELAXED) >= share->end) continue;
    for (int64_t part; (part = __atomic_fetch_add(&share->next, 1, __ATOMIC_RELAXED)) < share->end;)
      run_part(job, job->loop->workers[job->isa], thread, part, fresh_copy(job, part));
    if (job->loop->pace) stop = nanoseconds_now();
  }
  if (job->loop->pace) __atomic_fetch_add(&job->shares[home].nanoseconds, stop - start, __ATOMIC_RELAXED);
}

static void run_parts(void *context, int thread, int team) {
  const hd_job *job = context;
  hd_worker *worker = job->loop->workers[job->isa];
  const int64_t threads = least(job->threads, team);
  hd_copies *const copies = job->task.copies;
  if (thread >= threads) return;
  if (copies && thread > 0) hd_start_copies(copies, thread);
  if (job->shares) {
    take_parts(job, thread);
  } else {
    const int64_t end = hd_share_start(job->parts, thread + 1, threads);
    for (int64_t part = hd_share_start(job->parts, thread, threads); part < end; part++)
      run_part(job, worker, thread, part, fresh_copy(job, part));
  }
  if (copies && thread == 0) copies->threads = (int)threads;
  if (copies) hd_finish_copies(copies, thread);
}

/* Returns the nanoseconds of work, if the loop is timed. One that `seems_short` starts in the calling thread, until it
 * proves to be worth more. */
static int64_t run_uneven(hd_job *job, bool seems_short) {
  const int64_t start = seems_short ? nanoseconds_now() : 0, batch = (job->parts + PARTS_ALONE - 1) / PARTS_ALONE;
  int64_t done = 0, nanoseconds = 0;
  while (seems_short && done < job->parts && nanoseconds < NANOSECONDS_ALONE) {
    for (const int64_t end = least(job->parts, done + batch); done < end; done++)
      run_part(job, job->loop->workers[job->isa], 0, done, fresh_copy(job, done));
    nanoseconds = nanoseconds_now() - start;
  }
  if (done == job->parts) return nanoseconds;

  part_share shares[MOST_SHARES];
  const int64_t count = least(job->threads, MOST_SHARES), left = job->parts - done;
  for (int64_t k = 0; k < count; k++)
    shares[k] = (part_share){done + hd_share_start(left, k, count), done + hd_share_start(left, k + 1, count), 0};
  job->shares = shares;
  hd_parallel(run_parts, job);
  job->shares = NULL;
  for (int64_t k = 0; k < count; k++) nanoseconds += shares[k].nanoseconds;
  return nanoseconds;
}

/* A scan has these copies for each thread. Its rounds take turns with the first two, so one barrier a round will do. */
enum { SCAN_SUMS = 0, SCAN_REPLAYS = 2, SCAN_RUNNING = 4, SCAN_COPIES };

static int64_t scan_slot(const hd_job *job, int kind, int64_t round) { return (kind + round % 2) * job->threads; }

static void join_replays(const hd_job *job, int64_t round) {
  const int64_t count = job->loop->join ? least(job->threads, job->parts - round * job->threads) : 0;
  for (int64_t b = 0; b < count; b++)
    job->loop->join(job->total, copy_of(job, scan_slot(job, SCAN_REPLAYS, round) + b));
}

/* In rounds of one block a thread: sum the blocks, and replay each from the running total, which every thread keeps. */
static void run_scan(void *context, int thread, int team) {
  const hd_job *job = context;
  const hd_loop *loop = job->loop;
  const int64_t width = job->threads;
  void *running = job->total;
  if (thread > 0 && thread < width)
    running = memcpy(copy_of(job, scan_slot(job, SCAN_RUNNING, 0) + thread), job->total, loop->carried_bytes);
  for (int64_t round = 0; round * width < job->parts; round++) {
    const int64_t first = round * width, count = thread < width ? least(width, job->parts - first) : 0;
    const int64_t sums = scan_slot(job, SCAN_SUMS, round), replays = scan_slot(job, SCAN_REPLAYS, round);
    for (int64_t b = thread; b < count; b += team)
      run_part(job, loop->totals[job->isa], thread, first + b, fresh_copy(job, sums + b));
    hd_thread_barrier(team);
    if (thread == 0 && round > 0) join_replays(job, round - 1);
    for (int64_t b = 0; b < count; b++) {
      if (b % team == thread) loop->advance(fresh_copy(job, replays + b), running);
      loop->advance(running, copy_of(job, sums + b));
    }
    for (int64_t b = thread; b < count; b += team)
      run_part(job, loop->workers[job->isa], thread, first + b, copy_of(job, replays + b));
  }
}

/* A number of parts, no fewer than `count`, that comes out even on most machines. */
static int64_t evened(int64_t count) {
  int64_t unit = 1;
  while (unit < least(count, FEWEST_PARTS)) unit *= 2;
  return (count + unit - 1) / unit * unit;
}

static int64_t wanted_parts(hd_job *job, double work, double indices, double bytes) {
  const hd_loop *loop = job->loop;
  const int64_t slices = job->task.slices - job->task.slice;
  if (slices) return slices % job->threads == 0 || slices >= PARTS_PER_THREAD * job->threads ? 1 : job->threads;
  const int64_t worthwhile = work < HD_SMALL_WORK ? 1 : (int64_t)(work < 1e15 ? 2 * work / HD_SMALL_WORK : 1e9);
  if (loop->advance) {
    const int64_t blocks = 1 + (int64_t)(bytes / SCAN_BLOCK_BYTES + work / (50 * HD_SMALL_WORK));
    return evened(least(worthwhile, blocks));
  }
  if (loop->join) {
    const int64_t fitting = MOST_CARRIED_BYTES / (int64_t)loop->carried_bytes;
    int64_t parts = fitting < FEWEST_PARTS ? FEWEST_PARTS : MOST_PARTS;
    /* A power of two comes out even on most machines. */
    while (parts > FEWEST_PARTS && (double)parts * loop->part_size > indices) parts /= 2;
    while (parts > SHORT_PARTS && !loop->uneven && parts * PARTS_PER_THREAD > worthwhile) parts /= 2;
    /* Small totals cost little, and with too few parts some threads would fetch what others have in their caches. */
    const bool is_light = worthwhile > 1 && !job->workspace_bytes && loop->carried_bytes <= HD_LINE_BYTES;
    const int64_t most = is_light && worthwhile < FEWEST_PARTS ? FEWEST_PARTS : worthwhile;
    while (parts > most || (parts > fitting && parts > FEWEST_PARTS)) parts /= 2;
    return parts;
  }
  /* The whole team starts anyway, and a thread that has the same part of every loop keeps its data in its cache. */
  const bool is_free = worthwhile > 1 && !job->workspace_bytes;
  const int64_t threads = least(job->threads, is_free ? worthwhile * PARTS_PER_THREAD : worthwhile);
  if (!loop->uneven && has_second_choice(loop) && !comes_out_even(job, loop->order[0], threads) &&
      comes_out_even(job, loop->order[1], threads)) {
    exchange_first_two(job);
    return threads;
  }
  const int64_t first = job->grains[loop->order[0]];
  if (threads == 1 || (!loop->uneven && (first % threads == 0 || first >= PARTS_PER_THREAD * threads))) return threads;
  return least(worthwhile > threads ? worthwhile : threads, threads * PARTS_PER_THREAD * (loop->uneven ? 2 : 1));
}

/* Each thread lists its copies in the gap after its workspace. */
static void open_copies(hd_job *job, hd_copies *copies) {
  copies->lists = job->task.workspace + job->workspace_bytes - WORKSPACE_GAP;
  copies->apart = job->workspace_bytes;
  copies->threads = 1; /* until the others start */
  copies->parts_each = job->parts / job->threads * (job->loop->pace ? LONG_LISTS : 1);
  hd_start_copies(copies, 0);
  job->task.copies = copies;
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
  job.task.alone = job.threads == 1 || is_cut_by_owner(&job);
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

  const int64_t copies = loop->advance ? SCAN_COPIES * (int64_t)job.threads : job.parts;
  if (job.identity) HD_TRY(hd_call_workspace(call, HD_SLOT_COPIES, job.carried_bytes * (size_t)copies, &memory));
  job.carried = memory;
  hd_copies kept;
  if (all_workspaces && job.threads > 1 && !loop->advance) open_copies(&job, &kept);
  hd_parallel_body *body = loop->advance ? run_scan : run_parts;
  if (job.threads == 1) {
    body(&job, 0, 1);
  } else if (loop->uneven && !loop->advance) {
    pace = (hd_pace)((double)(run_uneven(&job, seems_short) + 1) / indices);
    if (timed) __atomic_store(loop->pace, &pace, __ATOMIC_RELAXED);
  } else {
    hd_parallel(body, &job);
  }
  if (job.threads > 1 && !seems_short) call->has_spread = call->has_region;
  if (job.task.copies) hd_add_copies(&kept);
  if (loop->advance) {
    join_replays(&job, (job.parts - 1) / job.threads);
    return HD_OK;
  }
  for (int64_t part = 0; loop->join && part < job.parts; part++) __builtin_prefetch(copy_of(&job, part));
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
    job.order[d] = loop->order[d];
    indices *= (double)steps(box, d);
  }
  double bytes = loop->bytes_per_index * indices;
  for (int i = 0; !loop->bytes_per_index && i < call->count; i++)
    bytes += (double)call->operands[i].array->size * (double)call->operands[i].array->type->element_size;
  if (workspace_bytes < 0) return hd_call_fail(call, HD_ERR_MEMORY, "its scratch is too large");
  job.threads = hd_max_threads();
  if (work < HD_SMALL_WORK && !workspace_bytes && hd_follows_large_loops(call, loop, indices)) {
    work = HD_SMALL_WORK;
    if (!call->has_spread) job.threads = 1;
  }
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
    if (call->fault->raised) return HD_OK; /* the caller reports it; some partial sums are missing */
    job.task.slice = job.task.slices;
    const bool is_dear_to_fetch = partials * loop->partial_bytes >= FETCHED_BYTES;
    work = is_dear_to_fetch && partials < HD_SMALL_WORK ? HD_SMALL_WORK : partials;
  }
  return run_job(call, &job, work, indices, bytes);
}
