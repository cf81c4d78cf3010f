-- The functions of the language, and those that the front end builds others from.
local types = require("heddle.ir.types")

local LIBRARY_CALL, RANDOM = 40, "hd_math_random.h"

---@type table<string, LanguageFunction>
local functions = {
  -- A product that is fused with its sum, and one that never is.
  madd = { cost = 1, total = true, vector = true },
  mul = { cost = 1, total = true, runtime = true },
  fma = { cost = 1, total = true, vector = true },
  abs = { cost = 1, total = true, vector = true },
  min = { cost = 3, total = true, vector = true, runtime = true },
  max = { cost = 3, total = true, vector = true, runtime = true },
  fmin = { cost = 5, total = true, vector = true, runtime = true },
  fmax = { cost = 5, total = true, vector = true, runtime = true },
  floor = { cost = 1, total = true, vector = true },
  ceil = { cost = 1, total = true, vector = true },
  trunc = { cost = 1, total = true, vector = true },
  rint = { cost = 1, total = true, vector = true, runtime = true },
  round = { cost = 6, total = true, vector = true },
  copysign = { cost = 2, total = true, vector = true },
  isnan = { cost = 1, total = true, result = types.bool },
  isinf = { cost = 2, total = true, result = types.bool },
  isfinite = { cost = 2, total = true, result = types.bool },
  floordiv = { cost = 8, runtime = true },
  mod = { cost = 8, runtime = true },
  sqrt = { cost = 12, vector = true },
  fmod = { cost = LIBRARY_CALL, vector = true, needs = "hd_math_roots.h" },
  tgamma = { cost = 4 * LIBRARY_CALL },
  lgamma = { cost = 2 * LIBRARY_CALL, runtime = true },
  -- Its exponent is a real that holds a whole number.
  ldexp = { cost = 6, vector = true, runtime = true, needs = "hd_math_roots.h" },

  -- On `u32` and `u64`.
  popcount = { cost = 1, total = true, result = types.i32 },
  clz = { cost = 2, total = true, result = types.i32 },
  ctz = { cost = 2, total = true, result = types.i32 },
  to_bits = { cost = 0, total = true, vector = true, runtime = true, results = { f32 = types.u32, f64 = types.u64 } },
  from_bits = { cost = 0, total = true, vector = true, results = { u32 = types.f32, u64 = types.f64 } },

  -- On `u64`. The phase is the uniform number from the generator's last two words.
  random_bits = { cost = 80, total = true, vector = true, needs = RANDOM },
  random_uniform = { cost = 80, total = true, vector = true, needs = RANDOM, result = types.f64 },
  random_phase = { cost = 6, total = true, vector = true, needs = RANDOM, result = types.f64 },
}

for family, list in pairs {
  exp = "exp", hyperbolic = "exp2 expm1 sinh cosh tanh", log = "log log2 log1p", pow = "pow log10 cbrt",
  roots = "rsqrt hypot", sin = "sin cos tan", atan = "atan atan2 asin acos", erf = "erf erfc",
} do
  for name in list:gmatch("%S+") do
    local cost = (family == "pow" or family == "erf") and 2 * LIBRARY_CALL or LIBRARY_CALL
    functions[name] = { cost = cost, vector = true, approximate = true, needs = ("hd_math_%s.h"):format(family) }
  end
end
functions.rsqrt.cost, functions.rsqrt.runtime = 12, true

for name in ("madd fma floor ceil trunc rint popcount"):gmatch("%S+") do functions[name].extension = true end
for name in ("floor ceil trunc"):gmatch("%S+") do functions[name].rounds = true end
for name in ("floor ceil trunc rint round"):gmatch("%S+") do functions[name].needs = "hd_simd_rounding.h" end

-- nvcc's --use_fast_math would replace these with rough ones.
for name in ("sin cos tan tanh exp log log2 log10 pow"):gmatch("%S+") do functions[name].runtime = "f32" end

return functions
