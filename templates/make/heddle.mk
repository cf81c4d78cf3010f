# Rules for GNU Make that turn Heddle specs into a library. Keep a copy beside your Makefile.
#
#   include heddle.mk
#   $(call heddle_library,build/libkernels.a,generated,kernels.lua)
#
#   app: app.c build/libkernels.a
#   	$(CC) $(CFLAGS) -I generated $^ $(HEDDLE_LIBS) -o $@
#
# The arguments are the library (.a or .so), the folder for the generated sources, the specs, and optionally more
# options for `heddle gen`. Each library needs a folder of its own. It is brought up to date before any rule runs, so
# objects need no dependency on its headers. Where there is no heddle, the folder is built as it was checked in.

HEDDLE ?= heddle
HEDDLE_OPENMP ?= -fopenmp
HEDDLE_CFLAGS ?= -std=c11 -O2 -fPIC
HEDDLE_FFLAGS ?= -O2 -fPIC
HEDDLE_FC ?= $(if $(filter default,$(origin FC)),gfortran,$(FC))

# HEDDLE_FOR = avx2 generates only some back ends. It takes a list, with spaces or commas.
heddle_comma := ,
heddle_space := $() $()
heddle_back_ends = $(strip $(subst $(heddle_comma), ,$(HEDDLE_FOR)) $(if $(heddle_cuda),cuda))
heddle_for = $(if $(HEDDLE_FOR),--for $(subst $(heddle_space),$(heddle_comma),$(heddle_back_ends)))

# HEDDLE_CUDA=1 adds the GPU.
NVCC ?= nvcc
HEDDLE_CUDA_ARCH ?= native
HEDDLE_NVCCFLAGS ?= -O2 -arch=$(HEDDLE_CUDA_ARCH) -Xcompiler -fPIC
heddle_cuda = $(filter-out 0,$(HEDDLE_CUDA))
heddle_cuda_home = $(dir $(realpath $(shell command -v $(NVCC))))..
HEDDLE_CUDA_LIBS ?= -L$(heddle_cuda_home)/lib64 -lcudart_static -lstdc++ -ldl -lrt

# What a program links after the library.
HEDDLE_LIBS = $(HEDDLE_OPENMP) $(if $(heddle_cuda),$(HEDDLE_CUDA_LIBS)) -pthread -lm

heddle_defines = $(if $(heddle_cuda),-DHD_CUDA) $(CPPFLAGS)
# Kernels need IEEE arithmetic, whatever the rest of the project is built with.
heddle_ieee = -ffp-contract=off -fno-fast-math
heddle_cuda_ieee = --ftz=false --prec-div=true --prec-sqrt=true
heddle_cc = $(CC) $(HEDDLE_CFLAGS) $(HEDDLE_OPENMP) $(heddle_defines) $(CFLAGS) $(heddle_ieee)
heddle_nvcc = $(NVCC) $(HEDDLE_NVCCFLAGS) $(addprefix -Xcompiler=,$(HEDDLE_OPENMP)) $(heddle_defines) $(NVCCFLAGS) \
  $(heddle_cuda_ieee)
heddle_fc = $(HEDDLE_FC) $(HEDDLE_FFLAGS) $(FFLAGS)

heddle_version := $(shell $(HEDDLE) --version 2>/dev/null)
heddle_building := $(filter-out clean distclean,$(or $(MAKECMDGOALS),all))

# $(call heddle_remember,FILE,TEXT) is a rule that renews FILE only when TEXT changes.
define heddle_remember
heddle_text.$1 := $$(strip $2)
ifneq ($$(heddle_text.$1),$$(strip $$(shell cat $1 2>/dev/null)))
$1: heddle_always
endif
$1:
	@mkdir -p $$(@D)
	@printf '%s\n' '$$(subst ','\'',$$(heddle_text.$1))' >$$@
endef

# Changes that no file's time shows: a generated file that is gone, and a schedule that the last run did not read.
heddle_lost = $(filter-out $(wildcard $2/*),$(heddle_made.$1))
heddle_unread = $(filter-out $1,$(wildcard $(1:.lua=.schedule)))
heddle_new_schedules = $(call heddle_unread,$(shell sed -n 's/:$$//p' $1/specs.d 2>/dev/null))

# The stamp is included as a makefile, so Make renews it first and then starts again and sees the new sources.
# $1 work folder, $2 generated folder, $3 specs, $4 options
define heddle_generate
-include $1/specs.d
include $1/stamp.mk
$(call heddle_remember,$1/command,$$(heddle_version) $2 $3 $4 $$(heddle_for))
ifndef MAKE_RESTARTS
$1/stamp.mk: $3 $1/command $$(if $$(call heddle_lost,$1,$2)$$(call heddle_new_schedules,$1),heddle_always)
	$$(HEDDLE) gen $3 -o $2 $4 $$(heddle_for) --prune --depfile $1/specs.d --depfile-target $$@
	@echo heddle_made.$1 := $2/* >$$@
endif
endef

heddle_sources = $(sort $(wildcard $1/*.c $1/*.f90 $(if $(heddle_cuda),$1/*.cu)))
heddle_objects = $(patsubst $2/%,$1/%.o,$(call heddle_sources,$2))
heddle_used_modules = $(foreach module,$(sort $(shell sed -n 's/^  use \([A-Za-z0-9_]*_mod\).*/\1/p' $2)), \
  $(patsubst %,$1/%.o,$(notdir $(shell grep -l '^module $(module)$$' $(dir $2)*.f90))))

# $1 work folder, $2 generated folder, $3 library. Fortran's .mod files go beside the library.
define heddle_compile
$(call heddle_remember,$1/compilers,$$(heddle_cc) $$(heddle_nvcc) $$(heddle_fc))
$(call heddle_remember,$1/members,$(call heddle_objects,$1,$2))
$1/%.c.o: $2/%.c $1/compilers
	$$(heddle_cc) -I $2 -MMD -MP -c $$< -o $$@
$1/%.cu.o: $2/%.cu $1/compilers
	$$(heddle_nvcc) -I $2 -MMD -MP -c $$< -o $$@
$1/%.f90.o: $2/%.f90 $1/compilers
	$$(heddle_fc) -J $(dir $3) -c $$< -o $$@
$(foreach source,$(wildcard $2/*.f90),$(eval $1/$(notdir $(source)).o: $(call heddle_used_modules,$1,$(source))))
$3: $(call heddle_objects,$1,$2) $1/members
	$(if $(wildcard $2/*.c),,@echo '$2 has no sources, and there is no heddle to generate them' >&2; false)
	@rm -f $$@
	$(if $(filter %.so,$3),$$(CC) -shared $$(LDFLAGS) -o $$@,$$(AR) rcs $$@) $$(filter %.o,$$^) \
	  $(if $(filter %.so,$3),$$(HEDDLE_LIBS))
-include $(patsubst %.o,%.d,$(call heddle_objects,$1,$2))
endef

define heddle_rules
heddle_default_goal := $$(.DEFAULT_GOAL)
.PHONY: heddle_always
ifneq ($(and $(heddle_version),$(heddle_building)),)
$(call heddle_generate,$(basename $1).work,$2,$3,$4)
else
$1: | $(basename $1).work/warned
$(basename $1).work/warned: $(wildcard $3)
	$$(if $$^,@echo 'No heddle: changes to $3 do not reach $2' >&2)
	@mkdir -p $$(@D) && touch $$@
endif
$$(eval $$(call heddle_compile,$(basename $1).work,$2,$1))
.DEFAULT_GOAL := $$(heddle_default_goal)
endef

heddle_library = $(eval $(call heddle_rules,$(strip $1),$(patsubst %/,%,$(strip $2)),$3,$4))
