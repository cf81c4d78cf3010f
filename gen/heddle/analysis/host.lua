-- What the host can work out before a launch starts.
local effects = require("heddle.ir.effects")
local walk = require("heddle.ir.walk")

local host = {}

---Whether an expression needs only the launch's inputs.
---@param launch Launch
---@param expr Expr
---@param also? table<Var, boolean> further names to take as known
---@return boolean
function host.knows(launch, expr, also)
  local inputs = setmetatable({}, { __index = also })
  for _, input in ipairs(launch.inputs) do inputs[input] = true end
  return effects.harmless(expr)
    and not walk.contains(expr, function(node) return node.var and not inputs[node.var] end)
end

---Whether the bounds and steps of a loop do.
---@param launch Launch
---@param loop Stmt
---@param also? table<Var, boolean>
---@return boolean
function host.knows_ranges(launch, loop, also)
  for _, range in ipairs(loop.ranges) do
    for _, bound in ipairs { range.lo, range.hi, range.step } do
      if not host.knows(launch, bound, also) then return false end
    end
  end
  return true
end

return host
