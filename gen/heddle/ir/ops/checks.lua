-- The checks inside launches, in hd_check.h. One that fails records a fault, and leaves its function.
local types = require("heddle.ir.types")

---@class Intrinsic
---@field fails? boolean it is such a check
---@field hint? boolean it touches nothing at the addresses among its operands, so they need none

---@type table<string, Intrinsic>
return {
  -- The author's promise that no two iterations give one value. It is gone once updates are decided.
  unique = { c = "(%s)", cost = 0, pure = true },
  checks_all = { c = "HD_CHECKS_ALL", type = types.bool, cost = 0, pure = true },

  -- These have the value of their first operand.
  checked_index = { c = "HD_INDEX(%*)", type = types.i64, cost = 1, fails = true },
  checked_index_if = { c = "HD_INDEX_IF(%*)", type = types.i64, cost = 1, fails = true },
  divisor = { c = "HD_DIVISOR(%T, %*)", cost = 1, fails = true },
  -- A value, its limits, and for each of its subscripts what is added to it and the last four operands of a check.
  checked_base = {
    c = function(operands, node)
      local parts = { node.type.c, table.unpack(operands, 1, 3) }
      for first = 4, #operands, 5 do
        table.insert(parts, ("HD_CHECK_OFFSET(%s)"):format(table.concat(operands, ", ", first, first + 4)))
      end
      return ("HD_CHECKED_BASE(%s, %s)"):format(table.concat(parts, ", ", 1, 4), table.concat(parts, " ", 5))
    end,
    cost = 1, fails = true,
  },
  -- A loop's end, its start, and what a subscript adds to its index.
  checked_end = { c = "HD_CHECKED_END(%*)", type = types.i64, cost = 0, fails = true },

  check_index = { c = "HD_CHECK_INDEX(%*)", cost = 1, fails = true },
  -- The least index, and how far the greatest is from it.
  check_span = { c = "HD_CHECK_SPAN(%*)", cost = 1, fails = true },
  -- The first lane's index, a constant step, and the mask of the lanes that count.
  check_ramp = { c = "HD_CHECK_RAMP(%*)", cost = 1, fails = true },
  -- A variable with each lane's index, the least and greatest constants that are added to them, and that mask.
  check_lanes = {
    c = function(operands, node)
      local type = node.operands[1].type
      local unsigned = types.vector(types["u" .. 8 * type.element.bytes], type.lanes)
      return ("HD_CHECK_LANES(%s, %s)"):format(unsigned.c, table.concat(operands, ", "))
    end,
    cost = 2, fails = true,
  },
  -- That variable, what is added to it and that mask, where some lane is likely to fail.
  check_active = { c = "HD_CHECK_ACTIVE(%3, hd_index_past(%1[hd_at], %2), %4, %5, %6, %7)", cost = 0, fails = true },
  -- That variable and one constant, where all lanes are active.
  check_each_lane = { c = "HD_CHECK_EACH_LANE(%*)", cost = 2, fails = true },

  -- The operands are those of `check_span`, up to the extent.
  strays = { c = "hd_strays(%*)", type = types.bool, pure = true },
  narrow_strays = { c = "hd_strays_index<hd_index>(%*)", type = types.bool, pure = true },
  any_of = { c = "hd_any_of(%*)", type = types.bool, pure = true },
  index_past = { c = "hd_index_past(%s, (uint64_t)%s)", type = types.i64, pure = true },
  has_failed = { c = "hd_has_failed(fault)", type = types.bool },
  first_lane = { c = "hd_first_lane(%s)", type = types.i64, pure = true },
}
