local amalgamation = require("heddle.emit.amalgamation")
local Scratch = require("tests.gen.scratch")

local function guarded(name, body)
  local guard = name:upper():gsub("%p", "_")
  return { path = "core/" .. name, text = ("#ifndef %s\n#define %s\n%s\n#endif\n"):format(guard, guard, body) }
end

local SOURCES = {
  guarded("hd_all.h", '#include "hd_base.h"\nall\n#if WIDE\n#include "hd_wide.h"\n#endif\n'
    .. '#define N 1\n#include "hd_each.h"\n#undef N\n#define N 2\n#include "hd_each.h"'),
  guarded("hd_base.h", '#include "heddle.h"\nbase'),
  guarded("hd_costly.cuh", '#include "hd_base.h"\ncostly'),
  guarded("hd_dlpack.h", ""),
  { path = "core/hd_each.h", text = "each N\n" },
  { path = "core/hd_first.c", text = '#include "hd_base.h"\n#define LIMIT 1\nfirst LIMIT _GNU_SOURCE\n' },
  guarded("hd_mpi.h", ""),
  guarded("hd_pasted.h", '#include "heddle.h"\npasted'),
  { path = "core/hd_second.c", text = "#define _GNU_SOURCE 7\nsecond LIMIT\n" },
  guarded("hd_wide.h", '#include "hd_base.h"\nwide'),
  guarded("heddle.h", 'public\n#include "hd_pasted.h"'),
}

describe("the joined runtime", function()
  it("gives a file what its sources would, and no part that it does not ask for", function()
    local scratch <close> = Scratch.new()
    for _, file in ipairs(amalgamation.join(SOURCES)) do scratch:write(file.name, file.text) end
    local function seen(options) return scratch:ok(("cc -E -P -x c %s | xargs"):format(options)) end
    assert.equal("public pasted base\n", seen "-DHD_USE_BASE hd_runtime.cuh")
    assert.equal("public pasted base costly\n", seen "-DHD_USE_COSTLY_CUH hd_runtime.cuh")
    assert.equal("public pasted base all each 1 each 2\n", seen "-DHD_USE_ALL hd_runtime.h")
    assert.equal("public pasted base all wide each 1 each 2\n", seen "-DHD_USE_ALL -DWIDE hd_runtime.h")
    assert.equal("public pasted base first 1 7 second LIMIT\n", seen "hd_runtime.c")
  end)

  it("is at most eight files, which compile without a warning", function()
    local scratch <close> = Scratch.new()
    assert.is_true(tonumber(scratch:ok "heddle runtime -o .; ls | wc -l") <= 8)
    scratch:ok "cc -std=c11 -fopenmp -DHD_CUDA -Wall -Wextra -Werror -fsyntax-only *.c"
  end)

  -- C would silently make one variable of two that are declared alike.
  it("has no two static variables of one name", function()
    local scratch <close> = Scratch.new { ["mpi.h"] = "" }
    local duplicates = "LC_ALL=C gcc -I. -DHD_CUDA -DHD_MPI -Wc++-compat -fsyntax-only hd_runtime.c 2>&1"
      .. " | grep -o 'duplicate declaration of [^ ]*' || true"
    assert.equal("duplicate declaration of 'planted'\n",
      scratch:ok("heddle runtime -o .; echo 'static int planted; static int planted;' >>hd_runtime.c; " .. duplicates))
  end)
end)
