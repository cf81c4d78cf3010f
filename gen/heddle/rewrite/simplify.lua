-- Tidies IR after other rewrites: propagates constants and copies, folds what they decide, removes loops of no or one
-- iteration, and turns local arrays that have only constant subscripts into variables.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.analysis.effects")
local ir = require("heddle.ir")
local prune = require("heddle.rewrite.prune")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---An element's offset, when that is a constant and every subscript is within its extent.
---@param place Expr
---@return integer?
local function constant_offset(place)
  for dimension, subscript in ipairs(place) do
    local position = ir.integer(subscript) and affine.difference(subscript, place.buffer.lows[dimension])
    local extent = ir.integer(place.buffer.extents[dimension])
    if not (position and extent and position >= 0 and position < extent) then return nil end
  end
  local offset = affine.offset(place)
  return #offset.terms == 0 and offset.constant or nil
end

---@param expr Expr
---@return Expr?
local function fold(expr)
  if expr.tag == "load" and expr.buffer.values then
    local offset = constant_offset(expr)
    return offset and ir.const(expr.type, expr.buffer.values[offset + 1])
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
    return walk.map_expr(expr, function(node) return values[node.var] or fold(node) end)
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
          values[stmt.var] = copy and not written[stmt.var] and value or nil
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

---@param stmts Stmt[]
---@return table<Buffer, table<integer, Var>|false> elements of each local array; false if it must stay in memory
local function promotable(stmts)
  local elements = {}
  local function note(expr)
    local place = expr.tag == "address" and expr[1] or expr.tag == "load" and expr
    if not (place and elements[place.buffer]) then return end
    local offset = expr.tag == "load" and constant_offset(place)
    if not offset then
      elements[place.buffer] = false
    elseif not elements[place.buffer][offset] then
      local suffix = table.concat(walk.map(place, function(subscript) return subscript.value end), "_")
      elements[place.buffer][offset] = ir.var(place.buffer.name .. "_" .. suffix, place.buffer.element)
    end
  end
  walk.stmts(stmts, function(stmt)
    if stmt.tag == "alloc" and stmt.buffer.space == "local" then elements[stmt.buffer] = {} end
    walk.values(stmt, function(expr) walk.expr(expr, note) end)
    if stmt.place and (stmt.tag ~= "store" or stmt.format) then elements[stmt.place.buffer] = false end
    for _, carry in ipairs(stmt.carries or { stmt.carry }) do
      for _, part in ipairs(carry.parts) do elements[part] = false end
    end
  end)
  return elements
end

---@param stmts Stmt[]
---@return Stmt[]
local function promote(stmts)
  local elements = promotable(stmts)
  local function variable(expr)
    return elements[expr.buffer] and ir.expr(elements[expr.buffer][constant_offset(expr)]) or nil
  end
  return walk.map_stmts(stmts, function(stmt)
    if stmt.tag == "alloc" and elements[stmt.buffer] then
      local offsets = {}
      for offset in pairs(elements[stmt.buffer]) do offsets[#offsets + 1] = offset end
      table.sort(offsets)
      return walk.map(offsets, function(offset) return ir.let(elements[stmt.buffer][offset]) end)
    end
    local mapped = walk.map_stmt(stmt, function(expr) return walk.map_expr(expr, variable) end)
    return mapped.tag == "store" and mapped.place.tag == "ref" and ir.set(mapped.place, mapped.value) or mapped
  end)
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
  return prune(propagate(declare_late(promote(prune(propagate(stmts))))))
end
