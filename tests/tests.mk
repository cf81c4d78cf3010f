# The test goals. Tests are found by where they lie:
#
#   tests/AREA/NAME_spec.lua                 busted
#   tests/AREA/NAME.sh                       a script, run from the top of the checkout with an empty $TMPDIR;
#                                            $GPU_NVCC is nvcc where there is a GPU too
#   tests/{runtime,simd,kernels}/NAME.c      Check (see programs.mk)
#   specs/NAME/                              an example that checks its own answer
#
# tests/projects and tests/mpi need more toolchains, so they belong to test-all, as do the slowest scripts.
# test-extra is what test-all adds.

TRAVELS := $(filter travel,$(MAKECMDGOALS))
GENERATED := $(BUILD)/generated$(if $(TRAVELS),-to-travel)
include tests/programs.mk

packages.test := g++ make pkg-config check lua-busted python3-numpy libdlpack-dev locales
packages.test-extra := $(packages.test) clang libclang-rt-dev libomp-dev gcc-aarch64-linux-gnu libc6-dev-arm64-cross \
  qemu-user gfortran cmake git luarocks liblua5.4-dev mpich libmpich-dev python3-dev python3-venv
packages.test-all := $(packages.test-extra)
packages.plant := g++
packages.travel := check pkg-config libdlpack-dev
packages.lint = $(packages.test) lua-check clang-format clang-tidy libomp-dev libmpich-dev $(packages.bench) \
  python3-dev python3-venv

QUICK_RUNS := $(if $(NVCC),cuda) $(ISAS) debug reference checked
EXTRA_RUNS := $(if $(NVCC),$(if $(HAS_GPU),,cuda)) emulated serial clang asan tsan \
  $(if $(filter x86_64,$(MACHINE)),arm)

SCRIPTS := $(filter-out support/%,$(patsubst tests/%,%,$(wildcard tests/*/*_spec.lua tests/*/*.sh)))
EXTRA_SCRIPTS := $(filter projects/% mpi/%,$(SCRIPTS))
SLOW_SCRIPTS := contract/cuda.sh fuzz/cuda.sh fuzz/mutants.sh gen/random_teams_spec.lua tools/tune_spec.lua \
  tools/verdicts_spec.lua
QUICK_SCRIPTS := $(filter-out $(EXTRA_SCRIPTS) $(if $(ONLY),,$(SLOW_SCRIPTS)),$(SCRIPTS))
script_logs = $(if $(RUNS),,$(patsubst %,$(BUILD)/results/%.log,$(call chosen,$1)))

.PHONY: test test-extra test-all travel lint plant
test test-extra test-all: export HEDDLE_VERIFY := 1
# With no GPU to run it on, `test` compiles a sample of the CUDA, and test-extra the rest.
ifeq ($(HAS_GPU)$(ONLY)$(RUNS),)
CUDA_SAMPLE := runtime/streams kernels/contractions kernels/scans kernels/teams specs/heat
test: cover.cuda := $(CUDA_SAMPLE)
test-extra: cover.cuda := $(filter-out $(CUDA_SAMPLE),$(filter $(cover.cuda),$(PROGRAMS)))
endif
test: | $(SETUP)
	$(call run_tests,$(or $(RUNS),$(QUICK_RUNS)),$(call script_logs,$(QUICK_SCRIPTS)))
test-extra: | $(SETUP)
	$(call run_tests,$(or $(RUNS),$(EXTRA_RUNS)),$(call script_logs,$(EXTRA_SCRIPTS) $(SLOW_SCRIPTS)))
test-all: | $(SETUP)
	$(call run_tests,$(or $(RUNS),$(sort $(QUICK_RUNS) $(EXTRA_RUNS))),$(call script_logs,$(SCRIPTS)))

$(BUILD)/results/%_spec.lua.log: tests/%_spec.lua
	@sh tests/support/record.sh $@ $(LUA) /usr/bin/busted -o tests/support/busted_output.lua $<
$(BUILD)/results/%.sh.log: tests/%.sh
	@sh tests/support/record.sh $@ env OMP_WAIT_POLICY=passive GPU_NVCC=$(and $(HAS_GPU),$(NVCC)) bash $<

plant: | $(SETUP)
	$(LUA) tests/fuzz/plant.lua $(BUILD)/plant

SPEC_PROGRAMS := $(foreach program,$(PROGRAMS),$(if $(call spec_of,$(program)),$(program)))
# Most specs are generated only for the instruction sets that this machine runs.
ALWAYS_WIDE := kernels/loops kernels/functions kernels/tiles specs/heat
comma := ,
OWN_BACK_ENDS := generic,cuda$(if $(filter avx2,$(CPU_FEATURES)),$(comma)avx2)
is_wide = $(TRAVELS)$(filter avx512f,$(CPU_FEATURES))$(filter $(ALWAYS_WIDE),$1)
$(foreach target,cpu reference,$(foreach program,$(SPEC_PROGRAMS),$(eval $(call generate,$(call spec_of,$(program)),$\
  $(GENERATED)/$(target)/$(program),--no-runtime --target $(target) $\
  $(if $(call is_wide,$(program)),,--for $(OWN_BACK_ENDS))))))

# A folder that runs the compiled tests on a GPU host with make, cc and nvcc alone. It takes ONLY too.
TRAVEL ?= $(BUILD)/travel
TRAVELLERS = $(call chosen,$(filter-out simd/%,$(PROGRAMS)))
TRAVELLING_SPECS = $(filter $(SPEC_PROGRAMS),$(TRAVELLERS))
CHECK_LIBDIR = $(shell pkg-config --variable=libdir check)

travel: $(JOINED)/.generated $(TRAVELLING_SPECS:%=$(GENERATED)/cpu/%/.generated) | $(SETUP)
	@mkdir -p $(TRAVEL)
	@cd $(TRAVEL) && rm -rf runtime tests specs generated check && mkdir -p check generated/cpu
	@cp -R --parents runtime tests/support tests/toolchain.mk tests/programs.mk \
	  $(wildcard tests/*/rules.mk tests/runtime/*.h tests/runtime/*.py tests/kernels/*.h specs/*.h) \
	  $(filter specs/%,$(TRAVELLERS)) $(wildcard $(TRAVELLERS:%=tests/%.*)) $(TRAVEL)
	@cp -R $(JOINED) $(TRAVEL)/generated/runtime
	@for program in $(TRAVELLING_SPECS); do \
	  mkdir -p $(TRAVEL)/generated/cpu/$$program && cp $(GENERATED)/cpu/$$program/* $(TRAVEL)/generated/cpu/$$program; \
	done
	@cp -R $(addprefix /usr/include/,check.h check_stdint.h dlpack) $(CHECK_LIBDIR)/libcheck_pic.a \
	  $(CHECK_LIBDIR)/libsubunit.a $(TRAVEL)/check
	@cp tests/support/travel.mk $(TRAVEL)/Makefile
	@echo "Copy $(TRAVEL) to the GPU host and run make there."

# clang-tidy needs the header of every spec that some C file includes.
ifneq ($(filter lint,$(MAKECMDGOALS)),)
OTHER_SPECS := $(filter-out $(foreach program,$(SPEC_PROGRAMS),$(call spec_of,$(program))), \
  $(shell grep -rlE --include='*.lua' --exclude='*_spec.lua' --exclude-dir=gen \
    '^ *kernel\b' specs bench templates tests))
lint_folder = $(GENERATED)/cpu/$(patsubst tests/%,%,$(basename $1))
$(foreach spec,$(OTHER_SPECS), \
  $(eval $(call generate,$(spec),$(call lint_folder,$(spec)),--no-runtime --target reference)))
LINT_FOLDERS := $(SPEC_PROGRAMS:%=$(GENERATED)/cpu/%) $(foreach spec,$(OTHER_SPECS),$(call lint_folder,$(spec)))
endif

# Debian has no ruff, and its mypy is older than NumPy's annotations.
$(BUILD)/linters/.installed: tests/support/linters.txt | $(SETUP)
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet -r $<
	@touch $@

lint: $(JOINED)/.generated $(BUILD)/linters/.installed $(LINT_FOLDERS:=/.generated) | $(SETUP)
	@bash tests/support/lint.sh $(BUILD) $(LINT_FOLDERS)
