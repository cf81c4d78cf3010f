# Builds and runs the compiled tests. It needs no Lua, so `make travel` takes it along.
#
# A program is the .c, .cpp and .cu files of one name in tests/runtime, tests/simd or tests/kernels, or the C files of a
# folder of specs/, together with the code generated from the spec of that name. A *config* is one way to compile
# programs, and a *run* is a config with an environment. ONLY="kernels/loops runtime" picks tests by the start of their
# names, and RUNS="reference avx2" picks runs.

TEST_SOURCES := $(wildcard $(foreach area,runtime simd kernels,$(addprefix tests/$(area)/*.,c cpp cu)))
EXAMPLES := $(filter-out %_mpi,$(patsubst %/,%,$(sort $(dir $(wildcard specs/*/*.c)))))
PROGRAMS := $(sort $(patsubst tests/%,%,$(basename $(TEST_SOURCES)))) $(EXAMPLES)

stem = $(if $(filter specs/%,$1),$1/$(notdir $1),tests/$1)
spec_of = $(wildcard $(call stem,$1).lua)
generated = $(GENERATED)/$(or $(target.$1),cpu)/$2
is_cuda = $(filter cuda%,$1)
is_emulated = $(filter emulated%,$1)
has_cu = $(call is_cuda,$1)$(call is_emulated,$1)
sources = $(wildcard $(if $(filter specs/%,$2),$2/*.c, \
  $(addprefix tests/$2.,c $(if $(cxx.$1),cpp) $(if $(call is_cuda,$1),cu))))
chosen = $(if $(ONLY),$(filter $(addsuffix %,$(ONLY)),$1),$1)

# Configs: cc and cxx compile, with flags; `target` is the generator's.
CONFIGS := cpu checked reference serial clang asan tsan arm cuda emulated
$(foreach config,$(CONFIGS),$(eval cc.$(config) = $$(CC))$(eval cxx.$(config) = $$(CXX)))
flags.cpu := -fopenmp
flags.checked := -fopenmp -O1 -DHD_CHECKED -DHD_GENERIC_ONLY
flags.reference := -pthread -O1 -DTEST_REFERENCE
target.reference := reference
flags.serial := -pthread
$(foreach config,clang tsan,$(eval cc.$(config) := clang)$(eval cxx.$(config) := clang++))
flags.clang := -fopenmp
flags.asan := -fopenmp -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all
# Instrumenting a kernel with all its vector operations inlined would take minutes.
$(foreach config,asan tsan,$(eval kernel_flags.$(config) := -O0 -Dalways_inline=unused))
flags.tsan := -fopenmp -O1 -gline-tables-only -fsanitize=thread
cc.arm := aarch64-linux-gnu-gcc
cxx.arm :=
flags.arm := -fopenmp -O1
flags.cuda := -fopenmp -DHD_CUDA -DHD_GENERIC_ONLY
flags.emulated := $(flags.cuda) -O1 -DTEST_EMULATED
# Of the C kernels, only the public functions run there.
kernel_flags.emulated.c := -O0 -Dalways_inline=unused

# Runs: `config` (by default of the same name), `env`, and the programs that they `cover`.
ISAS := generic $(if $(filter x86_64,$(MACHINE)),avx2 avx512,neon)
GPU_TOOLS := memcheck racecheck synccheck
# Some tests make CUDA refuse a call, and some never call it.
SANITIZER := compute-sanitizer --report-api-errors no --require-cuda-init no --error-exitcode 1
unless = $(if $1,,TEST_SKIP="$2")
$(foreach isa,$(ISAS),$(eval config.$(isa) := cpu)$(eval env.$(isa) := HEDDLE_ISA=$(isa)))
$(foreach isa,$(ISAS),$(eval cover.$(isa) := kernels/% specs/%))
cover.generic := %
env.avx2 += $(call unless,$(filter avx2,$(CPU_FEATURES)),this CPU has no AVX2)
env.avx512 += $(call unless,$(filter avx512f,$(CPU_FEATURES)),this CPU has no AVX-512)
config.debug := cpu
env.debug := HEDDLE_DEVICE=debug
cover.debug := runtime/% kernels/% specs/%
cover.reference := kernels/% specs/%
cover.checked := kernels/safety
env.cuda := HEDDLE_DEVICE=cuda $(call unless,$(HAS_GPU),no GPU: compiled only)
cover.cuda := $(if $(HAS_GPU),runtime/%,$(patsubst tests/%.cu,%,$(filter tests/runtime/%.cu,$(TEST_SOURCES)))) \
  kernels/% specs/%
env.emulated := HEDDLE_DEVICE=cuda TEST_SMALL=1
cover.emulated := kernels/% specs/%
$(foreach tool,$(GPU_TOOLS),$(eval config.$(tool) := cuda)$(eval cover.$(tool) := runtime/% kernels/%) \
  $(eval env.$(tool) := $(env.cuda) TEST_SMALL=1 $(SANITIZER) --tool $(tool)))

# The slower toolchains take the programs that exercise what is particular to them. COVER=% gives them all.
cover.serial := kernels/reductions kernels/scans kernels/atomics
cover.clang := runtime/% simd/% kernels/loops kernels/functions kernels/teams kernels/tiles kernels/users \
  kernels/huge kernels/overflow specs/heat
env.asan := HEDDLE_DEVICE=debug TEST_SMALL=1 ASAN_OPTIONS=allocator_may_return_null=1
cover.asan := runtime/% kernels/transfers kernels/nesting kernels/complex_numbers kernels/scans kernels/teams \
  kernels/contractions kernels/safety
env.tsan := TEST_SMALL=1 TSAN_OPTIONS=ignore_noninstrumented_modules=1:allocator_may_return_null=1 setarch -R
cover.tsan := runtime/% kernels/transfers kernels/reductions kernels/scans kernels/atomics
env.arm := TEST_SMALL=1 qemu-aarch64 -L /usr/aarch64-linux-gnu
cover.arm := simd/% kernels/loops kernels/functions kernels/tiles kernels/contractions

ALL_RUNS := $(ISAS) debug $(filter-out cpu,$(CONFIGS)) $(GPU_TOOLS)
config_of = $(or $(config.$1),$1)

# An area's rules.mk may set flags.PROGRAM (to compile and link with) and skip.PROGRAM (runs to leave out).
-include $(wildcard tests/*/rules.mk)
arguments.specs/heat := 50 20
arguments.specs/two_stream := 4096

covered = $(foreach program,$(call chosen,$(filter $(or $(COVER),$(cover.$1)),$(PROGRAMS))), \
  $(if $(filter $1,$(skip.$(program))),,$(if $(call sources,$(call config_of,$1),$(program)),$(program))))
program_logs = $(foreach run,$1,$(patsubst %,$(BUILD)/results/$(run)/%.log,$(call covered,$(run))))

WERROR ?= -Werror
CHECK_LIBS ?= $(shell pkg-config --libs check)
# Tests of the runtime's insides include its headers by their own names.
INCLUDES = -I$(JOINED) $(addprefix -I,$(wildcard runtime/*/)) -Itests/support $(CHECK_INCLUDES)
compile_c = $(cc.$1) $(CFLAGS) $(WERROR) $(flags.$1) $(INCLUDES)
compile_cpp = $(cxx.$1) $(filter-out -std=%,$(CFLAGS)) -std=c++17 $(WERROR) $(flags.$1) $(INCLUDES)
compile_cu = $(call $(if $(call is_emulated,$1),emulate_cu,nvcc_cu),$1)
emulate_cu = $(compile_cpp) -x c++ -Itests/emulator -Wno-unknown-pragmas -Wno-unused-parameter \
  -fsanitize=alignment -fsanitize-undefined-trap-on-error
nvcc_cu = $(NVCC) $(NVCCFLAGS) $(if $(WERROR),-Werror all-warnings) $(filter -D%,$(flags.$1)) $(INCLUDES)
link = $(if $(call is_cuda,$1),$(NVCC) $(NVCCFLAGS),$(or $(cxx.$1),$(cc.$1)) $(flags.$1))
SHOW = $(if $(V),,@)

# $(call config_rules,CONFIG): the runtime and the harness are compiled once for all its programs.
define config_rules
$(foreach kind,c cpp cu,
$(BUILD)/$1/obj/%.$(kind).o: %.$(kind) | $(JOINED)/heddle.h
	@mkdir -p $$(@D)
	$$(SHOW)$$(call compile_$(kind),$1) $$(PROGRAM_FLAGS) -MMD -MP -MF $$@.d -c $$< -o $$@
)
$(BUILD)/$1/libheddle.a: $(patsubst %,$(BUILD)/$1/obj/%.o,$(JOINED)/hd_runtime.c \
  $(if $(call has_cu,$1),$(JOINED)/hd_runtime_cuda.cu) $(if $(call is_emulated,$1),$(wildcard tests/emulator/*.cpp)))
	@mkdir -p $$(@D) && rm -f $$@
	$$(SHOW)$$(AR) rcs $$@ $$^
harness.$1 := $(patsubst %,$(BUILD)/$1/obj/tests/support/%.c.o,harness $(if $(filter arm,$1),cross_main,main))
endef

# $(call kernel_rules,CONFIG,PROGRAM,DIR,OBJECT_DIR): a spec may `use` others, so all of DIR is compiled.
define kernel_rules
$(foreach kind,c $(if $(call has_cu,$1),cu),
$4/generated-$(kind).a: $3/$(notdir $2).c $(wildcard $3/*.h $3/*.$(kind)) \
  $(addprefix $(JOINED)/,heddle.h hd_runtime.h hd_inserts.h $(if $(filter cu,$(kind)),hd_runtime.cuh))
	@mkdir -p $$(@D) && rm -f $$@ $$(@D)/*.$(kind).o
	$$(SHOW)for file in $3/*.$(kind); do \
	  $$(call compile_$(kind),$1) $(kernel_flags.$1) $(kernel_flags.$1.$(kind)) -I$3 $$(filter -I%,$$(flags.$2)) \
	    -c $$$$file -o $$(@D)/$$$${file##*/}.o || exit; \
	done
	@$$(AR) rcs $$@ $$(@D)/*.$(kind).o
$(BUILD)/$1/$2: $4/generated-$(kind).a
)
endef

# $(call program_rules,CONFIG,PROGRAM,OBJECTS)
define program_rules
$3: PROGRAM_FLAGS = $$(if $$(filter %.c.o,$$@),$(if $(filter kernels/%,$2),-O1)) \
  $(if $(call spec_of,$2),-I$(call generated,$1,$2)) $$(flags.$2)
$3: | $(if $(call spec_of,$2),$(call generated,$1,$2)/$(notdir $2).c)
$(BUILD)/$1/$2: $3 $(if $(filter specs/%,$2),,$(harness.$1)) $(if $(filter simd/%,$2),,$(BUILD)/$1/libheddle.a)
	@mkdir -p $$(@D)
	$$(SHOW)$$(call link,$1) $$(filter %.o,$$^) $$(filter %-c.a,$$^) $$(filter %-cu.a,$$^) $$(filter %/libheddle.a,$$^) \
	  $(if $(filter arm,$1),,$$(CHECK_LIBS)) $$(flags.$2) -lm -o $$@
$(if $(call spec_of,$2),$(call kernel_rules,$1,$2,$(call generated,$1,$2),$(BUILD)/$1/obj/generated/$2))
-include $(wildcard $(addsuffix .d,$3))
endef

# Examples know nothing of $TEST_SKIP, so example.sh reads it for them.
define run_rules
$(BUILD)/results/$1/%.log: $(BUILD)/$(call config_of,$1)/%
	@sh tests/support/record.sh $$@ env HEDDLE_DEVICE=cpu OMP_WAIT_POLICY=passive $(env.$1) \
	  $$(if $$(filter specs/%,$$*),sh tests/support/example.sh) $$< $$(arguments.$$*)
endef

# $(call device_code_rules,PROGRAM,DIR): with no GPU to run them, kernels are compiled for the device and no further.
# The tests that have CUDA of their own, and one example, are still linked.
define device_code_rules
$(BUILD)/cuda/$1.cubin: $2/$(notdir $1)_cuda.cu $(wildcard $2/*.h $2/*.cu) \
  $(addprefix $(JOINED)/,heddle.h hd_runtime.h hd_runtime.cuh hd_inserts.h)
	@mkdir -p $$(@D)
	$$(SHOW)for file in $2/*.cu; do \
	  $$(call nvcc_cu,cuda) -I$2 $$(filter -I% -D%,$$(flags.$1)) -cubin $$$$file -o $$@.part || exit; \
	done; mv $$@.part $$@
$(BUILD)/results/cuda/$1.log: $(BUILD)/cuda/$1.cubin
	@sh tests/support/record.sh $$@ env $(env.cuda) sh tests/support/example.sh
endef
NEVER_RUN = $(if $(HAS_GPU),,$(filter-out specs/heat $(patsubst tests/%.cu,%,$(TEST_SOURCES)), \
  $(filter kernels/% specs/%,$(PROGRAMS))))

# Only the sub-make of run_tests pays for reading these rules.
ifdef RUNS_WANTED
CONFIGS_WANTED := $(sort $(foreach run,$(RUNS_WANTED),$(call config_of,$(run))))
$(foreach config,$(CONFIGS_WANTED),$(eval $(call config_rules,$(config))))
$(foreach config,$(CONFIGS_WANTED),$(foreach program,$(call chosen,$(PROGRAMS)), \
  $(eval $(call program_rules,$(config),$(program), \
    $(patsubst %,$(BUILD)/$(config)/obj/%.o,$(call sources,$(config),$(program)))))))
$(foreach run,$(RUNS_WANTED),$(eval $(call run_rules,$(run))))
$(foreach program,$(NEVER_RUN),$(if $(call spec_of,$(program)), \
  $(eval $(call device_code_rules,$(program),$(call generated,cuda,$(program))))))
-include $(wildcard $(foreach folder,$(JOINED) tests/support tests/emulator,$(BUILD)/*/obj/$(folder)/*.d))
endif

# $(call run_tests,RUNS,MORE_LOGS): whatever does not build leaves no log, which the tally counts as a failure.
define run_tests
$(if $(filter-out $(ALL_RUNS),$1),$(error unknown run $(filter-out $(ALL_RUNS),$1); the runs are $(ALL_RUNS)))
@rm -f $2 $(call program_logs,$1)
+@$(MAKE) --no-print-directory -s -k $(if $(findstring jobserver,$(MAKEFLAGS)),,-j$(JOBS)) RUNS_WANTED="$1" \
  logs LOGS="$(strip $2 $(call program_logs,$1))" || true
@sh tests/support/tally.sh $2 $(call program_logs,$1)
endef

.PHONY: logs
logs: $(LOGS)
