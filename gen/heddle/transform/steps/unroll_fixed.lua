-- Full unrolling of the loops in a nest's body. Local arrays whose subscripts become constants turn into variables.
local affine = require("heddle.analysis.affine")
local ir = require("heddle.ir")
local legality = require("heddle.transform.legality")
local ordered_searches = require("heddle.transform.scalar.ordered_searches")
local reorder = require("heddle.transform.loop.reorder")
local simplify = require("heddle.transform.scalar.simplify")
local unroll = require("heddle.transform.loop.unroll")
local walk = require("heddle.ir.walk")

local TRIANGULAR_SHARE = 8

---@type table<Stmt[], table<integer, Stmt[]>> by limit. The heuristic and every instruction set ask for the same.
local results = setmetatable({}, { __mode = "k" })

---@param body Stmt[]
---@param limit integer
---@return Stmt[]
local function written_out(body, limit)
  body = walk.map_stmts(body, function(inner)
    return reorder.is_free(inner) and reorder.apply(inner, reorder.by_layout(inner)) or nil
  end)
  local function will_fit(loop)
    return (affine.trips(loop.ranges[1]) or math.huge) * unroll.size(loop.body) <= limit // TRIANGULAR_SHARE
  end
  body = simplify(ordered_searches(unroll.small(ordered_searches(body, will_fit), limit), will_fit))
  -- Triangular loops have fixed lengths only now, and many of them.
  return simplify(unroll.small(body, limit // TRIANGULAR_SHARE))
end

---@type StepKind
return {
  name = "unroll_fixed",
  summary = "writes out the inner loops of fixed length, while each stays under so many operations",
  arguments = { "count" },
  apply = function(site, nest, limit)
    legality.unmarked(site, nest)
    legality.copies(site, { ir.perform("evaluate") }, limit)
    local known = results[nest.body] or {}
    results[nest.body], known[limit] = known, known[limit] or written_out(nest.body, limit)
    return site:continue(ir.with(nest, { body = known[limit] }))
  end,
}
