local loading = require("tests.gen.loading")
local contains = require("tests.gen.scratch").contains

describe("declarations", function()
  it("fill in their defaults", function()
    local d = loading.declarations [[
      array "A" { type = "f64", rank = 4 / 2 }
      array "B" { type = "f32", shape = { "*", 4 }, layout = "left", index = "u32", offset = true }
      tile "T" { type = "f64", shape = { 4, 8 } }
      team "Auto" {}
      team "Plane" { size = { 4, 8 }, warp = 8 }
      kernel "k" { body = "" }
    ]]
    assert.same({ 2, { false, false }, "right", "i64", false },
      { d.A.rank, d.A.shape, d.A.layout, d.A.index, d.A.offset })
    assert.same({ 2, { false, 4 }, "left", "u32", true }, { d.B.rank, d.B.shape, d.B.layout, d.B.index, d.B.offset })
    assert.same({ { 4, 8 }, "right" }, { d.T.shape, d.T.layout })
    assert.same({ { 128 }, 32, 8 }, { d.Auto.size, d.Plane.members, d.Plane.warp })
    assert.same({ "", {} }, { d.k.args.text, d.k.with })
  end)

  it("see only what came before", function()
    local d = loading.declarations 'constants { N = 1 } kernel "k" { body = "" } constants { M = 2 }'
    assert.equal(d.N, d.k.scope("N"))
    assert.is_nil(d.k.scope("M"))
    assert.is_nil(d.k.scope("k"))
  end)

  it("keep their values when the spec changes its tables later", function()
    local d = loading.declarations [[
      local with = { n = 1, w = { 1, 2 }, V = array "V" { type = "f64", rank = 1 } }
      kernel "k" { with = with, body = "" }
      with.n, with.w[1] = 5, 6
    ]]
    assert.same({ 1, { 1, 2 } }, { d.k.with.n, d.k.with.w })
    assert.equal(d.V, d.k.with.V)
  end)

  it("give a reducer's numeric identity bit for bit", function()
    local d = loading.declarations 'reducer "r" { type = "f64", identity = -8.1210806288895422e-09, join = "f" }'
    assert.equal(-8.1210806288895422e-09, tonumber(d.r.identity.text))
  end)

  for _, case in ipairs {
    { 'array "A" { type = "f64", rank = 1, layuot = "left" }', "1:37: error: array 'A' has no field 'layuot'; did" },
    { 'array "A" { type = "f64", rank = 9 }', "1:34: error: 'rank' must be an integer from 1 to 8, not 9" },
    { 'team "S" { warp = 2 } team "T" { warp = 5 }', "1:41: error: 'warp'" },
    { 'array "A" { type = "f64", rank = 1.5 }', "not 1.5" },
    { 'array "A" { type = "f64" }', "needs the field 'rank' or 'shape'" },
    { 'array "A" { rank = 1 }', "needs the field 'type'" },
    { 'array "A" { type = "f64", rank = 1, layout = left }', 'did you mean the string "left"' },
    { 'array "A" { type = "f64", rank = 1, layout = "lfet" }', "did you mean 'left'" },
    { 'array "A" { type = "f64", rank = 3, shape = { 1, 2 } }', "'shape' lists 2 extents" },
    { 'array "A" { type = "f64", shape = { 0 } }', "positive integer" },
    { 'array "A" { type = "u8", shape = { 70000, 70000 }, index = "u32" }', "more elements than the index type u32" },
    { 'array "A" { type = "f64", rank = 1, offset = 1 }', "must be a boolean" },
    { 'array "A" { "f64", rank = 1 }', "a value with no field name" },
    { 'array "a b" { type = "f64", rank = 1 }', "is not a name" },
    { 'array "A"', "has a name and nothing after it" },
    { 'array { type = "f64" }', 'write this as array "name" { ... }' },
    { 'record "R" { x = 1 }', "must be followed by [=[" },
    { 'tile "T" { type = "f64", shape = { 2, 2, 2 } }', "1 or 2 extents" },
    { 'tile "T" { type = "f64", shape = { 64, 64 } }', "the limit is 1024" },
    { 'team "T" { size = { 64, 32 } }', "2048 members; the limit is 1024" },
    { 'team "T" { size = 48, warp = 32 }', "does not divide" },
    { 'team "T" { warp = 3 }', "power of two" },
    { "constants { m = { { 1, 2 }, { 3 } } }", "not rectangular" },
    { "constants { m = { 1, { 2 } } }", "not rectangular" },
    { "constants { m = { [0] = 1, 2 } }", "count from 1" },
    { 'constants { s = "x" }', "must be a number" },
    { "local t = {} t[1] = t constants { t = t }", "nested past the limit" },
    { "local r = {} for i = 1, 2000 do r[i] = 0 end local m = {} for i = 1, 2000 do m[i] = r end constants { m = m }",
      "4000000 elements; the limit is 1048576" },
    { 'kernel "k" { body = 1 }', "must be a string" },
    { 'kernel "k" { body = "", with = { f = print } }', "not a function" },
    { 'kernel "k" { body = (" "):rep(1 << 21) }', "the limit is 1048576" },
    { 'kernl "k" {}', "1:1: error: 'kernl' is not defined; did you mean 'kernel'?" },
    { 'kernel "k" { body = [[ y[i] = x[col[k]]; ]] }', "write the string as [=[ ... ]=]" },
    { 'for i = 1, 30000 do constants { ["c" .. i] = i } end', "the limit is 20000 declarations" },
    { "\255\254a\0", "UTF-16" },
    { "\27Lua", "binary" },
    { (" "):rep(5 << 20), "larger than the limit of 4 MiB" },
  } do
    it("are refused: " .. case[2], function() contains(loading.faults(case[1]), case[2]) end)
  end

  it("are all checked in one run", function()
    local _, diagnostics = loading.run 'array "A" { rank = 0, type = 1 }\nteam "T" { sise = 1 }'
    assert.equal(3, #diagnostics.faults)
  end)
end)

describe("a place in a kernel's text", function()
  local function place_of_mark(spec)
    local body = loading.declarations(spec).k.body
    local loc = body.locate((body.text:find("@", 1, true)))
    return { loc.line, loc.column }, loc
  end

  for name, case in pairs {
    ["a long string"] = { 'kernel "k" {\n  body = [=[\n  x\n   @ ]=] }', { 4, 4 } },
    ["its first line"] = { 'kernel "k" { body = [[ @]] }', { 1, 24 } },
    ["CRLF and a byte-order mark"] = { '\239\187\191kernel "k" {\r\n  body = [=[\r\n  x\r\n   @ ]=] }', { 4, 4 } },
    ["tabs and non-ASCII text"] = { 'kernel "k" { body = [[\n\t/* é∂ */ @]] }', { 2, 11 } },
    ["escapes"] = { 'kernel "k" { body = "\\n\\x41\\u{e9}\\z\n  @" }', { 2, 3 } },
    ["a variable"] = { 'local b = [[\n @]]\nkernel "k" { body = b }', { 2, 2 } },
    ["an earlier twin and a comment"] = {
      'func "f" { body = [[@]] }\nkernel("k")({ -- body = [[@]]\n with = { body = 1 }, body = [[@]] })', { 3, 32 },
    },
  } do
    it("is true with " .. name, function() assert.same(case[2], (place_of_mark(case[1]))) end)
  end

  it("is the field, with the text quoted, when Lua built it", function()
    local place, loc = place_of_mark 'kernel "k" {\n  body = ("a\\nb %s"):format("@") }'
    assert.same({ { 2, 3 }, 2, 3, "b @" }, { place, loc.built.line, loc.built.column, loc.built.source_line })
  end)
end)

describe("use", function()
  local VEC = 'array "Vec" { type = "f64", rank = 1 }'

  it("runs the top of a diamond once, and lists it first", function()
    local specs, diagnostics = loading.run {
      ["t.lua"] = 'use "sub/a.lua" local b = use "b.lua" kernel "k" { with = { V = b.Vec }, body = "" }',
      ["sub/a.lua"] = 'use "../common.lua"', ["b.lua"] = 'use "./common.lua"', ["common.lua"] = VEC,
    }
    assert.equal("", diagnostics:render())
    assert.same({ "common", "a", "b", "t" }, { specs[1].name, specs[2].name, specs[3].name, specs[4].name })
    assert.equal(1, #specs[4].declarations)
    assert.equal(specs[1].declarations[1], specs[4].declarations[1].scope("Vec"))
    assert.equal(specs[1].declarations[1], specs[4].declarations[1].with.V)
  end)

  it("gives what the file returns, and keeps its globals apart", function()
    local d = loading.declarations {
      ["t.lua"] = 'local make = use "a.lua" assert(G == nil) make("V")',
      ["a.lua"] = 'G = 1 return function(name) array(name) { type = "f64", rank = 1 } end',
    }
    assert.equal("t", d.V.spec.name)
  end)

  it("refuses a cycle, a missing file and a file that is no spec", function()
    contains(loading.faults { ["t.lua"] = 'use "a.lua"', ["a.lua"] = 'use "t.lua"' }, "t.lua -> a.lua -> t.lua")
    contains(loading.faults '\n use "gone.lua"', "t.lua:2:2: error: cannot read the spec 'gone.lua'")
    contains(loading.faults { ["t.lua"] = 'use "notes.txt"', ["notes.txt"] = "x" }, "takes the path of a spec")
  end)

  it("reports a fault in the used file, once, even under pcall", function()
    local faults = loading.faults { ["t.lua"] = 'pcall(use, "a.lua") error "unreached"', ["a.lua"] = "\nerror 'bad'" }
    assert.equal("a.lua:2:1: error: bad\nerror 'bad'\n^\n", faults)
  end)
end)

describe("names", function()
  local function kernel_named(name) return ('kernel "%s" { body = "" }\n'):format(name) end
  local function array_named(name) return ('array "%s" { type = "f64", rank = 1 }\n'):format(name) end

  for name, owner in pairs {
    double = "a keyword of C", class = "a keyword of C++", write = "declared in <unistd.h>",
    sinf = "declared in <math.h>", I = "a macro of <complex.h>",
    threadIdx = "a built-in variable of CUDA", float4 = "a name of CUDA's",
    hd_x = "reserved for Heddle", main = "the entry point", __x = "reserved for the compiler", f64 = "a type of Heddle",
  } do
    it("refuse a kernel named " .. name, function()
      contains(loading.faults(kernel_named(name)), ("'%s' is %s"):format(name, owner))
    end)
  end

  it("allow ordinary words, and funcs and constants that hide the library's", function()
    for word in ("step dot sum scale copy add fill solve apply scan sort transpose update init run"):gmatch("%S+") do
      assert.equal("", loading.faults(kernel_named(word)))
    end
    assert.equal("", loading.faults 'func "exp" { body = "" } constants { gamma = 1.4, I = 2 }')
  end)

  it("refuse what another declaration generates, in either order and across specs", function()
    contains(loading.faults(array_named "Field" .. kernel_named "Field_at"), "generated for the array 'Field'")
    contains(loading.faults(kernel_named "Field_at" .. array_named "Field"), "its generated name 'Field_at'")
    contains(loading.faults(array_named "Vec" .. array_named "Vec"), "'Vec' is already declared")
    contains(loading.faults({ ["a.lua"] = array_named "Vec", ["b.lua"] = array_named "Vec" }, { "a.lua", "b.lua" }),
      "a.lua:1:1: note: the array 'Vec' is declared here")
  end)

  it("refuse files that hide a header or each other", function()
    contains(loading.faults({ ["math.lua"] = "" }, { "math.lua" }), "'math.h' would collide with a header of C")
    contains(loading.faults({ ["hd_x.lua"] = "" }, { "hd_x.lua" }), "a header of Heddle")
    for _, other in ipairs { "b/x.lua", "X.lua", "x_cuda.lua" } do
      contains(loading.faults({ ["x.lua"] = "", [other] = "" }, { "x.lua", other }), "collide with those of 'x.lua'")
    end
  end)

  it("are renamed into free ones", function()
    local reserved = require("heddle.reserved")
    for word in ("I class errno linux unix threadIdx y0 hd_x __x _X HD_OK cudaFree"):gmatch("%S+") do
      assert.is_true(reserved.is_reserved(word))
      assert.is_false(reserved.is_reserved(reserved.rename(word)))
    end
    assert.equal("i", reserved.rename("i"))
  end)
end)
