-- For running a team on one thread: how often each statement must run (once for the team, for each warp, or for each
-- member), and the two rewrites that give every statement and variable one answer to that.
local carries = require("heddle.ir.carry")
local effects = require("heddle.ir.effects")
local hazards = require("heddle.analysis.hazards")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local uniformity = require("heddle.analysis.uniformity")
local walk = require("heddle.ir.walk")

local levels = {}

local VARYING, TEAM = uniformity.VARYING, uniformity.TEAM

---@param stmt Stmt
---@param facts Uniformity
---@return integer level, table? target the variable, fixed array or label that only needs it while it is in scope
local function own_level(stmt, facts)
  local target = stmt.var or stmt.buffer or stmt.tag == "store" and not hazards.is_shared(stmt.place.buffer)
    and stmt.place.buffer
  if target then return facts:of_name(target), target end
  if stmt.tag == "exit" then return facts.control[stmt].level, stmt.label end
  if stmt.tag == "atomic" and not stmt.implied then return VARYING end
  return facts:of_statement(stmt)
end

---A statement can run once at any level up to `lowest`. It can go into a loop over the units below `highest` and no
---further, as something in it must happen once at that level. In between, it has to be taken apart.
---@param stmt Stmt
---@param facts Uniformity
---@return integer lowest, integer highest
function levels.of(stmt, facts)
  local lowest, highest = TEAM, VARYING
  local inner = (stmt.body or stmt.yes) and effects.of({ stmt }).declared or {}
  walk.stmts({ stmt }, function(each)
    if each.scope or each.collapsed then
      lowest, highest = VARYING, math.max(highest, uniformity.levels[each.scope or each.group.origin])
      return false
    elseif each.body or each.yes then
      inner[each.label or each] = true
      lowest = math.min(lowest, facts.inside[each])
      highest = math.max(highest, each.lockstep and facts.inside[each] or 0)
    elseif each.tag ~= "comment" then
      local level, target = own_level(each, facts)
      lowest = math.min(lowest, level)
      if not inner[target] and (each.tag ~= "check" or each == stmt) then highest = math.max(highest, level) end
    end
  end)
  return lowest, highest
end

---Gives each reduce and broadcast variables of its own for the result, which is uniform while the operands are not.
---Gives each view's address a name too, so that the view can be declared again.
---@param stmts Stmt[]
---@return Stmt[]
function levels.with_results(stmts)
  local result, renamed = {}, {}
  for _, original in ipairs(stmts) do
    local stmt = walk.map_stmt(next(renamed) and walk.clone_into({ original }, renamed)[1] or original, nil,
      levels.with_results)
    if stmt.tag == "collective" and stmt.op ~= "scan" then
      local results, declarations = carries.fresh(stmt.carry, "")
      carries.mapping(original.carry.parts, results, renamed)
      ir.append(result, declarations, ir.with(stmt, { results = results }))
    elseif stmt.tag == "view" then
      local address = ir.var(stmt.buffer.name .. "_address", stmt.address.type)
      ir.append(result, ir.let(address, stmt.address), ir.with(stmt, { address = ir.expr(address) }))
    else
      ir.append(result, stmt)
    end
  end
  return result
end

---Replaces some exits by setting a flag, and puts what they would skip under a test of it.
---@param stmts Stmt[]
---@param is_flagged fun(stmt: Stmt): boolean
---@param flag Var
---@return Stmt[]
local function flagged(stmts, is_flagged, flag)
  local result = {}
  for position, stmt in ipairs(stmts) do
    if not walk.find({ stmt }, is_flagged) then
      result[#result + 1] = stmt
    else
      local label = { name = "leave" }
      if stmt.tag == "if" or stmt.tag == "block" then
        result[#result + 1] = walk.map_stmt(stmt, nil, function(block) return flagged(block, is_flagged, flag) end)
      else
        result[#result + 1] = ir.stmt("block", { label = label, body = walk.map_stmts({ stmt }, function(each)
          return is_flagged(each) and { ir.set(flag, ir.yes), ir.stmt("exit", { label = label }) } or nil
        end) })
      end
      local rest = flagged(table.move(stmts, position + 1, #stmts, 1, {}), is_flagged, flag)
      return ir.append(result, #rest > 0 and ir.when(ir.unary("!", flag), rest) or {})
    end
  end
  return result
end

---A block that has to be taken apart cannot be left by single members, so those that would leave it set a flag.
---@param league Stmt
---@return Stmt
function levels.without_divergent_exits(league)
  local facts = uniformity.of(league)
  local function block(stmts)
    local result = {}
    for _, stmt in ipairs(stmts) do
      local copy = walk.map_stmt(stmt, nil, block)
      local highest = stmt.tag == "block" and select(2, levels.of(stmt, facts)) or VARYING
      local function is_flagged(each)
        return each.tag == "exit" and each.label == stmt.label and facts.control[each].level < highest
      end
      if highest > VARYING and walk.find(copy.body, is_flagged) then
        local flag = ir.var("left", types.bool)
        copy.body = ir.append({ ir.let(flag, ir.no) }, flagged(copy.body, is_flagged, flag))
      end
      result[#result + 1] = (stmt.body or stmt.yes) and copy or stmt
    end
    return result
  end
  return walk.map_stmt(league, nil, block)
end

return levels
