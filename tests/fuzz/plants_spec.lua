local faults = require("tests.fuzz.faults")

describe("a planted fault still fits", function()
  for _, fault in ipairs(faults.all()) do
    it(fault.module, function() assert(load(faults.applied { fault }, "=" .. fault.module)) end)
  end
end)
