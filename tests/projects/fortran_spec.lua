local project = require("tests.projects.project")
local contains = require("tests.gen.scratch").contains

local with_gfortran = project.needing("gfortran", it, pending)

describe("Fortran", function()
  with_gfortran("exchanges every kind of value and array, and cannot pass the wrong one", function()
    local scratch <close> = project.copy "tests/projects/fortran"
    assert.equal("all crossed\nall crossed\n", scratch:ok [[
      cp "$(heddle where make)" .
      make -s -j4; ./main; HEDDLE_DEVICE=debug ./main
    ]])
    for declaration, reason in pairs {
      ["real, target :: x(2, 2)"] = "Type mismatch",
      ["real(c_double), target :: x(2)"] = "Rank mismatch",
      ["real(c_double) :: x(2, 2)"] = "must be a pointer",
    } do
      scratch:write("wrong.f90", ("use crossing_mod\ntype(Left) :: g\n%s\nprint *, Left_wrap(g, x)\nend\n")
        :format(declaration))
      contains(select(2, scratch:run "gfortran -fsyntax-only -I build wrong.f90"), reason)
    end
  end)

  project.needing("cmake", with_gfortran, pending)("gets the same answer in the example, built with CMake", function()
    local scratch <close> = project.copy "specs/fortran_solver"
    contains(scratch:ok [[
      cmake -B build -DHeddle_DIR="$(heddle where cmake)" >log
      cmake --build build -j2 >log
      build/solver; HEDDLE_DEVICE=debug build/solver
    ]], "sweeps: ")
  end)
end)
