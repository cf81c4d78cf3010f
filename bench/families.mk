# The families of benchmark rows, and which of them a run takes. Both bench.mk and bench/Makefile read this.
#
# specs.F are the specs that family F calls, peers.F the peers beyond plain.c that it links (see the Makefile), and
# borrows.F the families whose races it runs.

ALL_FAMILIES := stream heat layout sparse mass contract small teams second shapes composed functions sorting \
  language variants_memory variants_products variants_teams sizes large threads compile suite fields programs safety
CPU_FAMILIES := threads compile

specs.stream := stream
peers.stream := vector
specs.heat := heat
specs.layout := layout
peers.layout := blas
specs.sparse := sparse
peers.sparse := scan spmv
specs.mass := mass
peers.mass := kokkos_teams
specs.contract := contract
peers.contract := vector blas batch
specs.small := stream
peers.small := vector kokkos
borrows.small := stream
specs.teams := teams
peers.teams := teams
specs.second := second
peers.second := second vector
specs.shapes := shapes
peers.shapes := blas
specs.language := language
specs.composed := composed
specs.functions := functions
peers.functions := functions
specs.sorting := sorting
peers.sorting := sort
specs.variants_memory := variants_memory stream heat layout
peers.variants_memory := vector
specs.variants_products := variants_products contract
peers.variants_products := blas batch
specs.variants_teams := variants_teams sparse mass
peers.variants_teams := scan
folder.suite := suite
peers.suite := blas spmv
folder.fields := suite/fields
folder.programs := suite/programs
specs.safety := safety
specs.sizes := stream heat
peers.sizes := vector
borrows.sizes := stream heat
specs.large := stream heat layout mass contract
peers.large := vector blas
borrows.large := stream heat layout mass contract
specs.threads := stream heat mass contract
peers.threads := vector
borrows.threads := stream heat mass contract

# A family with a folder has a spec for each group of cases in it. CASES picks some.
BENCH_HOME := $(dir $(lastword $(MAKEFILE_LIST)))
groups = $(filter $(or $(CASES),%),$(filter-out trial,$(basename $(notdir $(wildcard $(BENCH_HOME)$(folder.$1)/*.cpp)))))
$(foreach family,suite fields programs,$(eval specs.$(family) := $(addprefix $(family)/,$(call groups,$(family)))))

DEVICE ?= cpu
$(if $(filter $(DEVICE),cpu cuda),,$(error DEVICE=$(DEVICE): it is cpu or cuda))
HOST_ISAS := $(shell grep -m 1 -E '^(flags|Features)' /proc/cpuinfo | grep -owE 'avx2|avx512vl|asimd' | sort | \
  sed 's/vl//; s/asimd/neon/')
ISA ?= $(firstword $(HOST_ISAS) generic)
CONFIG := $(if $(filter cuda,$(DEVICE)),cuda,$(ISA))

# ONLY holds the starts of names, so `variants` is three families. EXCEPT holds whole names.
CHOSEN := $(filter-out $(EXCEPT),$(filter $(or $(addsuffix %,$(ONLY)),%),$(ALL_FAMILIES)))
FAMILIES := $(filter-out $(if $(filter cuda,$(DEVICE)),$(CPU_FAMILIES)),$(CHOSEN))
