-- Conditions that many steps ask of a nest. Each refuses the step where it does not hold.
local affine = require("heddle.analysis.affine")
local ir = require("heddle.ir")
local reorder = require("heddle.transform.loop.reorder")
local unroll = require("heddle.transform.loop.unroll")

local legality = {}

-- No step makes one body larger than this, so that no schedule makes the output grow without bound.
local LARGEST_BODY = 20000

---@param site LoopSite
---@param nest Stmt
function legality.free(site, nest)
  if reorder.scans(nest) then site:refuse("each step of a scan needs the one before") end
  if not reorder.is_free(nest) then site:refuse("its iterations run in order, and may depend on each other") end
end

---Marks describe the nest as it was when they were made.
---@param site LoopSite
---@param nest Stmt
function legality.unmarked(site, nest)
  local mapping = nest.mapping or {}
  if mapping.kind then
    site:refuse("it must come before the steps that map the nest to threads, or after 'otherwise'")
  end
  if mapping.lanes or mapping.rows or mapping.unrolled or mapping.threads then
    site:refuse("it must come before bind, vectorise, unroll and unroll_jam")
  end
end

---@param site LoopSite
---@param nest Stmt
---@param var Var
---@return integer position among the nest's own ranges
function legality.own(site, nest, var)
  for position, range in ipairs(nest.ranges or {}) do
    if range.var == var then return position end
  end
  site:refuse("%s belongs to a loop inside, which has steps of its own", var.name)
  error("unreachable")
end

---@param site LoopSite
---@param nest Stmt
---@param var Var
---@return Range
function legality.last(site, nest, var)
  if legality.own(site, nest, var) ~= #nest.ranges then
    site:refuse("%s is not the innermost index; reorder the loop first", var.name)
  end
  return nest.ranges[#nest.ranges]
end

---@param site LoopSite
---@param range Range
function legality.unit_step(site, range)
  if ir.integer(range.step) ~= 1 then site:refuse("the step of %s is not 1", range.var.name) end
end

---@param site LoopSite
---@param range Range
function legality.small_step(site, range)
  if not affine.has_small_step(range) then site:refuse("the step of %s is not a small constant", range.var.name) end
end

---@param site LoopSite
---@param body Stmt[]
---@param count integer
function legality.copies(site, body, count)
  if count * unroll.size(body) > LARGEST_BODY then
    site:refuse("%d copies of the body would be too much code", count)
  end
end

return legality
