/* Teams on the reference target. Every member is a coroutine with a stack of its own, and a barrier hands the thread
 * to the next member, so a team kernel runs exactly as it is written. Only reference builds include this. */
#ifndef HD_REFERENCE_H
#define HD_REFERENCE_H

#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include "hd_call.h"

typedef struct hd_league hd_league;

/* A barrier of a team, or of one of its warps. */
typedef struct hd_gate {
  int waiting;
  int64_t openings;
} hd_gate;

typedef struct hd_member {
  ucontext_t context;
  hd_gate warp_gate;   /* of the warp that this member leads */
  const hd_gate *gate; /* where it waits, until that has opened more often than `openings` */
  int64_t openings;
  bool finished;
} hd_member;

struct hd_league {
  /* Set by the kernel. */
  void (*body)(hd_league *league, int64_t member);
  void *args;
  int64_t size;
  int members, warp, scratch_count;
  size_t stack_bytes; /* 0 if the body never waits, so that members need no stacks */
  bool reverse;       /* run the teams, and the members between barriers, last to first */

  hd_fault *fault;
  int64_t index;
  int running;
  hd_member *team;
  hd_gate team_gate;
  ucontext_t scheduler;
  struct hd_scratch {
    void *memory;
    int64_t owner;
  } * scratch;
};

static __thread hd_league *hd_running_league;

/* Waits for the rest of the running member's team, or warp. */
static inline void hd_league_barrier(hd_league *league, bool whole_team) {
  hd_member *self = &league->team[league->running];
  hd_gate *gate = whole_team ? &league->team_gate : &(self - league->running % league->warp)->warp_gate;
  self->gate = gate;
  self->openings = gate->openings;
  if (++gate->waiting == (whole_team ? league->members : league->warp)) {
    gate->waiting = 0;
    gate->openings++;
  }
  swapcontext(&self->context, &league->scheduler);
}

/* The memory of one `scratch` declaration. Each team finds it full of ones (NaN, or -1). Null after a fault. */
static inline void *hd_league_scratch(hd_league *league, int number, int64_t count, size_t element_bytes) {
  struct hd_scratch *scratch = &league->scratch[number];
  const size_t elements = count > 0 ? (size_t)count : 1;
  if (!scratch->memory) scratch->memory = calloc(elements, element_bytes);
  if (!scratch->memory)
    hd_fault_raise(league->fault, HD_ERR_MEMORY, "no memory for a team's scratch", -1, 0, 0, 0);
  else if (scratch->owner != league->index + 1)
    memset(scratch->memory, 0xff, elements * element_bytes);
  scratch->owner = league->index + 1;
  return scratch->memory;
}

/* The memory of an iteration's local array, likewise full of ones. */
static inline void *hd_reference_local(hd_call *call, int slot, int64_t bytes) {
  void *memory = NULL;
  if (hd_call_local(call, slot, (size_t)(bytes > 0 ? bytes : 1), &memory) == HD_OK)
    return memset(memory, 0xff, (size_t)bytes);
  hd_fault_raise(call->fault, HD_ERR_MEMORY, "no memory for a local array", HD_FAULT_TEXT, 0, 0, 0);
  return NULL;
}

static inline void hd_member_run(void) {
  hd_league *league = hd_running_league;
  const int member = league->running;
  league->body(league, member);
  league->team[member].finished = true;
}

static inline void hd_member_start(hd_league *league, hd_member *member, char *stack) {
  ucontext_t *context = &member->context;
  member->warp_gate.waiting = 0;
  member->gate = NULL;
  member->finished = false;
  if (!stack) return;
  context->uc_link = &league->scheduler;
  context->uc_stack.ss_sp = stack;
  context->uc_stack.ss_size = league->stack_bytes;
  makecontext(context, hd_member_run, 0);
}

/* Gives each member that can go on one turn. Returns how many had one. */
static inline int hd_team_round(hd_league *league) {
  int turns = 0;
  for (int turn = 0; turn < league->members && !league->fault->raised; turn++) {
    league->running = league->reverse ? league->members - 1 - turn : turn;
    hd_member *member = &league->team[league->running];
    if (member->finished || (member->gate && member->gate->openings == member->openings)) continue;
    if (league->stack_bytes)
      swapcontext(&league->scheduler, &member->context);
    else
      hd_member_run();
    turns++;
  }
  return turns;
}

/* On its own, since compilers assume that getcontext returns twice. */
static __attribute__((noinline, unused)) void hd_member_create(hd_member *member) { getcontext(&member->context); }

static inline void hd_team_run(hd_league *league, char *stacks) {
  for (int member = 0; member < league->members; member++)
    hd_member_start(league, &league->team[member], stacks ? stacks + (size_t)member * league->stack_bytes : NULL);
  while (hd_team_round(league) > 0) continue;
  for (int member = 0; member < league->members; member++)
    if (!league->team[member].finished)
      hd_fault_raise(league->fault, HD_ERR_STATE, "a race left part of a team waiting at a barrier", -1, 0, 0, 0);
}

/* Runs the teams one after another. A failure is left in the call's fault. */
static inline hd_status hd_league_run(hd_call *call, hd_league *league) {
  league->fault = call->fault;
  league->team = calloc((size_t)league->members, sizeof *league->team);
  league->scratch = calloc((size_t)league->scratch_count + 1, sizeof *league->scratch);
  char *stacks = league->stack_bytes ? malloc((size_t)league->members * league->stack_bytes) : NULL;
  const bool allocated = league->team && league->scratch && (stacks || !league->stack_bytes);
  if (allocated) {
    hd_running_league = league;
    for (int member = 0; stacks && member < league->members; member++) hd_member_create(&league->team[member]);
    for (int64_t turn = 0; turn < league->size && !league->fault->raised; turn++) {
      league->index = league->reverse ? league->size - 1 - turn : turn;
      hd_team_run(league, stacks);
    }
    hd_running_league = NULL;
    for (int number = 0; number < league->scratch_count; number++) free(league->scratch[number].memory);
  }
  free(stacks);
  free(league->scratch);
  free(league->team);
  return allocated ? HD_OK : hd_call_fail(call, HD_ERR_MEMORY, "no memory for a team of %d", league->members);
}

#endif
