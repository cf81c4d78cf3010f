-- Operations on vectors, in the vocabulary of hd_simd.h. ir/vector.lua builds most of them.
local functions = require("heddle.ir.ops.scalar")
local types = require("heddle.ir.types")

---How the lanes of a load or store lie in memory: side by side, a uniform stride apart, or anywhere. A group is several
---strided vectors whose lanes are neighbours.
---@alias Pattern "whole"|"strided"|"scattered"|"group"

---A load's operands are the address, any spacing and any mask. A store has its value after the address.
---@class Intrinsic
---@field pattern? Pattern
---@field masked? boolean
---@field joins_lanes? "min"|"max"
---@field lazy? boolean it evaluates only some of its operands

local GATHER, GROUPS, EXTREMA = "hd_simd_gather.h", "hd_simd_groups.h", "hd_simd_extrema.h"

---@param node Expr
---@return string
local function lane_numbers(_, node)
  local numbers = {}
  for lane = 1, node.type.lanes do numbers[lane] = lane - 1 end
  return ("hd_pack(%s, %s)"):format(node.type.c, table.concat(numbers, ", "))
end

---@param action string
---@return fun(operands: string[], node: Stmt): string
local function group(action)
  return function(operands, node)
    return ("hd_%s_group(%s, %d, %s)"):format(action, node.operands[3].type.c, #operands - 2,
      table.concat(operands, ", "))
  end
end

---@type table<string, Intrinsic>
local intrinsics = {
  splat = { c = "hd_splat(%T, %s)", cost = 0, pure = true },
  lane_numbers = { c = lane_numbers, cost = 0, pure = true },
  ramp = { c = "hd_ramp(%T, %s, %s)", pure = true },
  any_lane = { c = "hd_any(%s)", type = types.bool, pure = true },
  -- In scalar code that may be widened, these give one value for all its lanes.
  least_of_lanes = { c = "%s", joins_lanes = "min" },
  greatest_of_lanes = { c = "%s", joins_lanes = "max" },
  rarely = { c = "HD_UNLIKELY(%s)", type = types.bool, cost = 0, pure = true },
  lane = { c = "%s[%s]", pure = true },
  distances = { c = "hd_distances(%T, %*)", cost = 1, pure = true },
  stored_lane = { c = "hd_stored_lane(%s, %s)", pure = true },
  low_half = { c = "hd_low_half(%T, %s)", pure = true },
  high_half = { c = "hd_high_half(%T, %s)", pure = true },
  choose = { c = "(%s ? %s : %s)", lazy = true, pure = true },
  hold = { c = "hd_hold(%s)", cost = 0 },
  lane_gap = { c = "hd_lane_gap(%s, %s)", type = types.i64, pure = true },
  is_short = { c = "hd_is_short(%s)", type = types.bool, pure = true },

  load_whole = { c = "hd_load(%T, %1)", pattern = "whole" },
  load_whole_if = { c = "hd_load_if(%T, %2, %1)", pattern = "whole", masked = true },
  load_strided = { c = "hd_load_strided(%T, %1, %2)", pattern = "strided" },
  load_scattered = { c = "hd_gather(%T, %1, %2)", pattern = "scattered" },
  load_gathered = { c = "hd_gather_at_once(%T, %1, %2)", pattern = "scattered", needs = GATHER },
  load_scattered_if = { c = "hd_gather_if(%T, %3, %1, %2)", pattern = "scattered", masked = true, needs = GATHER },
  store_whole = { c = "hd_store(%1, %2)", pattern = "whole" },
  store_whole_if = { c = "hd_store_if(%3, %1, %2)", pattern = "whole", masked = true },
  store_strided = { c = "hd_store_strided(%1, %3, %2)", pattern = "strided" },
  store_scattered = { c = "hd_scatter(%1, %3, %2)", pattern = "scattered" },
  store_scattered_if = { c = "hd_scatter_if(%4, %1, %3, %2)", pattern = "scattered", masked = true, needs = GATHER },

  blend = { c = "hd_blend(%T, %*)", pure = true },
  where_less = { c = "hd_where_less(%*)", pure = true },
  saturating_sum = { c = "hd_vadds(%*)", pure = true },
  plain_min = { c = "hd_vplain_min(%*)", needs = EXTREMA },
  plain_max = { c = "hd_vplain_max(%*)", needs = EXTREMA },
  min_with_two = { c = "hd_vmin_with_two(%*)", needs = EXTREMA, cost = 2 },
  max_with_two = { c = "hd_vmax_with_two(%*)", needs = EXTREMA, cost = 2 },
  join_nan = { c = "hd_vjoin_nan(%*)", needs = EXTREMA },
  with_nan = { c = "hd_vwith_nan(%*)", needs = EXTREMA },
  paired_sin = { c = "hd_vpaired_sin(%s)", needs = functions.sin.needs },
  paired_cos = { c = "hd_vpaired_cos(%s)", needs = functions.cos.needs },

  -- The address of the first scalar, the stride, and a variable for each vector.
  load_group = { c = group("load"), pattern = "group", needs = GROUPS },
  store_group = { c = group("store"), pattern = "group", needs = GROUPS, stores = true },
}

-- A math function's vector form on scalars, which must round as vectors do.
for name, entry in pairs(functions) do
  if entry.approximate then intrinsics["vector_" .. name] = { c = "hd_v" .. name .. "(%*)", needs = entry.needs } end
end

return intrinsics
