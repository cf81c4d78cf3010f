-- A generated file asks only for the parts of the runtime that it uses, so each part must do with no other beside it.
local amalgamation = require("heddle.emit.amalgamation")
local ops = require("heddle.ir.ops")
local Scratch = require("tests.gen.scratch")

---The names that a header must define for the operations that need it.
local function names_by_header()
  local wanted = {}
  local function want(header, name)
    wanted[header] = wanted[header] or {}
    wanted[header][name] = true
  end
  for name, entry in pairs(ops.functions) do
    if entry.needs then want(entry.needs, "hd_v" .. name) end
  end
  for _, entry in pairs(ops.intrinsics) do
    local spelling = entry.needs and type(entry.c) == "string" and entry.c or ""
    for name, after in spelling:gmatch("%f[%w_](hd_[%w_]+)(.?)") do
      if after ~= "%" then want(entry.needs, name) end
    end
  end
  return wanted
end

local ALONE = {
  "y[i] = rint(x[i]);", "y[i] = round(x[i]);", "y[i] = exp(x[i]);", "y[i] = cosh(x[i]);", "y[i] = log(x[i]);",
  "y[i] = pow(x[i], y[i]);", "y[i] = fmod(x[i], y[i]);", "y[i] = sin(x[i]);", "y[i] = atan(x[i]);",
  "y[i] = erf(x[i]);", "y[i] = random_uniform(1, i, 0);", "y[i] = x[at[i]];", "if (y[i] > 0) y[i] = x[at[i]];",
  "y[at[i]] += x[i];", "atomic_max(y[at[i]], x[i]);", "y[i] = x[2 * i] * x[2 * i + 1];",
}

describe("a part of the runtime", function()
  it("defines the operations that need it, when it alone is asked for", function()
    local scratch <close> = Scratch.new { ["cuda_runtime.h"] = "", ["cub/device/device_radix_sort.cuh"] = "" }
    scratch:ok "heddle runtime -o ."
    for header, names in pairs(names_by_header()) do
      local is_cuda, is_math = header:find("%.cuh$"), header:find("^hd_math_")
      local macros = amalgamation.use_macros { header, is_math and "hd_cpu_math.h" or nil }
      local text = scratch:ok(("cc -E -dD -P -I. -D%s -x %s"):format(table.concat(macros, " -D"),
        is_cuda and "c++ hd_runtime.cuh" or "c hd_runtime.h"))
      for name in pairs(names) do assert(text:find("%f[%w_]" .. name .. "%f[^%w_]"), header .. " lacks " .. name) end
    end
  end)

  for _, statement in ipairs(ALONE) do
    it(("is there for a spec with only '%s'"):format(statement), function()
      local scratch <close> = Scratch.new { ["alone.lua"] = ([==[
        array "Reals" { type = "f64", rank = 1 }
        array "Indices" { type = "i32", rank = 1 }
        kernel "alone" { args = "Reals y, const Reals x, const Indices at", body = [=[ forall (i in at) %s ]=] }
      ]==]):format(statement) }
      scratch:ok "heddle gen alone.lua -o . --for avx2,avx512; cc -std=c11 -Wall -Werror -fsyntax-only alone.c"
    end)
  end
end)
