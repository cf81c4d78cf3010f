-- An inner loop that does all its work under a test of the data, as a search for crossings or near neighbours does. No
-- processor foresees that branch, so each vector first lists the turns in which some lane passes, and then runs those.
local checks = require("heddle.ir.checks")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local split = require("heddle.transform.loop.split")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local listed_branches = {}

---The tests of a loop, and the branches that follow them, if no branch can tell whether the others have run.
---@param loop Stmt
---@return Stmt[]? tests, Stmt[]? branches
function listed_branches.parts(loop)
  if loop.tag ~= "loop" or #loop.ranges > 1 or #(loop.carries or {}) > 0 or loop.ends_with then return nil end
  local tests, branches = {}, {}
  for _, stmt in ipairs(loop.body) do
    local is_test = stmt.tag == "let" and stmt.value and #branches == 0
    local is_branch = stmt.tag == "if" and #stmt.no == 0 and stmt.condition.operation == "any_lane"
    if not (is_test or is_branch) then return nil end
    table.insert(is_test and tests or branches, stmt)
  end
  if #branches == 0 or ir.integer(loop.ranges[1].step) ~= 1 then return nil end
  local facts = effects.of(walk.map_stmts(loop.body, function(stmt) return checks.parts(stmt) and {} or nil end))
  if facts.opaque or facts.escapes or effects.may_fail(tests) then return nil end
  local users = {}
  for _, stmt in ipairs(loop.body) do
    for _, name in ipairs(effects.of({ stmt }).free) do
      if facts.written[name] then
        -- The blocks of a sum follow its loops, and must stay as they are in the remainder.
        if users[name] or name.tag ~= "var" or name.sums or facts.declared[name] then return nil end
        users[name] = true
      end
    end
    if stmt.condition and effects.mentions(stmt.condition, facts.written) then return nil end
  end
  return tests, branches
end

---A branch's statements, after the tests whose values they use.
---@param tests Stmt[]
---@param stmts Stmt[]
---@return Stmt[]
local function with_inputs(tests, stmts)
  for position = #tests, 1, -1 do
    if effects.of(stmts).read[tests[position].var] then stmts = ir.append({ tests[position] }, stmts) end
  end
  return stmts
end

---@param loop Stmt that has `parts`
---@param block integer how many turns are listed at a time
---@return Stmt
function listed_branches.build(loop, block)
  local tests, branches = listed_branches.parts(loop)
  ---@cast tests -nil
  ---@cast branches -nil
  local var, blocks = loop.ranges[1].var, split.blocks(loop.ranges[1], block)
  local stmts, listing, runs = { blocks.bound }, ir.append({}, tests), {}
  for _, branch in ipairs(branches) do
    local list = ir.buffer { name = "turns", element = types.i64, space = "local", extents = { block } }
    local count, entry = ir.var("count"), ir.var("entry")
    ir.append(stmts, ir.declare(list), ir.let(count, ir.expr(0)))
    ir.append(listing, ir.set(ir.load(list, { count }), ir.expr(var)),
      ir.set(count, ir.add(count, ir.cast(types.i64, branch.condition))))
    local body = ir.append({ ir.let(var, ir.load(list, { entry })) }, with_inputs(tests, branch.yes))
    -- A counted loop would get a second version without its checks, which so few turns do not repay.
    ir.append(body, ir.set(entry, ir.add(entry, 1)))
    local run = ir.stmt("while", { condition = ir.lt(entry, count), body = body })
    ir.append(runs, (walk.clone { ir.let(entry, ir.expr(0)), run }))
  end
  return ir.loop({ blocks.outer }, ir.append(stmts, ir.loop({ blocks.inner }, listing), runs), { loc = loop.loc })
end

return listed_branches
