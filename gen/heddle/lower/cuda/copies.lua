-- Reductions into large arrays. Each thread has a copy in the workspace: one kernel clears the copies, and after the
-- loop another joins them as a tree, in a fixed order, and at last into the driver's array.
local carry = require("heddle.ir.carry")
local frame = require("heddle.transform.threads.frame")
local ir = require("heddle.ir")
local memory = require("heddle.lower.cuda.memory")
local privatise = require("heddle.transform.loop.privatise")
local simt = require("heddle.ir.simt")
local split = require("heddle.transform.loop.split")
local structs = require("heddle.ir.structs")
local walk = require("heddle.ir.walk")

---@class Copies
---@field buffers Buffer[] a thread's copies, with an array of one element for each variable
---@field vars Var[] those variables
---@field names Substitution a thread's own part, for each of the driver's
---@field private entry Entry
---@field private carries Carry[]
---@field private copy_of table<Var|Buffer, Buffer>
local Copies = {}
Copies.__index = Copies

---@param entry Entry
---@param carries Carry[]
---@return Copies? copies nothing if there are no carries
function Copies.new(entry, carries)
  if #carries == 0 then return nil end
  local self = setmetatable({ entry = entry, carries = carries, buffers = {}, vars = {}, names = {}, copy_of = {} },
    Copies)
  for position, part in ipairs(privatise.parts(carries)) do
    local original = entry.arrays.cells[part] or part --[[@as Buffer]]
    local copy = memory.interleaved(original, 1, { name = part.name .. "_copy" })
    self.buffers[position], self.copy_of[part] = copy, copy
    self.names[part] = part.tag == "var" and ir.with(part) or copy
    if part.tag == "var" then table.insert(self.vars, part) end
  end
  return self
end

---A kernel's body, from the code that each of its threads runs. The variables stay in registers meanwhile.
---@param work Stmt[]
---@return Stmt[]
function Copies:around(work)
  local before, after = {}, {}
  for position, var in ipairs(self.vars) do
    local place = ir.load(self.copy_of[var], { 0 })
    before[position], after[position] = ir.let(self.names[var], place), ir.set(place, self.names[var])
  end
  return ir.append(before, work, after)
end

---One thread's copy of a carry's parts.
---@private
---@param of Carry
---@param workspace Workspace
---@param thread Operand
---@param stmts Stmt[] gets their declarations
---@return (Buffer|Expr)[]
function Copies:parts(of, workspace, thread, stmts)
  return walk.map(of.parts, function(part)
    local view, declaration = memory.own(workspace, self.copy_of[part], thread)
    ir.append(stmts, declaration)
    return part.tag == "var" and ir.load(view, { 0 }) or view
  end)
end

---Starts a kernel with a thread for each of `count` copies, and for each element if those are joined one by one.
---@private
---@param of Carry
---@param count Operand
---@param suffix string
---@param comment string
---@param build fun(copy: Var, indices?: Var[]): Stmt[]
function Copies:for_each(of, count, suffix, comment, build)
  local entry, item, copy, indices = self.entry, ir.var("item"), ir.var("copy"), nil
  local stmts, items = { ir.let(copy, ir.rem(item, count)) }, ir.expr(count)
  if frame.is_elementwise(of) then
    local ranges = memory.ranges(of.parts[1] --[[@as Buffer]])
    indices = walk.map(ranges, function(range) return range.var end)
    ir.append(stmts, split.unflatten(ranges, ir.div(item, count)))
    items = entry:value("items", simt.times(count, memory.elements(of.parts[1] --[[@as Buffer]])))
  end
  local threads = entry.machine.threads
  local kernel = entry:kernel {
    body = {
      ir.let(item, ir.intrinsic("thread_in_grid")), ir.when(ir.lt(item, items), ir.append(stmts, build(copy, indices))),
    },
    threads = threads, suffix = suffix .. "_" .. of.parts[1].name, comment = comment,
  }
  entry:start(kernel, ir.intrinsic("thread_each", entry.call, items, threads))
end

---@param workspace Workspace
function Copies:clear(workspace)
  for _, of in ipairs(self.carries) do
    local comment = "Sets the threads' copies of a reduction to its identity."
    self:for_each(of, structs.get(workspace.var, "threads"), "clear", comment, function(copy, indices)
      local stmts = {}
      local parts = self:parts(of, workspace, copy, stmts)
      if not indices then return ir.append(stmts, carry.reset(of, parts)) end
      local place = ir.load(parts[1] --[[@as Buffer]], indices)
      return ir.append(stmts, ir.set(place, carry.identity(of.op, place.type --[[@as Scalar]])))
    end)
  end
end

---One level of the tree: each of the first `kept` copies takes in every `kept`-th of the others.
---@private
---@param of Carry
---@param workspace Workspace
---@param left Var
---@param kept Expr
function Copies:join_level(of, workspace, left, kept)
  local comment = "Joins the threads' copies of a reduction: one level of a tree."
  self:for_each(of, kept, "join", comment, function(copy, indices)
    local stmts, step, other, is_last = {}, {}, ir.var("other"), ir.eq(kept, 1)
    local own, others = self:parts(of, workspace, copy, stmts), self:parts(of, workspace, other, step)
    local range = ir.range(other, ir.add(copy, kept), left, kept)
    if not indices then
      local targets = walk.map(of.parts, function(part)
        return part.tag == "var" and ir.load(self.entry.arrays.cells[part], { 0 }) or part
      end)
      return ir.append(stmts, ir.loop({ range }, ir.append(step, carry.join(of, own, others))),
        ir.when(is_last, carry.join(of, targets, own)))
    end
    local place, target = ir.load(own[1] --[[@as Buffer]], indices), ir.load(of.parts[1] --[[@as Buffer]], indices)
    local total = ir.var("total", place.type)
    ir.append(step, ir.set(total, carry.apply(of.op, ir.expr(total), ir.load(others[1] --[[@as Buffer]], indices))))
    return ir.append(stmts, ir.let(total, place), ir.loop({ range }, step),
      ir.when(is_last, { ir.set(target, carry.apply(of.op, target, ir.expr(total))) }, { ir.set(place, total) }))
  end)
end

---@param workspace Workspace
function Copies:join(workspace)
  local entry, left = self.entry, ir.var("left")
  entry:add(ir.let(left, structs.get(workspace.var, "threads")))
  entry:repeatedly(ir.lt(0, left), function()
    local kept = entry:value("kept", simt.pieces(left, entry.machine.frame.joined_at_once))
    for _, of in ipairs(self.carries) do self:join_level(of, workspace, left, kept) end
    entry:add(ir.set(left, ir.select(ir.eq(kept, 1), 0, kept)))
  end)
end

return Copies
