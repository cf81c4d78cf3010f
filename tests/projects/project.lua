-- Copies a small project out of the checkout, into a scratch folder.
local Scratch = require("tests.gen.scratch")

local project = { checkout = Scratch.quote(require("lfs").currentdir()) }

function project.copy(folder)
  local scratch = Scratch.new()
  scratch:ok(("cp -R %s/%s/. ."):format(project.checkout, folder))
  return scratch
end

-- Like busted's `it`, but skipped where a program is missing.
function project.needing(program, it, pending)
  return function(name, test)
    if Scratch.has(program) then it(name, test) else pending(name .. ": no " .. program) end
  end
end

return project
