local project = require("tests.projects.project")
local contains = require("tests.gen.scratch").contains

describe("a Python program", function()
  it("calls a kernel on NumPy arrays through DLPack", function()
    local scratch <close> = project.copy "tests/projects/python"
    scratch:ok "heddle gen smooth.lua -o gen"
    scratch:ok "cc -std=c11 -O2 -fopenmp -fPIC -shared -I gen binding.c gen/*.c -lm -o libsmooth.so"
    for _, device in ipairs { "cpu", "debug" } do
      local output = scratch:ok("HEDDLE_DEVICE=" .. device .. " /usr/bin/python3 smooth.py")
      contains(output, "Heddle and NumPy agree")
      contains(output, "element type is float32, but the array's is float64")
      contains(output, "rank is 1, but the array's is 2")
      contains(output, "v is written and is the same array as u")
    end
  end)
end)
