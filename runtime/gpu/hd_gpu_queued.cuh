/* Queued loops: the host starts the launches of later turns without waiting for the totals of earlier ones. The serial
 * code that needs those runs in *steps* of one thread. Those that may end the loop have numbers, and tell the host how
 * far the GPU has come. */
#ifndef HD_GPU_QUEUED_CUH
#define HD_GPU_QUEUED_CUH

#include "hd_gpu_launch.cuh"

/* The numbers go on from loop to loop, so that a step of a call that has failed cannot be taken for a later one. */
static inline int64_t hd_steps_so_far(const hd_call *call) { return call->fault->steps.queued; }
static inline int64_t hd_next_step(hd_call *call) { return ++call->fault->steps.queued; }

HD_DEVICE void hd_pass_step(hd_fault *fault, int64_t step) { fault->steps.passed = step; }
HD_DEVICE void hd_stop_at_step(hd_fault *fault, int64_t step) { fault->steps.stopped = step; }

/* Whether a step has ended the loop that began after step `before`. */
static inline bool hd_has_stopped(const hd_call *call, int64_t before) { return call->fault->steps.stopped > before; }

/* Keeps the host one step ahead and no more, since what it queues past the loop's end takes time to do nothing. */
static inline hd_status hd_follow_steps(hd_call *call, int64_t before) {
  const hd_steps &steps = call->fault->steps;
  const int64_t wanted = steps.queued - 1;
  for (unsigned asked = 1; !hd_has_failed(call->fault); asked++) {
    if (wanted <= before || steps.passed >= wanted || hd_has_stopped(call, before)) return HD_OK;
    /* An error of the device's own shows only in the stream. */
    if (asked % (1 << 16) == 0 && cudaStreamQuery(hd_stream(call)) != cudaErrorNotReady) break;
  }
  return hd_call_wait(call);
}

#endif
