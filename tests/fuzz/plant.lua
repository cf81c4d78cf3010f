-- Shows that the random kernels can fail: loads the generator with each fault of plants.lua in turn, and looks for a
-- kernel that passes without the fault and fails with it.
package.path = "gen/?.lua;gen/?/init.lua;?.lua;?/init.lua;" .. package.path
collectgarbage("incremental", 400)
io.stdout:setvbuf("line")

local Batch = require("tests.fuzz.batch")
local grammar = require("tests.fuzz.grammar")
local translate = require("tests.fuzz.translate")

local AT_ONCE = 6

local parser = require("argparse")("plant.lua", "Plants a fault in each transform, and sees it caught.")
parser:argument("folder", "Where to build.")
parser:option("--count", "How many kernels to try before giving up.", "2000"):convert(math.tointeger)
parser:option("--compiler", "The C compiler, with any flags.", "cc")
parser:argument("modules", "Parts of the modules' names; all by default."):args("*")
local options = parser:parse()

-- Gives a function that exchanges the loaded generator for one with the fault, and back.
local function switch_for(plant)
  local name = "heddle." .. plant[1]
  local file <close> = assert(io.open(assert(package.searchpath(name, package.path))))
  local source = file:read("a")
  local from, to = source:find(plant[2], 1, true)
  if not from then return nil end
  local modules, loader = {}, assert(load(source:sub(1, from - 1) .. plant[3] .. source:sub(to + 1), name))
  local function switch()
    local others = {}
    for module, value in pairs(package.loaded) do others[module] = module:find("^heddle%.") and value or nil end
    for module in pairs(others) do package.loaded[module] = nil end
    for module, value in pairs(modules) do package.loaded[module] = value end
    modules, loader, package.preload[name] = others, package.preload[name], loader
    return switch
  end
  return switch
end

local batches, sound = {}, {}

local function text_of(case, way)
  local ok, files = pcall(translate.target, case, way)
  return ok and (files[".cu"] or files[".c"])
end

-- The first kernel that gives a wrong result, and what was wrong.
local function catch(plant, switch)
  local way = plant[4] or "avx2"
  batches[way] = batches[way]
    or Batch.new(options.folder .. "/" .. way, { way = way, compiler = options.compiler, sanitize = true })
  local batch, changed = batches[way], {}
  for seed = plant.from or 1, (plant.from or 1) + options.count - 1 do
    local case, key = grammar(seed, "k" .. seed), way .. seed
    sound[key] = sound[key] or text_of(case, batch.way)
    switch()
    local text = text_of(case, batch.way)
    switch()
    changed[#changed + 1] = text and text ~= sound[key] and case or nil
    if #changed == AT_ONCE or changed[1] and seed % 50 == 0 then
      batch.plant = switch
      local failures = batch:test(changed)
      batch.plant = nil
      for _, failed in ipairs(changed) do
        local failure = failures[failed.name]
        if failure and not failure:find("^compiler") and not next(batch:test { failed }) then return failed, failure end
      end
      changed = {}
    end
  end
end

local function is_wanted(module)
  for _, part in ipairs(options.modules) do
    if module:find(part, 1, true) then return true end
  end
  return #options.modules == 0
end

local caught, missed = 0, 0
for _, plant in ipairs(require("tests.fuzz.plants")) do
  if is_wanted(plant[1]) then
    local switch, case, failure = switch_for(plant), nil, nil
    if switch then case, failure = catch(plant, switch) end
    print(("%-34s %s"):format(plant[1], case and ("seed %d: %s"):format(case.seed, failure:match("^[^\n;]*"):sub(1, 80))
      or switch and "MISSED" or "MISSED: the module no longer has the text to replace"))
    caught, missed = caught + (case and 1 or 0), missed + (case and 0 or 1)
  end
end
print(("%d caught, %d missed"):format(caught, missed))
os.exit(missed == 0)
