-- Jamming loops that the copies of a body run different numbers of times. They become one `while`, which goes on as
-- long as any copy would, and in which each copy takes a turn under a flag of its own. Their chains then overlap.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local lockstep = {}

-- A loop of no more iterations than this is as good as straight code.
local SHORT = 16

---A block round a loop that only its last statement leaves, as that loop and the condition of the exit.
---@param stmt Stmt
---@return Stmt? loop, Expr? leaves
local function without_final_exit(stmt)
  local loop = stmt.tag == "block" and #stmt.body == 1 and stmt.body[1]
  if not loop then return nil end
  local last = (loop.ranges or loop.tag == "while") and loop.body[#loop.body]
  if not (last and last.tag == "if" and #last.no == 0 and #last.yes == 1 and last.yes[1].tag == "exit") then
    return nil
  end
  if last.yes[1].label ~= stmt.label then return nil end
  return ir.with(loop, { body = { table.unpack(loop.body, 1, #loop.body - 1) } }), last.condition
end

---Whether a statement is a serial loop worth running in step, or an `if` that holds one.
---@param stmt Stmt
---@return boolean
function lockstep.applies(stmt)
  stmt = without_final_exit(stmt) or stmt
  if stmt.tag == "if" then
    local holds = false
    for _, inner in ipairs(ir.append({}, stmt.yes, stmt.no)) do holds = holds or lockstep.applies(inner) end
    if not holds then return false end
  elseif stmt.ranges then
    local ranges = stmt.ranges
    if #ranges ~= 1 or stmt.independent or (affine.trips(ranges[1]) or math.huge) <= SHORT then return false end
  elseif stmt.tag ~= "while" then
    return false
  end
  -- These cannot be declared apart from where they get their values.
  return not effects.of({ stmt }).escapes
    and not walk.find({ stmt }, function(inner) return inner.tag == "view" or inner.result or inner.writes end)
end

---@class Lockstep
---@field instances Substitution[]
local Lockstep = {}
Lockstep.__index = Lockstep

---Each copy of some statements, under that copy's flag.
---@param stmts Stmt[]
---@param flag? Var
---@param outlive boolean whether later statements may use what they declare
---@return Stmt[]
function Lockstep:turns(stmts, flag, outlive)
  local declarations, body, result = {}, {}, {}
  for _, stmt in ipairs(stmts) do
    local is_declaration = flag and outlive and (stmt.tag == "let" or stmt.tag == "alloc")
    if is_declaration then ir.append(declarations, ir.declare(stmt.var or stmt.buffer)) end
    ir.append(body, not is_declaration and stmt or stmt.value and ir.set(stmt.var, stmt.value) or {})
  end
  if flag and #body > 0 then body = { ir.when(flag, body) } end
  ir.append(declarations, body)
  for _, names in ipairs(self.instances) do ir.append(result, walk.clone_into(declarations, names)) end
  return result
end

---A new flag for each copy, which is false unless the copy's own is true and a condition holds.
---@param result Stmt[]
---@param flag? Var
---@param condition Expr
---@return Var
function Lockstep:narrowed(result, flag, condition)
  local own = ir.var("going", types.bool)
  ir.append(result, self:turns({ ir.let(own, flag and ir.both(flag, condition) or condition) }, nil, true))
  return own
end

---@param stmt Stmt
---@param flag? Var
---@return Stmt[]
function Lockstep:statement(stmt, flag)
  local result = {}
  if stmt.tag == "if" then
    local yes = self:narrowed(result, flag, stmt.condition)
    local no = self:narrowed(result, flag, ir.unary("!", yes))
    return ir.append(result, self:block(stmt.yes, yes), self:block(stmt.no, no))
  end
  local loop, leaves = without_final_exit(stmt)
  loop = loop or stmt
  local condition, body = loop.condition, ir.append({}, loop.body)
  if loop.ranges then
    local range = loop.ranges[1]
    local trips, stop = accesses.likely_trips(range, accesses.of(body)), ir.var(range.var.name .. "_stop")
    local counter = ir.with(ir.var(range.var.name .. "_next"), { leaves = trips })
    ir.append(result, self:turns({ ir.let(counter, range.lo), ir.let(stop, range.hi) }, flag, true))
    condition = ir.lt(counter, stop)
    body = ir.append({ ir.let(range.var, counter) }, body, ir.set(counter, ir.add(counter, range.step)))
  end
  local going, any = self:narrowed(result, flag, condition), ir.no
  ir.append(body, ir.set(going, leaves and ir.both(ir.unary("!", leaves), condition) or condition))
  for _, names in ipairs(self.instances) do any = ir.either(any, names[going]) end
  return ir.append(result, ir.stmt("while", { condition = any, body = self:block(body, going), loc = loop.loc }))
end

---@param stmts Stmt[]
---@param flag? Var
---@return Stmt[]
function Lockstep:block(stmts, flag)
  local result, run = {}, {}
  for _, stmt in ipairs(stmts) do
    if lockstep.applies(stmt) then
      ir.append(result, self:turns(run, flag, true), self:statement(stmt, flag))
      run = {}
    else
      table.insert(run, stmt)
    end
  end
  return ir.append(result, self:turns(run, flag, false))
end

---@param stmt Stmt to which it applies
---@param instances Substitution[] the names of each copy, which get those that the statement declares
---@return Stmt[]
function lockstep.jam(stmt, instances)
  return setmetatable({ instances = instances }, Lockstep):statement(stmt)
end

return lockstep
