-- Runs the programs of rules/, each of which states a rule of the language and tests it with `require`. They go through
-- the fuzzer's harness, so all that they leave in their arrays is also compared with the reference.
package.path = "gen/?.lua;gen/?/init.lua;?.lua;?/init.lua;" .. package.path
collectgarbage("incremental", 400)

local Batch = require("tests.fuzz.batch")
local programs = require("tests.contract.programs")

local parser = require("argparse")("run.lua", "Runs the rules of the language.")
parser:argument("folder", "Where to build.")
parser:option("--way", "As for tests/fuzz/kernels.lua.", "generic")
parser:option("--compiler", "The C compiler, with any flags.", "cc")
parser:option("--only", "A part of the rules' titles.", "")
local options = parser:parse()

local rules, cases = {}, {}
for _, rule in ipairs(programs.rules()) do
  if rule[1]:find(options.only, 1, true) then
    table.insert(rules, rule)
    table.insert(cases, programs.case(rule, #rules))
  end
end

local failures, failed = Batch.new(options.folder, options):test(cases), 0
for number, rule in ipairs(rules) do
  local failure = failures[cases[number].name]
  if rule.refused then
    failure = not (failure or ""):find("^refused.*" .. rule.refused) and "not refused as expected: "
      .. tostring(failure)
  end
  if failure then
    failed = failed + 1
    print(("%s (%s)\n%s\n"):format(rule[1], cases[number].name, failure))
  end
end
print(("%d rules on %s: %d failed"):format(#rules, options.way, failed))
os.exit(failed == 0 and #rules > 0)
