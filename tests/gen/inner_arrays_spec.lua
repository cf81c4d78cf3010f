local checking = require("tests.gen.checking")
local Diagnostics = require("heddle.diagnostics")
local pipeline = require("heddle.pipeline")

describe("inner arrays that serial code names", function()
  it("are declared once when the driver reads their table itself", function()
    local spec, diagnostics = checking.spec("swap(rows[0], rows[1]);", nil, "Rows rows"), Diagnostics.new()
    local units = pipeline.analyse({ "s.lua" }, function() return spec end, diagnostics)
    local options = { target = "cpu", verify = true, back_ends = { generic = true } }
    assert.truthy(pipeline.generate(units, options, diagnostics))
  end)
end)
