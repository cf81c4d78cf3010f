-- Sums in higher precision, for the `f32` arrays that are too large for blocked summation: one in the queue's memory
-- may have a single copy, and so has one that an iteration owns.
local carry = require("heddle.ir.carry")
local ir = require("heddle.ir")
local place = require("heddle.transform.kernel.place")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

-- Blocked summation reaches arrays of so many elements, and leaves so many terms in a row.
local BLOCKED_ELEMENTS, FEW_TERMS = 64, 4096

---@param of Carry
---@param is_nested boolean in a parallel statement
---@return boolean
local function is_out_of_reach(of, is_nested)
  local part = of.parts[1] --[[@as Buffer]]
  if of.kind ~= "reduce" or of.op ~= "+" or part.element ~= types.f32 then return false end
  if not is_nested then return not place.fits_stack(part) end
  return (ir.integer(ir.span(part)) or math.huge) > BLOCKED_ELEMENTS
end

---@param loop Stmt
---@param narrow Buffer
---@return Stmt[] before, Stmt loop, Stmt[] after
local function widened(loop, narrow)
  local wide = ir.with(narrow, { name = narrow.name .. "_wide", element = types.f64, space = "local" })
  local function wide_carry(of) return of.parts[1] == narrow and carry.builtin("reduce", "+", wide) or of end
  local rewritten = walk.map_stmts({ loop }, function(stmt)
    if stmt.carries then return ir.with(stmt, { carries = walk.map(stmt.carries, wide_carry) }) end
    if stmt.tag ~= "store" or stmt.place.buffer ~= narrow then return nil end
    local element = ir.load(wide, stmt.place, stmt.place)
    return ir.with(stmt, { place = element, value = ir.add(element, ir.cast(types.f64, carry.term("+", stmt))) })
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
    for _, of in ipairs(stmt.tag == "loop" and stmt.carries or {}) do
      if is_out_of_reach(of, is_nested) and place.iterations { stmt } > FEW_TERMS then
        local before, loop, after = widened(stmt, of.parts[1] --[[@as Buffer]])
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
