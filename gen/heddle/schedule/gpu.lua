-- Until the GPU's strategies are steps.
return function(launch, scheduler, options)
  local plan = require("heddle.target.cuda").plan(launch, options)
  local site = scheduler:site({ name = "cuda" }, launch)
  for _, note in ipairs(plan.notes) do site:note("%s", note.text) end
  return { plan = plan, bodies = {} }
end
