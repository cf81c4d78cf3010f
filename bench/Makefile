# Builds and runs the benchmark programs from generated sources, with no Lua. bench.mk calls it, and it travels to other
# hosts with `make bench-pack`. There, `make -j16` runs the GPU's rows and then the sweep over CPU threads.
#
#   make programs|run  DEVICE=cpu|cuda  ISA=avx2|avx512|generic|neon  ONLY="family ..."  ROWS=word,word  PEERS=0

HERE := $(patsubst %/,%,$(dir $(lastword $(MAKEFILE_LIST))))
-include $(HERE)/packed.mk
GENERATED ?= $(HERE)/generated
RUNTIME_DIR ?= $(HERE)/runtime
OUT ?= $(HERE)/out
NVCC ?= $(shell command -v nvcc || command -v /usr/local/cuda/bin/nvcc)
CUDA_ARCH ?= native

include $(HERE)/families.mk

.PHONY: everything product programs run
.SECONDARY:
.SECONDEXPANSION:
.DELETE_ON_ERROR:

# Both builds end before anything is timed, and a family that fails to build does not stop the others.
everything: build-cuda build-cpu
	@status=0; \
	$(MAKE) -s -C $(HERE) run DEVICE=cuda || status=1; \
	$(if $(filter threads,$(CHOSEN)),$(MAKE) -s -C $(HERE) run DEVICE=cpu ONLY=threads ROW_SECONDS=0.05 || status=1;) \
	cat $(OUT)/*/results/*.jsonl >$(HERE)/results.jsonl; exit $$status
build-cuda:
	-@$(MAKE) -s -k -C $(HERE) programs DEVICE=cuda
build-cpu:
	-@$(if $(filter threads,$(CHOSEN)),$(MAKE) -s -k -C $(HERE) programs DEVICE=cpu ONLY=threads)

# One instruction set for Heddle and every peer.
PEER_FLAGS.avx2 := -march=native -mno-avx512f
PEER_FLAGS.avx512 := -march=native -mprefer-vector-width=512
PEER_FLAGS.neon := -mcpu=native
LIBRARY_TARGETS.avx2 := OPENBLAS_CORETYPE=Haswell LIBXSMM_TARGET=hsw
LIBRARY_TARGETS.avx512 := OPENBLAS_CORETYPE=SkylakeX LIBXSMM_TARGET=skx
LIBRARY_TARGETS.generic := OPENBLAS_CORETYPE=Nehalem LIBXSMM_TARGET=sse
$(if $(filter $(ISA),generic $(HOST_ISAS)),,$(error ISA=$(ISA): this machine runs $(HOST_ISAS) generic))

DIR := $(OUT)/$(CONFIG)
# What holds nothing of Heddle, and so serves two checkouts.
SHARED ?= $(OUT)
PEER_DIR := $(SHARED)/$(CONFIG)/peers
# Heddle's own objects are the same for every instruction set.
PRODUCT := $(OUT)/heddle-$(DEVICE)
DEFINES := $(if $(filter cuda,$(DEVICE)),-DHD_CUDA)
PRODUCT_CC := $(CC) -std=c11 -O2 -fopenmp $(DEFINES) $(if $(DEFINES),-DHD_GENERIC_ONLY) -I$(RUNTIME_DIR)
PRODUCT_NVCC := $(NVCC) -O2 -arch=$(CUDA_ARCH) -DHD_CUDA -Xcompiler -fopenmp -I$(RUNTIME_DIR)
INCLUDES := $(DEFINES) -D_GNU_SOURCE -I$(HERE)/harness -I$(HERE)/peers
WARNINGS := -Wall -Wextra -Wno-missing-field-initializers
HARNESS_CC := $(CC) -std=gnu11 -O2 -fopenmp $(WARNINGS) $(INCLUDES) -I$(RUNTIME_DIR)
PEER_OPTIONS := -O3 $(PEER_FLAGS.$(ISA)) -fno-math-errno -fno-trapping-math -fopenmp $(WARNINGS) $(INCLUDES)
PEER_CC := $(CC) -std=gnu11 $(PEER_OPTIONS)
PEER_NVCC := $(NVCC) -O3 -arch=$(CUDA_ARCH) --extended-lambda -Xcompiler -Wall,-Wextra $(INCLUDES)
PEER_CXX := $(CXX) -std=gnu++17 $(PEER_OPTIONS)
SUITE_NVCC := $(PEER_NVCC) -std=c++17 -Xcompiler -Wno-missing-field-initializers -x cu
SUITE_CXX := $(if $(filter cuda,$(DEVICE)),$(SUITE_NVCC),$(PEER_CXX)) -I$(RUNTIME_DIR) -I$(HERE)/suite
KOKKOS_INCLUDE ?= /usr/include/trilinos
KOKKOS_CXX := $(CXX) -std=c++17 -O3 $(PEER_FLAGS.$(ISA)) -isystem $(KOKKOS_INCLUDE)
DEPEND = -MMD -MP -MF $@.d

# The objects behind each name in a family's list of peers; none where the library is not installed.
library = $(filter /%,$(shell $(CC) -print-file-name=$1))
ifeq ($(DEVICE),cuda)
  objects.vector := cublas
  objects.blas := cublas
  objects.batch := cublas
  objects.scan := cub
  objects.sort := cub_sort
  objects.spmv := cusparse
  libraries.cublas := -lcublas
  libraries.cusparse := -lcusparse
  LINK := $(NVCC) -arch=$(CUDA_ARCH) -Xcompiler -fopenmp
else
  objects.vector := plain_cpu
  objects.scan := plain_cpu
  objects.sort := stable_sort
  libraries.stable_sort := -lstdc++
  objects.blas := $(if $(call library,libopenblas.so),openblas)
  objects.batch := $(if $(and $(objects.blas),$(call library,libxsmm.a)),xsmm)
  objects.kokkos := $(if $(call library,libtrilinos_kokkoscore.so),kokkos_stream_heat)
  objects.kokkos_teams := $(if $(objects.kokkos),kokkos_stream_heat kokkos_mass)
  libraries.openblas := -lopenblas
  libraries.xsmm := -lxsmm -lopenblas -ldl -lpthread
  libraries.kokkos_stream_heat := -ltrilinos_kokkoscore -lstdc++
  LINK := $(CC) -fopenmp
endif
objects.teams := plain_teams
objects.functions := plain_functions
objects.second := plain_second
peer_objects = $(sort plain $(foreach peer,$(peers.$1),$(objects.$(peer))))

CUDA_ONLY = $(if $(filter cuda,$(DEVICE)),$1)
RUNTIME_SOURCES := $(wildcard $(RUNTIME_DIR)/*.c $(call CUDA_ONLY,$(RUNTIME_DIR)/*.cu))
RUNTIME_OBJECTS := $(patsubst $(RUNTIME_DIR)/%,$(PRODUCT)/runtime/%.o,$(RUNTIME_SOURCES))
HARNESS_OBJECTS := $(patsubst %,$(DIR)/harness/%.o,race row results) $(PEER_DIR)/device_$(DEVICE).o
stem = $(PRODUCT)/$1/$(notdir $1)
spec_objects = $(foreach spec,$1,$(call CUDA_ONLY,$(call stem,$(spec))_cuda.cu.o) $(call stem,$(spec)).c.o)
family_objects = $(patsubst %,$(DIR)/%.o, \
  $(if $(folder.$1),suite/trial $(specs.$1),$(addprefix families/,$1 $(borrows.$1))))

product: $(RUNTIME_OBJECTS) $(foreach family,$(FAMILIES),$(call spec_objects,$(specs.$(family))))
programs: $(FAMILIES:%=$(DIR)/bin/%)

$(DIR)/bin/%: $$(call spec_objects,$$(specs.$$*)) $$(addprefix $(PEER_DIR)/,$$(addsuffix .o,$$(call peer_objects,$$*))) \
    $(DIR)/main/%.o $$(call family_objects,$$*) $(HARNESS_OBJECTS) $(RUNTIME_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) $^ $(foreach object,$(call peer_objects,$*),$(libraries.$(object))) $(if $(folder.$*),-lstdc++) -lm -o $@

# $(call compile,OBJECT_PATTERN,SOURCE_PATTERN,COMMAND)
define compile
$1: $2
	@mkdir -p $$(@D)
	$3 $$(DEPEND) -c $$< -o $$@
endef
$(eval $(call compile,$(PRODUCT)/runtime/%.c.o,$(RUNTIME_DIR)/%.c,$(PRODUCT_CC)))
$(eval $(call compile,$(PRODUCT)/runtime/%.cu.o,$(RUNTIME_DIR)/%.cu,$(PRODUCT_NVCC)))
$(eval $(call compile,$(PRODUCT)/%.c.o,$(GENERATED)/%.c,$(PRODUCT_CC)))
$(eval $(call compile,$(PRODUCT)/%.cu.o,$(GENERATED)/%.cu,$(PRODUCT_NVCC)))
$(eval $(call compile,$(DIR)/harness/%.o,$(HERE)/harness/%.c,$(HARNESS_CC)))
$(eval $(call compile,$(PEER_DIR)/%.o,$(HERE)/harness/%.c,$(HARNESS_CC)))
$(eval $(call compile,$(PEER_DIR)/%.o,$(HERE)/harness/%.cu,$(PEER_NVCC)))
$(eval $(call compile,$(DIR)/main/%.o,$(HERE)/harness/main.c,$(HARNESS_CC) -DFAMILY=$$*))
$(eval $(call compile,$(DIR)/families/%.o,$(HERE)/families/%.c,$(HARNESS_CC) $$(addprefix -I$(GENERATED)/,$$(specs.$$*))))
$(eval $(call compile,$(PEER_DIR)/%.o,$(HERE)/peers/%.c,$(or $(call CUDA_ONLY,$(PEER_NVCC) -x cu),$(PEER_CC))))
$(eval $(call compile,$(PEER_DIR)/%.o,$(HERE)/peers/%.cu,$(PEER_NVCC)))
$(eval $(call compile,$(PEER_DIR)/%.o,$(HERE)/peers/%.cpp,$(KOKKOS_CXX)))
$(foreach family,suite fields programs, \
  $(eval $(call compile,$(DIR)/$(family)/%.o,$(HERE)/$(folder.$(family))/%.cpp,$(SUITE_CXX) -I$(GENERATED)/$(family)/$$*)))
%.d: ;
-include $(sort $(wildcard $(DIR)/*/*.d $(PEER_DIR)/*.d $(PRODUCT)/*/*.d $(PRODUCT)/*/*/*.d))

# For families/compile.c.
export BENCH_HEDDLE
export BENCH_SPECS := $(HERE)/specs
export BENCH_SCRATCH := $(DIR)/scratch
export BENCH_CC := $(PRODUCT_CC)
export BENCH_NVCC := $(if $(NVCC),$(NVCC) -O2 -arch=$(CUDA_ARCH) -DHD_CUDA -I$(RUNTIME_DIR))
export BENCH_KOKKOS_COMPILE := $(if $(objects.kokkos),$(KOKKOS_CXX) -c $(HERE)/peers/kokkos_stream_heat.cpp)

# The programs run one after another, each behind $(RUNNER) if that is given (a profiler, or taskset). Those that
# failed to build are named and left out.
export ROWS
unexport OMP_WAIT_POLICY
ENVIRONMENT := HEDDLE_ISA=$(ISA) $(LIBRARY_TARGETS.$(ISA)) OPENBLAS_NUM_THREADS=1 OMP_PROC_BIND=spread OMP_PLACES=cores
run:
	@mkdir -p $(DIR)/results; status=0; \
	for family in $(FAMILIES); do \
	  rm -f $(DIR)/results/$$family.jsonl; \
	  if [ ! -x $(DIR)/bin/$$family ]; then echo "$$family: not built"; status=1; continue; fi; \
	  $(ENVIRONMENT) $(RUNNER) $(DIR)/bin/$$family -r "$$ROWS" $(ROW_SECONDS:%=-s %) $(if $(filter 0,$(PEERS)),-a) \
	    -o $(DIR)/results/$$family.jsonl || status=1; \
	done; exit $$status
