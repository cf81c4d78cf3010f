-- A product's factors are staged for whole tiles, whatever conditions the spec puts round its accesses. That is safe
-- where the host can see that they lie within their arrays for all the indices of their loops.
local affine = require("heddle.analysis.affine")
local bounds = require("heddle.analysis.bounds")
local effects = require("heddle.ir.effects")
local host = require("heddle.analysis.host")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

---@class Speculation
---@field private launch Launch
---@field private ranges table<Var, Range>
---@field private rows Affine[] none may be negative
---@field private seen table<string, boolean>
local Speculation = {}
Speculation.__index = Speculation

---@param launch Launch
---@param loop Stmt
---@return Speculation
function Speculation.new(launch, loop)
  local ranges = {}
  walk.stmts({ loop }, function(stmt)
    for _, range in ipairs(stmt.ranges or {}) do ranges[range.var] = range end
  end)
  return setmetatable({ launch = launch, ranges = ranges, rows = {}, seen = {} }, Speculation)
end

---The least value of an expression over all the indices, if the host can compute it.
---@private
---@param expr Expr
---@return Affine?
function Speculation:least(expr)
  local form = affine.of(expr)
  local least = { constant = form.constant, terms = {} }
  for _, term in ipairs(form.terms) do
    local range = self.ranges[term.atom.var]
    local value = term.atom
    if range then value = term.factor > 0 and range.lo or ir.sub(range.hi, 1) end
    if not host.knows(self.launch, value) then return nil end
    least = affine.combine(least, affine.of(value), term.factor)
  end
  return least
end

---Adds what must hold for an access to be within its array.
---@private
---@param place Expr
---@return boolean possible
function Speculation:admit(place)
  local buffer, rows = assert(place.buffer), {}
  for dimension, subscript in ipairs(place) do
    local position = ir.sub(subscript, buffer.lows[dimension])
    local above, below = self:least(position), self:least(ir.sub(ir.sub(buffer.extents[dimension], 1), position))
    if not (above and below) then return false end
    ir.append(rows, { above, below })
  end
  for _, row in ipairs(rows) do
    local key = affine.key(row) .. "+" .. row.constant
    if not self.seen[key] then self.seen[key], self.rows[#self.rows + 1] = true, row end
  end
  return true
end

---Makes the accesses of some statements safe for all indices, as far as it can.
---@param stmts Stmt[]
---@param conditional boolean whether all of them are under a condition; else only those that are still unchecked
---@return Stmt[] stmts, boolean all
function Speculation:cover(stmts, conditional)
  local all = true
  stmts = walk.map_exprs(stmts, function(expr)
    all = all and not (conditional and (effects.divides(expr) or expr.tag == "intrinsic"))
    if expr.tag ~= "load" or not (conditional or expr.unchecked) then return nil end
    if self:admit(expr) then return ir.with(expr, { unchecked = false }) end
    all = false
  end)
  return stmts, all
end

---@return Expr
function Speculation:condition()
  return bounds.condition(self.rows)
end

return Speculation
