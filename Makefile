# make               generates every spec under specs/ into build/gen/NAME/
# make run           builds and runs the heat example, on the GPU if there is one (EXAMPLE=NAME ARGS=... for another)
# make test          the generator, the runtime, the generated code and the examples (see tests/tests.mk)
# make test-all      also clang, the sanitizers, ARM, Fortran, CMake, LuaRocks, Python and MPI
# make lint          luacheck, lua-language-server, clang-format, clang-tidy, ruff and mypy
# make bench         Heddle beside its peers
# make install       PREFIX=DIR
# make setup GOAL    first installs the Debian packages that GOAL needs and the machine lacks
#
# All paths are relative, so the checkout may lie anywhere.

BUILD ?= build
LUA ?= lua5.4
HEDDLE := $(LUA) gen/heddle.lua
GENERATOR := $(shell find gen templates -type f) runtime/core/hd_version.h
RUNTIME := $(wildcard runtime/*/ runtime/*/*)
JOINED := $(BUILD)/runtime

# Whatever needs an installed package has this among its order-only prerequisites.
SETUP := $(filter setup,$(MAKECMDGOALS))

.PHONY: all run setup clean
all:

include tests/toolchain.mk

SPECS := $(sort $(shell find specs -name '*.lua'))
spec_name = $(basename $(notdir $1))

# $(call generate,SPEC,DIR,OPTIONS,MORE_INPUTS) keeps DIR up to date. heddle leaves unchanged files alone, so the time
# of its last run is kept in DIR/.generated.
define generate
$2/.generated: $1 $(wildcard $(1:.lua=.schedule)) $$(GENERATOR) $4 | $$(SETUP)
	@mkdir -p $$(@D)
	$$(HEDDLE) gen $1 -o $2 $3 --depfile $2/.specs.d --depfile-target $$@
	@touch $$@
$(addprefix $2/$(call spec_name,$1),.c .h _cuda.cu): $2/.generated ;
-include $2/.specs.d
endef

# The runtime as users get it, which the tests and the benchmarks build.
$(JOINED)/.generated: $(RUNTIME) $(GENERATOR) | $(SETUP)
	$(HEDDLE) runtime -o $(JOINED)
	@touch $@
$(addprefix $(JOINED)/,heddle.h hd_runtime.h hd_runtime.cuh hd_inserts.h hd_runtime.c hd_runtime_cuda.cu): \
  $(JOINED)/.generated ;

same_name = $(filter %/$(notdir $1),$(SPECS))
$(foreach spec,$(SPECS),$(if $(word 2,$(call same_name,$(spec))), \
  $(error $(call same_name,$(spec)) would share $(BUILD)/gen/$(call spec_name,$(spec)): rename one)))
$(foreach spec,$(SPECS),$(eval $(call generate,$(spec),$(BUILD)/gen/$(call spec_name,$(spec)),,$(RUNTIME))))

all: $(foreach spec,$(SPECS),$(BUILD)/gen/$(call spec_name,$(spec))/.generated)

# An example is built as a user would build it: from its C program and the generated folder alone.
# One that needs other tools says so in its example.mk.
EXAMPLE ?= heat
EXAMPLE_COMPILER = $(if $(and $(NVCC),$(HAS_GPU)),$(NVCC) $(NVCCFLAGS) $(<D)/*.cu,$(CC) $(CFLAGS) -fopenmp)
$(if $(filter run,$(MAKECMDGOALS)),$(if $(wildcard specs/$(EXAMPLE)/$(EXAMPLE).lua),, \
  $(error there is no example '$(EXAMPLE)'; the examples are $(call spec_name,$(SPECS)))))
-include specs/$(EXAMPLE)/example.mk

.SECONDEXPANSION:
$(BUILD)/bin/%: $(BUILD)/gen/%/.generated $$(wildcard specs/$$*/*.[ch]) specs/example.h
	@mkdir -p $(@D)
	$(EXAMPLE_COMPILER) -I $(<D) specs/$*/*.c $(<D)/*.c -lm -o $@

run: $(BUILD)/bin/$(EXAMPLE)
	@$(EXAMPLE_LAUNCHER) $< $(ARGS)
	@echo "The spec is specs/$(EXAMPLE)/$(EXAMPLE).lua; the C and CUDA made from it are in $(BUILD)/gen/$(EXAMPLE)/."

clean:
	rm -rf $(BUILD)

include tests/tests.mk
-include gen/install.mk bench/bench.mk

# packages.GOAL lists what a goal needs beyond these. `make setup` alone prepares for `make test`.
PACKAGES := gcc libc6-dev lua5.4 lua-lpeg lua-argparse lua-filesystem
PACKAGES += $(foreach goal,$(or $(filter-out setup,$(MAKECMDGOALS)),test),$(packages.$(goal)))
AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo)

setup:
	@missing=$$(for package in $(sort $(PACKAGES)); do \
	  dpkg-query -W -f '$${Status}\n' $$package 2>/dev/null | grep -q 'ok installed' || printf '%s ' $$package; \
	done); \
	if [ -n "$$missing" ]; then \
	  echo "Installing: $$missing"; \
	  $(AS_ROOT) apt-get update && \
	  $(AS_ROOT) env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $$missing; \
	fi
