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

---@param shape Var may get fewer blocks, so they must loop over the work
function Totals:prepare(shape)
  self.entry:add(ir.let(self.reduction),
    State.update("HD_TRY(hd_prepare_reduction(call, %s, %s));", shape, self.reduction))
end

---The host's statements that join the result into the driver's values.
---@return Stmt[]
function Totals:fetch()
  local total, stmts = self.state:pack("total")
  return ir.append(stmts, State.update("%s.join(*%s.result);", total, self.reduction), self.state:unpack(total))
end

---Starts a kernel whose blocks loop over the work, and ends the entry.
---@param entry Entry
---@param totals Totals?
---@param kernel CudaKernel
---@param shape Var
---@param counts_blocks? boolean whether the kernel uses the counters even with no totals
function Totals.run(entry, totals, kernel, shape, counts_blocks)
  if totals then totals:prepare(shape) end
  entry:start(kernel, shape)
  if totals or counts_blocks then entry:clear_counters() end
  entry:leave(totals and totals.state.parts, totals and totals:fetch())
end

return Totals
