-- Cuts a failing kernel down, by leaving out the parts of its dice that the failure does not need.
local grammar = require("tests.fuzz.grammar")

local AT_ONCE, MOST_ROUNDS = 12, 12

-- What a failure is, without its names and numbers.
local function kind_of(failure)
  return failure and (failure:match("^[^\n]*"):gsub(" in call.*", ""):gsub("%S*%d%S*", ""):sub(1, 60))
end

local function with(cut, paths)
  local all = {}
  for path in pairs(cut) do all[path] = true end
  for _, path in ipairs(paths) do all[path] = true end
  return all
end

-- Gives the smallest kernel found, and its failure.
return function(batch, case, failure)
  local cut, needed, spare = {}, {}, {}
  for _ = 1, MOST_ROUNDS do
    local parts, tries = { table.unpack(case.dice.parts) }, {}
    table.sort(parts, function(a, b) return a.size > b.size or a.size == b.size and a.path < b.path end)
    local function try(paths)
      local smaller = grammar(case.seed, "k" .. #tries + 1, with(cut, paths))
      tries[#tries + 1], smaller.paths, smaller.plan = smaller, paths, case.plan
    end
    -- The parts that could each go alone can often go together.
    if #spare > 1 then try(spare) end
    for _, part in ipairs(parts) do
      if #tries < AT_ONCE and not needed[part.path] then try { part.path } end
    end
    if #tries == 0 then break end
    local failures, best = batch:test(tries), nil
    spare = {}
    for _, smaller in ipairs(tries) do
      local same = kind_of(failures[smaller.name]) == kind_of(failure)
      if #smaller.paths == 1 and same then table.insert(spare, smaller.paths[1]) end
      if #smaller.paths == 1 and not same then needed[smaller.paths[1]] = true end
      if same and (not best or #smaller.spec < #best.spec) then best = smaller end
    end
    if best then case, cut, failure = best, with(cut, best.paths), failures[best.name] end
  end
  return case, failure
end
