-- A math function whose operand no turn changes is called ahead of the loop. Results cannot show that.
local checking = require("tests.gen.checking")
local Diagnostics = require("heddle.diagnostics")
local pipeline = require("heddle.pipeline")

-- How many calls of `log` a file has inside the loops over k, and in all.
local function logarithms(body, name)
  local spec = checking.spec("forall (i in y) { f64 s = 0; for (k in at) { " .. body .. " } y[i] = s; }",
    [[array "Line" { type = "f64", rank = 1 }]], "Line y, const Line x, Line z, const Ints at")
  local diagnostics, inside = Diagnostics.new(), 0
  local units = pipeline.analyse({ "k.lua" }, function() return spec end, diagnostics)
  local options = { target = "cpu", back_ends = { avx2 = true, cuda = true } }
  for _, file in ipairs(pipeline.generate(units, options, diagnostics)) do
    if file.name == name then
      for loop in file.text:gmatch("for %(int%d+_t k[^{]*(%b{})") do
        inside = inside + select(2, loop:gsub("log%(", ""))
      end
      return inside, select(2, file.text:gsub("log%(", ""))
    end
  end
end

for _, name in ipairs { "k.c", "k_cuda.cu" } do
  describe("a logarithm in " .. name, function()
    it("leaves the loop, past a check of another subscript", function()
      local inside, all = logarithms("const f64 v = x[at[k]]; s = s * s + v * log(x[i]);", name)
      assert.equal(0, inside)
      assert.is_true(all > 0)
    end)

    it("stays if the loop stores to its operand", function()
      assert.is_true(logarithms("s += log(z[i]); z[i] = s + at[k];", name) > 0)
    end)
  end)
end
