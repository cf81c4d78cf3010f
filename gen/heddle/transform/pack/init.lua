-- Packed matrix products, from split, stage and vectorise. For each block of columns and depth, the column operands
-- are staged in panels that stay in the second level of cache; for each few rows, the row operands are staged in the
-- first, and a register tile runs across the panels. Partial sums wait in a buffer, so what follows the inner loop runs
-- once, whatever it is, and every sum keeps its order.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local inner_loop = require("heddle.transform.pack.inner_loop")
local ir = require("heddle.ir")
local prefetch = require("heddle.transform.pack.prefetch")
local split = require("heddle.transform.loop.split")
local stage = require("heddle.transform.loop.stage")
local step = require("heddle.transform.step")
local unroll = require("heddle.transform.loop.unroll")
local vector_loop = require("heddle.transform.vector.loop")
local walk = require("heddle.ir.walk")

local pack = {}

---The length of the equal blocks, none longer than `most` and each a multiple of `unit`, that `total` splits into.
---@param total Expr
---@param most integer
---@param unit integer
---@return Expr
local function even_block(total, most, unit)
  local fixed = ir.integer(total)
  if fixed and fixed <= most then return ir.expr(math.max((fixed + unit - 1) // unit, 1) * unit) end
  return ir.intrinsic("even_block", total, most, unit)
end

---@param operand Expr
---@return string
local function name_of(operand)
  local name
  walk.expr(operand, function(expr) name = name or expr.buffer and expr.buffer.name end)
  return (name or "operand") .. "_packed"
end

---@class PackShape
---@field lanes integer
---@field mask_bytes integer
---@field tuning table the machine's numbers for vectors
---@field columns integer vectors in the register tile
---@field rows integer
---@field depth integer indices of the inner loop in a packed block
---@field panels integer register tiles across a packed block
---@field height integer register tiles down a block of partial sums

---@class Packing
---@field found Contraction
---@field products Products
---@field shape PackShape
---@field site LoopSite
---@field machine CpuMachine
---@field carries? Carry[]
---@field width integer of a panel
---@field rows Range[]
---@field columns Range one block of them
---@field depth Range one block of the inner loop's blocked range
---@field depths Range[] that, and the short ranges after it
---@field declarations Stmt[]
---@field elements table<Expr, Expr> each operand's packed element, in terms of the three indices below and the depth
---@field panel Var
---@field lane Var
---@field row Var
local Packing = {}
Packing.__index = Packing

---How many indices of the blocked range a block has at most.
---@return integer
function Packing:most_depth()
  return math.max(1, self.shape.depth // select(2, inner_loop.blocked(self.found, self.machine)))
end

---The axes of a packed buffer: `first`, the depths, and any others.
---@param first StageAxis
---@param spare integer room to leave after the block's last index
---@param ... StageAxis
---@return StageAxis[]
function Packing:axes(first, spare, ...)
  return ir.append({ first }, walk.map(self.depths, function(range, position)
    return { range = range, capacity = position == 1 and self:most_depth() + spare or affine.trips(range) }
  end), { ... })
end

---A copy into a packed buffer.
---@param ranges Range[]
---@param body Stmt[]
---@return Stmt[]
function Packing:copy(ranges, body)
  return self.site:schedule({ step.marked(ir.loop(ranges, body, { independent = true }), { staging = true }) }, "copy")
end

---Stages the column operands in panels. The last panel is filled up with zeros, or else with its last column.
---@return Stmt[]
function Packing:pack_columns()
  local stmts, count = {}, ir.sub(self.columns.hi, self.columns.lo)
  local whole = ir.named(stmts, "panels", ir.div(count, self.width))
  local left = ir.named(stmts, "left", ir.rem(count, self.width))
  local column = ir.add(ir.add(self.columns.lo, ir.mul(self.panel, self.width)), self.lane)
  local panels, across = ir.range(self.panel, 0, whole), ir.range(self.lane, 0, self.width)
  local copies, zeros, along_depth = {}, {}, true
  for _, operand in ipairs(self.found.column_operands) do
    -- One spare row keeps the panels from falling on the same sets of the cache.
    local staged = stage(walk.substitute(operand, { [self.columns.var] = column }),
      self:axes({ range = panels, capacity = self.shape.panels }, 1, { range = across, capacity = self.width }),
      { name = name_of(operand) })
    ir.append(self.declarations, ir.declare(staged.buffer))
    self.elements[operand] = staged.element
    ir.append(copies, staged.copy)
    ir.append(zeros, ir.set(staged.element, 0))
    for _, access in ipairs(accesses.of { ir.perform("evaluate", operand) }) do
      along_depth = along_depth and accesses.distance(access.place, self.columns.var) > 2
    end
  end
  local function and_depths(range) return ir.append({}, self.depths, { range }) end
  if along_depth then
    ir.append(stmts, ir.loop({ panels }, self:copy(and_depths(across), copies)))
  else
    ir.append(stmts, unroll.in_groups(self.depth, self.machine.product.streams, copies, function(band)
      return { ir.loop(ir.append({ table.unpack(self.depths, 2) }, { panels }), self:copy({ across }, band)) }
    end))
  end
  local padding = zeros
  if inner_loop.minds_zeros(self.found) then
    padding = walk.map(copies, function(copy)
      return ir.set(copy.place, walk.substitute(copy.value, { [self.lane] = ir.sub(left, 1) }))
    end)
  end
  local last = self:copy(and_depths(across), padding)
  ir.append(last, self:copy(and_depths(ir.range(self.lane, 0, left)), copies))
  return ir.append(stmts, ir.when(ir.lt(0, left), (walk.clone(last, { [self.panel] = whole }))))
end

---Stages the row operands of one register tile. Rows past the end repeat the last one.
---@param first Var
---@param stop Expr
---@return Stmt[]
function Packing:pack_rows(first, stop)
  local stmts, copies, body = {}, {}, {}
  for _, operand in ipairs(self.found.row_operands) do
    local rows = { range = ir.range(self.row, 0, self.shape.rows), capacity = self.shape.rows }
    local spare = #self.depths == 1 and self.machine.line_bytes // operand.type.bytes or 0
    local staged = stage(operand, self:axes(rows, spare), { name = name_of(operand) })
    ir.append(self.declarations, ir.declare(staged.buffer))
    self.elements[operand] = staged.element
    ir.append(copies, staged.copy)
  end
  for row = 0, self.shape.rows - 1 do
    local position = row == 0 and ir.expr(first) or ir.call("min", ir.add(first, row), ir.sub(stop, 1))
    local lets, names = walk.clone(split.unflatten(self.rows, position), { [self.row] = row })
    ir.append(stmts, lets)
    ir.append(body, (walk.clone(copies, names)))
  end
  return ir.append(stmts, self:copy(self.depths, body))
end

---A register tile of `columns` vectors, which starts `skip` lanes into its panel.
---@param sums table<Var, Expr> the place of each accumulator
---@param fresh Expr whether no partial sums exist yet
---@param columns integer
---@param skip Operand
---@return Stmt[]
function Packing:register_tile(sums, fresh, columns, skip)
  local shape, body, saves, own = self.shape, {}, {}, {}
  for _, var in ipairs(self.found.accumulators) do
    -- Blocked summation: each pass of a sum starts from zero, and is added to the earlier ones at its end.
    local start, earlier = inner_loop.start_of(self.found, var), var.sums and ir.const(var.type, 0) or sums[var]
    own[var] = ir.with(var, { sums = false })
    local total = var.sums and ir.add(sums[var], own[var]) or ir.expr(own[var])
    local first = start and ir.key(start) ~= ir.key(earlier) and ir.select(fresh, start, earlier)
    ir.append(body, ir.let(own[var], first or earlier))
    ir.append(saves, ir.set(sums[var], start and var.sums and ir.select(fresh, own[var], total) or total))
  end
  local steps = inner_loop.step(self.found, function(operand) return self.elements[operand] end)
  ir.append(body, ir.loop(self.depths, (walk.clone(steps, own))))
  local across = ir.range(self.lane, skip, ir.add(skip, columns * shape.lanes))
  local loop = ir.loop({ ir.range(self.row, 0, shape.rows), across }, ir.append(body, saves), { independent = true })
  return vector_loop.build(step.marked(loop, {
    lanes = shape.lanes, mask_bytes = shape.mask_bytes, columns = columns, row = 1, rows = shape.rows,
    tuning = shape.tuning,
    by_columns = shape.rows * #self.found.row_operands < shape.columns * #self.found.column_operands,
    remainder = "overlapped",
  }), self.machine)
end

---The register tiles of some rows, across the block of columns. The last panel is done a vector at a time.
---@param sums table<Var, Expr>
---@param fresh Expr
---@param ahead Stmt[] run before each whole panel
---@return Stmt[]
function Packing:register_tiles(sums, fresh, ahead)
  local stmts, shape, skip = {}, self.shape, ir.var("skip")
  local vectors = ir.named(stmts, "vectors", ir.ceil_div(ir.sub(self.columns.hi, self.columns.lo), shape.lanes))
  local whole = ir.div(vectors, shape.columns)
  local each_panel = ir.append(ahead, self:register_tile(sums, fresh, shape.columns, 0))
  ir.append(stmts, ir.loop({ ir.range(self.panel, 0, whole) }, each_panel))
  local rest = ir.range(skip, 0, ir.mul(ir.rem(vectors, shape.columns), shape.lanes), shape.lanes)
  local single = walk.clone(self:register_tile(sums, fresh, 1, skip), { [self.panel] = whole })
  return ir.append(stmts, ir.loop({ rest }, single))
end

---The rows of one register tile, and where their partial sums lie.
---@class TileRows
---@field first Var among all the rows
---@field stop Expr
---@field base Expr the first one's place among the partial sums
---@field buffers table<Var, Buffer>

---A loop over the block's columns. One that ends in a choice that is the same for all of them, as a split sum's does,
---is unswitched, since only a store that always happens can bypass the cache.
---@param body Stmt[]
---@param carries? Carry[]
---@return Stmt[]
function Packing:across_columns(body, carries)
  local function loop_of(stmts)
    local loop = ir.loop({ self.columns }, stmts, { independent = true, carries = carries })
    return self.site:schedule({ step.marked(loop, { staging = true }) }, "row")
  end
  local last, ahead, facts = body[#body], { table.unpack(body, 1, #body - 1) }, effects.of(body)
  local flag = last and last.tag == "if" and last.condition.var
  if not flag or facts.declared[flag] or facts.written[flag] then return loop_of(body) end
  local yes = walk.clone(loop_of(ir.append({}, ahead, last.yes)))
  return { ir.when(last.condition, yes, loop_of(ir.append({}, ahead, last.no))) }
end

---Runs the statements ahead of the inner loop, and some more, for each element of a tile's rows.
---@param rows TileRows
---@param more fun(sums: table<Var, Expr>): Stmt[]
---@param carries? Carry[] that those join into
---@return Stmt[]
function Packing:each_element(rows, more, carries)
  local sums = {}
  for var, buffer in pairs(rows.buffers) do
    sums[var] = ir.load(buffer, { ir.add(rows.base, self.row), ir.sub(self.columns.var, self.columns.lo) })
  end
  local body = ir.append({}, self.products.before, more(sums))
  local each_row = split.unflatten(self.rows, ir.add(rows.first, self.row))
  ir.append(each_row, self:across_columns(body, carries))
  local count = ir.call("min", ir.sub(rows.stop, rows.first), self.shape.rows)
  return (walk.clone { ir.loop({ ir.range(self.row, 0, count) }, each_row) })
end

---Gives their first values to the sums that cannot start from a constant, and zeros to the tile's unused ones.
---@param rows TileRows
---@return Stmt[]
function Packing:start(rows)
  local unstarted = {}
  for _, var in ipairs(self.found.accumulators) do
    unstarted[#unstarted + 1] = not inner_loop.start_of(self.found, var) and var or nil
  end
  if #unstarted == 0 then return {} end
  local width = ir.mul(ir.ceil_div(ir.sub(self.columns.hi, self.columns.lo), self.width), self.width)
  local stmts = self:copy({ ir.range(self.row, 0, self.shape.rows), ir.range(self.lane, 0, width) },
    walk.map(unstarted, function(var)
      return ir.set(ir.load(rows.buffers[var], { ir.add(rows.base, self.row), self.lane }), 0)
    end))
  return ir.append(stmts, self:each_element(rows, function(sums)
    return walk.map(unstarted, function(var) return ir.set(sums[var], var) end)
  end))
end

---What follows the inner loops.
---@param rows TileRows
---@return Stmt[]
function Packing:finish(rows)
  return self:each_element(rows, function(sums)
    local stmts = {}
    for _, term in ipairs(self.products.terms) do
      for _, var in ipairs(term.accumulators) do
        ir.append(stmts, ir.set(var, select(2, inner_loop.start_of(term, var)) and ir.add(var, sums[var]) or sums[var]))
      end
    end
    return ir.append(stmts, self.products.after)
  end, self.carries)
end

---The passes of one term over a block of the results.
---@param row_blocks Blocks
---@param columns Blocks
---@param buffers table<Var, Buffer> of the partial sums
---@param row_count Expr
---@return Stmt
function Packing:passes(row_blocks, columns, buffers, row_count)
  local found, stmts, terms = self.found, self.declarations, self.products.terms
  local blocked = inner_loop.blocked(found, self.machine)
  local passed, depth = { table.unpack(found.inner.ranges, 1, blocked - 1) }, found.inner.ranges[blocked]
  local depths = split.blocks(depth, ir.named(stmts, "block_depth",
    even_block(affine.count(depth), self:most_depth(), 1)))
  passed[#passed + 1] = depths.outer
  local passes, pass = ir.named(stmts, "passes", split.volume(passed)), ir.var("pass")
  self.depth, self.depths = depths.inner, { depths.inner, table.unpack(found.inner.ranges, blocked + 1) }

  -- An empty inner loop still needs one pass, of no depth, to deliver the accumulators' first values.
  local each_pass, last_pass = split.unflatten(passed, pass), ir.le(passes, ir.add(pass, 1))
  ir.append(each_pass, ir.let(depths.bound.var, ir.select(ir.lt(0, passes), depths.bound.value, depths.inner.lo)))
  ir.append(each_pass, self:pack_columns())

  local each_tile, sums = {}, {}
  local rows = { first = row_blocks.inner.var, stop = row_blocks.inner.hi, buffers = buffers }
  -- With one pass in all, every tile can use the same few rows of the buffer.
  local waits = #terms > 1 and ir.yes or ir.lt(1, passes)
  rows.base = ir.named(each_tile, "base", ir.select(waits, ir.sub(rows.first, row_blocks.inner.lo), 0))
  for _, var in ipairs(found.accumulators) do
    sums[var] = ir.load(buffers[var], {
      ir.add(rows.base, self.row), ir.add(ir.mul(self.panel, self.width), self.lane),
    })
  end
  ir.append(each_tile, ir.when(ir.eq(pass, 0), self:start(rows)), self:pack_rows(rows.first, rows.stop))
  local finishes = found == terms[#terms]
  local ahead = prefetch(self, {
    rows = row_blocks.inner, row_count = row_count, columns = columns.outer, depth = depths.outer,
      last_pass = last_pass,
    finishes = finishes, once = stmts, each_pass = each_pass, each_tile = each_tile,
  })
  ir.append(each_tile, self:register_tiles(sums, ir.integer(passes) == 1 and ir.yes or ir.eq(pass, 0), ahead))
  if finishes then ir.append(each_tile, ir.when(last_pass, self:finish(rows))) end
  ir.append(each_pass, ir.loop({ ir.range(rows.first, row_blocks.inner.lo, rows.stop, self.shape.rows) }, each_tile))
  return ir.loop({ ir.range(pass, 0, ir.call("max", passes, 1)) }, each_pass)
end

---@param site LoopSite
---@param nest Stmt
---@param found Products
---@param shape PackShape
---@return Stmt[]
function pack.build(site, nest, found, shape)
  local function ranges(positions) return walk.map(positions, function(position) return nest.ranges[position] end) end
  local stmts, width, first = {}, shape.columns * shape.lanes, found.terms[1]
  local column, buffers = nest.ranges[first.column], {}
  local row_count = ir.named(stmts, "rows", split.volume(ranges(first.rows)))
  local height = ir.named(stmts, "block_height", even_block(row_count, shape.height * shape.rows, shape.rows))
  local row_blocks = split.blocks(ir.range(ir.var("row"), 0, row_count), height)
  local columns = split.blocks(column,
    ir.named(stmts, "block_width", even_block(affine.count(column), shape.panels * width, width)))

  local block = { columns.bound, row_blocks.bound }
  for _, term in ipairs(found.terms) do
    for _, var in ipairs(term.accumulators) do
      local extents = { shape.height * shape.rows, shape.panels * width + site.machine.line_bytes // var.type.bytes }
      buffers[var] = ir.buffer { name = var.name .. "_partial", element = var.type, space = "local", extents = extents }
      ir.append(stmts, ir.declare(buffers[var]))
    end
    local packing = setmetatable({
      found = term, products = found, shape = shape, site = site, machine = site.machine, carries = nest.carries,
      width = width, rows = ranges(first.rows), columns = columns.inner, declarations = stmts, elements = {},
      panel = ir.var("panel"), lane = ir.var("lane"), row = ir.var("r"),
    }, Packing)
    ir.append(block, packing:passes(row_blocks, columns, buffers, row_count))
  end
  local outer = ir.append(ranges(first.outer), { columns.outer, row_blocks.outer })
  return (walk.clone(ir.append(stmts, ir.loop(outer, block, { loc = nest.loc }))))
end

return pack
