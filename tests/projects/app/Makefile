KIND = a
CFLAGS = -O0 -Wall -Wextra -Werror

include heddle.mk
$(call heddle_library,build/libkernels.$(KIND),generated/kernels,kernels.lua)
$(call heddle_library,build/libextra.$(KIND),generated/extra,extra.lua,--no-runtime)
CPPFLAGS += -I generated/kernels -I generated/extra

app: app.c build/libextra.$(KIND) build/libkernels.$(KIND)
	$(CC) $(CPPFLAGS) $(CFLAGS) $^ $(HEDDLE_LIBS) -o $@
