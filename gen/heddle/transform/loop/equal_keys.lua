-- A run of iterations whose key is the same, as in a sorted list. Their updates through it go to one element, and each
-- would wait for the one before; so they are reduced first, and the element is updated once.
local accesses = require("heddle.analysis.accesses")
local aliasing = require("heddle.analysis.aliasing")
local atomics = require("heddle.transform.loop.atomics")
local carry = require("heddle.ir.carry")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

---The operator with which a statement updates an element, if its order among the others is free.
---@param stmt Stmt
---@param nest Stmt
---@return string?
local function operator_of(stmt, nest)
  if stmt.tag == "atomic" then return not (stmt.result or stmt.pending) and atomics.OPERATORS[stmt.op] or nil end
  local function is_own(expr) return expr.tag == "load" and ir.key(expr) == ir.key(stmt.place) end
  for _, of in ipairs(stmt.tag == "store" and walk.contains(stmt.value, is_own) and nest.carries or {}) do
    if of.parts[1] == stmt.place.buffer and carry.atomics[of.op] then return of.op end
  end
end

---@param nest Stmt whose body has a variable for the key
---@return Stmt[]? before nothing unless the body only works out values and makes such updates
---@return Stmt? nest that reduces
---@return Stmt[]? after
return function(nest)
  local facts, definitions, steady = effects.of { nest }, {}, {}
  local before, body, after, carries, made = {}, {}, {}, {}, {}
  local function is_steady(expr)
    for _, name in ipairs(effects.names(expr)) do
      if name.tag == "buffer" or facts.written[name] or facts.declared[name] and not steady[name] then return false end
    end
    return true
  end
  for _, stmt in ipairs(nest.body) do
    local op = operator_of(stmt, nest)
    if op then
      local place = stmt.place
      for _, subscript in ipairs(place) do
        if not is_steady(subscript) then return nil end
      end
      if place.type.bytes < 4 or place.buffer.inner then return nil end
      local total = ir.var("run_total", place.type)
      local own = ir.expr(total)
      ir.append(before, ir.let(total, carry.identity(op, place.type --[[@as Scalar]])))
      table.insert(carries, carry.builtin("reduce", op, total))
      if stmt.tag == "atomic" then
        ir.append(body, ir.set(total, atomics.combined(stmt.op, own, stmt.value)))
        ir.append(after, ir.with(stmt, { value = own }))
      else
        ir.append(body, ir.set(total, walk.map_expr(stmt.value, function(expr)
          return expr.tag == "load" and ir.key(expr) == ir.key(place) and own or nil
        end)))
        ir.append(after, ir.set(place, carry.apply(op, place, own)))
      end
      if made[place.buffer] and made[place.buffer] ~= op then return nil end
      made[place.buffer] = op
    elseif stmt.tag ~= "let" and stmt.tag ~= "comment" or effects.calls_out(stmt) then
      return nil
    elseif stmt.value and is_steady(stmt.value) then
      steady[stmt.var] = true
      table.insert(definitions, stmt)
    else
      table.insert(body, stmt)
    end
  end
  for _, access in ipairs(accesses.of(body)) do
    for buffer in pairs(made) do
      if aliasing.may_share(access.place.buffer, buffer) then return nil end
    end
  end
  return after[1] and ir.append(definitions, before), ir.with(nest, { body = body, carries = carries }), after
end
