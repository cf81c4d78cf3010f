-- The rewrites that follow the steps leave no trace in a schedule or a result, so these look at the C.
local checking = require("tests.gen.checking")
local Diagnostics = require("heddle.diagnostics")
local pipeline = require("heddle.pipeline")

local function c_for(body)
  local spec = checking.spec("forall (i in y) { " .. body .. " }", [[array "Line" { type = "f64", rank = 1 }]],
    "Line y, const Line x, const Line h")
  local diagnostics = Diagnostics.new()
  local units = pipeline.analyse({ "k.lua" }, function() return spec end, diagnostics)
  for _, file in ipairs(pipeline.generate(units, { target = "cpu", back_ends = { avx2 = true } }, diagnostics)) do
    if file.name == "k.c" then return file.text end
  end
end

describe("vectors in step", function()
  local SEARCH = "f64 s = 0; for (k in 1..h.size) if ((%s > x[i]) != (h[k - 1] > x[i])"
    .. " && x[i] < h[k] + (x[i] - h[k]) / (h[k - 1] - h[k])) s = h[k]; y[i] = s;"

  it("list the turns that pass a comparison, unless it computes", function()
    assert.matches("turns%[", c_for(SEARCH:format("h[k]")))
    assert.not_matches("turns%[", c_for(SEARCH:format("h[k] * x[i]")))
  end)

  it("share one local array", function()
    local text = c_for [[
      f64 row[70];
      for (k in 0..70) row[k] = x[i] + k;
      for (t in 1..70, k in 0..70 - t) row[k] = (row[k] + row[k + 1]) / 2 + x[i];
      y[i] = row[0];]]
    assert.matches("hd_f64x4 row%[280%]", text)
  end)
end)
