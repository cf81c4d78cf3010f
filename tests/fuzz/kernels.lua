-- Compares random kernels, under random plans, with the reference. Run it from the top of the checkout; see --help.
package.path = "gen/?.lua;gen/?/init.lua;?.lua;?/init.lua;" .. package.path
collectgarbage("incremental", 400)
io.stdout:setvbuf("line")

local Batch = require("tests.fuzz.batch")
local grammar = require("tests.fuzz.grammar")
local shrink = require("tests.fuzz.shrink")
local translate = require("tests.fuzz.translate")

local parser = require("argparse")("kernels.lua", "Compares random kernels with the reference.")
parser:argument("folder", "Where to build.")
parser:option("--seed", "That of the first kernel; the others follow it.", "1"):convert(math.tointeger)
parser:option("--count", "How many kernels.", "100"):convert(math.tointeger)
parser:option("--batch", "How many go in one program.", "100"):convert(math.tointeger)
parser:option("--way", "What to run them on; 'debug' plans for every instruction set.", "generic")
  :choices { "generic", "avx2", "avx512", "debug", "emulated", "cuda" }
parser:option("--compiler", "The C compiler, with any flags.", "cc")
parser:flag("--no-sanitizers")
parser:option("--shrink", "How many failures to cut down and print.", "1"):convert(math.tointeger)
local options = parser:parse()
options.sanitize, options.repeats = not options.no_sanitizers, not Batch.WAYS[options.way].cuda

local batch, failed, last = Batch.new(options.folder, options), 0, options.seed + options.count - 1
for first = options.seed, last, options.batch do
  local cases = {}
  for seed = first, math.min(first + options.batch - 1, last) do cases[#cases + 1] = grammar(seed, "k" .. seed) end
  local failures = batch:test(cases)
  for _, case in ipairs(cases) do
    local failure = failures[case.name]
    if failure then
      failed = failed + 1
      print(("seed %d: %s"):format(case.seed, failure:match("[^\n]*")))
    end
    if failure and failed <= options.shrink then
      local small, its_failure = shrink(batch, case, failure)
      print(("cut down to\n%s%s%s"):format(small.spec, translate.description(small), its_failure))
    end
  end
  print(("seeds %d to %d on %s: %d failed"):format(options.seed, cases[#cases].seed, options.way, failed))
end
os.exit(failed == 0)
