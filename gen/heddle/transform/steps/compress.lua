-- Stream compaction. A scan that counts the iterations which pass a test runs in blocks of two independent loops: one
-- makes the test for all, and the other runs the body for a list of those that passed.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local legality = require("heddle.transform.legality")
local privatise = require("heddle.transform.loop.privatise")
local remove_dead_code = require("heddle.transform.scalar.dead_code")
local split = require("heddle.transform.loop.split")
local step = require("heddle.transform.step")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---@class Mapping
---@field brief? boolean it runs over a part of one block, too little to stream

-- A position is a byte, and hd_compress moves eight at a time.
local BLOCK, ROOM = 256, 264

---The variable of the nest's one scan.
---@param site LoopSite
---@param nest Stmt
---@return Var
local function counter_of(site, nest)
  local scans = privatise.select(nest.independent and nest.carries or nil, "scan")
  local counter = #scans == 1 and scans[1].op == "+" and scans[1].parts[1]
  if not (counter and counter.tag == "var" and counter.type.class == "int" and counter.type.bytes >= 4) then
    site:refuse("it is no scan of one count")
  end
  return counter --[[@as Var]]
end

---The statements ahead of the `if` that ends the body, which must only work out values.
---@param site LoopSite
---@param nest Stmt
---@param counter Var
---@return Stmt[] ahead, Stmt test
local function parts_of(site, nest, counter)
  local ahead = { table.unpack(nest.body) }
  local test = table.remove(ahead)
  if not (test and test.tag == "if" and #test.no == 0) then site:refuse("it does not end with an if without else") end
  local facts = effects.of(ir.append({}, ahead, ir.when(test.condition, {})))
  local has_effects = facts.opaque or effects.of(nest.body).escapes
  for _, name in ipairs(facts.free) do has_effects = has_effects or facts.written[name] or name == counter end
  for name in pairs(facts.written) do has_effects = has_effects or name.inner or false end
  if has_effects then site:refuse("it does more than work out the test ahead of its if") end
  return ahead, test
end

---The body of the `if`, where the count starts as `slot`.
---@param site LoopSite
---@param stmts Stmt[]
---@param counter Var
---@param slot Var
---@return Stmt[]
local function in_slot(site, stmts, counter, slot)
  local body, count = {}, ir.expr(slot)
  local function replaced(expr)
    if expr.var == counter then return ir.cast(counter.type, count) end
    local is_widened = expr.tag == "cast" and expr.type == types.i64 and expr[1].tag == "cast" and expr[1][1] == count
    return is_widened and expr[1].type == counter.type and count or nil
  end
  for _, stmt in ipairs(stmts) do
    local is_step = stmt.tag == "assign" and stmt.var == counter and stmt.value.op == "+"
      and stmt.value[1].var == counter and ir.integer(stmt.value[2]) == 1
    if is_step then
      count = ir.add(count, 1)
    elseif effects.of({ stmt }).written[counter] then
      site:refuse("it does not count by one")
    else
      ir.append(body, walk.map_exprs({ stmt }, replaced))
    end
  end
  if affine.difference(count, ir.expr(slot)) ~= 1 then site:refuse("it does not count by one") end
  return body
end

---@type StepKind
return {
  name = "compress",
  summary = "runs a scan that counts what passes a test as a loop for the test, and one over a list of what passed",
  arguments = { "index" },
  apply = function(site, nest, var)
    legality.unmarked(site, nest)
    local range, counter = legality.last(site, nest, var), counter_of(site, nest)
    legality.unit_step(site, range)
    local ahead, test = parts_of(site, nest, counter)
    local blocks, slot = split.blocks(range, BLOCK), ir.var("slot")
    local first = blocks.outer.var
    local flags = ir.buffer { name = "passes", element = types.u8, space = "local", extents = { ROOM } }
    local positions = ir.with(flags, { name = "positions" })

    local flag = ir.set(ir.load(flags, { ir.sub(var, first) }), ir.cast(types.u8, test.condition))
    local tests = ir.loop({ blocks.inner }, ir.append({}, ahead, flag), { independent = true, loc = nest.loc })
    local stmts = ir.append({ blocks.bound, ir.declare(flags), ir.declare(positions) },
      site:schedule(walk.clone { tests }, "test"))

    local start, passed = ir.var("start"), ir.var("passed")
    local compress = ir.perform("compress", passed, ir.first_element(positions), ir.first_element(flags),
      ir.sub(blocks.inner.hi, first))
    ir.append(stmts, ir.let(start, ir.cast(types.i64, counter)), ir.let(passed), compress)
    local index = ir.let(var, ir.add(first, ir.cast(types.i64, ir.load(positions, { ir.sub(slot, start) }))))
    local body = remove_dead_code(ir.append({ index }, ahead, in_slot(site, test.yes, counter, slot)))
    local chosen = ir.loop({ ir.range(slot, start, ir.add(start, passed)) }, body, {
      independent = true, carries = privatise.select(nest.carries, "reduce"), loc = nest.loc,
    })
    ir.append(stmts, site:schedule(walk.clone { step.marked(chosen, { brief = true }) }, "passed"),
      ir.set(counter, ir.add(counter, ir.cast(counter.type, passed))))
    local ranges = { table.unpack(nest.ranges) }
    ranges[#ranges] = blocks.outer
    return { ir.loop(ranges, stmts, { loc = nest.loc }) }
  end,
}
