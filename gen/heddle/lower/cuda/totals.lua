-- The reductions of a whole launch that threads pass round as a struct. Each thread starts from the identity, the grid
-- joins what the threads hold, and the host joins that into the value that the driver had before.
local ir = require("heddle.ir")
local simt = require("heddle.ir.simt")
local types = require("heddle.ir.types")

---@class Totals
---@field state State
---@field private entry Entry
---@field private reduction Var
local Totals = {}
Totals.__index = Totals

---@param entry Entry
---@param carries Carry[]
---@return Totals? totals nothing if there are no carries
function Totals.new(entry, carries)
  if #carries == 0 then return nil end
  local state = entry:state(carries)
  local reduction = ir.var("reduction", simt.template("hd_reduction", state.type))
  return setmetatable({ entry = entry, state = state, reduction = reduction }, Totals)
end

---Whether the result goes to the host. In a queued loop it stays on the GPU.
---@return boolean
function Totals:is_posted()
  local cells = self.entry.launch.cells
  return not (cells and cells[self.state.parts[1]])
end

---The body of a kernel whose blocks may leave their parts to `join`, from the code that each of its threads runs.
---@param work Stmt[]
---@param threads integer
---@return Stmt[]
function Totals:around_part(work, threads)
  local mine, pack = self.state:pack("mine")
  return ir.append({}, self.state:declare(), self.state:reset(), work, pack,
    ir.perform("leave_part", threads, mine, self.reduction))
end

---@param shape Operand
function Totals:join(shape)
  self.entry:perform("join_parts", shape, self.reduction, self.entry:may_fail())
end

---A kernel's body, from the code that each of its threads runs.
---@param work Stmt[]
---@param threads integer
---@param ... Expr the last arguments of hd_reduce_grid
---@return Stmt[]
function Totals:around(work, threads, ...)
  local mine, pack = self.state:pack("mine")
  local stmts = ir.append({}, self.state:declare(), self.state:reset(), work, pack)
  local cells = self.entry.launch.cells or {}
  if self:is_posted() then return ir.append(stmts, ir.perform("grid_reduce", threads, mine, self.reduction, ...)) end
  -- In a queued loop the earlier values are on the GPU, where each kernel joins its own total into them.
  local is_holder, loads, stores = ir.var("is_holder", types.bool), {}, {}
  for position, part in ipairs(self.state.parts) do
    local cell = ir.load(cells[part], { 0 })
    loads[position], stores[position] = ir.set(part --[[@as Var]], cell), ir.set(cell, part --[[@as Var]])
  end
  local total, earlier = self.state:pack("total")
  local join = ir.append(loads, earlier, ir.perform("join_carry", total, mine), self.state:unpack(total), stores)
  return ir.append(stmts, ir.declare(is_holder),
    ir.perform("grid_join", is_holder, threads, mine, self.reduction, select(2, ...) or 0), ir.when(is_holder, join))
end

---@param shape Operand
---@return Expr
function Totals:fit(shape)
  return ir.intrinsic("fit_reduction", shape, ir.intrinsic("sizeof", ir.symbol(self.state.type.c)))
end

---Declares what the kernels share. Each of them then needs `prepare`.
function Totals:declare()
  self.entry:add(ir.let(self.reduction))
end

---@param shape Operand
---@param is_last Expr whether this kernel has the result
function Totals:prepare(shape, is_last)
  local wanted = self.entry:needs(self.state.parts) and is_last or ir.no
  self.entry:perform("prepare_reduction", shape, wanted, self.reduction)
end

---The host's statements that join the result into the driver's values, if it needs them.
---@return Stmt[]?
function Totals:fetch()
  if not self.entry:needs(self.state.parts) then return nil end
  local total, stmts = self.state:pack("total")
  local result = ir.typed("result_of", self.state.type, self.reduction)
  return ir.append(stmts, ir.perform("join_carry", total, result), self.state:unpack(total))
end

---@return Stmt
function Totals:await()
  return ir.perform("await_reduction", self.entry.call, self.reduction)
end

return Totals
