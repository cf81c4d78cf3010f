-- Finds, in straight code, the stretches from a launch that gives the host a value to the last launch that follows, and
-- makes each a block that can become a resident launch.
local driver = require("heddle.transform.fusion.driver")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local outline = require("heddle.transform.kernel.outline")
local walk = require("heddle.ir.walk")

local SCALAR = { let = true, assign = true, comment = true, check = true, ["if"] = true }

---Whether a statement holds only scalar code and launches that are accepted.
---@param stmt Stmt
---@param accepts fun(launch: Stmt): boolean
---@return boolean
local function fits(stmt, accepts)
  return not walk.find({ stmt }, function(inner)
    if inner.launch then return not accepts(inner) end
    return not SCALAR[inner.tag] and inner.operation ~= "check_indices"
  end)
end

---Whether a statement gives the host a value: a launch, or the first version of a fused loop.
---@param stmt Stmt
---@return boolean
local function gives_value(stmt)
  local launch = stmt.launch or driver.version(stmt)
  return launch ~= nil and #launch.results > 0
end

---@param stmts Stmt[]
---@param first integer
---@param accepts fun(launch: Stmt): boolean
---@return integer last
local function end_of_stretch(stmts, first, accepts)
  local last = first
  for position = first + 1, #stmts do
    local stmt = stmts[position]
    if not fits(stmt, accepts) then break end
    if stmt.launch or driver.version(stmt) then last = position end
  end
  return last
end

---A block of some statements. The variables that later ones use are declared ahead of it.
---@param stmts Stmt[]
---@param later Stmt[]
---@return Stmt[] declarations, Stmt block
local function enclosed(stmts, later)
  local used, declarations, body = effects.of(later), {}, {}
  local changed = effects.of(stmts).written
  for _, name in ipairs(used.free) do
    for _, var in ipairs(outline.shape_variables(name)) do used.read[var] = true end
  end
  for _, stmt in ipairs(stmts) do
    local var = stmt.tag == "let" and stmt.var
    if var and stmt.value and effects.harmless(stmt.value) and not changed[var] and var.type.class ~= "float"
      and not effects.mentions(stmt.value, changed) then
      table.insert(declarations, stmt)
    elseif var and (used.read[var] or used.written[var]) then
      table.insert(declarations, ir.declare(var))
      ir.append(body, { stmt.value and ir.set(var, stmt.value) })
      changed[var] = true
    else
      table.insert(body, stmt)
      if var then changed[var] = true end
    end
  end
  return declarations, ir.stmt("block", { label = { name = "stretch" }, body = body })
end

---@param stmts Stmt[] a block of a driver
---@param accepts fun(launch: Stmt): boolean
---@param replace fun(block: Stmt): Stmt[]? nothing leaves the stretch as it is
---@return Stmt[]
return function(stmts, accepts, replace)
  local result, first = {}, 1
  while first <= #stmts do
    local stmt = stmts[first]
    local starts = gives_value(stmt) and fits(stmt, accepts)
    local last = starts and end_of_stretch(stmts, first, accepts) or first
    local stretch = table.move(stmts, first, last, 1, {})
    if last > first then
      local declarations, block = enclosed(stretch, table.move(stmts, last + 1, #stmts, 1, {}))
      local replacement = replace(block)
      stretch = replacement and ir.append(declarations, replacement) or stretch
    end
    ir.append(result, stretch)
    first = last + 1
  end
  return result
end
