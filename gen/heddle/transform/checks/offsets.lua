-- Loop-invariant loads in subscripts, as in `x[first[i] + k]`, move ahead of a loop that stores nothing. The subscript
-- is then a plain function of the index, and one test ahead of the loop serves all its turns.
local checks = require("heddle.ir.checks")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local READING = { let = true, assign = true, comment = true, ["if"] = true }

---@param loop Stmt
---@return Stmt[]?
local function hoisted(loop)
  if loop.tag ~= "loop" or walk.find(loop.body, function(stmt) return not READING[stmt.tag] end) then return nil end
  local range, facts = loop.ranges[1], effects.of { loop }
  if facts.opaque or not (effects.harmless(range.lo) and effects.harmless(range.hi)) then return nil end
  local changing, ahead, named = setmetatable(facts.written, { __index = facts.declared }), {}, {}
  ---@param expr Expr that every turn evaluates
  ---@param is_checked? boolean whether it is in an open subscript
  local function search(expr, is_checked)
    if expr.tag == "address" or named[ir.key(expr)] then return end
    if is_checked and expr.tag == "load" and types.is_integer(expr.type) and not effects.mentions(expr, changing) then
      named[ir.key(expr)] = ir.named(ahead, expr.buffer.name .. "_at", ir.select(ir.lt(range.lo, range.hi), expr, 0))
      return
    end
    local is_open = {}
    for _, open in ipairs(expr.tag == "load" and checks.open(expr) or {}) do is_open[open.position] = true end
    local count = effects.is_lazy(expr) and 1 or #expr
    for position = 1, count do search(expr[position], is_checked or is_open[position]) end
  end
  for _, stmt in ipairs(loop.body) do
    if stmt.value or stmt.condition then search(stmt.value or stmt.condition) end
  end
  if #ahead == 0 then return nil end
  local function replaced(expr)
    if expr.tag == "address" then return expr end
    return named[ir.key(expr)] or walk.map_operands(expr, replaced)
  end
  local body = walk.map_stmts(loop.body, function(stmt) return walk.map_stmt(stmt, replaced) end)
  return ir.append(ahead, ir.with(loop, { body = body }))
end

---@param stmts Stmt[] whose loops have one range each
---@return Stmt[]
return function(stmts)
  return walk.map_stmts(stmts, hoisted)
end
