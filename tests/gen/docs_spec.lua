local files = require("heddle.files")
local manual = require("tests.gen.manual")

describe("the examples of", function() manual.declare(it, pending, false) end)

describe("the manual", function()
  it("links only to files that exist", function()
    for _, page in ipairs(manual.pages) do
      for target in files.read(page):gsub("```.-```", ""):gsub("`.-`", ""):gmatch("%]%(([^):#]+)[)#]") do
        assert(require("lfs").attributes((page:match("^.*/") or "") .. target), page .. " links to " .. target)
      end
    end
  end)

  it("lists the generator's passes in their order", function()
    local listed = {}
    for row in files.read("docs/architecture.md"):match("\n## The passes(.-)\n## "):gmatch("\n| (`.-) |") do
      for name in row:gmatch("`(.-)`") do table.insert(listed, name) end
    end
    assert.same(require("heddle.pipeline.passes").names, listed)
  end)

  it("is compared with real output", function()
    assert.is_true(manual.matches("a (1) ... s\n", "a (1) 0.25 s  \n"))
    assert.is_false(manual.matches("a (1) ... s\n", "a (2) 0.25 s\n"))
    local failing = { { info = "sh run", text = "false", place = "here" } }
    assert.error_matches(function() manual.run_page(failing) end, "here fails")
  end)
end)
