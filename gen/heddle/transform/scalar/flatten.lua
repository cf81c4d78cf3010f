-- The last rewrite: every nest becomes loops of one range, and every access gets one subscript, its offset. The part
-- of an offset that an innermost loop leaves alone is named once, ahead of the loop. Open subscripts are checked first.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local index_checks = require("heddle.transform.checks.insert")
local ir = require("heddle.ir")
local strays = require("heddle.transform.checks.strays")
local walk = require("heddle.ir.walk")

---Where shared parts of offsets are named.
---@class Hoist
---@field changing table<Var|Buffer, boolean> what such a part may not mention
---@field in_loop? boolean
---@field lets Stmt[]
---@field named table<string, Var>
---@field accesses table<string, Expr> those flattened so far

---Whether a term is a plain multiple of a buffer's low or stride; the step to a neighbouring row is the latter.
---@param term Term
---@param shape Expr[]
---@return boolean
local function is_among(term, shape)
  for _, expr in ipairs(shape) do
    if term.atom.var and effects.mentions(expr, { [term.atom.var] = true }) then return true end
  end
  return false
end

---Writes `j * s - lo * s` as `(j - lo) * s`.
---@param form Affine
---@return Expr
local function factored(form)
  local groups, by_key, plain = {}, {}, { constant = form.constant, terms = {} }
  for _, term in ipairs(form.terms) do
    if term.atom.op == "*" then
      local key = ir.key(term.atom[2])
      if not by_key[key] then
        by_key[key] = { stride = term.atom[2], form = affine.zero }
        groups[#groups + 1] = by_key[key]
      end
      by_key[key].form = affine.combine(by_key[key].form, affine.of(term.atom[1]), term.factor)
    else
      table.insert(plain.terms, term)
    end
  end
  local products = walk.map(groups, function(group)
    local product = ir.mul(affine.expr(group.form), affine.expr(affine.of(group.stride)))
    return { atom = product, factor = 1 }
  end)
  return affine.expr(affine.combine({ constant = 0, terms = products }, plain, 1))
end

---@param place Expr
---@param hoist Hoist
---@param may_stray? boolean its offset may overflow until it has passed its check, so no part of it goes ahead
---@return Expr
local function flat_access(place, hoist, may_stray)
  local buffer = place.buffer
  local form = affine.offset(place)
  local steady, rest = { constant = 0, terms = {} }, { constant = form.constant, terms = {} }
  for _, term in ipairs(form.terms) do
    local along_row = not hoist.in_loop and term.atom.var and not is_among(term, buffer.lows)
    local stays = not along_row and effects.harmless(term.atom) and not effects.mentions(term.atom, hoist.changing)
    table.insert((stays and not is_among(term, buffer.strides) and steady or rest).terms, term)
  end
  if #steady.terms > 2 and not may_stray then
    local key = affine.key(steady)
    if not hoist.named[key] then
      hoist.named[key] = ir.var(buffer.name .. "_row")
      table.insert(hoist.lets, ir.let(hoist.named[key], factored(steady)))
    end
    form = affine.combine(affine.of(hoist.named[key]), rest, 1)
  end
  return { tag = "load", type = place.type, buffer = buffer, flattened = true, factored(form) }
end

---@param stmt Stmt
---@return boolean
local function repeats(stmt)
  return stmt.tag == "loop" or stmt.tag == "while"
end

---@param stmt Stmt
---@return Stmt|Stmt[]
local function unnest(stmt)
  local body = stmt.body
  for position = #stmt.ranges, 1, -1 do
    body = { ir.with(stmt, { ranges = { stmt.ranges[position] }, body = body, carries = false }) }
  end
  return #stmt.ranges > 0 and body[1] or body
end

---@param stmts Stmt[]
---@param kind? FunctionKind of their function
---@return Stmt[]
return function(stmts, kind)
  stmts = walk.map_stmts(stmts, function(stmt) return stmt.tag == "loop" and unnest(stmt) or nil end)
  local may_stray = strays.buffers(stmts)
  stmts = index_checks.inserted(next(may_stray) and strays.clamped_in_hints(stmts) or stmts, kind)
  local assigned = effects.of(stmts).written

  ---@param list Stmt[]
  ---@param outer? Hoist ahead of the innermost enclosing loop
  ---@param named table<string, Var> what the enclosing blocks have named
  local function block(list, outer, named)
    local result = {}
    local own = { changing = assigned, lets = result, named = setmetatable({}, { __index = named }), accesses = {} }
    for _, stmt in ipairs(list) do
      local function on_value(expr)
        return walk.map_expr(expr, function(node)
          if node.tag ~= "load" then return nil end
          local hoist, key = outer or own, ir.key(node)
          hoist.accesses[key] = hoist.accesses[key] or flat_access(node, hoist, may_stray[node.buffer])
          return hoist.accesses[key]
        end)
      end
      local function inner(body) return block(body, outer, own.named) end
      if repeats(stmt) and not walk.find(stmt.body, repeats) then
        -- Neighbouring loops, such as a vector loop and its remainder, share the names.
        local changing = setmetatable(effects.of({ stmt }).declared, { __index = assigned })
        local ahead = ir.with(own, { changing = changing, in_loop = true, accesses = {} })
        inner = function(body) return block(body, ahead, own.named) end
      end
      local flat = walk.map_stmt(stmt, on_value, inner)
      result[#result + 1] = flat
    end
    return result
  end
  return block(stmts, nil, {})
end
