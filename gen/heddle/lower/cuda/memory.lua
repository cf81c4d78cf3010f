-- Lays out arrays in a piece of memory whose size the host works out: a team's scratch, or a thread's share of the
-- workspace, in which the arrays of neighbouring threads are interleaved so that their accesses coalesce.
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local simt = require("heddle.ir.simt")
local structs = require("heddle.ir.structs")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local memory = {}

---@class Layout
---@field offsets table<Buffer, Expr> in bytes
---@field shapes table<Buffer, Buffer> each with its bounds in terms of what the host knows
---@field bytes Expr

---@param buffer Buffer
---@return Expr
function memory.elements(buffer)
  local count = ir.expr(1)
  for _, extent in ipairs(buffer.extents) do count = simt.times(count, extent) end
  return count
end

---The ranges of a buffer's subscripts.
---@param buffer Buffer
---@return Range[]
function memory.ranges(buffer)
  return walk.map(buffer.extents, function(extent, dimension)
    return ir.range(ir.var("e"), buffer.lows[dimension], ir.add(buffer.lows[dimension], extent))
  end)
end

---@param buffers Buffer[]
---@param body Stmt[] which may name their bounds
---@param entry? Entry computes the offsets
---@return Layout
function memory.layout(buffers, body, entry)
  local layout, values = { offsets = {}, shapes = {}, bytes = ir.expr(0) }, {}
  local written = effects.of(body).written
  walk.stmts(body, function(stmt)
    if stmt.tag == "let" and stmt.value and not written[stmt.var] then
      values[stmt.var] = walk.substitute(stmt.value, values)
    end
  end)
  local function written_out(exprs)
    return walk.map(exprs, function(expr) return walk.substitute(expr, values) end)
  end
  for _, buffer in ipairs(buffers) do
    local shape = ir.buffer(ir.with(buffer, {
      extents = written_out(buffer.extents), lows = written_out(buffer.lows), strides = false,
    }))
    local count, start = memory.elements(shape), layout.bytes
    layout.offsets[buffer], layout.shapes[buffer] = start, shape
    if ir.integer(count) and ir.integer(start) then
      layout.bytes = ir.expr(start.value + simt.padded(count.value * buffer.element.bytes))
    else
      layout.bytes = ir.intrinsic("scratch_after", start, count, buffer.element.bytes)
      if entry then layout.bytes = entry:value("after_" .. buffer.name, layout.bytes) end
    end
  end
  return layout
end

---A dense array whose elements lie `width` apart.
---@param buffer Buffer
---@param width Operand
---@param changes? table to its other fields
---@return Buffer
function memory.interleaved(buffer, width, changes)
  local fields = { name = buffer.name, element = buffer.element, space = "local", extents = buffer.extents }
  fields.lows, fields.strides = buffer.lows, walk.map(ir.buffer(fields).strides, function(stride)
    return ir.mul(stride, width)
  end)
  return ir.buffer(ir.with(fields, changes))
end

---The private arrays of a kernel's threads, in the workspace.
---@class Workspace
---@field var Var an `hd_locals`
---@field layout Layout
---@field width Expr

---Declares one thread's array.
---@param workspace Workspace
---@param buffer Buffer
---@param thread Operand
---@return Buffer view, Stmt declaration
function memory.own(workspace, buffer, thread)
  local view, offset = memory.interleaved(workspace.layout.shapes[buffer], workspace.width),
    workspace.layout.offsets[buffer]
  local address = ir.intrinsic("own_array", workspace.var, workspace.width, thread, offset, buffer.element.bytes)
  return view, ir.stmt("view", { buffer = view, address = address })
end

---Statements with other buffers in the place of some, which they then no longer declare.
---@param stmts Stmt[]
---@param views table<Buffer, Buffer>
---@return Stmt[]
function memory.moved(stmts, views)
  return (walk.clone(walk.map_stmts(stmts, function(stmt)
    return stmt.tag == "alloc" and views[stmt.buffer] and {} or nil
  end), views))
end

---Moves some of a kernel's private arrays to the workspace.
---@param entry Entry
---@param body Stmt[]
---@param buffers Buffer[]
---@param threads integer in a block
---@param resizable? boolean whether the kernel takes blocks of any size
---@return Stmt[] body, Workspace workspace
function memory.spill(entry, body, buffers, threads, resizable)
  local layout, var = memory.layout(buffers, body, entry), ir.var("locals", types.foreign("hd_locals"))
  local fits = (ir.integer(layout.bytes) or math.huge) <= entry.machine.frame.workspace_bytes // threads
  local width = resizable and not (fits and threads >= simt.WARP) and structs.get(var, "width")
    or ir.expr(math.min(threads, simt.WARP))
  local workspace, views, declarations = { var = var, layout = layout, width = width }, {}, {}
  for position, buffer in ipairs(buffers) do
    views[buffer], declarations[position] = memory.own(workspace, buffer, ir.intrinsic("thread_in_grid"))
  end
  return ir.append(declarations, memory.moved(body, views)), workspace
end

---Moves private arrays of a constant size to shared memory, where a thread's elements all lie in its own bank.
---@param body Stmt[]
---@param buffers Buffer[]
---@param threads integer
---@return Stmt[]
function memory.share(body, buffers, threads)
  local views, declarations = {}, {}
  for _, buffer in ipairs(buffers) do
    local all = ir.buffer {
      name = buffer.name .. "_of_block", element = buffer.element, space = "scratch", shared = true,
      extents = { ir.mul(memory.elements(buffer), threads) },
    }
    views[buffer] = memory.interleaved(buffer, threads)
    local first = ir.address(ir.load(all, { ir.cast(types.i64, simt.thread) }))
    ir.append(declarations, ir.declare(all), ir.stmt("view", { buffer = views[buffer], address = first }))
  end
  return ir.append(declarations, memory.moved(body, views))
end

return memory
