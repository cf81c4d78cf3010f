-- Builds a packed contraction from split, stage and spread. For each block of columns and depth, the column operands
-- are staged in panels that stay in the second level of cache; for each few rows, the row operands are staged in the
-- first, and a register tile runs across the panels. Partial sums wait in a buffer, so what follows the inner loop runs
-- once, whatever it is, and every sum keeps its order.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local contraction = require("heddle.analysis.contraction")
local ir = require("heddle.ir")
local machines = require("heddle.target.cpu.machines")
local split = require("heddle.rewrite.split")
local stage = require("heddle.rewrite.stage")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local packed = {}

---@param found Contraction
---@param var Var
---@return Expr? start the constant that the accumulator can start from
---@return boolean? added whether its own first value must then be added at the end
local function start_of(found, var)
  for _, stmt in ipairs(found.before) do
    if stmt.var == var and stmt.value and stmt.value.tag == "const" then return stmt.value end
  end
  for _, carry in ipairs(found.inner.carries or {}) do
    if carry.op == "+" and carry.parts[1] == var then return ir.const(var.type, 0), true end
  end
end

---@param loop Stmt
---@param found Contraction
---@return boolean
function packed.applies(loop, found)
  for _, var in ipairs(found.accumulators) do
    if not start_of(found, var) or var.type == types.bool or var.type.bytes < 4 then return false end
  end
  for _, range in ipairs(ir.append({}, loop.ranges, found.inner.ranges)) do
    if ir.integer(range.step) ~= 1 then return false end
  end
  return true
end

---One step of the inner loop with its operands replaced.
---@param found Contraction
---@param replacement fun(operand: Expr): Expr
---@return Stmt[]
function packed.step(found, replacement)
  local operands = {}
  for _, operand in ipairs(ir.append({}, found.row_operands, found.column_operands)) do
    operands[ir.key(operand)] = replacement(operand)
  end
  local function replace(expr)
    return operands[ir.key(expr)] or walk.map_operands(expr, replace)
  end
  return walk.map(found.inner.body, function(stmt) return walk.map_stmt(stmt, replace) end)
end

---@param stmts Stmt[] gets the declaration
---@param name string
---@param value Expr
---@return Expr
local function named(stmts, name, value)
  local var = ir.var(name, value.type)
  stmts[#stmts + 1] = ir.let(var, value)
  return value.tag == "const" and value or ir.expr(var)
end

---The length of the equal blocks, none longer than `most` and each a multiple of `unit`, that `total` splits into.
---@param total Expr
---@param most integer
---@param unit integer
---@return Expr
local function even_block(total, most, unit)
  local size = ir.ceil_div(total, ir.call("max", ir.ceil_div(total, most), 1))
  return ir.call("max", ir.mul(ir.ceil_div(size, unit), unit), unit)
end

---@param operand Expr
---@return string
local function name_of(operand)
  local name
  walk.expr(operand, function(expr) name = name or expr.buffer and expr.buffer.name end)
  return (name or "operand") .. "_packed"
end

---@class Packing
---@field found Contraction
---@field choice ProductChoice
---@field planner Planner
---@field width integer of a panel
---@field rows Range[]
---@field columns Range one block of them
---@field depth Range one block of it
---@field declarations Stmt[]
---@field elements table<Expr, Expr> each operand's packed element, in terms of the three indices below and the depth
---@field panel Var
---@field lane Var
---@field row Var
local Packing = {}
Packing.__index = Packing

---Stages the column operands in panels. The last panel is filled up with zeros.
---@return Stmt[]
function Packing:pack_columns()
  local stmts, count = {}, ir.sub(self.columns.hi, self.columns.lo)
  local whole = named(stmts, "panels", ir.div(count, self.width))
  local left = named(stmts, "left", ir.rem(count, self.width))
  local column = ir.add(ir.add(self.columns.lo, ir.mul(self.panel, self.width)), self.lane)
  local panels, lanes = ir.range(self.panel, 0, whole), ir.range(self.lane, 0, self.width)
  local copies, zeros, along_depth = {}, {}, true
  for _, operand in ipairs(self.found.column_operands) do
    -- One spare row keeps the panels from falling on the same sets of the cache.
    local staged = stage(walk.substitute(operand, { [self.columns.var] = column }), {
      { range = panels, capacity = self.choice.panels }, { range = self.depth, capacity = self.choice.depth + 1 },
      { range = lanes, capacity = self.width },
    }, { name = name_of(operand) })
    ir.append(self.declarations, ir.declare(staged.buffer))
    self.elements[operand] = staged.element
    ir.append(copies, staged.copy)
    ir.append(zeros, ir.set(staged.element, 0))
    for _, access in ipairs(accesses.of { ir.line("", operand) }) do
      along_depth = along_depth and accesses.distance(access.place, self.columns.var) > 2
    end
  end
  local function copy(ranges, body)
    return self.planner:lower { ir.with(ir.loop(ranges, body, { independent = true }), { staging = true }) }
  end
  ir.append(stmts, along_depth and ir.loop({ panels }, copy({ self.depth, lanes }, copies))
    or ir.loop({ self.depth, panels }, copy({ lanes }, copies)))
  local last = ir.append(copy({ self.depth, lanes }, zeros), copy({ self.depth, ir.range(self.lane, 0, left) }, copies))
  return ir.append(stmts, ir.when(ir.lt(0, left), (walk.clone(last, { [self.panel] = whole }))))
end

---Stages the row operands of one register tile. Rows past the end repeat the last one.
---@param first Var
---@param stop Expr
---@return Stmt[]
function Packing:pack_rows(first, stop)
  local stmts, copies, body = {}, {}, {}
  for _, operand in ipairs(self.found.row_operands) do
    local staged = stage(operand, {
      { range = ir.range(self.row, 0, self.choice.rows), capacity = self.choice.rows },
      { range = self.depth, capacity = self.choice.depth },
    }, { name = name_of(operand), padding = machines.line_bytes // operand.type.bytes })
    ir.append(self.declarations, ir.declare(staged.buffer))
    self.elements[operand] = staged.element
    ir.append(copies, staged.copy)
  end
  for row = 0, self.choice.rows - 1 do
    local position = row == 0 and ir.expr(first) or ir.call("min", ir.add(first, row), ir.sub(stop, 1))
    local lets, names = walk.clone(split.unflatten(self.rows, position), { [self.row] = row })
    ir.append(stmts, lets)
    ir.append(body, (walk.clone(copies, names)))
  end
  return ir.append(stmts, self.planner:lower { ir.loop({ self.depth }, body, { independent = true }) })
end

---A register tile of `columns` vectors, which starts `skip` lanes into its panel.
---@param sums table<Var, Expr> the place of each accumulator
---@param fresh Expr whether no partial sums exist yet
---@param columns integer
---@param skip Operand
---@return Stmt[]
function Packing:register_tile(sums, fresh, columns, skip)
  local choice, body, saves = self.choice, {}, {}
  for _, var in ipairs(self.found.accumulators) do
    ir.append(body, ir.let(var, ir.select(fresh, start_of(self.found, var) --[[@as Expr]], sums[var])))
    ir.append(saves, ir.set(sums[var], var))
  end
  ir.append(body, ir.loop({ self.depth }, packed.step(self.found, function(operand) return self.elements[operand] end)))
  local lanes = ir.range(self.lane, skip, ir.add(skip, columns * choice.lanes))
  local loop = ir.loop({ ir.range(self.row, 0, choice.rows), lanes }, ir.append(body, saves), { independent = true })
  self.planner.choices[loop] = {
    strategy = "lanes", order = { 1, 2 }, axis = 2, inside = 0, row = 1, rows = choice.rows, columns = columns,
    lanes = choice.lanes, mask_bytes = choice.mask_bytes, by_columns = choice.by_columns, ends = "overlapped",
    cost = 0, reason = "",
  }
  return self.planner:lower { loop }
end

---The register tiles of some rows, across the block of columns. The last panel is done a vector at a time.
---@param sums table<Var, Expr>
---@param fresh Expr
---@return Stmt[]
function Packing:register_tiles(sums, fresh)
  local stmts, choice, skip = {}, self.choice, ir.var("skip")
  local vectors = named(stmts, "vectors", ir.ceil_div(ir.sub(self.columns.hi, self.columns.lo), choice.lanes))
  local whole = ir.div(vectors, choice.columns)
  ir.append(stmts, ir.loop({ ir.range(self.panel, 0, whole) }, self:register_tile(sums, fresh, choice.columns, 0)))
  local rest = ir.range(skip, 0, ir.mul(ir.rem(vectors, choice.columns), choice.lanes), choice.lanes)
  return ir.append(stmts, ir.loop({ rest }, (walk.clone(self:register_tile(sums, fresh, 1, skip), { [self.panel] = whole }))))
end

---What follows the inner loop, for the rows of one register tile.
---@param buffers table<Var, Buffer>
---@param first Var
---@param stop Expr
---@param base Expr the tile's first row among the partial sums
---@return Stmt[]
function Packing:finish(buffers, first, stop, base)
  local body = ir.append({}, self.found.before)
  for _, var in ipairs(self.found.accumulators) do
    local sum = ir.load(buffers[var], { ir.add(base, self.row), ir.sub(self.columns.var, self.columns.lo) })
    ir.append(body, ir.set(var, select(2, start_of(self.found, var)) and ir.add(var, sum) or sum))
  end
  local rows = ir.range(self.row, 0, ir.call("min", ir.sub(stop, first), self.choice.rows))
  local across = ir.loop({ self.columns }, ir.append(body, self.found.after), { independent = true })
  return { ir.loop({ rows }, ir.append(split.unflatten(self.rows, ir.add(first, self.row)), self.planner:lower { across })) }
end

---@param loop Stmt
---@param choice ProductChoice
---@param planner Planner
---@return Stmt[]
function packed.build(loop, choice, planner)
  local found = assert(contraction(loop, choice.layout))
  local function ranges(positions) return walk.map(positions, function(position) return loop.ranges[position] end) end
  local stmts, width, column = {}, choice.columns * choice.lanes, loop.ranges[found.column]
  local depths = { table.unpack(found.inner.ranges) }
  local depth = table.remove(depths)

  local row_count = named(stmts, "rows", split.volume(ranges(found.rows)))
  local row_blocks = split.blocks(ir.range(ir.var("row"), 0, row_count),
    named(stmts, "block_height", even_block(row_count, choice.height * choice.rows, choice.rows)))
  local columns = split.blocks(column,
    named(stmts, "block_width", even_block(affine.count(column), choice.panels * width, width)))
  local depth_blocks = split.blocks(depth, named(stmts, "block_depth", even_block(affine.count(depth), choice.depth, 1)))
  depths[#depths + 1] = depth_blocks.outer
  local passes, pass = named(stmts, "passes", split.volume(depths)), ir.var("pass")
  local self = setmetatable({
    found = found, choice = choice, planner = planner, width = width, rows = ranges(found.rows),
    columns = columns.inner, depth = depth_blocks.inner, declarations = stmts, elements = {},
    panel = ir.var("panel"), lane = ir.var("lane"), row = ir.var("r"),
  }, Packing)

  -- An empty inner loop still needs one pass, of no depth, to deliver the accumulators' first values.
  local each_pass = split.unflatten(depths, pass)
  local bound = depth_blocks.bound
  ir.append(each_pass, ir.with(bound, { value = ir.select(ir.lt(0, passes), bound.value, depth_blocks.inner.lo) }))
  ir.append(each_pass, self:pack_columns())

  local first, stop, each_tile, buffers, sums = row_blocks.inner.var, row_blocks.inner.hi, {}, {}, {}
  -- With one pass, every tile can use the same few rows of the buffer.
  local base = named(each_tile, "base", ir.select(ir.lt(1, passes), ir.sub(first, row_blocks.inner.lo), 0))
  for _, var in ipairs(found.accumulators) do
    local extents = { choice.height * choice.rows, choice.panels * width + machines.line_bytes // var.type.bytes }
    buffers[var] = ir.buffer { name = var.name .. "_partial", element = var.type, space = "local", extents = extents }
    sums[var] = ir.load(buffers[var], { ir.add(base, self.row), ir.add(ir.mul(self.panel, width), self.lane) })
    ir.append(stmts, ir.declare(buffers[var]))
  end
  ir.append(each_tile, self:pack_rows(first, stop))
  ir.append(each_tile, self:register_tiles(sums, ir.eq(pass, 0)))
  ir.append(each_tile, ir.when(ir.le(passes, ir.add(pass, 1)), self:finish(buffers, first, stop, base)))
  ir.append(each_pass, ir.loop({ ir.range(first, row_blocks.inner.lo, stop, choice.rows) }, each_tile))

  local block = { columns.bound, row_blocks.bound, ir.loop({ ir.range(pass, 0, ir.call("max", passes, 1)) }, each_pass) }
  local outer = ir.append(ranges(found.outer), { columns.outer, row_blocks.outer })
  return (walk.clone(ir.append(stmts, ir.loop(outer, block, { loc = loop.loc }))))
end

return packed
