-- Compares random kernels, under random schedules, with the reference. Run it from the top of the checkout; see --help.
package.path = "gen/?.lua;gen/?/init.lua;?.lua;?/init.lua;" .. package.path
collectgarbage("incremental", 400)
io.stdout:setvbuf("line")

local Batch = require("tests.fuzz.batch")
local grammar = require("tests.fuzz.grammar")
local shell = require("heddle.tools.shell")
local shrink = require("tests.fuzz.shrink")

local parser = require("argparse")("kernels.lua", "Compares random kernels with the reference.")
parser:argument("folder", "Where to build.")
parser:option("--seed", "That of the first kernel; the others follow it.", "1"):convert(math.tointeger)
parser:option("--count", "How many kernels.", "100"):convert(math.tointeger)
parser:option("--batch", "How many go in one program.", "100"):convert(math.tointeger)
parser:option("--jobs", "How many programs to build and run at once.", "1"):convert(math.tointeger)
parser:option("--seconds", "Start no program after so long.", "1000000"):convert(math.tointeger)
parser:option("--way", "What to run them on; 'debug' plans for every instruction set.", "generic")
  :choices { "generic", "avx2", "avx512", "debug", "emulated", "cuda" }
parser:option("--compiler", "The C compiler, with any flags.", "cc")
parser:flag("--no-sanitizers")
parser:option("--under", "A command to run the kernels under, such as compute-sanitizer.", "")
parser:option("--shrink", "How many failures to cut down and print.", "1"):convert(math.tointeger)
parser:flag("--print", "Print the specs, and run nothing.")
parser:option("--part", "Run the one program that starts with this seed."):convert(math.tointeger):hidden(true)
parser:option("--deadline"):convert(math.tointeger):hidden(true)
local options = parser:parse()
options.sanitize, options.repeats = not options.no_sanitizers, not Batch.WAYS[options.way].cuda
local last = options.seed + options.count - 1

local function run_part()
  if os.time() > options.deadline then return end
  local cases, folder = {}, ("%s/part%d"):format(options.folder, options.part)
  for seed = options.part, math.min(options.part + options.batch - 1, last) do
    table.insert(cases, grammar(seed, "k" .. seed))
  end
  local failures = Batch.new(folder, options):test(cases)
  for _, case in ipairs(cases) do
    local failure = failures[case.name]
    if failure then print(("seed %d: %s"):format(case.seed, failure:match("[^\n]*"):sub(1, 300))) end
  end
  print("ran " .. #cases)
  if not next(failures) then shell.run(shell.words { "rm", "-r", folder }) end
end

local function cut_down(batch, seed)
  local case = grammar(seed, "k" .. seed)
  local failure = batch:test { case }[case.name]
  if not failure then return print(("seed %d does not fail by itself"):format(seed)) end
  local small, its_failure = shrink(batch, case, failure)
  print(("seed %d, cut down to\n%s%s%s"):format(seed, small.spec, small.description or "", its_failure))
end

local function run_all()
  local deadline, batch, ran, failed = os.time() + options.seconds, Batch.new(options.folder, options), 0, {}
  local command = ("seq %d %d %d | xargs -n 1 -P %d lua5.4 %s --deadline %d --part")
    :format(options.seed, options.batch, last, options.jobs, shell.words { table.unpack(arg, 0) }, deadline)
  local finished = shell.stream(command, function(line)
    local count = line:match("^ran (%d+)$")
    ran, failed[#failed + 1] = ran + (count or 0), math.tointeger(line:match("^seed (%d+): ") or "")
    if count then line = ("%d kernels on %s so far: %d failed"):format(ran, options.way, #failed) end
    print(line)
  end)
  print(("%d kernels from seed %d on %s: %d failed"):format(ran, options.seed, options.way, #failed))
  for position = 1, math.min(#failed, options.shrink) do cut_down(batch, failed[position]) end
  return finished and ran > 0 and #failed == 0
end

if options.print then
  for seed = options.seed, last do print(grammar(seed, "k" .. seed).spec) end
elseif options.part then
  run_part()
else
  os.exit(run_all())
end
