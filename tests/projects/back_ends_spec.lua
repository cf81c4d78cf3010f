local project = require("tests.projects.project")
local Scratch = require("tests.gen.scratch")

local MAIN = [[
#include "s.h"
#include <stdio.h>
int main(void) {
  double s = 0;
  const hd_status status = count(NULL, 99, &s);
  printf("%s %g %s\n", hd_status_name(status), s, hd_last_error());
}
]]

describe("a kernel that --for leaves with some back ends", function()
  it("runs on every instruction set and the debug device, and refuses a GPU's queue", function()
    local scratch <close> = Scratch.new {
      ["s.lua"] = 'kernel "count" { args = "i64 n, out f64 s", body = "s = sum(1.0 for i in 0..n);" }',
      ["main.c"] = MAIN,
    }
    scratch:ok(([[
      heddle gen s.lua -o . --for avx2
      cc -std=c11 -DHD_CUDA -c *.c
      c++ -std=c++17 -DHD_CUDA -I %s/tests/emulator *.o -x c++ *.cu %s/tests/emulator/*.cpp -o main
    ]]):format(project.checkout, project.checkout))
    assert.equal(("HD_OK 99 \n"):rep(4), scratch:ok [[
      for isa in generic avx2 avx512; do HEDDLE_DEVICE=cpu HEDDLE_ISA=$isa ./main; done; HEDDLE_DEVICE=debug ./main
    ]])
    assert.matches("^HD_ERR_DEVICE 0 count: .*without cuda", scratch:ok "HEDDLE_DEVICE=cuda ./main")
  end)
end)
