# make run EXAMPLE=weather_mpi PROCESSES=4
packages.run := gfortran mpich libmpich-dev
PROCESSES ?= 2
ARGS ?= $(BUILD)/vapour.npy
EXAMPLE_LAUNCHER = mpiexec -n $(PROCESSES)
$(BUILD)/bin/weather_mpi: specs/weather_mpi/weather.f90 $(BUILD)/gen/weather_mpi/.generated
	@mkdir -p $(@D) $@.work
	$(HEDDLE) gen specs/weather_mpi/weather_mpi.lua -o $@.work --fortran --prune
	cd $@.work && mpicc $(CFLAGS) -DHD_MPI -c *.c
	mpifort -O2 -J $@.work $@.work/*.f90 $< $@.work/*.o -o $@
