local checking = require("tests.gen.checking")
local loading = require("tests.gen.loading")
local walk = require("heddle.ir.walk")

local GAS = "bundle 'Gas' 'V rho, energy; f64 gamma; Pair span;' bundle 'Both' 'Gas a, b;'"

describe("a bundle", function()
  it("gives a kernel the members that it uses, in their order, as further arguments", function()
    local spec = checking.spec("x.b.energy[0] = x.a.gamma + (debug ? x.a.rho[0] : x.b.rho.size);", GAS, "Both x")
    local kernel = checking.declarations(spec).k
    assert.same({ "x", "x.a.gamma", "x.b.rho", "x.b.energy" },
      walk.map(kernel.arguments, function(argument) return argument.name end))
    assert.same({ 3, 4 }, walk.map(kernel.ir.arrays, function(array) return array.parameter end))
  end)

  for _, case in ipairs {
    { "g.rhi[0] = 1;", "no member 'rhi'; did you mean 'rho'" },
    { "g.gamma = 1;", "only the arrays of a bundle are written" },
    { "g.span.lo++;", "only the arrays of a bundle are written" },
    { "fixed.rho[0] = 1;", "'fixed' is const" },
    { "g = fixed;", "a bundle cannot be assigned as a whole" },
    { "Gas h;", "cannot make a bundle" },
    { "Gas h[2];", "not the bundle 'Gas'" },
    { "f(fixed);", "is read%-only; declare the argument 'const'", "func 'f' { args = 'Gas g', body = '' }" },
    { "", "leave out 'out'", "func 'f' { args = 'out Gas g', body = '' }" },
    { "", "not the bundle 'Gas'", "record 'R' 'Gas g;'" },
    { "", "put a fixed array in a record", "bundle 'B' 'f64 w[3];'" },
  } do
    it("is refused in " .. (case[3] or case[1]), function()
      assert.matches(case[2], checking.faults(case[1], GAS .. (case[3] or ""), "Gas g, const Gas fixed")[1])
    end)
  end
end)

describe("an extern func", function()
  for fields, problem in pairs {
    ["extern = 'g'"] = "needs the field 'include'",
    ["extern = 'g()', include = 'g.h'"] = "the name of a C function",
    ["extern = 'g', include = '<math.h>'"] = "the name of a header alone",
    ["extern = 'g', include = 'g.h', body = ''"] = "both 'extern' and 'body'",
    ["body = '', host_only = true"] = "belongs to a func with the field 'extern'",
  } do
    it("is refused with " .. fields, function()
      local _, diagnostics = loading.run(("func 'f' { returns = 'f64', %s }"):format(fields))
      assert.matches(problem, diagnostics:render(), 1, true)
    end)
  end
end)

describe("an exported constant", function()
  it("needs a name that is free in C, unlike other constants", function()
    assert.is_false(select(2, loading.run("constants { EOF = 1 }")):failed())
    assert.matches("'EOF' is a macro", select(2, loading.run("exports { EOF = 1 }")):render())
  end)
end)
