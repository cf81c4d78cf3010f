-- A resident launch, from transform/launches/reside.lua: one kernel whose threads all run the serial code, take the
-- iterations of its parallel loops a grid apart, and meet at its barriers and totals.
local affine = require("heddle.analysis.affine")
local carry = require("heddle.ir.carry")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local Numbering = require("heddle.lower.cuda.numbering")
local simt = require("heddle.ir.simt")
local structs = require("heddle.ir.structs")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---@class ResidentKernel
---@field entry Entry
---@field threads integer in a block
---@field meeting Var
---@field thread Var in the grid
---@field stride Var how many there are
---@field is_input table<Var, boolean>
local Kernel = {}
Kernel.__index = Kernel

---@param ranges Range[]
---@return boolean
function Kernel:host_knows(ranges)
  local known = true
  walk.values(ir.loop(ranges, {}), function(bound)
    known = known and effects.harmless(bound)
    for _, name in ipairs(effects.names(bound)) do known = known and self.is_input[name] or false end
  end)
  return known
end

---Numbers the iterations of ranges that change from turn to turn, with plain divisions.
---@param ranges Range[] fastest first
---@param item Var
---@param before Stmt[] gets the counts
---@return Expr size, Substitution indices, Stmt[] declarations
local function numbered_by_threads(ranges, item, before)
  local size, rest, values, stmts = ir.expr(1), ir.expr(item), {}, {}
  for position, range in ipairs(ranges) do
    local count = ir.named(before, range.var.name .. "_count", affine.count(range))
    size = ir.mul(size, count)
    values[position] = position < #ranges and ir.rem(rest, count) or rest
    rest = ir.div(rest, count)
  end
  return size, Numbering.declare(ranges, values, stmts), stmts
end

---@param loop Stmt
---@param renamed Substitution
---@return Stmt[]
function Kernel:sweep(loop, renamed)
  local ranges, item, stmts = {}, ir.var("item"), {}
  for _, range in ipairs(loop.ranges) do table.insert(ranges, 1, range) end
  local size, indices, declarations
  if self:host_knows(ranges) then
    local numbering = Numbering.of_ranges(self.entry, ranges)
    size, indices, declarations = numbering.size, numbering:indices(ranges, item)
  else
    size, indices, declarations = numbered_by_threads(ranges, item, stmts)
  end
  local body = ir.append(declarations, (walk.clone(loop.body, setmetatable(indices, { __index = renamed }))))
  return ir.append(stmts, simt.rolled(ir.loop({ ir.range(item, self.thread, size, self.stride) }, body)))
end

---Each thread starts from the identity, and afterwards joins the grid's total into its own copy of the earlier value.
---@param loop Stmt
---@return Stmt[]
function Kernel:reduction(loop)
  local stmts, renamed, joins = {}, {}, {}
  local own = walk.map(loop.carries, function(of)
    local parts, declarations = carry.fresh(of, "_part")
    ir.append(stmts, declarations, carry.reset(of, parts))
    ir.append(joins, carry.join(of, of.parts, parts))
    return walk.clone_carry(of, carry.mapping(of.parts, parts, renamed))
  end)
  local state = self.entry:state(own)
  local total, pack = state:pack("total")
  return ir.append(stmts, self:sweep(loop, renamed), pack, ir.perform("grid_total", self.threads, self.meeting, total),
    state:unpack(total), joins)
end

---@param stmt Stmt
---@return Stmt|Stmt[]|nil
function Kernel:lowered(stmt)
  if stmt.tag == "barrier" then return ir.perform("grid_barrier", self.meeting) end
  if not stmt.group then return nil end
  return #(stmt.carries or {}) > 0 and self:reduction(stmt) or self:sweep(stmt, {})
end

---Has the first thread hand the launch's results to the host. It posts them, which shows some microseconds before the
---stream ends, unless another thread may still fail.
---@param own Substitution the kernel's copies of them
---@return Stmt[] put on the GPU
---@return Stmt[] fetch on the host
---@return Stmt? wait
function Kernel:results(own)
  local entry = self.entry
  local state = entry:state({}, entry.launch.results)
  if entry:may_fail() ~= ir.no then
    local pointer = ir.var("results", structs.pointer(state.type))
    entry:add(ir.let(pointer))
    entry:perform("gpu_result", pointer, 0)
    return walk.clone(state:put(ir.typed("pointee", state.type, pointer)), own), state:unpack(pointer)
  end
  local posted, seen = ir.var("posted", simt.template("hd_reduction", state.type)), ir.var("results", state.type)
  entry:add(ir.let(posted))
  entry:perform("prepare_reduction", ir.intrinsic("shape", 1, 1, 0), ir.yes, posted)
  local mine, pack = state:pack("results")
  local fetch = ir.append({ ir.let(seen, ir.typed("result_of", state.type, posted)) }, state:unpack(seen))
  return walk.clone(ir.append(pack, ir.perform("post_result", posted, mine)), own), fetch,
    ir.perform("await_reduction", entry.call, posted)
end

---@param entry Entry
return function(entry)
  local launch = entry.launch
  local league, own = launch.body[1], {}
  local self = setmetatable({
    entry = entry, threads = league.team.members, meeting = ir.var("meeting", types.foreign("hd_grid_meeting")),
    thread = ir.var("thread"), stride = ir.var("threads"), is_input = {},
  }, Kernel)
  for _, input in ipairs(launch.inputs) do self.is_input[input] = true end
  local body = {
    ir.let(self.thread, ir.intrinsic("thread_in_grid")), ir.let(self.stride, ir.mul(simt.blocks, self.threads)),
  }
  for _, result in ipairs(launch.results) do
    own[result] = ir.with(result)
    ir.append(body, ir.let(own[result], result))
  end
  ir.append(body, walk.map_stmts(walk.clone(league.body, own), function(stmt) return self:lowered(stmt) end))
  ir.append(body, ir.perform("invoke", ir.symbol("hd_leave_grid"), self.meeting))

  local put, fetch, wait
  if entry:needs(launch.results) then
    put, fetch, wait = self:results(own)
    ir.append(body, ir.when(ir.eq(self.thread, 0), put))
  end
  entry:add(entry.arrays:stage(entry.call, {}, {}))
  local kernel = entry:kernel { body = body, threads = self.threads, first = self.meeting }
  local shape = entry:shape(ir.intrinsic("shape", league.count, self.threads, 0))
  entry:start(kernel, shape, "gpu_launch_resident", entry:may_fail())
  entry:clear_counters()
  entry:leave(fetch, wait)
end
