local project = require("tests.projects.project")
local Scratch = require("tests.gen.scratch")
local contains = Scratch.contains

describe("the package of --python", function()
  local scratch

  -- One installation, with the GPU where there is an nvcc. The folder then goes, as nothing may depend on it.
  lazy_setup(function()
    scratch = project.copy "tests/projects/python"
    scratch:write("lambda.lua", 'use "common.lua" kernel "offset" { args = "out i32 n", body = "n = 1;" }')
    scratch:ok [[
      heddle gen sample.lua lambda.lua -o 'my kernels' --python --for cuda
      python3 -m venv venv
      CFLAGS='-Wall -Wextra -Werror' venv/bin/pip install --quiet './my kernels'
      heddle gen sample.lua lambda.lua -o 'my kernels' --python --for cuda --check --prune
      rm -r 'my kernels'
    ]]
  end)
  lazy_teardown(function() scratch:__close() end)

  local function passes_under_numpy(major)
    contains(scratch:ok "venv/bin/python -c 'import numpy; print(\"numpy\", numpy.__version__)'", "numpy " .. major)
    contains(scratch:ok "venv/bin/python -X dev host.py", "\nOK\n")
  end

  it("works with NumPy 2", function() passes_under_numpy "2." end)

  it("is one for each named spec, on the stable ABI, and exports only its entry", function()
    assert.equal("1 3.0 None\nPyInit__kernels\n", scratch:ok [[
      venv/bin/python -c 'import importlib.util, lambda_, numpy, sample
y = numpy.ones(1); lambda_.axpy(sample.offset(y, 0), y, 2)
print(lambda_.offset_(), y[0], importlib.util.find_spec("common"))'
      cd venv/lib/*/site-packages/sample; [ -f __init__.pyi ]; [ -f py.typed ]; nm -D --defined-only -j *.abi3.so
    ]])
  end)

  it("works with NumPy 1", function()
    if scratch:run "python3 -c 'import sys; sys.exit(sys.version_info >= (3, 13))'" ~= 0 then
      return pending "NumPy 1 needs Python 3.12 or earlier"
    end
    scratch:ok "venv/bin/pip install --quiet 'numpy<2'"
    passes_under_numpy "1."
  end)

  for _, library in ipairs { "torch", "cupy", "jax" } do
    it("works with the GPU tensors of the machine's own " .. library, function()
      local output = scratch:ok(([[
        mkdir -p alone; ln -sf "$PWD"/venv/lib/*/site-packages/sample alone
        python3 -c 'import numpy' 2>/dev/null || { echo 'skipped: no NumPy'; exit; }
        PYTHONPATH=alone python3 gpu.py -v Tensors.test_%s
      ]]):format(library))
      if output:find("skipped") then pending(output:match("skipped[^\n]*")) end
    end)
  end
end)

describe("--python", function()
  it("leaves a folder that builds as C, and that --prune clears of it", function()
    local scratch <close> = project.copy "tests/projects/python"
    scratch:ok "heddle gen common.lua -o out --python; cc -std=c11 -fsyntax-only out/*.c"
    assert.equal("out/python/common/mine.py\n", scratch:ok [[
      cp out/setup.py out/python/common/mine.py
      heddle gen common.lua -o out --prune; find out -type f -name '*.py*' -o -name '*.toml' -o -name 'hd_python*'
    ]])
  end)

  it("refuses a spec that Python could not import, and a user's own setup.py", function()
    local scratch <close> = Scratch.new { ["my-spec.lua"] = "", ["s.lua"] = "", ["out/setup.py"] = "mine = 1\n" }
    contains(scratch:ok "! heddle gen my-spec.lua -o new --python; [ ! -e new ]", "Python could not import")
    contains(scratch:ok "! heddle gen s.lua -o out --python", "'out/setup.py' was not written by Heddle")
  end)
end)
