// MPICH spins while it waits, which is slow when processes outnumber cores. Through MPI's profiling interface, these
// forms of the two commonest waits give the core away instead.
#define _POSIX_C_SOURCE 200809L
#include <mpi.h>
#include <sched.h>

int MPI_Waitall(int count, MPI_Request array_of_requests[], MPI_Status array_of_statuses[]) {
  for (int done = 0;; sched_yield()) {
    const int error = PMPI_Testall(count, array_of_requests, &done, array_of_statuses);
    if (done || error != MPI_SUCCESS) return error;
  }
}

long allreduces;

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm) {
  MPI_Request request;
  MPI_Status status;
  allreduces++;
  const int error = PMPI_Iallreduce(sendbuf, recvbuf, count, datatype, op, comm, &request);
  return error == MPI_SUCCESS ? MPI_Waitall(1, &request, &status) : error;
}
