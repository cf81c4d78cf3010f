-- The CUDA target. Each launch goes to the first strategy that takes it; a plan is plain data that names its strategy.
local accumulate = require("heddle.transform.loop.accumulate")
local affine = require("heddle.analysis.affine")
local ir = require("heddle.ir")
local match = require("heddle.target.cuda.contraction.match")
local multiply_add = require("heddle.transform.scalar.multiply_add")
local nest = require("heddle.target.cuda.nest")
local split = require("heddle.transform.loop.split")
local untile = require("heddle.target.cuda.untile")
local walk = require("heddle.ir.walk")

local cuda = {}

---@class CudaPlan
---@field strategy? string
---@field untiled? boolean whether it is for the elements of the launch's tiles
---@field notes { loc: Location?, text: string }[]
---@field [string] any the strategy's own choices

---@class CudaOptions
---@field random? fun(count: integer): integer asks for a random legal plan

---@class CudaStrategy
---@field name string
---@field plan fun(launch: Launch, options: CudaOptions): CudaPlan? nothing if the launch is not of its kind
---@field lower fun(launch: Launch, plan: CudaPlan): (Function|Struct)[]
---@field optional? boolean whether a later strategy could take all its launches

---@type CudaStrategy[]
local strategies = {
  require("heddle.target.cuda.league"),
  require("heddle.target.cuda.scan"),
  require("heddle.target.cuda.slabs"),
  require("heddle.target.cuda.contraction"),
  require("heddle.target.cuda.slices"),
  require("heddle.target.cuda.transpose"),
  require("heddle.target.cuda.march"),
  require("heddle.target.cuda.stream"),
  require("heddle.target.cuda.serial"),
}

---A launch as the strategies take it: a forall is merged with those that it holds, and keeps its sums in variables.
---@param launch Launch
---@return Launch
local function normalised(launch)
  if launch.kind ~= "forall" then return launch end
  local loop = accumulate(launch.body[1], launch.distinct)
  -- An inner loop's step may be multiplied by the threads that share it.
  local body = walk.map_stmts(loop.body, function(inner)
    return inner.independent and split.counted(inner, function(range) return not affine.has_small_step(range) end)
  end)
  return ir.with(launch, { body = { ir.with(loop, { body = body }) } })
end

---@param launch Launch
---@param options? CudaOptions
---@return CudaPlan
function cuda.plan(launch, options)
  options = options or {}
  local elements = untile(launch)
  elements, launch = elements and normalised(elements), normalised(launch)
  -- A tile's lanes share the loads of its inner loops, which only the plan of a product makes up for.
  local pays = elements and (nest.is_simple(elements.body[1].body, math.maxinteger) or match.product(elements) ~= nil)
  local untiled = elements and nest.choose(options, pays, { true, false }) and elements or nil
  for _, strategy in ipairs(strategies) do
    local passed_over = strategy.optional and options.random and options.random(4) == 1
    local plan = not passed_over and strategy.plan(untiled or launch, options)
    if plan then
      plan.strategy, plan.untiled = strategy.name, untiled and true
      local text = "the lanes of a tile never meet, so the loop is planned by its elements"
      if untiled then table.insert(plan.notes, 1, { loc = launch.loc, text = text }) end
      return plan
    end
  end
  error("no strategy takes the launch " .. launch.name)
end

---@param definition Function|Struct
---@return Function|Struct
local function with_products_pinned(definition)
  if definition.members then
    return ir.with(definition, { members = walk.map(definition.members, with_products_pinned) })
  end
  return ir.with(definition, { body = multiply_add.pin(definition.body) })
end

---The launch's structs and kernels, and last its entry.
---@param launch Launch
---@param plan CudaPlan
---@return (Function|Struct)[]
function cuda.lower(launch, plan)
  launch = normalised(plan.untiled and assert(untile(launch)) or launch)
  for _, strategy in ipairs(strategies) do
    if strategy.name == plan.strategy then return walk.map(strategy.lower(launch, plan), with_products_pinned) end
  end
  error("a plan of the unknown strategy " .. tostring(plan.strategy))
end

return cuda
