-- Works out, for given extents and scalars, the values of a kernel's expressions and about how much work it does.
-- Whatever depends on the contents of an array has no value here.
local effects = require("heddle.ir.effects")
local fold = require("heddle.ir.fold")
local walk = require("heddle.ir.walk")

---@alias Assignment table<Var|Buffer, number> of extents, lower bounds and scalars; a bool is 0 or 1

---@class Estimate
---@field flow Flow
---@field private known table<Var|Buffer, any>
---@field private share number how far through its range each loop is taken to be
local Estimate = {}
Estimate.__index = Estimate

local UNKNOWN = {}
local LIKELY_TRIPS, LIKELY_TEAMS = 8, 3
-- The reference runs a team's members as coroutines, which costs each about as much as this many accesses.
local MEMBER_WORK = 40
local PRINT_WORK, SORT_PASSES = 400, 8

---@param flow Flow
---@param assignment Assignment
---@param share number
---@return Estimate
function Estimate.new(flow, assignment, share)
  return setmetatable({ flow = flow, known = setmetatable({}, { __index = assignment }), share = share }, Estimate)
end

local REALS = {
  ["+"] = function(a, b) return a + b end, ["-"] = function(a, b) return b and a - b or -a end,
  ["*"] = function(a, b) return a * b end, ["/"] = function(a, b) return a / b end,
  ["<"] = function(a, b) return a < b end, ["<="] = function(a, b) return a <= b end,
  [">"] = function(a, b) return a > b end, [">="] = function(a, b) return a >= b end,
  ["=="] = function(a, b) return a == b end, ["!="] = function(a, b) return a ~= b end,
  min = math.min, max = math.max, abs = math.abs, sqrt = math.sqrt,
}

---@param range Range
---@return integer? trips, integer lo, integer step
function Estimate:trips(range)
  local lo, hi, step = self:value(range.lo), self:value(range.hi), self:value(range.step)
  if not (lo and hi and step and step > 0) then return nil, 0, 0 end
  return math.max(0, (hi - lo + step - 1) // step), lo, step
end

---@private
---@param name Var|Buffer
---@return any
function Estimate:named(name)
  if self.known[name] == nil then
    local definition, range, value = self.flow.definitions[name], self.flow.ranges[name], nil
    if definition then value = self:value(definition) end
    if range then
      local trips, lo, step = self:trips(range)
      value = trips and lo + math.floor((trips - 1) * self.share) * step
    end
    self.known[name] = value == nil and UNKNOWN or value
  end
  local value = self.known[name]
  if value == UNKNOWN then return nil end
  if (name.type or name.element).class == "bool" then return value ~= 0 and value ~= false end
  return value
end

---@param expr Expr
---@return any value nil if it is not known
function Estimate:value(expr)
  if expr.tag == "const" then return expr.value end
  if expr.var or expr.buffer and #expr == 0 then return self:named(expr.var or expr.buffer) end
  if expr.buffer or expr.tag == "intrinsic" or expr.tag == "address" then return nil end
  local a, op = self:value(expr[1]), expr.op or expr.name
  if a == nil then return nil end
  if expr.tag == "select" then return self:value(expr[a and 2 or 3]) end
  if expr.tag == "cast" then return fold.convert(expr.type, expr[1].type, a) end
  if op == "!" then return not a end
  if op == "&&" and not a or op == "||" and a then return a end
  local b = expr[2] and self:value(expr[2])
  if op == "&&" or op == "||" or expr[2] and b == nil then return b end
  if type(a) == "boolean" then return nil end
  if b and expr[1].type.class ~= "float" then return fold.integers(op --[[@as string]], expr[1].type, a, b) end
  if REALS[op] then return REALS[op](a, b) end
  return nil
end

local weights = setmetatable({}, { __mode = "k" })

---@param stmt Stmt
---@return integer how many accesses it makes itself
local function weight(stmt)
  if not weights[stmt] then
    local count = effects.is_print(stmt) and PRINT_WORK or 0
    walk.values(stmt, function(root) walk.expr(root, function(expr) count = count + (expr.buffer and 1 or 0) end) end)
    weights[stmt] = count
  end
  return weights[stmt]
end

---About how many accesses some statements make.
---@param stmts Stmt[]
---@return number
function Estimate:work(stmts)
  local total = 0.0
  for _, stmt in ipairs(stmts) do
    local repeats, own = stmt.tag == "while" and LIKELY_TRIPS or 1.0, 0
    for _, range in ipairs(stmt.ranges or {}) do repeats, own = repeats * (self:trips(range) or LIKELY_TRIPS), 0.25 end
    if stmt.tag == "sort" then repeats = SORT_PASSES end
    if stmt.tag == "league" then
      repeats, own = math.max(0, stmt.count and self:value(stmt.count) or 1), stmt.team.members * MEMBER_WORK
      own = stmt.count and own or own * LIKELY_TEAMS
    end
    local inner = stmt.launch and stmt.launch.body or stmt.body or stmt.yes
    total = total + weight(stmt) + (inner and repeats * (own + self:work(inner)) or 0) + self:work(stmt.no or {})
  end
  return total
end

---How far the order of the terms may change the longest sum of reals, as a share of it. Each step rounds by up to half
---an ulp, and in a long serial sum the errors lean one way.
---@param stmts Stmt[]
---@param repeats? number how often they run in their launch
---@return number
function Estimate:drift(stmts, repeats)
  local most = 0
  for _, stmt in ipairs(stmts) do
    local trips = stmt.tag == "league" and stmt.team.members * (stmt.count and self:value(stmt.count) or 1) or 1.0
    for _, range in ipairs(stmt.ranges or {}) do trips = trips * (self:trips(range) or LIKELY_TRIPS) end
    local function add(type, terms)
      if type.class == "float" then most = math.max(most, terms * 2.0 ^ (type.bytes == 4 and -26 or -55)) end
    end
    for _, carry in ipairs(stmt.carries or {}) do
      for _, part in ipairs(carry.op ~= "min" and carry.op ~= "max" and carry.parts or {}) do
        add(part.type or part.element, trips)
      end
    end
    if stmt.tag == "atomic" and stmt.op == "add" then add(stmt.place.type, repeats or 1) end
    for _, block in ipairs(stmt.launch and { stmt.launch.body } or walk.blocks(stmt)) do
      most = math.max(most, self:drift(block, stmt.launch and 1 or (repeats or 1) * trips))
    end
  end
  return most
end

return Estimate
