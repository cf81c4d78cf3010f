-- Until the CPU's strategies are steps.
return function(launch, scheduler, options)
  local plan = require("heddle.target.cpu").plan(launch, options)
  local site = scheduler:site({ name = "cpu" }, launch)
  for _, note in ipairs(plan.notes) do site:note("%s", note.text) end
  return { plan = plan, bodies = {} }
end
