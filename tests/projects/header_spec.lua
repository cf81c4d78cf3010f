local Scratch = require("tests.gen.scratch")
local collisions = require("heddle.spec.collisions")
local contains = Scratch.contains

-- Types named like the wrappers' own parameters, and fields and arguments named like keywords, macros and types.
local AWKWARD = [==[
record "Range" [=[ f64 lo; f64 hi; ]=]
record "r" [=[ Range Range; Range other[2]; i8 class; cf32 I; i32 class_; f32 m[2, 3]; bool errno; i64 time; ]=]
for _, name in ipairs { "a", "v", "q", "p", "value", "extent", "n0" } do array(name) { type = "r", rank = 2 } end
array "Nested" { type = "a", shape = { 2, "*" }, layout = "strided", offset = true }
array "Deep" { type = "cf64", rank = 8, layout = "left", index = "u32" }
tile "t" { type = "cf64", shape = { 3, 5 }, layout = "left" }
tile "Lanes" { type = "i8", shape = { 7 } }
kernel "k" { args = "v v, a q, Range Range, Range queue, f64 new, t int64_t, out t I, out cf64 hd_queue", body = "" }
]==]

local PROGRAM = [[
#include <complex.h>
#include <errno.h>
#include "awkward.h"
int64_t use_fields(const r *x) { return x->time + x->class_ + x->class__ + (int64_t)x->Range_.lo; }
]]

describe("a generated header", function()
  for _, compiler in ipairs {
    "gcc -std=c11 -pedantic", "clang -std=c11", "g++ -std=c++17 -pedantic -x c++", "clang++ -std=c++17 -x c++",
  } do
    local test = Scratch.has(compiler:match("%S+")) and it or pending
    test("is clean with awkward names under " .. compiler, function()
      local scratch <close> = Scratch.new { ["awkward.lua"] = AWKWARD, ["use.c"] = PROGRAM }
      scratch:ok("heddle gen awkward.lua -o out; " .. compiler .. " -Wall -Wextra -Werror -O2 -I out -c use.c")
    end)
  end

  local with_nvcc = Scratch.has("nvcc") and it or pending
  with_nvcc("compiles in a user's own CUDA kernel", function()
    local scratch <close> = Scratch.new { ["awkward.lua"] = AWKWARD, ["use.cu"] = [[
      #include "awkward.h"
      __global__ void own(Deep_view z, t_ref ref) {
        *Deep_last(z) += *Deep_begin(z) + *Deep_at(z, 0, 0, 0, 0, 0, 0, 0, 1);
        t lanes = t_load(ref);
        *t_at(&lanes, 1, 2) *= 2.0;
        t_store(ref, &lanes);
        t_ref_print(ref);
      }
    ]] }
    scratch:ok "heddle gen awkward.lua -o out; nvcc -arch=sm_90 -ptx -Werror all-warnings -I out use.cu"
  end)

  it("declares exactly the names that are checked for collisions", function()
    local scratch <close> = Scratch.new {
      ["s.lua"] = 'array "X" { type = "f64", rank = 1 } tile "Y" { type = "f64", shape = { 2 } }',
    }
    local header = scratch:ok "heddle gen s.lua -o out; cc -E -P out/s.h"
    for kind, name in pairs { array = "X", tile = "Y" } do
      local declared, listed = {}, {}
      for suffix in header:gmatch("%f[%w_]" .. name .. "_([%w_]+)") do declared[suffix] = true end
      for suffix in collisions.suffixes[kind]:gmatch("%S+") do listed[suffix] = true end
      assert.same(listed, declared)
    end
  end)

  it("may declare names that look like those inside a kernel's source", function()
    local scratch <close> = Scratch.new { ["s.lua"] = [[
      array "V" { type = "f64", rank = 1 }
      for name in ("k k_1 k_1_body k_1_reference k_launch k_launch_1_body call args q i"):gmatch("%S+") do
        kernel(name) { args = "V V, const V x", body = "forall (i in V) V[i] = x[i];" }
      end
    ]] }
    scratch:ok "heddle gen s.lua -o out --target reference; cc -std=c11 -Wall -Wextra -Werror -fsyntax-only out/s.c"
  end)

  it("refuses the runtime of any other version, when compiled and when linked", function()
    local scratch <close> = Scratch.new {
      ["s.lua"] = 'kernel "k" { args = "out f64 x", body = "x = 1;" }', ["main.c"] = "int main(void) { return 0; }",
    }
    scratch:ok "heddle gen s.lua -o out; cc -c out/s.c"
    for _, change in ipairs { "s/(_MINOR) [0-9]+/\\1 1/", "s/(_MINOR) [0-9]+/\\1 99/" } do
      scratch:ok(("sed -i -E '%s' out/heddle.h"):format(change))
      contains(scratch:ok "! cc -fsyntax-only out/s.c", "generate again")
    end
    contains(scratch:ok "! cc main.c s.o out/hd_runtime.c -lm", "_or_generate_again")
  end)

  it("refuses a machine, a toolkit and a GPU below the least", function()
    local scratch <close> = Scratch.new()
    scratch:ok "heddle runtime -o ."
    for flags, message in pairs {
      ["-U__BYTE_ORDER__"] = "64-bit, little-endian",
      ["-D__CUDACC_VER_MAJOR__=11"] = "CUDA 12.0 or later",
      ["-D__CUDA_ARCH__=700"] = "compute capability 7.5",
    } do
      contains(scratch:ok(("! c++ -x c++ -E -DHD_CUDA %s hd_runtime_cuda.cu >/dev/null"):format(flags)), message)
    end
  end)
end)

describe("a Fortran module", function()
  for spec, message in pairs {
    ['array "Heat" { type = "f64", rank = 1 } kernel "heat" { body = "" }'] = "'heat' and 'Heat' collide in Fortran",
    ['array "V" { type = "f64", rank = 1 } kernel "V_wrap" { body = "" }'] = "'V_wrap' and 'V_wrap' collide",
    ['record "R" "f64 x; f64 X;"'] = "'X' and 'x' collide in Fortran, which is blind to case",
    ['kernel "S_mod" { body = "" }'] = "'S_mod' and 's_mod' collide",
    ['record "Real" "f64 x;"'] = "'Real' is intrinsic",
    ['kernel(("k"):rep(64)) { body = "" }'] = "is longer than 63 characters",
  } do
    it("refuses what C allows: " .. message, function()
      local scratch <close> = Scratch.new { ["s.lua"] = spec }
      local status, output = scratch:run "heddle gen s.lua -o c --no-runtime; heddle gen s.lua -o out --fortran"
      contains(output, message)
      assert.equal(1, status)
      scratch:ok "[ -d c ] && [ ! -e out ]"
    end)
  end
end)
