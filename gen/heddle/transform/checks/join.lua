-- Puts a thread's checks behind one test, and raises later ones to join it. A GPU's compiler moves no load up past a
-- branch, and sinks one past every branch before its use, so with a branch for each check the loads go one at a time.
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

-- What is raised takes registers until it is used.
local MOST_RAISED = 16

---Checks that do nothing unless a cheap test holds.
---@class Suspicion
---@field test Expr
---@field stmts Stmt[]
---@field rest? Stmt what is left of the statement that held them

---@param stmts Stmt[]
---@return boolean
local function are_checks(stmts)
  return stmts[1] ~= nil and not walk.find(stmts, function(stmt)
    local is_check = stmt.operation == "check_index" or stmt.tag == "if"
    walk.values(stmt, function(expr) is_check = is_check and effects.harmless(expr) end)
    return not is_check
  end)
end

---@param stmt Stmt
---@return Suspicion?
local function suspicion(stmt)
  if stmt.operation == "check_index" and are_checks { stmt } then
    return { test = ir.intrinsic("strays", stmt.operands[1], 0, stmt.operands[2], stmt.operands[3]), stmts = { stmt } }
  end
  if stmt.tag ~= "if" or not effects.harmless(stmt.condition) then return nil end
  local condition = stmt.condition
  if #stmt.no == 0 and are_checks(stmt.yes) then
    if condition.operation == "rarely" then return { test = condition[1], stmts = stmt.yes } end
    if condition.var then return { test = condition, stmts = { stmt } } end
  end
  local inner = stmt.yes[1] and suspicion(stmt.yes[1])
  if not inner then return nil end
  local yes = ir.append({ inner.rest }, { table.unpack(stmt.yes, 2) })
  return {
    test = ir.both(condition, inner.test), stmts = { ir.when(condition, inner.stmts) },
    rest = (yes[1] or stmt.no[1]) and ir.with(stmt, { yes = yes }),
  }
end

local PLAIN = { let = true, assign = true, store = true, comment = true, ["if"] = true }

---Suspicions that stand together, and the statements that they have passed.
---@class Junction
---@field first Stmt as it was
---@field members Suspicion[]
---@field raised Stmt[] the declarations that they need
---@field passed Stmt[]
local Junction = {}
Junction.__index = Junction

---Takes a suspicion in, with the declarations that it needs, if those can rise too.
---@param member Suspicion
---@return boolean
function Junction:admits(member)
  local needed = effects.of(ir.append({ ir.perform("evaluate", member.test) }, member.stmts)).read
  local rising, facts = {}, effects.of(self.passed)
  for position = #self.passed, 1, -1 do
    local stmt = self.passed[position]
    if stmt.tag == "let" and needed[stmt.var] then
      if not (stmt.value and effects.harmless(stmt.value)) then return false end
      rising[stmt] = true
      for _, name in ipairs(effects.names(stmt.value)) do needed[name] = true end
    end
  end
  for name in pairs(facts.written) do
    if needed[name] then return false end
  end
  local passed = {}
  for _, stmt in ipairs(self.passed) do table.insert(rising[stmt] and self.raised or passed, stmt) end
  self.passed = ir.append(passed, { member.rest })
  table.insert(self.members, member)
  return true
end

---@return Stmt[]
function Junction:statements()
  if #self.members == 1 then
    return ir.append({ self.first }, { table.unpack(self.passed, self.members[1].rest and 2 or 1) })
  end
  local tests, checks = {}, {}
  for _, member in ipairs(self.members) do
    ir.append(tests, member.test.operation == "any_of" and { table.unpack(member.test) } or member.test)
    ir.append(checks, member.stmts)
  end
  local any = ir.intrinsic("any_of", table.unpack(tests))
  return ir.append(self.raised, ir.when(ir.intrinsic("rarely", any), checks), self.passed)
end

---@param stmts Stmt[]
---@return Stmt[]
local function join_checks(stmts)
  local result = {}
  local junction ---@type Junction?
  local function close()
    ir.append(result, junction and junction:statements() or {})
    junction = nil
  end
  for _, stmt in ipairs(stmts) do
    local is_rare = stmt.tag == "if" and stmt.condition.operation == "rarely"
    if not is_rare then stmt = walk.map_stmt(stmt, nil, join_checks) end
    local member = suspicion(stmt)
    local is_open = junction and (#junction.passed == 0 or #junction.members < MOST_RAISED)
    if member and not (junction and is_open and junction:admits(member)) then
      close()
      junction = setmetatable({ first = stmt, members = { member }, raised = {}, passed = { member.rest } }, Junction)
    end
    local rest = member and member.rest or not member and stmt
    if rest and walk.find({ rest }, function(inner) return not PLAIN[inner.tag] or effects.calls_out(inner) end) then
      close()
    end
    if not member then table.insert(junction and junction.passed or result, stmt) end
  end
  close()
  return result
end

return join_checks
