-- Loop versioning for arrays whose strides only the call will tell. Each version is scheduled as if the types had said
-- what its condition does.
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local legality = require("heddle.transform.legality")
local step = require("heddle.transform.step")
local walk = require("heddle.ir.walk")

---@class Mapping
---@field versioned? boolean it is one of the versions for strides

---@param nest Stmt
---@return Buffer[] buffers
---@return integer rank the greatest
local function strided_buffers(nest)
  local buffers, rank = {}, 0
  for _, name in ipairs(effects.of({ nest }).free) do
    if name.array and name.array.declaration.layout == "strided" then
      if name.flat or name.inner or name.array.declaration.element.kind == "array" then return {}, 0 end
      buffers[#buffers + 1], rank = name, math.max(rank, #name.array.strides)
    end
  end
  return buffers, rank
end

---@param nest Stmt
---@param buffers Buffer[]
---@param side string "first" or "last": the dimension whose strides are 1
---@return Expr condition
---@return Stmt[] views of the arrays, with those strides as constants
---@return Stmt nest
local function dense(nest, buffers, side)
  local names, condition, views = {}, ir.yes, {}
  for _, buffer in ipairs(buffers) do
    -- The buffer's own stride, since a view in a batch stands for other arrays too.
    local stride = effects.names(buffer.strides[side == "last" and #buffer.array.strides or 1])[1] --[[@as Var?]]
    if stride and not names[stride] then names[stride], condition = 1, ir.both(condition, ir.eq(stride, 1)) end
  end
  for _, buffer in ipairs(buffers) do
    local fixed = walk.map(buffer.strides, function(stride) return walk.substitute(stride, names) end)
    names[buffer] = ir.with(buffer, { name = buffer.name .. "_dense", strides = fixed })
    ir.append(views, ir.stmt("view", { buffer = names[buffer], address = ir.first_element(buffer) }))
  end
  return condition, views, walk.clone({ nest }, names)[1]
end

---@type StepKind
return {
  name = "version",
  summary = "makes versions for when the strided arrays are dense in their last dimension, or in their first",
  arguments = {},
  apply = function(site, nest)
    legality.free(site, nest)
    legality.unmarked(site, nest)
    local buffers, rank = strided_buffers(nest)
    if #buffers == 0 or nest.mapping and nest.mapping.versioned then
      site:refuse("it has no array of unknown strides")
    end
    local general = step.marked(nest, { versioned = true })
    local stmts = site:schedule({ general }, "strided")
    for _, side in ipairs { rank > 1 and "first" or "last", rank > 1 and "last" or nil } do
      local condition, views, loop = dense(general, buffers, side)
      stmts = { ir.when(condition, ir.append(views, site:schedule({ loop }, "dense_" .. side)), stmts) }
    end
    return stmts
  end,
}
