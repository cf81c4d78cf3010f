-- Shows that the random kernels can fail: loads the generator with each fault of plants.lua and legality.lua in turn,
-- and looks for a kernel that passes without the fault and fails with it.
package.path = "gen/?.lua;gen/?/init.lua;?.lua;?/init.lua;" .. package.path
collectgarbage("incremental", 400)
io.stdout:setvbuf("line")

local Batch = require("tests.fuzz.batch")
local faults = require("tests.fuzz.faults")
local grammar = require("tests.fuzz.grammar")
local translate = require("tests.fuzz.translate")

local AT_ONCE, SCHEDULES, MOST_DRAWS, FIRST_OF_HAZARDS = 6, 16, 500, 2000000

local parser = require("argparse")("plant.lua", "Plants a fault in each transform, and sees it caught.")
parser:argument("folder", "Where to build.")
parser:option("--count", "How many kernels to try before giving up.", "5000"):convert(math.tointeger)
parser:option("--runs", "How many of them to run, of those that the fault changes.", "60"):convert(math.tointeger)
parser:option("--compiler", "The C compiler, with any flags.", "cc")
parser:option("--only", "One sort of fault."):choices { "legality", "transforms" }
parser:argument("modules", "Parts of the modules' names, or of the text that is replaced; all by default."):args("*")
local options = parser:parse()

local function is_wanted(fault)
  if options.only and (options.only == "legality") ~= (fault.is_legality or false) then return false end
  for _, part in ipairs(options.modules) do
    if (fault.module .. " " .. fault.old):find(part, 1, true) then return true end
  end
  return #options.modules == 0
end

local wanted = {}
for _, fault in ipairs(faults.all()) do wanted[#wanted + 1] = is_wanted(fault) and fault or nil end

-- A kernel under its own schedule, or under one of the others that are drawn for it.
local function case_of(seed, schedule)
  local case = grammar(seed, ("k%d%02d"):format(seed, schedule))
  case.plan = schedule > 0 and 3 * (seed * SCHEDULES + schedule) + 1 or nil
  return case
end

local function text_of(case, way)
  local ok, files = pcall(translate.target, case, way)
  return ok and (files[".cu"] or files[".c"]) or "an error"
end

-- A legality test matters only to the kernels that it objects to. One pass over them finds those for every test.
local function find_objections(way)
  local by_module, loaders, seed = {}, {}, nil
  for number, fault in ipairs(wanted) do
    if fault.is_legality and fault.way == way then
      fault.number, fault.seeds, by_module[fault.module] = number, {}, by_module[fault.module] or {}
      table.insert(by_module[fault.module], fault)
    end
  end
  local function watch(number, value)
    local seeds, objects = wanted[number].seeds, tostring(not not value) ~= wanted[number].new
    if objects and seeds[#seeds] ~= seed then table.insert(seeds, seed) end
    return value
  end
  for module, list in pairs(by_module) do
    local source = faults.applied(list, function(fault) return ("watch(%d, %s)"):format(fault.number, fault.old) end)
    loaders[module] = assert(load(source, "=" .. module, "t", setmetatable({ watch = watch }, { __index = _G })))
  end
  local restore = faults.switch(loaders)()
  for offset = 0, options.count - 1 do
    seed = FIRST_OF_HAZARDS + offset
    pcall(translate.kernel_steps, case_of(seed, 1), Batch.WAYS[way])
  end
  restore()
end

-- Pairs of a seed and a schedule. The step that a legality test guards is in only a few of a kernel's schedules.
local function draws_for(fault)
  local draws = {}
  if not fault.is_legality then
    for offset = 1, options.count do draws[offset] = { fault.from + offset - 1, 0 } end
    return draws
  end
  if not fault.seeds then find_objections(fault.way) end
  for schedule = 0, SCHEDULES - 1 do
    for _, seed in ipairs(fault.seeds) do draws[#draws + 1] = #draws < MOST_DRAWS and { seed, schedule } or nil end
  end
  return draws
end

local batches, sound = {}, {}

-- The first of some kernels that fails only with the fault, and how. A compiler's warning does not count.
local function first_failure(batch, switch, cases)
  batch.plant = switch
  local failures = batch:test(cases)
  batch.plant = nil
  for _, case in ipairs(cases) do
    local failure = failures[case.name]
    if failure and not failure:find("^compiler.* warning") and not next(batch:test { case }) then
      return ("seed %d: %s"):format(case.seed, failure:match("^[^\n;]*"):sub(1, 80))
    end
  end
end

local function catch(fault)
  local way, draws = fault.way, draws_for(fault)
  local switch = faults.switch { [fault.module] = assert(load(faults.applied { fault }, "=" .. fault.module)) }
  batches[way] = batches[way] or Batch.new(options.folder .. "/" .. way, {
    way = way, compiler = options.compiler, sanitize = true,
  })
  local batch, changed, runs = batches[way], {}, 0
  for position, draw in ipairs(draws) do
    local case = case_of(table.unpack(draw))
    local key = way .. case.name
    sound[key] = sound[key] or text_of(case, batch.way)
    switch()
    changed[#changed + 1] = text_of(case, batch.way) ~= sound[key] and case or nil
    switch()
    if #changed == AT_ONCE or changed[1] and (position % 50 == 0 or position == #draws) then
      local verdict = first_failure(batch, switch, changed)
      if verdict then return true, verdict end
      runs, changed = runs + #changed, {}
      if runs >= options.runs then break end
    end
  end
  return false, ("MISSED by %d kernels that it changes, of %d"):format(runs, #draws)
end

local caught = 0
for _, fault in ipairs(wanted) do
  local is_caught, verdict = catch(fault)
  print(("%-30s %-42s %s"):format(fault.module, fault.old:gsub("%s+", " "):sub(1, 42), verdict))
  caught = caught + (is_caught and 1 or 0)
end
print(("%d caught, %d missed"):format(caught, #wanted - caught))
os.exit(caught == #wanted)
