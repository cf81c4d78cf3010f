# For make run. A project of your own would start from the CMakeLists.txt here.
packages.run := gfortran
$(BUILD)/bin/fortran_solver: specs/fortran_solver/solver.f90 $(BUILD)/gen/fortran_solver/.generated
	@mkdir -p $(@D) $@.work
	$(HEDDLE) gen specs/fortran_solver/fortran_solver.lua -o $@.work --fortran --prune
	cd $@.work && $(CC) $(CFLAGS) -fopenmp -c *.c
	gfortran -O2 -fopenmp -J $@.work $@.work/*.f90 $< $@.work/*.o -o $@
