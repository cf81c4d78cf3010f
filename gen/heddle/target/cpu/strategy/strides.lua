-- For arrays whose strides only the call will tell: the loop gets a version for when their last strides are all 1 and
-- another for when their first are, and each is planned as if the types had said so.
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local reorder = require("heddle.transform.loop.reorder")
local unroll = require("heddle.transform.loop.unroll")
local walk = require("heddle.ir.walk")

local strides = {}

local LARGEST_BODY = 200

---@class Version
---@field condition Expr
---@field views Stmt[] of the arrays, with those strides as constants
---@field loop Stmt

---@class StridesChoice: Choice
---@field versions Version[] the last is for any strides

---@param loop Stmt
---@param buffers Buffer[]
---@param last boolean
---@return Version
local function version(loop, buffers, last)
  local names, condition, views = {}, ir.yes, {}
  for _, buffer in ipairs(buffers) do
    local stride = buffer.array.strides[last and #buffer.array.strides or 1].var --[[@as Var]]
    if not names[stride] then names[stride], condition = 1, ir.both(condition, ir.eq(stride, 1)) end
  end
  for _, buffer in ipairs(buffers) do
    local fixed = walk.map(buffer.strides, function(stride) return walk.substitute(stride, names) end)
    names[buffer] = ir.with(buffer, { name = buffer.name .. "_dense", strides = fixed })
    ir.append(views, ir.stmt("view", { buffer = names[buffer], address = ir.address(ir.load(buffer, buffer.lows)) }))
  end
  return { condition = condition, views = views, loop = walk.clone({ loop }, names)[1] }
end

---@param loop Stmt
---@return Version[]
local function versions_of(loop)
  local buffers, rank = {}, 0
  for _, name in ipairs(effects.of({ loop }).free) do
    if name.array and name.array.declaration.layout == "strided" then
      if name.flat or name.inner or name.array.declaration.element.kind == "array" then return {} end
      buffers[#buffers + 1], rank = name, math.max(rank, #name.array.strides)
    end
  end
  if #buffers == 0 or unroll.size(loop.body) > LARGEST_BODY then return {} end
  local general = ir.with(loop, { versioned = true })
  local found = { version(general, buffers, true), rank > 1 and version(general, buffers, false) or nil }
  return ir.append(found, { { condition = ir.yes, views = {}, loop = general } })
end

---@param loop Stmt
---@param planner Planner
---@return StridesChoice[]
function strides.propose(loop, planner)
  local versions = loop.outermost and not loop.versioned and reorder.is_free(loop) and versions_of(loop) or {}
  if #versions == 0 then return {} end
  local usual = planner:choose(versions[1].loop)
  return { {
    cost = usual.cost, decisive = true, order = usual.order, grain = usual.grain, versions = versions,
    inner = versions[1].loop,
    reason = "a version for each way in which the strided arrays may be dense; this is for their last dimension",
  } }
end

---@param _ Stmt
---@param choice StridesChoice
---@param planner Planner
---@return Stmt[]
function strides.apply(_, choice, planner)
  local stmts = {}
  for position = #choice.versions, 1, -1 do
    local own = choice.versions[position]
    stmts = { ir.when(own.condition, ir.append({}, own.views, planner:lower { own.loop }), stmts) }
  end
  return stmts
end

return strides
