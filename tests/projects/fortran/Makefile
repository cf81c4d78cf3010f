CFLAGS = -O0
FFLAGS = -O0 -g -std=f2018 -Wall -Wextra -Werror -fcheck=all

include heddle.mk
$(call heddle_library,build/libcrossing.a,generated,crossing.lua,--fortran)

main: main.f90 build/libcrossing.a
	gfortran $(FFLAGS) -I build $^ $(HEDDLE_LIBS) -o $@
