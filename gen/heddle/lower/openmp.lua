-- Until the CPU's strategies are steps.
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

return function(launch, scheduled)
  local cpu = require("heddle.target.cpu")
  local functions = cpu.lower(launch, scheduled.plan)
  return walk.map(functions, function(fn)
    local checked = fn.section == "checked"
    return ir.with(fn, {
      isa = checked and "generic" or fn.section, build = checked and "checked" or fn.checked_out and "unchecked",
      needs = cpu.includes(functions),
    })
  end)
end
