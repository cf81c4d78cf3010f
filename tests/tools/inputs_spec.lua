local Diagnostics = require("heddle.diagnostics")
local Shapes = require("heddle.tools.shapes")
local cases = require("heddle.tools.cases")
local contains = require("tests.gen.scratch").contains
local fills = require("heddle.tools.fills")
local sizes = require("heddle.tools.sizes")

local TYPES = [[
  array "V" { type = "f64", rank = 1 } array "M" { type = "f64", rank = 2 } array "Ints" { type = "i32", rank = 1 }
  array "G" { type = "f64", rank = 1, offset = true } array "Z" { type = "cf64", shape = { "*", 2 } }
  record "P" "f64 x[2]; u8 id;" array "Ps" { type = "P", rank = 1 } array "Vs" { type = "V", rank = 1 }
]]

-- Gives the kernel's Shapes, or else nothing and the faults in its sample.
local function shapes_of(arguments, body, sample)
  local diagnostics = Diagnostics.new()
  local spec = TYPES .. ('kernel "k" { args = %q, body = %q,\nsample = %s }'):format(arguments, body, sample or "nil")
  local units = require("heddle.pipeline").analyse({ "t.lua" }, function() return spec end, diagnostics)
  local prepared = assert(units, diagnostics:render())[1].prepared[1]
  local read = require("heddle.tools.sample")(prepared.kernel.declaration, diagnostics)
  if diagnostics:failed() then return nil, diagnostics:render() end
  return Shapes.new(prepared, require("heddle.tools.flow")(prepared), read)
end

local function case_of(shapes, request)
  request.as_sampled = true
  return { request = request, shape = shapes:choose(request), flavour = 1 }
end

describe("extents come from the accesses:", function()
  for _, row in ipairs {
    { "M C, const M A, const M B", "forall (i, j in C) C[i, j] = sum(A[i, k] * B[k, j] for k);",
      "C[5, 7], A[5, 11], B[11, 7]" },
    { "V y, const V x", "forall (i in y) y[i] = x[2 * i + 3];", "y[5], x[12]" },
    { "G y, const G x", "forall (i in y) y[i] = x[i - 2] + x[i + 1];", "y[5], x[-2..6]" },
    { "G u", "i64 n = u.size - 2; u[-1] = u[n - 1]; u[n] = u[0];", "u[-1..4]" },
    { "V y, i64 lo, i64 hi", "forall (i in lo..hi) y[i] = 1;", "y[5], lo = 3, hi = 5" },
    { "V y, i64 n", "forall (i in 0..n * n) y[i] = 1;", "y[25], n = 5" },
    { "V y", "require(y.size % 16 == 9); forall (i in y) y[i] = 1;", "y[9]" },
    { "V y", "require((y.size & (y.size - 1)) == 0); forall (i in y) y[i] = 1;", "y[8]" },
    { "M a", "require(a.extent(0) == a.extent(1)); forall (i, j in a) a[i, j] = 1;", "a[7, 7]" },
    { "V y, i64 steps", "for (s in 0..steps) forall (i in 0..4) y[i + s] = 1;", "y[6], steps = 3" },
    { "V y, f64 dt", "require(dt > 0 && dt <= 1.0 / 64); y[0] = dt;", "y[1], dt = 0.015625" },
    { "M c, const M a", "for (i, j in c) if (j < i) c[i, j] = sum(a[i, k] for k in 0..4);", "c[5, 7], a[7, 7]" },
    { "V y, const V x", "forall (i in y) if (i > 0) y[i] = x[i - 1];", "y[5], x[5]" },
  } do
    it(row[2], function()
      local shapes = shapes_of(row[1], row[2])
      local case = case_of(shapes, { sizes = { 5, 7, 11 } })
      assert.is_true(case.shape.valid)
      assert.equal(row[3], cases.describe(shapes, case))
    end)
  end

  it("and demands that nothing meets are known as such", function()
    assert.is_false(shapes_of("V y", "require(y.size > 5 && y.size < 3);"):choose { sizes = { 5 } }.valid)
  end)
end)

describe("integers are filled", function()
  it("as their use asks", function()
    local shapes = shapes_of("V y, const Ints start, const Ints column, const V x, Ints n, const Ints plain", [==[
      forall (r in y) y[atomic_add(n[0], 1)] = sum(x[column[k]] for k in start[r]..start[r + 1]) + plain[r];
    ]==], "{ args = { x = { extents = { 9 } }, column = { extents = { 20 } } } }")
    local case = case_of(shapes, { sizes = { 5 } })
    assert.same({ fill = "sorted", min = 0, max = 20 }, fills.of(shapes, case, 2, 1))
    assert.same({ fill = "random", min = 0, max = 8 }, fills.of(shapes, case, 3, 1))
    assert.same({ values = { 0 } }, fills.of(shapes, case, 5, 1))
    assert.same({ fill = "random", min = -4, max = 9 }, fills.of(shapes, case, 6, 1))
  end)
end)

describe("the awkward sizes", function()
  local function described(sample, steps)
    local shapes, seen = shapes_of("M a", "forall (i, j in a) a[i, j] = 1;", sample), {}
    for _, case in ipairs((sizes.to_check(shapes, steps))) do seen[cases.describe(shapes, case)] = true end
    return seen
  end

  it("put 0, 1 and each side of every edge in each dimension", function()
    local seen = described(nil, { 6 * 7 })
    for _, size in ipairs { 0, 1, 7, 9, 41, 42, 43, 255, 257 } do
      assert.is_true(seen[("a[%d, 13]"):format(size)] and seen[("a[11, %d]"):format(size)], size)
    end
  end)

  it("give way to the sample's list", function()
    assert.same({ ["a[6, 6]"] = true, ["a[2, 3]"] = true },
      described("{ sizes = { 6 }, args = { a = { extents = { 2, 3 } } } }", {}))
  end)
end)

describe("a sample", function()
  local ARGUMENTS = "V v, M m, Ints n, Z z, Ps ps, Vs vs, f64 c, cf64 w, bool on"

  it("takes lists, single values and fields", function()
    local shapes = assert(shapes_of(ARGUMENTS, "", [[{ args = {
      m = { { 1, 2, 3 }, { 4, 5, 6 } }, z = { { 1, 2 } }, w = { 3, 4 }, on = false, v = 2, n = { min = 100 },
      ps = { max = 7, fields = { x = { 8, 9 } } },
    } }]]))
    local case = case_of(shapes, { sizes = { 5 } })
    assert.equal("v[5], m[2, 3], n[5], z[1, 2], ps[5], vs[5], c = 0.25, on = 0", cases.describe(shapes, case))
    for parameter, expected in pairs { { 2 }, { 1, 2, 3, 4, 5, 6 }, nil, { 1, 0, 2, 0 }, { 8, 9 }, [8] = { 3, 4 } } do
      assert.same(expected, fills.of(shapes, case, parameter, 1).values)
    end
    assert.same({ fill = "random", min = 100, max = 113 }, fills.of(shapes, case, 3, 1))
    assert.same({ fill = "random", min = 0, max = 7 }, fills.of(shapes, case, 5, 2))
  end)

  for sample, message in pairs {
    ["{ tolerence = 0.1 }"] = "t.lua:5:10: error: in the sample of 'k', the table has no field 'tolerence'; did you",
    ["{ c = 1 }"] = "sample = { args = { c = ... } }",
    ["{ tolerance = 2 }"] = "from 0 up to 1",
    ["{ size = 1.5 }"] = "'size' must be a whole number",
    ["{ sizes = 4 }"] = "'sizes' must be a list",
    ["{ args = 4 }"] = "'args' must be a table",
    ["{ args = { pss = 1 } }"] = "no argument 'pss'; did you mean 'ps'",
    ["{ args = { v = { extent = { 4 } } } }"] = "did you mean 'extents'",
    ["{ args = { c = { extents = { 4 } } } }"] = "'c' has no option 'extents'",
    ["{ args = { m = { extents = { 4 } } } }"] = "a list of 2 whole numbers",
    ["{ args = { m = { 4, 4 } } }"] = "write { extents = { ... } }",
    ["{ args = { m = { { 1 }, { 1, 2 } } } }"] = "lists of one length",
    ["{ args = { z = { extents = { 4, 3 } } } }"] = "fixes it at 2",
    ["{ args = { v = { lo = { 1 } } } }"] = "lacks offset = true",
    ["{ args = { v = { inner = { 1 } } } }"] = "no array of arrays",
    ["{ args = { v = 'sortd' } }"] = "did you mean 'sorted'",
    ["{ args = { v = { min = 2, max = 1 } } }"] = "min above its max",
    ["{ args = { v = { file = 'v.npy', min = 2 } } }"] = "a file and a fill",
    ["{ args = { vs = 'v.npy' } }"] = "no file can hold",
    ["{ args = { n = 0.5 } }"] = "holds 0.5, which is no i32",
    ["{ args = { ps = { fields = { id = 256 } } } }"] = "'ps.id' holds 256, which is no u8",
    ["{ args = { ps = { fields = { x = { 1, 2, 3 } } } } }"] = "needs 2 values, and has 3",
    ["{ args = { ps = { fields = { idd = 1 } } } }"] = "did you mean 'id'",
    ["{ args = { v = { lo = { 1 } }, n = 0.5 } }"] = "which is no i32",
  } do
    it("is refused: " .. sample, function() contains(select(2, shapes_of(ARGUMENTS, "", sample)) or "", message) end)
  end
end)
