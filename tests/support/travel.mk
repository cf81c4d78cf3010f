# The Makefile of the folder that `make travel` writes. It needs make, cc and nvcc.
#
# make                                       the tests and examples on the GPU
# make RUNS="memcheck racecheck synccheck"   under compute-sanitizer
# make RUNS="generic avx2 avx512 debug"      on this host's CPU
# make ONLY="kernels/teams specs"            only the programs whose names start so

BUILD ?= build
GENERATED := generated
JOINED := generated/runtime
CHECK_INCLUDES := -Icheck
CHECK_LIBS := check/libcheck_pic.a check/libsubunit.a -lrt -lpthread
RUNS ?= cuda

# This host's compilers may know warnings that those at home do not.
WERROR :=

.PHONY: test
test:
	$(call run_tests,$(RUNS))

include tests/toolchain.mk tests/programs.mk
