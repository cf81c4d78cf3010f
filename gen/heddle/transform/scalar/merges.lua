-- If-conversion for merges. A walk along two sorted lists compares their heads and advances one or both, in an order
-- that no processor foresees and that splits a warp. So the heads are loaded once, and the counts add the outcomes.
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---@param stmt? Stmt
---@return boolean
local function is_count(stmt)
  if not stmt or stmt.tag ~= "assign" then return false end
  local sum = stmt.value
  return (sum.op == "+" or sum.op == "-") and sum[1].var == stmt.var and ir.integer(sum[2]) ~= nil
end

---@param a Expr
---@param b Expr
---@return boolean
local function compare_alike(a, b)
  return ir.comparisons[b.op] and ir.key(a[1]) == ir.key(b[1]) and ir.key(a[2]) == ir.key(b[2]) or false
end

---The arms of an `if` and of each `else if` that compares the same two values. The last has no comparison.
---@param stmt Stmt
---@return { op: string?, body: Stmt[] }[]
local function arms_of(stmt)
  local arms, rest = {}, { stmt }
  while #rest == 1 and rest[1].tag == "if" and compare_alike(stmt.condition, rest[1].condition) do
    arms[#arms + 1], rest = { op = rest[1].condition.op, body = rest[1].yes }, rest[1].no
  end
  arms[#arms + 1] = { body = rest }
  return arms
end

---Notes that an arm makes a count. Arms exclude each other, so those that make the same one share an addition.
---@param counts { stmt: Stmt, taken: Expr, last: Expr }[]
---@param stmt Stmt
---@param taken Expr 1 in this arm, and else 0
local function add_count(counts, stmt, taken)
  for _, count in ipairs(counts) do
    if count.last ~= taken and ir.key(count.stmt.value) == ir.key(stmt.value) then
      count.taken, count.last = ir.binary("|", count.taken, taken), taken
      return
    end
  end
  table.insert(counts, { stmt = stmt, taken = taken, last = taken })
end

---@param stmt Stmt
---@return Stmt[]?
local function converted(stmt)
  local test = stmt.tag == "if" and stmt.condition
  -- An ordering has raised whatever a NaN would in the later comparisons.
  if not (test and test.op and test.op:find("^[<>]=?$")) or test[1].tag ~= "load" or test[2].tag ~= "load" then
    return nil
  end
  if effects.of({ stmt }).escapes or walk.find({ stmt }, function(inner) return inner.group or inner.scope end) then
    return nil
  end
  local result, others, counts, counted, open = {}, {}, {}, {}, ir.yes
  local ours, theirs = ir.named(result, "ours", test[1]), ir.named(result, "theirs", test[2])
  for _, arm in ipairs(arms_of(stmt)) do
    local taken, last = open, #arm.body
    if arm.op then
      local holds = ir.named(result, "holds", ir.binary(arm.op, ours, theirs))
      taken, open = ir.both(open, holds), ir.both(open, ir.unary("!", holds))
    end
    taken = ir.named(result, "taken", ir.cast(types.i32, taken))
    while is_count(arm.body[last]) do
      add_count(counts, arm.body[last], taken)
      counted[arm.body[last].var], last = true, last - 1
    end
    if last > 0 then ir.append(others, ir.when(ir.binary("!=", taken, 0), { table.unpack(arm.body, 1, last) })) end
  end
  if not (effects.mentions(test[1], counted) and effects.mentions(test[2], counted)) then return nil end
  return ir.append(result, others, walk.map(counts, function(count)
    local var, sum = count.stmt.var, count.stmt.value
    return ir.set(var, ir.binary(sum.op, var, ir.mul(ir.cast(sum.type, count.taken), sum[2])))
  end))
end

---@param stmts Stmt[]
---@return Stmt[]
return function(stmts)
  return walk.map_stmts(stmts, function(loop)
    if loop.tag ~= "while" then return nil end
    local body = {}
    for _, stmt in ipairs(loop.body) do ir.append(body, converted(stmt) or stmt) end
    return ir.with(loop, { body = body })
  end)
end
