-- The functions of the language, and `madd` and `mul`: a product that is fused with its sum, and one that never is.
local types = require("heddle.ir.types")

local LIBRARY_CALL, MATH = 40, "hd_cpu_math.h"

---@type table<string, LanguageFunction>
local functions = {
  madd = { cost = 1, total = true, vector = true },
  mul = { cost = 1, total = true, runtime = true },
  fma = { cost = 1, total = true, vector = true },
  abs = { cost = 1, total = true, vector = true },
  min = { cost = 3, total = true, vector = true, runtime = true },
  max = { cost = 3, total = true, vector = true, runtime = true },
  fmin = { cost = 3, total = true, vector = true },
  fmax = { cost = 3, total = true, vector = true },
  floor = { cost = 1, total = true, vector = true },
  ceil = { cost = 1, total = true, vector = true },
  trunc = { cost = 1, total = true, vector = true },
  round = { cost = 4, total = true, vector = true },
  copysign = { cost = 2, total = true, vector = true },
  isnan = { cost = 1, total = true, result = types.bool },
  isinf = { cost = 2, total = true, result = types.bool },
  isfinite = { cost = 2, total = true, result = types.bool },
  popcount = { cost = 1, total = true, result = types.i32 },
  floordiv = { cost = 8, runtime = true },
  mod = { cost = 8, runtime = true },
  sqrt = { cost = 12, vector = true },
  rsqrt = { cost = 20, vector = true, runtime = true },
  pow = { cost = 2 * LIBRARY_CALL, vector = true, needs = MATH },
}

for _, name in ipairs { "exp", "log", "sin", "cos", "tanh" } do
  functions[name] = { cost = LIBRARY_CALL, vector = true, needs = MATH }
end

for _, name in ipairs {
  "cbrt", "exp2", "expm1", "log2", "log10", "log1p", "tan", "asin", "acos", "atan", "sinh", "cosh", "erf", "erfc",
  "atan2", "hypot", "fmod",
} do
  functions[name] = { cost = LIBRARY_CALL }
end

return functions
