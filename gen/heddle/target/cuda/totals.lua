-- The reductions of a whole launch. Each thread starts from the identity, the grid joins what the threads hold, and
-- the host joins that into the value that the driver had before.
local ir = require("heddle.ir")
local State = require("heddle.target.cuda.state")
local types = require("heddle.ir.types")

---@class Totals
---@field state State
---@field private entry Entry
---@field private reduction Var
local Totals = {}
Totals.__index = Totals

---Every thread holds a few copies of a carry, in memory that the device sets aside for all its threads at once.
Totals.MOST_BYTES = 16384

---@param entry Entry
---@param carries? Carry[]
---@return Totals? totals nothing if there are no carries
function Totals.new(entry, carries)
  if #(carries or {}) == 0 then return nil end
  local state = entry:state(carries or {})
  local reduction = ir.var("reduction", types.foreign(("hd_reduction<%s>"):format(state.name)))
  return setmetatable({ entry = entry, state = state, reduction = reduction }, Totals)
end

---A kernel's body, from the code that each of its threads runs.
---@param work Stmt[]
---@param threads integer
---@param continued? Expr whether an earlier launch has left a part of the result
---@return Stmt[]
function Totals:around(work, threads, continued)
  local mine, pack = self.state:pack("mine")
  local format = ("hd_reduce_grid<%d>(%%s, %%s%s);"):format(threads, continued and ", %s" or "")
  return ir.append({}, self.state:declare(), self.state:reset(), work, pack,
    ir.line(format, mine, self.reduction, continued))
end

---@param shape Operand
function Totals:prepare(shape)
  local wanted = self.entry:needs(self.state.parts) and ir.yes or ir.no
  self.entry:add(ir.let(self.reduction),
    ir.line("HD_TRY(hd_prepare_reduction(call, %s, %s, %s));", shape, wanted, self.reduction))
end

---The host's statements that join the result into the driver's values, if it needs them.
---@return Stmt[]?
function Totals:fetch()
  if not self.entry:needs(self.state.parts) then return nil end
  local total, stmts = self.state:pack("total")
  return ir.append(stmts, State.update("%s.join(hd_result_of(%s));", total, self.reduction), self.state:unpack(total))
end

---Starts a kernel and ends the entry. If there are totals, the kernel's blocks must loop over the work.
---@param entry Entry
---@param totals Totals?
---@param kernel CudaKernel
---@param shape Var
function Totals.run(entry, totals, kernel, shape)
  if not totals then
    entry:start(kernel, shape)
    return entry:leave()
  end
  entry:add(ir.set(shape, ir.native(shape.type, ("hd_fit_reduction<%s>(%%s)"):format(totals.state.name), shape)))
  totals:prepare(shape)
  entry:start(kernel, shape)
  entry:clear_counters()
  local wait = entry.try(("hd_await(call, %%s, %s)"):format(entry:may_fail() or "false"), totals.reduction)
  entry:leave(totals:fetch(), wait)
end

return Totals
