/* This process's place in a parallel job, as its launcher tells it. The environment has it before MPI_Init, and in a
 * build without MPI. */
#include "hd_internal.h"

#include <stdlib.h>

/* The first of some variables that holds a number, or -1. */
static int first_number(const char *const names[]) {
  for (; *names; names++) {
    const char *text = getenv(*names);
    char *end = NULL;
    const long number = text ? strtol(text, &end, 10) : -1;
    if (number >= 0 && number <= INT32_MAX && end != text && !*end) return (int)number;
  }
  return -1;
}

/* Slurm comes last, and only for the tasks of srun: a batch script has its variables too, and may run mpiexec. */
static int rank_from(const char *const names[], const char *slurm_name) {
  const int rank = first_number(names);
  if (rank >= 0 || first_number((const char *[]){"SLURM_STEP_NUM_TASKS", NULL}) < 2) return rank;
  return first_number((const char *[]){slurm_name, NULL});
}

int hd_rank_in_job(void) {
  static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK",
                                      "PALS_RANKID",          "FLUX_TASK_RANK",      NULL};
  return rank_from(names, "SLURM_PROCID");
}

int hd_rank_on_node(void) {
  static const char *const names[] = {"OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                      "PALS_LOCAL_RANKID",          "FLUX_TASK_LOCAL_ID",        NULL};
  return rank_from(names, "SLURM_LOCALID");
}
