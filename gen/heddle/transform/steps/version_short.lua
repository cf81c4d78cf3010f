-- Loop versioning on a length that only the call, or the data, will tell.
local affine = require("heddle.analysis.affine")
local ir = require("heddle.ir")
local legality = require("heddle.transform.legality")
local short_inner = require("heddle.transform.loop.short_inner")
local step = require("heddle.transform.step")
local walk = require("heddle.ir.walk")

---@class Mapping
---@field short? { name: string, below: integer } it is the version for when this index has few values

---@type StepKind
return {
  name = "version_short",
  summary = "makes a version, with steps of its own, for when an index has fewer than so many values",
  arguments = { "index", "count" },
  apply = function(site, nest, var, count)
    legality.unmarked(site, nest)
    local is_short, version = short_inner(nest, var, count)
    if is_short and version then
      return { ir.when(is_short, site:schedule(version, "short"), site:continue(nest)) }
    end
    local range = nest.ranges[legality.own(site, nest, var)]
    if affine.trips(range) then site:refuse("the length of %s is fixed", var.name) end
    if nest.mapping and nest.mapping.short then site:refuse("it is the short version already") end
    local length = affine.has_small_step(range) and ir.sub(range.hi, range.lo) or affine.count(range)
    local below = affine.has_small_step(range) and ir.mul(count, range.step) or count
    local short = walk.clone { step.marked(nest, { short = { name = var.name, below = count } }) }
    return { ir.when(ir.lt(length, below), site:schedule(short, "short"), site:continue(nest)) }
  end,
}
