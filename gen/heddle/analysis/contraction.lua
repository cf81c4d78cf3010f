-- Finds, from its accesses alone, that a loop has the shape of a matrix product: an inner loop that accumulates from
-- operands of which some are shared along one set of the outer indices, and the rest along another.
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

---@class Contraction
---@field before Stmt[] `let`s ahead of the inner loop
---@field inner Stmt its body holds only assignments to the accumulators, with all other locals written out
---@field after Stmt[]
---@field accumulators Var[]
---@field column integer the position of the range that the column operands run along
---@field rows integer[] positions of the ranges that only the row operands depend on
---@field outer integer[] positions of the other ranges
---@field row_operands Expr[] the largest expressions that depend on rows and not on the column
---@field column_operands Expr[]

local LARGEST_STEP = 400

---The inner loop's body as assignments alone.
---@param before Stmt[]
---@param inner Stmt
---@return Stmt[]?
local function written_out(before, inner)
  local written, values, assignments, size = effects.of(ir.append({}, before, inner)).written, {}, {}, 0
  for position, stmt in ipairs(ir.append({}, before, inner.body)) do
    local value = stmt.value and walk.substitute(stmt.value, values)
    if value then walk.expr(value, function() size = size + 1 return size <= LARGEST_STEP end) end
    if size > LARGEST_STEP or effects.calls_out(stmt) then return nil end
    if stmt.tag == "let" and not written[stmt.var] and value and not effects.mentions(value, written) then
      values[stmt.var] = value
    elseif stmt.tag == "assign" and position > #before then
      assignments[#assignments + 1] = ir.set(stmt.var, value --[[@as Expr]])
    elseif stmt.tag ~= "comment" and not (stmt.tag == "let" and position <= #before and written[stmt.var]) then
      return nil
    end
  end
  return assignments
end

---@param found Contraction
---@param loop Stmt
---@param order integer[]
local function classify_ranges(found, loop, order)
  local column, with_column, without = { [loop.ranges[found.column].var] = true }, {}, {}
  walk.exprs(found.inner.body, function(load)
    if load.tag ~= "load" then return end
    local side = effects.mentions(load, column) and with_column or without
    walk.expr(load, function(node) side[node.var or node] = true end)
    return false
  end)
  for _, position in ipairs(order) do
    local var = loop.ranges[position].var
    if position ~= found.column then
      table.insert(without[var] and not with_column[var] and found.rows or found.outer, position)
    end
  end
end

---@param found Contraction
---@param loop Stmt
---@return boolean separable
local function classify_operands(found, loop)
  local column, rows, carried, seen, separable = { [loop.ranges[found.column].var] = true }, {}, {}, {}, true
  for _, position in ipairs(found.rows) do rows[loop.ranges[position].var] = true end
  for _, var in ipairs(found.accumulators) do carried[var] = true end
  walk.exprs(found.inner.body, function(expr)
    local by_column, by_row = effects.mentions(expr, column), effects.mentions(expr, rows)
    local lazy = expr.tag == "select" or expr.op == "&&" or expr.op == "||"
    if by_column and by_row or effects.mentions(expr, carried) or expr.tag == "unary" then
      separable = separable and expr.tag ~= "load" and not lazy and not effects.divides(expr)
      return true
    end
    if (by_column or by_row) and not seen[ir.key(expr)] then
      table.insert(by_column and found.column_operands or found.row_operands, expr)
      seen[ir.key(expr)], separable = true, separable and expr.type.class ~= "bool"
    end
    return false
  end)
  return separable and #found.row_operands > 0 and #found.column_operands > 0
end

---@param loop Stmt independent, and carrying nothing
---@param order integer[] the positions of its ranges; the last one is taken for the columns
---@return Contraction?
return function(loop, order)
  local at
  for position, stmt in ipairs(loop.body) do at = at or stmt.tag == "loop" and position or nil end
  if not at or #loop.ranges < 2 then return nil end
  local before, inner = table.move(loop.body, 1, at - 1, 1, {}), loop.body[at]
  local declared, fixed_bounds = effects.of({ loop }).declared, true
  walk.values(inner, function(bound)
    fixed_bounds = fixed_bounds and effects.harmless(bound) and not effects.mentions(bound, declared)
  end)
  local assignments = fixed_bounds and written_out(before, inner)
  if not assignments then return nil end
  local found = {
    before = before, inner = ir.with(inner, { body = assignments }), accumulators = {},
    after = table.move(loop.body, at + 1, #loop.body, 1, {}),
    column = order[#order], rows = {}, outer = {}, row_operands = {}, column_operands = {},
  }
  local facts = effects.of(assignments)
  for _, name in ipairs(facts.free) do
    if facts.written[name] then table.insert(found.accumulators, name) end
  end
  classify_ranges(found, loop, order)
  return #found.rows > 0 and classify_operands(found, loop) and found or nil
end
