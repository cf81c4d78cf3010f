# These flags reach the compile step too, where clang would call them unused.
flags.runtime/allocation := -Wno-unused-command-line-argument \
  $(foreach name,malloc calloc strdup posix_memalign free mmap munmap,-Wl,--wrap=$(name))
# The CUDA library is linked statically, and would be counted too.
skip.runtime/allocation := cuda $(GPU_TOOLS)
# With several host threads and streams, racecheck never returns from a cudaStreamSynchronize.
skip.runtime/calls := racecheck
# These are about the host's threads, and the sanitizers take over SIGFPE and forbid threads after a fork.
skip.runtime/openmp := debug asan tsan cuda $(GPU_TOOLS)
flags.runtime/openmp := -frounding-math -Itests/runtime
# These reach the CUDA runtime from C++, and gpus needs the emulator's several GPUs.
cover.emulated += runtime/gpus runtime/statements
$(BUILD)/emulated/obj/tests/runtime/%.cpp.o: INCLUDES += -Itests/emulator -Wno-unknown-pragmas
skip.runtime/gpus := $(filter-out emulated,$(ALL_RUNS))
