-- For a body under a condition on an index, as in a triangular or red-black loop: the range is cut down to the indices
-- that pass, and what is left is planned like any other loop.
local ir = require("heddle.ir")
local narrow = require("heddle.rewrite.narrow")
local reorder = require("heddle.rewrite.reorder")
local thin = require("heddle.rewrite.thin")
local walk = require("heddle.ir.walk")

local guard = {}

---@alias Narrowed { bounds: Stmt[], loop: Stmt }

---@type table<Stmt, Narrowed|false>
local narrowed = setmetatable({}, { __mode = "k" })

---The loop over the fastest range alone, cut down.
---@param loop Stmt
---@param order integer[]
---@return Narrowed|false
local function cut_down(loop, order)
  local whole = loop.ranges[order[#order]]
  if ir.integer(whole.step) ~= 1 then return false end
  local range, body = thin(narrow(whole, loop.body))
  if range == whole then return false end
  local bounds = {}
  local function named(suffix, value)
    if #value == 0 then return value end
    bounds[#bounds + 1] = ir.let(ir.var(whole.var.name .. suffix), value)
    return bounds[#bounds].var
  end
  range = ir.range(whole.var, named("_from", range.lo), named("_to", range.hi), range.step)
  local inner = ir.loop({ range }, body, loop)
  narrowed[inner] = false
  return { bounds = bounds, loop = inner }
end

---@param loop Stmt
---@param planner Planner
---@return Choice[]
function guard.propose(loop, planner)
  if not reorder.is_free(loop) or #loop.body ~= 1 or loop.body[1].tag ~= "if" then return {} end
  local order, each, all = reorder.by_layout(loop), planner.trips(loop)
  if narrowed[loop] == nil then narrowed[loop] = cut_down(loop, order) end
  local inner, position = narrowed[loop], order[#order]
  if not inner or each[position] < 32 and not planner.random then return {} end
  local choice = planner:choose(inner.loop)
  return { {
    cost = all / each[position] * choice.cost, decisive = true, order = order,
    grain = { [position] = choice.grain and choice.grain[1] },
    reason = ("only the %s that pass the condition: %s"):format(loop.ranges[position].var.name, choice.reason),
  } }
end

---@param loop Stmt
---@param choice Choice
---@param planner Planner
---@return Stmt[]
function guard.apply(loop, choice, planner)
  local ranges, found = reorder.apply(loop, choice.order).ranges, narrowed[loop] --[[@as Narrowed]]
  local body = ir.append({}, found.bounds, planner:lower { found.loop })
  return (walk.clone { ir.loop({ table.unpack(ranges, 1, #ranges - 1) }, body, { loc = loop.loc }) })
end

return guard
