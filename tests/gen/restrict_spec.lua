-- nvcc would read a written array through the read-only cache, where a load of it is chosen against a restricted one.
local checking = require("tests.gen.checking")
local Diagnostics = require("heddle.diagnostics")
local pipeline = require("heddle.pipeline")

local function cuda_of(body)
  local spec = checking.spec("forall (i in y) { y[i] *= 3; " .. body .. " }",
    [[array "Line" { type = "f64", rank = 1 }]], "Line y, const Line x, const Ints at")
  local diagnostics = Diagnostics.new()
  local units = pipeline.analyse({ "k.lua" }, function() return spec end, diagnostics)
  for _, file in ipairs(pipeline.generate(units, { target = "cpu", machine = "generic" }, diagnostics)) do
    if file.name == "k_cuda.cu" then return file.text end
  end
end

describe("on the GPU, an array that is only read", function()
  for _, body in ipairs {
    "y[i] += y[i] > 4 ? x[i] : y[at[i]];",
    "if (y[i] > 4) y[i] = 5 * y[at[i]]; else y[i] = 5 * x[i];",
    "f64 v = x[i]; if (y[i] > 4) v = y[at[i]]; y[i] += v;",
    "const f64 v = y[at[i]]; y[i] += y[i] > 4 ? x[i] : v;",
  } do
    it("is not restricted in " .. body, function()
      assert.matches("const double %*x[,)]", cuda_of(body))
      assert.matches("__restrict__ at", cuda_of(body))
    end)
  end
  for _, body in ipairs { "y[i] += y[i] > 4 ? x[at[i]] : 0;", "f64 v = x[i]; v = y[at[i]] + v; y[i] += v;" } do
    it("is restricted in " .. body, function() assert.matches("__restrict__ x", cuda_of(body)) end)
  end
end)
