# make run EXAMPLE=heat_mpi PROCESSES=4
packages.run := mpich libmpich-dev
PROCESSES ?= 2
ARGS ?= 64 40 $(BUILD)/heat.npy
EXAMPLE_COMPILER = mpicc $(CFLAGS) -DHD_MPI
EXAMPLE_LAUNCHER = mpiexec -n $(PROCESSES)
