-- The step that docs/architecture.md adds, put where that page says.
local Scratch = require("tests.gen.scratch")

describe("the step in the architecture's walk-through", function()
  it("is taken from a schedule file, and keeps the result", function()
    local page <close> = assert(io.open("docs/architecture.md"))
    local scratch <close> = Scratch.new {
      ["peel_first.lua"] = assert(page:read("a"):match("```lua step\n(.-)```")),
      ["k.lua"] = [[
        array "V" { type = "f64", rank = 1 }
        kernel "k" { args = "V a, out f64 s", body = "forall (i in a) reduce(+: s) { a[i] += i; s += a[i]; }" }
      ]],
      ["k.schedule"] = "kernel k\non generic\nloop 1\npeel_first i; vectorise i 2\n",
    }
    local report = scratch:ok(([[
      top='%s'; cp -R "$top/gen" "$top/templates" "$top/runtime" . && mv peel_first.lua gen/heddle/transform/steps
      sed -i 's/vectors = kinds {/& "peel_first",/' gen/heddle/schedule/cpu/steps.lua
      lua5.4 gen/heddle.lua explain k.lua --on generic && NVCC= lua5.4 gen/heddle.lua check k.lua --on generic
    ]]):format(require("lfs").currentdir():gsub("'", [['\'']])))
    assert.matches("peel_first i.*loop 1%.first.*1 passed, 0 failed", report)
  end)
end)
