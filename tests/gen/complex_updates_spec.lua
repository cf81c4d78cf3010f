-- A race shows only now and then, so this looks at what updates of complex elements through data become.
local checking = require("tests.gen.checking")
local Diagnostics = require("heddle.diagnostics")
local kernels = require("heddle.pipeline.kernels")
local walk = require("heddle.ir.walk")

local function writes(body)
  local spec = checking.spec("forall (i in idx) { const i32 p = idx[i]; " .. body .. " }",
    [[array "Waves" { type = "cf64", rank = 1 }]], "Waves z, const Ints idx, f64 c")
  local found = {}
  for _, launch in ipairs(kernels.prepare(checking.declarations(spec).k.ir, Diagnostics.new()).launches) do
    walk.stmts(launch.body, function(stmt) found[#found + 1] = stmt.place and (stmt.op or "store") end)
  end
  return table.concat(found, " ")
end

describe("an update of a complex element through data", function()
  for _, case in ipairs {
    { "z[p] *= cf64(1, c);", "complex_mul" },
    { "z[p] *= cf64(c, 2); z[p + 1] *= c;", "complex_mul complex_scale" },
    { "z[p] += cf64(c, 2); z[p + 1] *= cf64(c, 2);", "complex_add complex_mul" },
    { "z[p] *= cf64(c, 2); atomic_add(z[p + 1], cf64(c, 2));", "complex_mul complex_add" },
    { "z[p] *= cf64(c, 2); z[p + 1].im = max(z[p + 1].im, c); atomic_min(z[0].re, c);",
      "complex_mul complex_max complex_min" },
    { "z[p] += c; z[p + 1] += cf64(c, 2);", "add add add" },
  } do
    it("is whole in " .. case[1], function() assert.equal(case[2], writes(case[1])) end)
  end

  it("is refused beside an atomic whose old value is used", function()
    assert.is_false(pcall(writes, "z[p] *= cf64(c, 2); if (atomic_add(z[0].re, c) > 1) atomic_add(z[1].re, c);"))
    assert.equal("store store add add",
      writes("z[unique(p)] *= cf64(c, 2); if (atomic_add(z[0].re, c) > 1) atomic_add(z[1].re, c);"))
  end)
end)
