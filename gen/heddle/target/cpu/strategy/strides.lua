-- For arrays whose strides only the call will tell: the loop gets a version for when their last strides are all 1 and
-- another for when their first are, and each is planned as if the types had said so.
local effects = require("heddle.analysis.effects")
local ir = require("heddle.ir")
local reorder = require("heddle.rewrite.reorder")
local unroll = require("heddle.rewrite.unroll")
local walk = require("heddle.ir.walk")

local strides = {}

local LARGEST_BODY = 200

---@class Version
---@field condition Expr
---@field views Stmt[] of the arrays, with those strides as constants
---@field loop Stmt

---@type table<Stmt, Version[]>
local versions = setmetatable({}, { __mode = "k" })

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
  local own = walk.clone({ loop }, names)[1]
  versions[own] = {}
  return { condition = condition, views = views, loop = own }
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
  local general = ir.with(loop)
  versions[general] = {}
  local found = { version(loop, buffers, true), rank > 1 and version(loop, buffers, false) or nil }
  return ir.append(found, { { condition = ir.yes, views = {}, loop = general } })
end

---@param loop Stmt
---@param planner Planner
---@return Choice[]
function strides.propose(loop, planner)
  if not (loop.outermost and reorder.is_free(loop)) then return {} end
  versions[loop] = versions[loop] or versions_of(loop)
  if #versions[loop] == 0 then return {} end
  local usual = planner:choose(versions[loop][1].loop)
  return { {
    cost = usual.cost, decisive = true, order = usual.order, grain = usual.grain,
    reason = "a version for each way in which the strided arrays may be dense; along their last dimension: "
      .. usual.reason,
  } }
end

---@param loop Stmt
---@param _ Choice
---@param planner Planner
---@return Stmt[]
function strides.apply(loop, _, planner)
  local stmts = {}
  for position = #versions[loop], 1, -1 do
    local own = versions[loop][position]
    stmts = { ir.when(own.condition, ir.append({}, own.views, planner:lower { own.loop }), stmts) }
  end
  return stmts
end

return strides
