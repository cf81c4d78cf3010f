# The benchmark goals; bench/README.md describes them. This part generates the specs and writes the reports, and
# bench/Makefile builds and runs the programs.

packages.bench := g++ lua-dkjson libopenblas-dev libxsmm-dev libtrilinos-kokkos-dev
packages.bench-report := lua-dkjson
packages.bench-docs := lua-dkjson
packages.bench-compare := lua-dkjson

ifneq ($(filter bench bench-%,$(MAKECMDGOALS)),)

BENCH_DEVICES := $(or $(DEVICE),cpu $(if $(and $(NVCC),$(HAS_GPU)),cuda))
ifneq ($(filter bench-compare%,$(MAKECMDGOALS)),)
  export EXCEPT ?= $(if $(ONLY),,sizes large threads compile suite fields programs safety)
endif
include bench/families.mk
$(foreach word,$(ONLY),$(if $(filter $(word)%,$(ALL_FAMILIES)),, \
  $(error ONLY=$(word): the families are $(ALL_FAMILIES))))

BENCH := $(BUILD)/bench
BENCH_SPECS := $(sort $(foreach family,$(CHOSEN),$(specs.$(family))))
BENCH_STAMPS := $(JOINED)/.generated $(BENCH_SPECS:%=$(BENCH)/generated/%/.generated)
$(foreach spec,$(BENCH_SPECS),$(eval $(call generate,bench/specs/$(spec).lua,$(BENCH)/generated/$(spec),--no-runtime)))

BENCH_MAKE = $(MAKE) -s -f bench/Makefile GENERATED=$(BENCH)/generated RUNTIME_DIR=$(JOINED) OUT=$(BENCH) \
  NVCC='$(NVCC)' CUDA_ARCH=$(CUDA_ARCH) BENCH_HEDDLE='$(HEDDLE)'
BENCH_REPORT := $(LUA) bench/report/main.lua
BENCH_RESULTS := $(foreach config,$(subst cpu,$(ISA),$(BENCH_DEVICES)),$(CHOSEN:%=$(BENCH)/$(config)/results/%.jsonl))
RESULTS ?= $(wildcard $(BENCH_RESULTS))
RESULT_FILES = $(foreach path,$(RESULTS),$(if $(wildcard $(path)/.),$(sort $(shell find $(path) -name '*.jsonl')),$(path)))
PACK ?= $(BENCH)/pack

.PHONY: bench bench-frameworks bench-programs bench-pack bench-report bench-docs

bench-programs: $(BENCH_STAMPS) | $(SETUP)
	@echo "Building the benchmarks: $(CHOSEN)"
	@for device in $(BENCH_DEVICES); do $(BENCH_MAKE) -j$(JOBS) programs DEVICE=$$device || exit; done

# The report is printed even when a row is wrong, and then the goal fails.
bench: bench-programs
	@status=0; for device in $(BENCH_DEVICES); do $(BENCH_MAKE) run DEVICE=$$device || status=1; done; \
	$(BENCH_REPORT) --json $(BENCH)/results.json --chart $(BENCH)/results.svg \
	  $$(ls -U $(BENCH_RESULTS) 2>/dev/null) && exit $$status

bench-frameworks:
	@$(MAKE) -s bench DEVICE=cuda ONLY=programs >/dev/null
	@cd $(BENCH)/cuda/results && for framework in jax torch; do \
	  python3 -B "$(CURDIR)/bench/frameworks/race.py" $$framework programs.jsonl >$$framework.jsonl || exit; \
	done
	@$(BENCH_REPORT) $(patsubst %,$(BENCH)/cuda/results/%.jsonl,programs jax torch)

bench-report: | $(SETUP)
	@mkdir -p $(BENCH)
	@$(BENCH_REPORT) --json $(BENCH)/results.json --chart $(BENCH)/results.svg $(if $(MARKDOWN),--markdown) $(RESULT_FILES)

bench-docs: | $(SETUP)
	@$(BENCH_REPORT) --manual $(VERSION) $(RESULT_FILES)

bench-pack: $(BENCH_STAMPS)
	@mkdir -p $(PACK)/generated
	cp -Rp bench/Makefile bench/families.mk bench/harness bench/families bench/peers bench/suite $(JOINED) $(PACK)
	$(if $(BENCH_SPECS),cp -Rp $(BENCH)/generated $(PACK))
	@echo 'ONLY ?= $(CHOSEN)' >$(PACK)/packed.mk
	@echo "Copy $(PACK) to the GPU's host and run make -j16 in it; then here: make bench-report RESULTS=results.jsonl"

include $(if $(filter bench-compare%,$(MAKECMDGOALS)),bench/compare.mk)

endif
