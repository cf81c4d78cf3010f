/* Brings all the processes of a communicator to one verdict, and words the refusals that pass between them. */
#include "hd_agreement.h"

#ifdef HD_MPI

#include <stdio.h>
#include <string.h>

/* FNV-1a */
uint64_t hd_digest(uint64_t digest, const void *bytes, size_t count) {
  for (size_t i = 0; i < count; i++) digest = (digest ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3U;
  return digest;
}

hd_terms hd_terms_of(const hd_vote *vote) {
  return (hd_terms){hd_digest((uint64_t)vote->instance + 1, vote->operation, strlen(vote->operation)), vote->digest};
}

HD_COLD hd_refusal hd_refusal_here(int process, hd_status status) {
  hd_refusal refusal = {.process = process, .status = status};
  snprintf(refusal.message, sizeof refusal.message, "process %d: %.860s", process, hd_last_error());
  return refusal;
}

HD_COLD hd_refusal hd_refusal_between(const hd_vote *vote, bool in_operation) {
  if (in_operation) return (hd_refusal){0, HD_NO_CULPRIT, HD_ERR_STATE, "another process is in a different call"};
  hd_refusal refusal = {.process = HD_NO_CULPRIT, .status = HD_ERR_ARGUMENT};
  snprintf(refusal.message, sizeof refusal.message, "the processes differ in %s", vote->arguments);
  return refusal;
}

HD_COLD hd_status hd_refusal_report(const hd_refusal *refusal, const char *context) {
  return hd_fail(refusal->status, "%s: %s", context, refusal->message);
}

hd_status hd_mpi_status(int error, const char *action) {
  if (error == MPI_SUCCESS) return HD_OK;
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(error, text, &length);
  return hd_fail(HD_ERR_IO, "cannot %s: %.*s", action, length, text);
}

/* Gives everyone the failure of the lowest process that has one. */
static HD_COLD hd_status share_failure(MPI_Comm comm, const hd_vote *vote) {
  int process;
  MPI_Comm_rank(comm, &process);
  hd_refusal refusal = hd_refusal_here(process, vote->status);
  int first = vote->status == HD_OK ? HD_NO_CULPRIT : process;
  int error = MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, comm);
  if (error == MPI_SUCCESS) error = MPI_Bcast(&refusal, sizeof refusal, MPI_BYTE, first, comm);
  HD_TRY(hd_mpi_status(error, "reach the other processes"));
  return hd_refusal_report(&refusal, vote->operation);
}

HD_COLD hd_status hd_agree(MPI_Comm comm, const hd_vote *vote) {
  /* One AND decides it all: a word is the same everywhere if each bit survives in it or in its complement. */
  const hd_terms terms = hd_terms_of(vote);
  uint64_t all[] = {vote->status == HD_OK, terms.operation, ~terms.operation, terms.arguments, ~terms.arguments};
  const int error = MPI_Allreduce(MPI_IN_PLACE, all, sizeof all / sizeof *all, MPI_UINT64_T, MPI_BAND, comm);
  HD_TRY(hd_mpi_status(error, "reach the other processes"));
  if (!all[0]) return share_failure(comm, vote);
  const bool other_operation = ~(all[1] | all[2]) != 0, other_arguments = ~(all[3] | all[4]) != 0;
  if (!other_operation && !other_arguments) return HD_OK;
  const hd_refusal refusal = hd_refusal_between(vote, other_operation);
  return hd_refusal_report(&refusal, vote->operation);
}

#endif
