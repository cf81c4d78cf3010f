-- Gather instructions, for offsets that are worked out in vectors. Offsets that are only loaded are sooner loaded one
-- by one, with their elements, unless there are very many.
local ir = require("heddle.ir")
local vector = require("heddle.ir.vector")
local walk = require("heddle.ir.walk")

---@param stmts Stmt[]
---@param machine CpuMachine
---@return Stmt[]
return function(stmts, machine)
  local tuning, loaded = machine.gathers, {}
  ---@cast tuning -nil
  local function is_loaded(expr)
    if expr.tag == "cast" then return is_loaded(expr[1]) end
    return loaded[expr.var] or vector.pattern(expr) == "whole"
  end
  local function goes_at_once(offsets)
    return offsets.type.lanes >= (is_loaded(offsets) and tuning.loaded_lanes or tuning.lanes)
  end
  walk.stmts(stmts, function(stmt)
    if stmt.tag == "let" and stmt.value then loaded[stmt.var] = is_loaded(stmt.value) end
  end)
  stmts = walk.map_stmts(stmts, function(stmt)
    if stmt.operation ~= "check_each_lane" or not goes_at_once(stmt.operands[1]) then return nil end
    local indices, shift = table.unpack(stmt.operands)
    local all = vector.splat(indices.type --[[@as Vector]], -1)
    return ir.perform("check_lanes", indices, shift, shift, all, table.unpack(stmt.operands, 3))
  end)
  return walk.map_exprs(stmts, function(expr)
    if expr.operation ~= "load_scattered" or not goes_at_once(expr[2]) then return nil end
    local offset = expr[2].type.element
    local exists = expr.type.element.bytes >= 4 and offset.class == "int" and offset.bytes >= 4
    return exists and ir.typed("load_gathered", expr.type, expr[1], expr[2]) or nil
  end)
end
