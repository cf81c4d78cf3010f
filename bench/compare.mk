# make bench-compare BASE=DIR races this tree against another checkout of Heddle, on this tree's specs and harness.
# Each family runs for the two in turn, TURNS times, and a row keeps its best time. Rows are brief and without their
# peers, unless ROW_SECONDS or PEERS=1 say otherwise.

$(if $(wildcard $(BASE)/gen/heddle.lua),,$(error BASE=$(BASE): name another checkout of Heddle))
PEERS ?= 0
TURNS ?= 2
ROW_SECONDS ?= $(if $(filter cuda,$(BENCH_DEVICES)),0.02,0.05)

BASE_BENCH := $(BENCH)/base
BASE_HEDDLE := $(LUA) $(BASE)/gen/heddle.lua
BASE_MAKE = $(BENCH_MAKE) GENERATED=$(BASE_BENCH)/generated RUNTIME_DIR=$(BASE_BENCH)/runtime OUT=$(BASE_BENCH) \
  SHARED=$(BENCH) BENCH_HEDDLE='$(BASE_HEDDLE)'
BASE_STAMPS := $(BASE_BENCH)/runtime/.generated $(BENCH_SPECS:%=$(BASE_BENCH)/generated/%/.generated)
BUILDS := $(foreach device,$(BENCH_DEVICES),bench-compare-own-$(device) bench-compare-base-$(device))

.PHONY: bench-compare bench-compare-programs bench-compare-builds $(BUILDS) base-changed

# What was built from one base must not stand in for another.
$(BASE_BENCH)/identity: base-changed
	@identity=$$(cd $(BASE) && find gen runtime templates -type f | sort | xargs cat | cksum); \
	[ "$$identity" = "$$(cat $@ 2>/dev/null)" ] || { rm -rf $(@D) && mkdir -p $(@D) && echo "$$identity" >$@; }

$(BASE_BENCH)/runtime/.generated: $(BASE_BENCH)/identity
	@echo 'constants { ONE = 1 }' >$(BASE_BENCH)/nothing.lua
	@$(BASE_HEDDLE) gen $(BASE_BENCH)/nothing.lua -o $(@D) && rm $(@D)/nothing* && touch $@

# A family that needs what the base's language lacks is left out.
ungenerated = $(foreach spec,$(specs.$1),$(if $(wildcard $(BASE_BENCH)/generated/$(spec)/*.c),,$(spec)))
COMPARABLE = $(foreach family,$(CHOSEN),$(if $(strip $(call ungenerated,$(family))),,$(family)))
$(BASE_BENCH)/generated/%/.generated: bench/specs/%.lua $(BASE_BENCH)/identity
	@mkdir -p $(@D) && $(BASE_HEDDLE) gen $< -o $(@D) --no-runtime 2>$(@D)/.errors || \
	  echo "Left out, since the base cannot generate it: $<"; touch $@

$(filter bench-compare-own-%,$(BUILDS)): bench-compare-own-%: $(BENCH_STAMPS)
	+-@$(BENCH_MAKE) -k programs DEVICE=$*
$(filter bench-compare-base-%,$(BUILDS)): bench-compare-base-%: $(BASE_STAMPS)
	+-@$(BASE_MAKE) -k product DEVICE=$* ONLY='$(COMPARABLE)'

# The base's programs are linked last, with the peers that this tree has built.
bench-compare-builds: $(BUILDS)
	+-@for device in $(BENCH_DEVICES); do $(BASE_MAKE) -k programs DEVICE=$$device ONLY='$(COMPARABLE)'; done

bench-compare-programs: | $(SETUP)
	@$(MAKE) -s -j$(JOBS) bench-compare-builds

COMPARED = run DEVICE=$$device ONLY=$$family EXCEPT= PEERS=$(PEERS) ROW_SECONDS=$(ROW_SECONDS) >>$(BENCH)/compare.log
# $(call keep_results,DIR) adds the last run's rows to those of the earlier turns.
keep_results = cat $1/$$config/results/$$family.jsonl >>$1/compared.jsonl
bench-compare: bench-compare-programs
	@rm -f $(BENCH)/compare.log $(BENCH)/compared.jsonl $(BASE_BENCH)/compared.jsonl; status=0; \
	for device in $(BENCH_DEVICES); do for family in $(COMPARABLE); do for turn in $$(seq $(TURNS)); do \
	  config=$$(echo $$device | sed 's/cpu/$(ISA)/'); \
	  $(BASE_MAKE) $(COMPARED); $(call keep_results,$(BASE_BENCH)); \
	  $(BENCH_MAKE) $(COMPARED) || status=1; $(call keep_results,$(BENCH)); \
	done; done; done; \
	$(BENCH_REPORT) $(BENCH)/compared.jsonl --base $(BASE_BENCH)/compared.jsonl && exit $$status
