-- Constructors for the bounds checks inside launches. Each check ends with the same four operands: the lower bound and
-- the extent, the site, and the dimension.
local ir = require("heddle.ir")

local checks = {}

---A subscript that is checked where it stands.
---@class OpenSubscript
---@field position integer among the access's operands; steps may have put others first
---@field condition Expr the check is made only if this holds
---@field operands Expr[] the last four of a check

---@param place Expr
---@return OpenSubscript[]
function checks.open(place)
  local found, buffer = {}, place.buffer
  for dimension, condition in ipairs(place.unchecked and place.open or {}) do
    local position = dimension + #place - #place.open
    local lo, extent = buffer.lows[position], buffer.extents[position]
    local index, first, size = ir.integer(place[position]), ir.integer(lo), ir.integer(extent)
    local is_inside = index and first and size and index >= first and index < first + size
    if condition.value ~= false and not is_inside then
      local operands = { lo, extent, ir.text(place.unchecked), ir.expr(dimension - 1) }
      table.insert(found, { position = position, condition = condition, operands = operands })
    end
  end
  return found
end

---An access to a buffer that has one more dimension, the last, whose subscript needs no check.
---@param place Expr
---@param buffer Buffer
---@param subscript Operand
---@return Expr
function checks.with_last(place, buffer, subscript)
  -- The marks of open subscripts count from the last.
  local origin = place.open and ir.with(place, { open = ir.append({}, place.open, ir.no) }) or place
  return ir.load(buffer, ir.append({ table.unpack(place) }, ir.expr(subscript)), origin)
end

---One access that stands for two to the same element, and is checked whenever either would be.
---@param a Expr
---@param b Expr
---@return Expr
function checks.either(a, b)
  if not (a.unchecked and a.open) then return b.unchecked and b or a end
  if not (b.unchecked and b.open) then return a end
  local open = {}
  for dimension, condition in ipairs(a.open) do
    local other = b.open[dimension]
    open[dimension] = ir.key(condition) == ir.key(other) and condition or ir.either(condition, other)
  end
  return ir.with(a, { open = open })
end

---@param operation string
---@param open OpenSubscript
---@param ... Operand the first operands
---@return Stmt
function checks.statement(operation, open, ...)
  local operands = { ... }
  local check = ir.perform(operation, table.unpack(table.move(open.operands, 1, 4, #operands + 1, operands)))
  return open.condition.value and check or ir.when(open.condition, { check })
end

---@param divisor Expr
---@param site string
---@return Stmt
function checks.nonzero(divisor, site)
  return ir.stmt("check", {
    condition = ir.binary("!=", divisor, 0), status = "HD_ERR_ARGUMENT",
    message = site:gsub("%%", "%%%%") .. ": an integer is divided by zero",
  })
end

local STATEMENTS = {
  check_index = true, check_span = true, check_ramp = true, check_lanes = true, check_each_lane = true,
}

---The parts of what `checks.statement` makes; nothing for any other statement.
---@param stmt Stmt
---@return Stmt? check, Expr condition
function checks.parts(stmt)
  if STATEMENTS[stmt.operation] then return stmt, ir.yes end
  local only = stmt.tag == "if" and #stmt.yes == 1 and #stmt.no == 0 and stmt.yes[1]
  return only and STATEMENTS[only.operation] and only or nil, stmt.condition
end

return checks
