local Diagnostics = require("heddle.diagnostics")
local template = require("heddle.emit.template")
local text = require("heddle.emit.text")

describe("a template", function()
  it("fills holes once, and indents what starts a line", function()
    assert.equal("a ${y} 3", template.fill("a ${x} ${y}", { x = "${y}", y = 3 }))
    assert.equal("{\n  a\n\n  b\n}\n", template.fill("{\n  ${x}\n  ${none}\n}\n", { x = "a\n\nb\n", none = "" }))
  end)

  it("repeats and omits sections, leaving no empty lines", function()
    local data = { list = { { n = 1 }, { n = 2 } }, outer = "x", words = { "a", "b" }, empty = {} }
    assert.equal("x1\nx2\n", template.fill("${#list}\n${outer}${n}\n${/list}\n", data))
    assert.equal("[ab] none", template.fill("[${#words}${.}${/words}]${#empty}!${/empty} ${^empty}none${/empty}", data))
  end)

  it("refuses a missing value, a float and an open section", function()
    assert.error_matches(function() template.fill("${x}", {}) end, "no text for x")
    assert.error_matches(function() template.fill("${x}", { x = 0.5 }) end, "no text for x")
    assert.error_matches(function() template.fill("${#x}", {}) end, "leaves open")
  end)
end)

describe("a user's text", function()
  it("cannot leave a comment", function()
    assert.equal("/* a * / b / * c ?? / d\n * e \\ . */", text.comment("\n   a */ b /* c ??/ d\r\n   e \\ \n"))
    assert.equal("/ * / * /", text.comment_line("/*/*/"))
  end)

  it("is one word of a Makefile", function()
    assert.equal([[a\ b\#c$$d\:e\\\ f]], text.make_word([[a b#c$d:e\ f]]))
  end)

  it("gives distinct identifiers", function()
    assert.are_not.equal(text.identifier("a-b"), text.identifier("a b"))
    assert.equal("heat", text.identifier("heat"))
  end)
end)

describe("diagnostics", function()
  local function at(column, line) return { file = "f.lua", line = 3, column = column, source_line = line } end

  it("put the caret under the character, after tabs and non-ASCII text", function()
    local diagnostics = Diagnostics.new()
    diagnostics:error(at(4, "\té x"), "bad", { { at(1, "y"), "see" } })
    diagnostics:error(at(4, "\té x"), "bad")
    assert.equal("f.lua:3:4: error: bad\n\té x\n\t  ^\nf.lua:3:1: note: see\ny\n^\n", diagnostics:render())
  end)

  it("cut a long line and a long list", function()
    local diagnostics = Diagnostics.new()
    for count = 1, 25 do diagnostics:error(at(5001, ("a"):rep(5000) .. "X" .. ("b"):rep(5000)), "e" .. count) end
    local line, caret = diagnostics:render():match("\n(.-)\n(.-)\n")
    assert.same({ 160, "X" }, { #line, line:sub(#caret, #caret) })
    assert.matches("5 more errors", diagnostics:render())
  end)

  it("catch a fault and let a bug through", function()
    local diagnostics = Diagnostics.new()
    assert.is_false(diagnostics:attempt(function() diagnostics:raise(nil, "fault") end))
    assert.same({ true, 1, 2 }, { diagnostics:attempt(function(a) return a, 2 end, 1) })
    assert.is_true(Diagnostics.is_bug(select(2, pcall(diagnostics.attempt, diagnostics, error, "oops"))))
  end)

  it("suggest only what is close", function()
    assert.equal("rank", Diagnostics.suggest("rnak", { "type", "rank" }))
    assert.equal("Field", Diagnostics.suggest("field", { "Field" }))
    assert.is_nil(Diagnostics.suggest("x", { "y", "shape" }))
  end)
end)
