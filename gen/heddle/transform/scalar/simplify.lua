-- Tidies IR after other rewrites: propagates constants and copies, folds what they decide, removes loops of no or one
-- iteration, and turns local arrays that have only constant subscripts into variables.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local remove_dead_code = require("heddle.transform.scalar.dead_code")
local to_registers = require("heddle.transform.scalar.registers")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---@param expr Expr
---@return boolean
local function is_truth(expr)
  return expr.tag == "cast" and expr[1].type == types.bool
end

---@param expr Expr
---@return Expr?
local function fold(expr)
  if expr.tag == "load" and expr.buffer.values then
    local offset = affine.constant_offset(expr)
    return offset and ir.const(expr.type, expr.buffer.values[offset + 1])
  end
  -- Two truths are compared as they are, and not as integers.
  if (expr.op == "==" or expr.op == "!=") and is_truth(expr[1]) and is_truth(expr[2]) then
    return ir.binary(expr.op, expr[1][1], expr[2][1])
  end
  local orders = ir.comparisons[expr.op] or expr.name == "min" or expr.name == "max"
  if orders and expr[1].type == types.i64 then
    local difference = (expr[1].tag ~= "const" and expr[2].tag ~= "const") and affine.difference(expr[1], expr[2])
    if not difference then return nil end
    if expr.op then return ir.binary(expr.op, difference, 0) end
    return (difference < 0) == (expr.name == "min") and expr[1] or expr[2]
  end
end

---@param stmts Stmt[]
---@return Stmt[]
local function propagate(stmts)
  local written, values = effects.of(stmts).written, {}
  walk.stmts(stmts, function(stmt)
    -- Shapes are not rewritten here, so what they mention must stay declared.
    local buffer = stmt.buffer
    for _, expr in ipairs(buffer and ir.append({}, buffer.extents, buffer.lows, buffer.strides) or {}) do
      walk.expr(expr, function(node) written[node.var or node] = true end)
    end
  end)
  local function on_value(expr)
    if #expr == 0 then return values[expr.var] or expr end
    local subject = expr.tag == "address" and expr[1] or expr
    local rebuilt = walk.map_operands(subject, on_value)
    if subject ~= expr then return rebuilt == subject and expr or ir.address(rebuilt) end
    return fold(rebuilt) or rebuilt
  end
  local function block(list, result)
    for _, original in ipairs(list) do
      local stmt = walk.map_stmt(original, on_value)
      local previous = result[#result]
      if stmt.tag == "assign" and previous and previous.tag == "let" and previous.var == stmt.var
        and not effects.mentions(stmt.value, { [stmt.var] = true }) then
        result[#result] = ir.with(previous, { value = stmt.value })
      elseif stmt.tag == "if" and stmt.condition.tag == "const" then
        block(stmt.condition.value and stmt.yes or stmt.no, result)
      else
        if stmt.tag == "let" then
          local value = stmt.value
          local copy = value and (value.tag == "const" or value.tag == "ref" and not written[value.var])
          values[stmt.var] = copy and not (written[stmt.var] or stmt.var.below) and value or nil
        end
        local kept, empty = {}, false
        for _, range in ipairs(stmt.ranges or {}) do
          local trips = not stmt.group and affine.trips(range)
          empty = empty or trips == 0
          values[range.var] = trips == 1 and range.lo.tag == "const" and range.lo or nil
          if not values[range.var] then kept[#kept + 1] = range end
        end
        if stmt.ranges and #kept == 0 then
          block(stmt.body, result)
        elseif not empty then
          stmt.ranges = stmt.ranges and kept
          result[#result + 1] = walk.map_stmt(stmt, nil, function(inner) return block(inner, {}) end)
        end
      end
    end
    return result
  end
  return block(stmts, {})
end

---Moves each declaration without a value down to the assignment that first gives it one.
---@param stmts Stmt[]
---@return Stmt[]
local function declare_late(stmts)
  local waiting, open, dropped, result = {}, 0, {}, {}
  for _, original in ipairs(stmts) do
    local stmt = (original.body or original.yes) and walk.map_stmt(original, nil, declare_late) or original
    if open > 0 then
      local facts = effects.of { stmt }
      if stmt.tag == "assign" and waiting[stmt.var] and not facts.read[stmt.var] then
        dropped[waiting[stmt.var]], stmt = true, ir.let(stmt.var, stmt.value)
      end
      for _, name in ipairs(facts.free) do
        if waiting[name] then waiting[name], open = nil, open - 1 end
      end
    end
    result[#result + 1] = stmt
    if stmt.tag == "let" and not stmt.value then waiting[stmt.var], open = #result, open + 1 end
  end
  local kept = {}
  for position, stmt in ipairs(result) do kept[#kept + 1] = not dropped[position] and stmt or nil end
  return kept
end

---@param stmts Stmt[]
---@return Stmt[]
return function(stmts)
  local tidy = remove_dead_code(declare_late(propagate(stmts)))
  local promoted = to_registers(tidy)
  return promoted == tidy and tidy or remove_dead_code(propagate(declare_late(promoted)))
end
