/* How processes come to one verdict on a collective call. Private to the runtime. */
#ifndef HD_AGREEMENT_H
#define HD_AGREEMENT_H

#include "hd_internal.h"

#ifdef HD_MPI

#include "hd_mpi.h"

/* What a process brings to a collective step. */
typedef struct hd_vote {
  const char *operation; /* the public function */
  int64_t instance;      /* tells apart calls of one function that must not pair up */
  hd_status status;
  bool is_echo;          /* the failure only follows from an earlier one, which is spreading already */
  uint64_t digest;       /* of the arguments that must be the same everywhere */
  const char *arguments; /* what those are, for the message */
} hd_vote;

/* A vote as it is compared between processes. */
typedef struct hd_terms {
  uint64_t operation, arguments;
} hd_terms;

/* A failure on its way to other processes. */
typedef struct hd_refusal {
  int64_t call; /* in the count of the grid's calls */
  int process;  /* HD_NO_CULPRIT where processes differ */
  hd_status status;
  char message[900];
} hd_refusal;

enum { HD_NO_CULPRIT = INT32_MAX };

uint64_t hd_digest(uint64_t digest, const void *bytes, size_t count);
hd_terms hd_terms_of(const hd_vote *vote);

/* The refusal for this thread's latest failure. */
hd_refusal hd_refusal_here(int process, hd_status status);
/* The refusal for terms that differ: in the operation, or else in the arguments. */
hd_refusal hd_refusal_between(const hd_vote *vote, bool in_operation);
/* Makes a refusal this thread's latest failure. */
hd_status hd_refusal_report(const hd_refusal *refusal, const char *context);
/* The status for one of MPI's error codes. */
hd_status hd_mpi_status(int error, const char *action);

/* HD_OK if every process says so on the same terms; otherwise the same failure everywhere. It is an MPI_Allreduce, so
 * every process must be certain to come. */
hd_status hd_agree(MPI_Comm comm, const hd_vote *vote);

#endif

#endif
