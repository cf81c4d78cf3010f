-- Until the GPU's strategies are steps.
return function(launch, scheduled)
  local definitions = require("heddle.target.cuda").lower(launch, scheduled.plan)
  local entry = definitions[#definitions]
  entry.needs, entry.name, entry.prefix = scheduled.plan.includes, launch.name .. "_cuda", "static hd_status"
  return definitions
end
