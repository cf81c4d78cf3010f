-- A random valid kernel for each seed, free of races and of undefined behaviour, whose results are exact. Some
-- are made to fail on some calls.
local arrays = require("tests.fuzz.grammar.arrays")
local carries = require("tests.fuzz.grammar.carries")
local Case = require("tests.fuzz.grammar.case")
local Dice = require("tests.fuzz.dice")
local disguise = require("tests.fuzz.grammar.disguise")
local edges = require("tests.fuzz.grammar.edges")
local expressions = require("tests.fuzz.grammar.expressions")
local hazards = require("tests.fuzz.grammar.hazards")
local inner = require("tests.fuzz.grammar.inner")
local leagues = require("tests.fuzz.grammar.leagues")
local nested = require("tests.fuzz.grammar.nested")
local patterns = require("tests.fuzz.grammar.patterns")
local Scope = require("tests.fuzz.grammar.scope")
local solvers = require("tests.fuzz.grammar.solvers")
local spoil = require("tests.fuzz.grammar.spoil")
local statements = require("tests.fuzz.grammar.statements")
local sweeps = require("tests.fuzz.grammar.sweeps")
local tiles = require("tests.fuzz.grammar.tiles")
local updates = require("tests.fuzz.grammar.updates")
local values = require("tests.fuzz.grammar.values")

local function reduction(scope)
  local value = expressions.reduction(scope, scope:type(values.NUMBERS), 2)
  return value and (scope:store(value))
end

local PARALLEL = {
  { 0, function() return "" end }, { 24, statements.forall },
  { 12, function(scope) return carries.loop(scope, "") end },
  { 2, carries.compaction }, { 5, reduction }, { 9, patterns.contraction }, { 4, patterns.transpose },
  { 4, patterns.stencil }, { 4, patterns.batch }, { 9, tiles.loop }, { 18, leagues.league },
  { 7, edges }, { 10, updates.rows }, { 4, updates.twins }, { 2, patterns.convolution }, { 2, patterns.by_rows },
  { 3, patterns.coloured }, { 3, patterns.pixels }, { 3, patterns.columns }, { 3, nested },
  { 5, arrays.temporary }, { 3, arrays.sweeps }, { 4, arrays.steps }, { 2, arrays.section }, { 2, arrays.sort },
  { 3, solvers.row }, { 4, solvers.iteration }, { 8, sweeps.chain }, { 8, sweeps.steps },
  { 1, updates.unique },
  { 4, patterns.histogram }, { 3, inner.search }, { 3, inner.block }, { 3, inner.window },
  { 3, inner.uneven },
  { 6, function(scope) return statements.sequence(scope, 3) end },
}

local SWEEPS = { PARALLEL[1], { 3, sweeps.chain }, { 3, sweeps.steps }, { 1, solvers.iteration }, { 2, hazards } }

-- What each million seeds draws: the kinds of statement, how many, and what percentage is made to fail.
local MILLIONS = {
  [0] = { kinds = PARALLEL, counts = { 1, 1, 1, 2 }, spoilt = 22 },
  { kinds = SWEEPS, counts = { 1 }, spoilt = 22 },
  { kinds = { PARALLEL[1], { 1, hazards } }, counts = { 1 }, spoilt = 10 },
  { kinds = PARALLEL, counts = { 1, 1, 1, 2 }, spoilt = 100 },
}

-- `cut` is a set of the dice's parts to leave out.
return function(seed, name, cut)
  local case = Case.new(name, Dice.new(seed, cut))
  local scope = Scope.new(case)
  local dice = case.dice
  case.seed, case.has_nans = seed, dice:part(dice.chance, dice, 20)
  local draw = MILLIONS[seed // 1000000] or MILLIONS[0]
  local body = statements.sequence(scope, dice:pick(draw.counts), draw.kinds) .. statements.reveal(scope, 0)
  dice:part(case.choose_sizes, case)
  return case:finish(disguise(case, spoil(case, body, draw.spoilt)))
end
