-- Which serial code of a queued loop the host can run ahead, and which must run on the GPU. It is a taint analysis that
-- starts from the totals, and from whatever could fail or touch an array in a turn that the spec never reaches.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local serial_code = require("heddle.transform.launches.serial_code")
local walk = require("heddle.ir.walk")

local ON_ADDRESSES = { null = true, bytes_past = true }

---@class Sides
---@field on_gpu table<Var|Buffer, boolean> what the loop changes there
---@field is_inner table<Var|Buffer, boolean> declared in the loop
---@field why? string the two cannot be parted
local Sides = {}
Sides.__index = Sides

---@param loop Stmt
---@return Sides
function Sides.of(loop)
  local self = setmetatable({ on_gpu = {}, is_inner = effects.of({ loop }).declared }, Sides)
  self:spread { loop }
  return self
end

---@param stmt Stmt
---@return boolean
function Sides.is_parallel(stmt)
  return stmt.launch ~= nil and stmt.launch.kind ~= "serial"
end

---@param stmt Stmt
---@return boolean
function Sides.holds_parallel(stmt)
  return walk.find({ stmt }, Sides.is_parallel) ~= nil
end

---Whether an access is one that a step has made to a fixed array of this turn, as a batch does to its arguments.
---@param access Expr
---@return boolean
function Sides:is_table(access)
  return access.buffer.space == "local" and self.is_inner[access.buffer] and not access.text or false
end

---Whether the host can work out an expression in a turn that the spec never reaches.
---@param expr Expr
---@return boolean
function Sides:host_knows(expr)
  local known = not effects.mentions(expr, self.on_gpu)
  walk.expr(expr, function(node)
    if node.tag == "address" then return false end
    local is_risky = node.tag == "load" and not self:is_table(node) or effects.divides(node)
      or node.tag == "intrinsic" and not ON_ADDRESSES[node.operation] and not effects.harmless(node)
    known = known and not is_risky
  end)
  return known
end

---@param stmt Stmt
---@return boolean whether the host knows the statement's own values
function Sides:host_has_values(stmt)
  local known = true
  walk.values(stmt, function(expr) known = known and self:host_knows(expr) end)
  return known
end

local ON_THE_HOST = {
  let = true, assign = true, store = true, view = true, alloc = true, check = true, comment = true, ["if"] = true,
  block = true, exit = true,
}

---@param serial Stmt with no parallel launch in it
---@return boolean
function Sides:needs_gpu(serial)
  return walk.find({ serial }, function(stmt)
    local is_plain = ON_THE_HOST[stmt.tag] or stmt.operation == "check_indices"
      or stmt.tag == "loop" and #stmt.ranges == 1 and affine.trips(stmt.ranges[1])
    return not is_plain or self.on_gpu[stmt.var] or not self:host_has_values(stmt)
  end) ~= nil
end

---Notes each variable that some statements set on the GPU.
---@param stmts Stmt[]
function Sides:spread(stmts)
  local has_grown = false
  walk.stmts(stmts, function(stmt)
    if not stmt.launch and Sides.holds_parallel(stmt) then return true end
    if not Sides.is_parallel(stmt) and not self:needs_gpu(stmt) then return false end
    local facts = effects.of(serial_code.opened { stmt })
    for _, name in ipairs(ir.append({ stmt.tag == "let" and stmt.var or nil }, facts.free)) do
      if (facts.written[name] or name == stmt.var) and name.space ~= "argument" and not self.on_gpu[name] then
        self.on_gpu[name], has_grown = true, true
        if name.tag == "buffer" then self.why = "it changes the fixed array " .. name.name end
      end
    end
    return false
  end)
  if has_grown then self:spread(stmts) end
end

return Sides
