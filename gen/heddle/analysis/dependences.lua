-- Dependences between the statements of a driver: which must keep their order, which accesses of two loops may reach
-- one element, and how many iterations apart they do. Fusion, inlining and time tiling all decide from this.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local aliasing = require("heddle.analysis.aliasing")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local sites = require("heddle.ir.sites")
local walk = require("heddle.ir.walk")

local dependences = {}

---The effects of a statement, those inside its launches included.
---@class Summary: Effects
---@field launches boolean
---@field fails boolean it may end the call
---@field prints boolean

---@type table<Stmt, Summary>
local summaries = setmetatable({}, { __mode = "k" })

---@param stmt Stmt
---@return Summary
function dependences.summary(stmt)
  if not summaries[stmt] then
    local launches = false
    local opened = walk.map_stmts({ stmt }, function(inner)
      launches = launches or inner.launch ~= nil
      return inner.launch and inner.launch.body
    end)
    local summary = effects.of(opened) --[[@as Summary]]
    summary.launches, summary.prints = launches, effects.prints(opened)
    summary.fails = effects.may_fail(opened) or walk.find(opened, function(inner)
      return inner.operation == "check_indices"
    end) ~= nil
    summaries[stmt] = summary
  end
  return summaries[stmt]
end

---Whether two buffers may have a scalar in common. Those of two members of a record have none.
---@param a Buffer|Var a buffer, perhaps from a list of names
---@param b Buffer|Var
---@return boolean
function dependences.may_overlap(a, b)
  ---@cast a Buffer
  ---@cast b Buffer
  local are_members = a.array == b.array and a.byte_offset ~= b.byte_offset
  return aliasing.may_share(a, b) and (not are_members or a.flat or b.flat or a.inner or b.inner) or false
end

---@param writer Summary
---@param other Summary
---@return Var|Buffer|nil
local function changed_for(writer, other)
  for _, name in ipairs(writer.free) do
    if writer.written[name] then
      if other.read[name] or other.written[name] then return name end
      for _, touched in ipairs(name.array and other.free or {}) do
        if touched.array and dependences.may_overlap(name, touched) then return name end
      end
    end
  end
end

---Why one statement of a block cannot move ahead of an earlier one, if it cannot.
---@param earlier Stmt
---@param later Stmt
---@return string?
function dependences.order(earlier, later)
  local first, second = dependences.summary(earlier), dependences.summary(later)
  if first.escapes or second.escapes then return "a jump" end
  if first.fails and (not first.launches or second.launches or second.opaque or second.fails) then return "a check" end
  if first.prints and (second.prints or second.fails) then return "a print" end
  for _, name in ipairs(second.free) do
    if first.declared[name] then return name.name end
  end
  local name = changed_for(first, second) or changed_for(second, first)
  return name and name.name
end

---One subscript, as far as it is a loop's index plus something that the loop does not change.
---@class Subscript
---@field index? integer the position of that index; none if the subscript is the same in all iterations
---@field rest Affine

---@class SweepAccess: LoopAccess
---@field subscripts (Subscript|false)[] false for one of any other form

---The accesses that a loop makes to memory from outside it.
---@param loop Stmt
---@param definitions Definitions of the driver
---@return SweepAccess[]
function dependences.accesses(loop, definitions)
  local facts, found, position_of = effects.of { loop }, {}, {}
  local varying = setmetatable(facts.written, { __index = facts.declared })
  local known = setmetatable(effects.definitions(loop.body), { __index = definitions })
  for position, range in ipairs(loop.ranges) do position_of[range.var] = position end
  local function parsed(expr)
    local form = affine.of(expr, known)
    local subscript = { rest = { constant = form.constant, terms = {} } }
    for _, term in ipairs(form.terms) do
      if position_of[term.atom.var] and term.factor == 1 and not subscript.index then
        subscript.index = position_of[term.atom.var]
      elseif effects.mentions(term.atom, varying) or not effects.harmless(term.atom) then
        return false
      else
        table.insert(subscript.rest.terms, term)
      end
    end
    return subscript
  end
  for _, access in ipairs(accesses.of(loop.body)) do
    local buffer = access.place.buffer
    if buffer.inner or not facts.declared[buffer] and buffer.space ~= "constant" then
      table.insert(found, ir.with(access, { subscripts = walk.map(access.place, parsed) }))
    end
  end
  return found
end

---`a - b`, where both are known and that is a constant.
---@param a Subscript|false
---@param b Subscript|false
---@return integer?
function dependences.gap(a, b)
  local form = a and b and affine.combine(a.rest, b.rest, -1)
  return form and #form.terms == 0 and form.constant or nil
end

---@param a SweepAccess
---@param b SweepAccess
---@return boolean whether equal subscripts are what makes them meet
local function are_comparable(a, b)
  local first, second = a.place.buffer, b.place.buffer
  return not (first.inner or second.inner) and first.flat == second.flat and #a.place == #b.place
end

---Two accesses, of which one at least is a store, that may reach one element.
---@class Dependence
---@field earlier SweepAccess
---@field later SweepAccess
---@field distance table<integer, integer> by position: the later loop's index less the earlier one's, where constant

---@param a SweepAccess
---@param b SweepAccess
---@return Dependence?
local function dependence(a, b)
  if not (a.write or b.write) or not dependences.may_overlap(a.place.buffer, b.place.buffer) then return nil end
  local distance = {}
  for dimension, first in ipairs(are_comparable(a, b) and a.subscripts or {}) do
    local second = b.subscripts[dimension]
    local gap = dependences.gap(first, second)
    if gap and first and second and first.index == second.index then
      if first.index then distance[first.index] = gap elseif gap ~= 0 then return nil end
    end
  end
  return { earlier = a, later = b, distance = distance }
end

---@param earlier SweepAccess[]
---@param later SweepAccess[]
---@return Dependence[]
function dependences.between(earlier, later)
  local found = {}
  for _, a in ipairs(earlier) do
    for _, b in ipairs(later) do found[#found + 1] = dependence(a, b) end
  end
  return found
end

---An access as the author wrote it.
---@param access LoopAccess|{ place: Expr }
---@return string
function dependences.text(access)
  return sites.access(ir.with(access.place, { loc = false }))
end

return dependences
