-- How values change from one iteration of an independent loop to the next: not at all, by a stride, or in any way.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local ops = require("heddle.ir.ops")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---A value is uniform when its stride is the constant 0, and varying when it has none.
---@class Variation
---@field changing table<Var|Buffer, boolean> what is not uniform: variables, and local buffers of the body
---@field strides table<Var, Expr> of the changing variables that have one
---@field divergent table<table, boolean> the ifs, loops, blocks and labels that iterations pass in different ways
local Variation = {}
Variation.__index = Variation

local zero, none = ir.expr(0), {}

-- The strides of a chain of variables could double in size at every link.
local LARGEST_STRIDE = 100

---@param expr Expr
---@return boolean
function Variation:uniform(expr)
  return not effects.mentions(expr, self.changing)
end

---The `i64` difference between an integer's values in neighbouring iterations, if that is uniform.
---@param expr Expr
---@return Expr?
function Variation:stride(expr)
  if self:uniform(expr) then return zero end
  if expr.type.class ~= "int" then return nil end
  if expr.tag == "ref" then return self.strides[expr.var] end
  if expr.tag == "cast" then return expr[1].type.bytes < expr.type.bytes and self:stride(expr[1]) or nil end
  if expr.op ~= "+" and expr.op ~= "-" and expr.op ~= "*" then return nil end
  local a, b = self:stride(expr[1]), expr[2] and self:stride(expr[2])
  if expr.tag == "unary" then return a and ir.unary("-", a) end
  if not (a and b) then return nil end
  if expr.op ~= "*" then return affine.normal(b == zero and a or ir.binary(expr.op, a, b)) end
  for side, stride in ipairs { b, a } do
    if self:uniform(expr[side]) then return ir.mul(ir.cast(types.i64, expr[side]), stride) end
  end
end

---The distance in scalars between the elements that neighbouring iterations name, if that is uniform.
---@param place Expr
---@return Expr?
function Variation:address_stride(place)
  local sum = zero
  for dimension, subscript in ipairs(place) do
    local stride = self:stride(subscript)
    if not stride then return nil end
    if stride ~= zero then sum = ir.add(sum, ir.mul(stride, place.buffer.strides[dimension])) end
  end
  return affine.normal(sum)
end

---@param stmts Stmt[]
---@param facts Effects
---@param depth integer how many divergent statements enclose these
---@param depths table<table, integer> that count at each declaration and block
---@return boolean changed
function Variation:propagate(stmts, facts, depth, depths)
  local changed = false
  local function mark(set, key)
    changed = changed or not set[key]
    set[key] = true
  end
  local uniform
  local function on_value(expr)
    uniform = uniform and (self:uniform(expr) or expr.operation ~= nil and ops.of(expr).joins_lanes ~= nil)
  end
  for _, stmt in ipairs(stmts) do
    uniform = true
    walk.values(stmt, on_value)
    for _, name in ipairs(walk.declared(stmt)) do
      depths[name] = depth + (stmt.ranges and not uniform and 1 or 0)
      if not uniform or stmt.tag == "atomic" then mark(self.changing, name) end
      if stmt.tag == "view" then depths[name] = nil end
    end
    local target = stmt.tag == "assign" and stmt.var or stmt.place and stmt.place.buffer
    if target and depths[target] and (not uniform or depth > depths[target] or stmt.tag == "atomic") then
      mark(self.changing, target)
    end
    for _, var in ipairs(stmt.writes or none) do mark(self.changing, var) end
    for _, carry in ipairs(stmt.carries or none) do
      -- The parts of a carry are joined together, so they change together.
      local changing = false
      for _, part in ipairs(carry.parts) do changing = changing or self.changing[part] end
      for _, part in ipairs(changing and carry.parts or {}) do mark(self.changing, part) end
    end
    if stmt.tag == "let" and stmt.value and not uniform and not facts.written[stmt.var] then
      local stride = self:stride(stmt.value)
      local lasting = stride and walk.size(stride) <= LARGEST_STRIDE and effects.harmless(stride)
        and not effects.mentions(stride, facts.written)
      self.strides[stmt.var] = lasting and stride or nil
    end
    if stmt.tag == "block" then depths[stmt.label] = depth end
    if stmt.tag == "exit" and depth > (depths[stmt.label] or -1) then mark(self.divergent, stmt.label) end
    if (stmt.body or stmt.yes) and (not uniform or self.divergent[stmt.label]) then mark(self.divergent, stmt) end
    for _, block in ipairs(walk.blocks(stmt)) do
      changed = self:propagate(block, facts, depth + (self.divergent[stmt] and 1 or 0), depths) or changed
    end
  end
  return changed
end

---@param body Stmt[] of the loop
---@param range? Range its index
---@param private? (Var|Buffer)[] names from outside the body of which each iteration has its own
---@return Variation
return function(body, range, private)
  local self = setmetatable({ changing = {}, strides = {}, divergent = {} }, Variation)
  if range then self.changing[range.var], self.strides[range.var] = true, range.step end
  for _, name in ipairs(private or {}) do self.changing[name] = true end
  local facts = effects.of(body)
  repeat until not self:propagate(body, facts, 0, {})
  return self
end
