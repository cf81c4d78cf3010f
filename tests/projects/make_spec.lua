local project = require("tests.projects.project")
local contains = require("tests.gen.scratch").contains

local function app()
  local scratch = project.copy "tests/projects/app"
  scratch:ok 'cp "$(heddle where make)" .'
  return scratch
end

describe("heddle.mk", function()
  it("builds in parallel, and then only what a change needs", function()
    local scratch <close> = app()
    assert.equal("20 in 2 launches\n", scratch:ok "make -s -j8; make -q; ./app")

    -- A profiler shows these.
    contains(scratch:ok "nm build/libkernels.a", " t scale_1_")

    local function compiled(change)
      return scratch:ok(change .. "; make -j8 >log; grep -o -e '-c [^ ]*' log | sort | tr '\\n' ' '; ./app")
    end
    assert.equal("20 in 2 launches\n", compiled "touch kernels.lua common.lua")
    assert.equal("-c generated/kernels/kernels.c 30 in 2 launches\n", compiled "sed -i s/2/3/ common.lua")
    assert.equal("30 in 2 launches\n", compiled "rm generated/kernels/common.c; make -s" :gsub("%-c %S+ ", ""))

    -- A schedule counts as soon as it is there, however old, also beside a spec that is only used.
    scratch:ok "echo nonsense >common.schedule; touch -d @1000 common.schedule"
    contains(scratch:ok "! make -s", "common.schedule:1:")
    scratch:ok ": >common.schedule; make -s; make -q"
    contains(scratch:ok "echo nonsense >common.schedule; ! make -s", "common.schedule:1:")
    scratch:ok "rm common.schedule; make -s; make -q"

    -- The used spec goes away, and its sources with it.
    assert.equal("-c generated/kernels/kernels.c 30 in 2 launches\n",
      compiled "sed -i -e '1r common.lua' -e 1d kernels.lua; rm common.lua")
    scratch:ok "[ ! -e generated/kernels/common.c ]; [ -z \"$(ar t build/libkernels.a | grep common)\" ]"

    local status, output = scratch:run "echo 'oops(' >>kernels.lua; make -s"
    assert.equal(2, status)
    contains(output, "kernels.lua:")
  end)

  it("builds checked-in output with no Heddle, as serial shared libraries", function()
    local scratch <close> = app()
    local status, output = scratch:run "make -s HEDDLE=absent"
    assert.equal(2, status)
    contains(output, "no heddle to generate them")
    assert.equal("20 in 2 launches\n", scratch:ok [[
      heddle gen kernels.lua -o generated/kernels
      heddle gen extra.lua -o generated/extra --no-runtime
      rm *.lua
      make -s -j2 HEDDLE=absent KIND=so HEDDLE_OPENMP=
      ./app
    ]])
    assert.equal("scale\n", scratch:ok "nm -D --defined-only -j build/libkernels.so | grep -v -e ^hd_ -e ^scale_")
    contains(scratch:ok "touch kernels.lua; make -s HEDDLE=absent KIND=so HEDDLE_OPENMP=", "No heddle: changes")
  end)

  project.needing("clang", it, pending)("builds some back ends with clang, in a project that uses -Ofast", function()
    local scratch <close> = app()
    assert.equal("20 in 2 launches\n", scratch:ok [[
      make -s -j2 CC=clang CFLAGS='-Ofast -Werror' HEDDLE_FOR=generic,avx2; ./app
      make -q CC=clang CFLAGS='-Ofast -Werror' HEDDLE_FOR='generic avx2'; [ ! -e generated/kernels/kernels_cuda.cu ]
    ]])
  end)

  project.needing("nvcc", it, pending)("builds and links the CUDA", function()
    local scratch <close> = app()
    assert.equal("20 in 2 launches\n",
      scratch:ok "make -s -j2 HEDDLE_CUDA=1 HEDDLE_CUDA_ARCH=sm_90 NVCCFLAGS=--use_fast_math; ./app")
    contains(scratch:ok "ar t build/libkernels.a", "kernels_cuda.cu.o")
    assert.matches("__device_stub__Z%d+scale_1_", scratch:ok "nm build/libkernels.a")
  end)
end)
