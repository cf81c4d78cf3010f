-- Sums in higher precision, for the `f32` accumulators that blocked summation does not reach: large arrays with few
-- copies, and what is added to in a loop that jumps out.
local carry = require("heddle.ir.carry")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local place = require("heddle.transform.kernel.place")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

-- Blocked summation reaches arrays of so many elements, and leaves so many terms in a row.
local BLOCKED_ELEMENTS, FEW_TERMS = 64, 4096

---@param loop Stmt
---@param part Var|Buffer
---@return boolean
local function is_added_to_between_jumps(loop, part)
  return walk.find(loop.body, function(inner)
    local facts = (inner.ranges or inner.tag == "while") and place.iterations { inner } > FEW_TERMS
      and effects.of { inner }
    return facts and facts.escapes and facts.written[part]
  end) ~= nil
end

---@param loop Stmt a loop or a league
---@param of Carry
---@param is_nested boolean in a parallel statement
---@return boolean
local function is_out_of_reach(loop, of, is_nested)
  local part = of.parts[1]
  if of.kind ~= "reduce" or of.op ~= "+" or (part.element or part.type) ~= types.f32 then return false end
  if part.tag == "var" then return is_added_to_between_jumps(loop, part) end
  ---@cast part Buffer
  if (ir.integer(ir.span(part)) or math.huge) <= BLOCKED_ELEMENTS then return is_added_to_between_jumps(loop, part) end
  -- A league compensates its sums into the queue's memory.
  if not is_nested and not place.fits_stack(part) then return loop.tag ~= "league" end
  -- The iterations of an outermost loop are shared among many copies, but not those of the loops inside it.
  return place.iterations(is_nested and { loop } or loop.body) > FEW_TERMS
end

---@param loop Stmt
---@param narrow Var|Buffer
---@return Stmt[] before, Stmt loop, Stmt[] after
local function widened(loop, narrow)
  local name = narrow.name .. "_wide"
  local wide = ir.with(narrow, narrow.tag == "var" and { name = name, type = types.f64 }
    or { name = name, element = types.f64, space = "local" })
  local function wide_carry(of) return of.parts[1] == narrow and carry.builtin("reduce", "+", wide) or of end
  local rewritten = walk.map_stmts({ loop }, function(stmt)
    if stmt.carries then return ir.with(stmt, { carries = walk.map(stmt.carries, wide_carry) }) end
    local target = stmt.tag == "assign" and stmt.var or stmt.tag == "store" and stmt.place.buffer
    if target ~= narrow then return nil end
    local sum = stmt.place and ir.load(wide --[[@as Buffer]], stmt.place, stmt.place) or ir.expr(wide --[[@as Var]])
    return ir.with(ir.set(sum, ir.add(sum, ir.cast(types.f64, carry.term("+", stmt)))), { loc = stmt.loc })
  end)
  local function convert(to, from) return ir.set(to, ir.cast(to.type, from)) end
  return ir.append({ ir.with(ir.declare(wide), { loc = loop.loc }) }, carry.each_element({ wide, narrow }, convert)),
    rewritten[1], carry.each_element({ narrow, wide }, convert)
end

---@param stmts Stmt[]
---@param is_nested boolean
---@return Stmt[]
local function block(stmts, is_nested)
  local result = {}
  for _, stmt in ipairs(stmts) do
    local afterwards = {}
    for _, of in ipairs(stmt.carries or {}) do
      if place.iterations { stmt } > FEW_TERMS and is_out_of_reach(stmt, of, is_nested) then
        local before, loop, after = widened(stmt, of.parts[1])
        ir.append(result, before)
        ir.append(afterwards, after)
        stmt = loop
      end
    end
    local is_parallel = is_nested or stmt.tag == "league" or stmt.independent or stmt.carries ~= nil
    if stmt.body or stmt.yes then
      stmt = walk.map_stmt(stmt, nil, function(inner) return block(inner, is_parallel) end)
    end
    ir.append(result, stmt, afterwards)
  end
  return result
end

---@param stmts Stmt[]
---@return Stmt[]
return function(stmts)
  return block(stmts, false)
end
