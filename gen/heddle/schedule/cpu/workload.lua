-- How the work of a launch's loop depends on the call: what the runtime needs to decide on threads.
local affine = require("heddle.analysis.affine")
local cost = require("heddle.schedule.cpu.cost")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local workload = {}

---@class Workload
---@field assumed number the product of the lengths that a cost estimate assumes, and that the call or the box will tell
---@field lengths? Expr the product of those that the call tells, outside the box
---@field uneven boolean some indices cost more than others
---@field open boolean the data decide how long its loops run

---@param loop Stmt
---@param shared integer[] the positions of the ranges that threads share
---@param machine CpuMachine
---@return Workload
function workload.of(loop, shared, machine)
  local found, facts, is_shared = { assumed = 1.0, uneven = false, open = false }, effects.of { loop }, {}
  local definitions, indices, moving = effects.definitions(loop.body), {}, {}
  local function moves(expr) return effects.mentions(effects.written_out(expr, definitions), moving) end
  local function is_data(expr)
    return walk.contains(effects.written_out(expr, definitions), function(node)
      return node.tag == "load" or facts.declared[node.var] and not indices[node.var]
    end)
  end
  local function correct(range, assumed)
    if affine.trips(range) or range.hi.var and range.hi.var.span_width then return end
    local count = affine.count(range)
    if effects.mentions(count, facts.declared) or not effects.harmless(count) then
      found.uneven = found.uneven or is_data(count) or moves(count)
      found.open = found.open or is_data(count)
      return
    end
    count = ir.add(ir.cast(types.f64, count), ir.const(types.f64, 1))
    found.assumed, found.lengths = found.assumed * assumed, found.lengths and ir.mul(found.lengths, count) or count
  end
  local function descend(stmts)
    local heaviest, most = nil, 0
    walk.stmts(stmts, function(stmt)
      local guards_loop = stmt.tag == "if" and not stmt.partial and walk.find(stmt.yes, function(inner)
        return inner.ranges
      end)
      found.uneven = found.uneven or guards_loop and true or false
      local work = stmt.tag == "loop" and cost.plain({ stmt }, machine) or 0
      if work > most then heaviest, most = stmt, work end
      return stmt.tag ~= "loop"
    end)
    if not heaviest then return end
    for position, assumed in ipairs((cost.trips(heaviest))) do correct(heaviest.ranges[position], assumed) end
    descend(heaviest.body)
  end

  local each = cost.trips(loop)
  for _, position in ipairs(shared) do
    found.assumed, is_shared[position] = found.assumed * math.max(each[position], 1), true
  end
  walk.stmts({ loop }, function(stmt)
    for _, range in ipairs(stmt.ranges or {}) do
      indices[range.var] = true
      moving[range.var] = stmt == loop or moves(range.lo) or moves(range.hi) or is_data(range.lo) or is_data(range.hi)
    end
    if stmt.tag == "while" then found.uneven, found.open = true, true end
  end)
  for position, range in ipairs(loop.ranges) do
    if not is_shared[position] then correct(range, each[position]) end
  end
  descend(loop.body)
  return found
end

return workload
