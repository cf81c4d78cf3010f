-- Mutated specs are refused with a located error, or give C and CUDA that compile without a warning; they never make
-- the generator fail or hang. The originals are random kernels and the programs of tests/contract.
package.path = "gen/?.lua;gen/?/init.lua;?.lua;?/init.lua;" .. package.path
collectgarbage("incremental", 400)
io.stdout:setvbuf("line")

local Diagnostics = require("heddle.diagnostics")
local Dice = require("tests.fuzz.dice")
local grammar = require("tests.fuzz.grammar")
local mutate = require("tests.fuzz.mutate")
local pipeline = require("heddle.pipeline")
local programs = require("tests.contract.programs")
local Scratch = require("tests.gen.scratch")

local MOST_SECONDS, AT_ONCE = 30, 40

local parser = require("argparse")("mutants.lua", "Feeds the generator mutated specs.")
parser:option("--seed", "That of the first mutant; the others follow it.", "1"):convert(math.tointeger)
parser:option("--count", "How many mutants.", "200"):convert(math.tointeger)
parser:option("--cc", "The C compiler.", "cc")
parser:option("--cxx", "The C++ compiler, which reads the CUDA with the emulator's header.", "c++")
local options = parser:parse()

local rules, counts = programs.rules(), { refused = 0, accepted = 0, failed = 0 }

local function mutant(seed)
  local dice, name = Dice.new(seed), "k" .. seed
  return mutate((dice:chance(60) and programs.case(dice:pick(rules), seed) or grammar(seed, name)).spec, dice)
end

local function fail(seed, problem)
  counts.failed = counts.failed + 1
  print(("seed %d: %s\n%s\n"):format(seed, problem, mutant(seed)))
end

-- The generated files, or nil if the spec is refused.
local function generate(seed)
  local diagnostics, spec, start = Diagnostics.new(), mutant(seed), os.clock()
  local _, files = diagnostics:attempt(function()
    local units = pipeline.analyse({ ("k%d.lua"):format(seed) }, function() return spec end, diagnostics)
    debug.sethook(function() assert(os.clock() - start < MOST_SECONDS, "it hangs") end, "", 1000000)
    return units and pipeline.generate(units, { target = "cpu", machine = "avx2" }, diagnostics)
  end)
  local text = diagnostics:render()
  assert(files or text:find("^k%d+%.lua:%d+[:%d]*: error: "), "its refusal has no place: " .. text)
  assert(not text:find("gen/heddle") and not text:find("stack traceback"), text)
  return files
end

local scratch <close> = Scratch.new()
local root = Scratch.quote(require("lfs").currentdir())
scratch:ok "heddle runtime -o ../runtime"
local FLAGS = ("-fsyntax-only -Wall -Wextra -I ../runtime -I %s/tests/fuzz"):format(root)
local COMPILERS = {
  [".c"] = ("%s -std=c11 %s"):format(options.cc, FLAGS),
  ["_cuda.cu"] = ("%s -std=c++17 -x c++ -DHD_CUDA -I %s/tests/emulator %s -w"):format(options.cxx, root, FLAGS),
}

-- One file includes them all. If that fails, each is compiled alone, as their names may collide.
local function compile(seeds)
  for suffix, command in pairs(COMPILERS) do
    local lines = {}
    for position, seed in ipairs(seeds) do lines[position] = ('#include "k%d%s"\n'):format(seed, suffix) end
    scratch:write("all" .. suffix, table.concat(lines))
    local status, all = scratch:run(command .. " all" .. suffix)
    for _, seed in ipairs((status ~= 0 or all ~= "") and seeds or {}) do
      local output = all:find("k" .. seed .. "[._]")
        and select(2, scratch:run(("%s k%d%s"):format(command, seed, suffix)))
      if output and output ~= "" then
        fail(seed, output:match("[^\n]*error[^\n]*") or output:match("[^\n]*warning[^\n]*"))
      end
    end
    assert(status == 0 or all:find("k%d+[._]"), all)
  end
end

local waiting, last = {}, options.seed + options.count - 1
for seed = options.seed, last do
  local ok, files = xpcall(generate, Diagnostics.capture, seed)
  debug.sethook()
  if not ok then
    fail(seed, Diagnostics.is_bug(files) and files.message .. files.traceback:sub(1, 600) or files)
  elseif files then
    for _, file in ipairs(files) do scratch:write(file.name, file.text) end
    -- The generator cannot know that a header whose name was mutated does not exist.
    local header = mutant(seed):match('include = "(.-)"') or "externs.h"
    counts.accepted, waiting[#waiting + 1] = counts.accepted + 1, header == "externs.h" and seed or nil
  else
    counts.refused = counts.refused + 1
  end
  if #waiting == AT_ONCE or seed == last then
    compile(waiting)
    waiting = {}
  end
end
print(("%d mutants: %d refused, %d accepted, %d failed")
  :format(options.count, counts.refused, counts.accepted, counts.failed))
os.exit(counts.failed == 0 and counts.accepted > 0, true)
