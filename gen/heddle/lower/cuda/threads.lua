-- Binds a nest to threads. Its iterations are numbered with the last range fastest, and neighbouring threads take
-- neighbouring numbers. A thread may take several, with its loads issued together: `lanes` consecutive ones, which make
-- wide accesses; `jam` steps along a slow index, which share what they load; and `copies` of all those, a block apart.
local Batch = require("heddle.transform.threads.batch")
local hoist_loads = require("heddle.transform.threads.hoist_loads")
local ir = require("heddle.ir")
local jam_inner = require("heddle.transform.threads.jam_inner")
local jam_lanes = require("heddle.transform.threads.jam_lanes")
local nests = require("heddle.transform.threads.nest")
local Numbering = require("heddle.lower.cuda.numbering")
local Rows = require("heddle.lower.cuda.rows")
local simt = require("heddle.ir.simt")
local walk = require("heddle.ir.walk")
local wide_accesses = require("heddle.transform.threads.wide")

---How the iterations are dealt to threads. An *item* is a thread's lanes and steps.
---@class Binding
---@field grid Grid
---@field threads integer in a block
---@field ranges Range[] fastest first, and the jammed one last
---@field lanes integer
---@field jam integer
---@field copies integer
---@field rounds Expr how many times in turn an item takes its steps
---@field lead Expr how many indices early the first item starts, so that it is aligned
---@field shift integer added to the fast index, it is a multiple of `lanes` at the start of an item
---@field origin Expr that sum in the first item
---@field conditions Expr[] on the call, for this way of dealing
---@field rows? Rows
---@field numbering Numbering of the items
---@field positions fun(digits: Expr[]): Expr[] along each range
local Binding = {}
Binding.__index = Binding

---Numbers the items by patches of the two fastest ranges, so that the threads of a block share cache lines. A band of
---patches makes all its steps before the next band starts, and so finds the planes that they share in the cache.
---@private
---@param digits Digit[]
function Binding:number_patches(digits)
  local entry, mapping, across, down = self.grid.entry, self.grid.mapping, digits[1], digits[2]
  local width = entry:value("width", ir.intrinsic("patch_width", across.count, mapping.patch))
  local height = entry:value("height", ir.call("max", ir.call("min", ir.div(self.threads, width), down.count), 1))
  local columns = entry:value(across.name .. "_patches", simt.pieces(across.count, width))
  local rows = entry:value(down.name .. "_patches", simt.pieces(down.count, height))
  local plane = ir.mul(ir.mul(across.count, self.lanes), height)
  local bands = entry:value("bands", ir.intrinsic("bands", rows, plane, mapping.band))
  local band_rows = entry:value("band_patches", simt.pieces(rows, bands))
  self.numbering = Numbering.new(entry, {
    { name = "column", count = width }, { name = "row", count = height }, { name = across.name, count = columns },
    { name = down.name, count = band_rows }, digits[#digits], { name = "band", count = bands },
    table.unpack(digits, 3, #digits - 1),
  })
  self.positions = function(values)
    local patch = ir.add(ir.mul(values[6], band_rows), values[4])
    local along = { ir.add(ir.mul(values[3], width), values[1]), ir.add(ir.mul(patch, height), values[2]) }
    return ir.append(along, { table.unpack(values, 7) }, values[5])
  end
end

---Chooses where the items start. With steps, lanes outside the range are guarded. Without, a single range has its ends
---taken one by one, and the rows of a nest, or the lanes that are jammed, must be whole items.
---@private
---@param count Expr of the fast range
function Binding:align(count)
  local grid, lanes, fast = self.grid, self.lanes, self.ranges[1]
  local lead, shift = ir.expr(0), 0
  if lanes > 1 and (self.jam > 1 or #(grid.nest.carries or {}) == 0) then
    lead, shift = nests.lead(grid.launch, grid.nest.body, fast, lanes)
  elseif self.jam > 1 then
    local rows = grid.machine.stencil
    lead = ir.select(ir.lt(count, rows.aligned_from), 0,
      (nests.lead(grid.launch, grid.nest.body, fast, rows.alignment)))
  end
  self.lead, self.shift = grid.entry:value("lead", lead), shift
  if lanes > 1 and self.jam == 1 and (#self.ranges > 1 or grid.mapping.lanes_jam) then
    self.conditions, self.lead = { ir.eq(self.lead, 0), ir.eq(ir.rem(count, lanes), 0) }, ir.expr(0)
  end
end

---As many rounds as still leave the device several waves of threads.
---@private
---@param digits Digit[]
---@return Expr
function Binding:choose_rounds(digits)
  local grid, steps = self.grid, ir.expr(1)
  for _, digit in ipairs(digits) do steps = simt.times(steps, digit.count) end
  local threads = ir.mul(ir.intrinsic("device_threads", grid.entry.call), self.jam * grid.machine.stencil.waves)
  return grid.entry:value("rounds", ir.call("min", ir.call("max", ir.div(steps, threads), 1), grid.mapping.rounds))
end

---@param grid Grid
---@return Binding
function Binding.new(grid)
  local entry, mapping, ranges = grid.entry, grid.mapping, nests.reversed(grid.nest.ranges)
  if mapping.jammed then table.insert(ranges, table.remove(ranges, #ranges + 1 - mapping.jammed)) end
  local self = setmetatable({
    grid = grid, ranges = ranges, threads = mapping.threads or grid.machine.threads, conditions = {},
    rounds = ir.expr(1),
    lanes = mapping.lanes or 1, jam = mapping.jam or 1, copies = mapping.copies or 1,
  }, Binding)
  self.rows = mapping.staged and Rows.new(entry, mapping.staged, self.threads)
  if mapping.table then self.rows:add_table(entry, mapping.table) end
  local digits = walk.map(ranges, function(range) return { name = range.var.name, count = entry:count(range) } end)
  self:align(digits[1].count)
  digits[1].count = entry:value("runs", simt.pieces(ir.add(digits[1].count, self.lead), self.lanes))
  self.origin = ir.add(ir.sub(ranges[1].lo, self.lead), self.shift)
  if self.jam > 1 then
    if mapping.rounds then self.rounds = self:choose_rounds(digits) end
    digits[#digits].count = entry:value("marches", simt.pieces(digits[#digits].count, ir.mul(self.jam, self.rounds)))
    self.origin = entry:value("origin", self.origin)
    self.ranges = walk.map(ranges, function(range)
      local name = range.var.name
      return ir.range(range.var, entry:value(name .. "_begin", range.lo), entry:value(name .. "_end", range.hi),
        range.step)
    end)
  end
  if mapping.patch then
    self:number_patches(digits)
  else
    self.numbering, self.positions = Numbering.new(entry, digits), function(values) return values end
  end
  return self
end

---Where an item lies.
---@class Item
---@field declarations Stmt[]
---@field indices Substitution the fast one is shifted, and it and the jammed one are the item's first
---@field first Expr the fast index of its first lane
---@field exists Expr whether it has any iteration, if its number is in range
---@field rounds? Range of the first step of each, if it has several
---@field is_whole Expr whether it has all its steps

---@private
---@param number Operand
---@return Item
function Binding:locate(number)
  local ranges, lanes, jam = self.ranges, self.lanes, self.jam
  local fast, slow, strided = ranges[1], ranges[#ranges], { table.unpack(ranges) }
  strided[#ranges] = ir.with(slow, { step = ir.mul(self.rounds, ir.mul(jam, slow.step)) })
  strided[1] = ir.range(fast.var, self.origin, fast.hi, ir.mul(lanes, fast.step))
  local values, declarations = self.numbering:decode(number)
  local indices = Numbering.declare(strided, self.positions(values), declarations)
  local item = {
    declarations = declarations, indices = indices, first = ir.sub(indices[fast.var], self.shift), exists = ir.yes,
    is_whole = ir.yes,
  }
  if jam == 1 then return item end
  item.exists = ir.both(lanes == 1 and ir.le(fast.lo, item.first) or ir.lt(fast.lo, fast.hi),
    ir.lt(item.first, fast.hi))
  if self.grid.mapping.patch then item.exists = ir.both(item.exists, ir.lt(indices[ranges[2].var], ranges[2].hi)) end
  if self.grid.mapping.rounds then
    local start, span = indices[slow.var], ir.mul(jam, slow.step)
    indices[slow.var] = ir.with(slow.var)
    item.rounds = ir.range(indices[slow.var], start, ir.call("min", ir.add(start, ir.mul(self.rounds, span)), slow.hi),
      span)
  end
  item.is_whole = ir.lt(ir.add(indices[slow.var], ir.mul(jam - 1, slow.step)), slow.hi)
  return item
end

---@private
---@param item Item
---@return Instance[]
function Binding:instances(item)
  local fast, slow, instances = self.ranges[1], self.ranges[#self.ranges], {}
  for step = 0, self.jam - 1 do
    for lane = 0, self.lanes - 1 do
      local indices, index = ir.with(item.indices), ir.add(item.first, lane)
      indices[slow.var] = ir.add(indices[slow.var], ir.mul(step, slow.step))
      indices[fast.var] = index
      local inside = ir.both(lane == self.lanes - 1 and ir.yes or ir.le(fast.lo, index),
        lane == 0 and ir.yes or ir.lt(index, fast.hi))
      table.insert(instances, { indices = indices, guard = self.jam > 1 and self.lanes > 1 and inside or nil })
    end
  end
  return instances
end

---The iterations of an item that may lack some.
---@private
---@param item Item
---@param body Stmt[]
---@return Stmt[]
function Binding:one_by_one(item, body)
  local fast, slow, ranges, indices = self.ranges[1], self.ranges[#self.ranges], {}, ir.with(item.indices)
  if self.jam > 1 then
    local start = indices[slow.var]
    local stop = self.copies > 1 and ir.call("min", ir.add(start, ir.mul(self.jam, slow.step)), slow.hi) or slow.hi
    table.insert(ranges, ir.range(ir.with(slow.var), start, stop, slow.step))
    indices[slow.var] = ranges[1].var
  end
  indices[fast.var] = item.first
  if self.lanes > 1 then
    local lo, hi = ir.call("max", item.first, fast.lo), ir.call("min", ir.add(item.first, self.lanes), fast.hi)
    table.insert(ranges, ir.range(ir.with(fast.var), lo, hi))
    indices[fast.var] = ranges[#ranges].var
  end
  body = walk.clone(body, indices)
  return #ranges > 0 and { simt.rolled(ir.loop(ranges, body)) } or body
end

---@param condition Expr
---@param yes Stmt[]
---@param no? fun(): Stmt[]
---@return Stmt[]
local function when(condition, yes, no)
  return condition.value == true and yes or { ir.when(condition, yes, no and no()) }
end

---The items of a thread at an end, in turn.
---@private
---@param number Var of its first
---@param body Stmt[]
---@return Stmt[]
function Binding:partial(number, body)
  local each, size = ir.var("each"), self.numbering.size
  local item = self:locate(self.copies > 1 and each or number)
  local stmts = ir.append(item.declarations, when(item.exists, self:one_by_one(item, body)))
  if self.copies == 1 then return { ir.when(ir.lt(number, size), stmts) } end
  local stop = ir.call("min", ir.add(number, ir.mul(self.copies, simt.block_size)), size)
  return { simt.rolled(ir.loop({ ir.range(each, number, stop, simt.block_size) }, stmts)) }
end

---The items of a thread that has them all, as one batch.
---@private
---@param number Var of its first
---@param body Stmt[]
---@param is_wide? boolean
---@return Stmt[] statements, Expr[] conditions
function Binding:whole(number, body, is_wide)
  local stmts, instances, firsts, items, complete = {}, {}, {}, {}, ir.yes
  for copy = 1, self.copies do
    local item = self:locate(ir.add(number, ir.mul(copy - 1, simt.block_size)))
    items[copy], firsts[item.indices[self.ranges[1].var]] = item, true
    complete = ir.both(complete, ir.both(item.exists, item.is_whole))
    ir.append(stmts, item.declarations)
    ir.append(instances, self:instances(item))
  end
  local batch = Batch.new(self.grid.launch, body, instances, { sink_stores = is_wide })
  local guards = self.jam > 1 and self.lanes or nil
  local wide = is_wide and wide_accesses.of(batch, {
    vars = firsts, origin = self.origin, lanes = nests.pitch(self.ranges[1], self.lanes), guards = guards,
  })
  local together = batch:statements(wide and wide.statements)
  if self.copies > 1 then
    ir.append(stmts, when(complete, together, function() return self:partial(number, body) end))
  else
    local item = items[1]
    local round = when(item.is_whole, together, function() return self:one_by_one(item, body) end)
    ir.append(stmts, when(item.exists, item.rounds and { simt.rolled(ir.loop({ item.rounds }, round)) } or round))
  end
  return stmts, wide and wide.conditions or {}
end

---A body with the loads of its inner loops issued early, if the mapping asks for that.
---@private
---@param body Stmt[]
---@param is_wide? boolean
---@param lanes? Lanes
---@return Stmt[] statements, Expr[] conditions
function Binding:pipelined(body, is_wide, lanes)
  local grid = self.grid
  if not grid.mapping.ahead then return body, {} end
  local options = { registers = grid.mapping.ahead, wide = is_wide, limits = grid.machine.lookahead, lanes = lanes }
  local pipelined, conditions = hoist_loads(grid.launch, body, options)
  return pipelined or body, conditions
end

---An item whose lanes run their inner loops as one.
---@private
---@param number Var
---@param is_wide? boolean
---@return Stmt[] statements, Expr[] conditions
function Binding:jammed(number, is_wide)
  local item, fast = self:locate(number), self.ranges[1]
  local lanes = { vars = { [item.indices[fast.var]] = true }, origin = self.origin, lanes = self.lanes }
  local body = jam_lanes.apply(self.grid.launch, self.grid.nest, self:instances(item))
  local work, conditions = self:pipelined(body, is_wide, lanes)
  return ir.append(item.declarations, work), conditions
end

---@param is_wide? boolean
---@return GridKernel kernel, Expr[] conditions for its wide accesses
function Binding:kernel(is_wide)
  local grid, number, lanes, size = self.grid, ir.var("item"), self.lanes, self.numbering.size
  local body, inner_conditions, staging = grid.nest.body, {}, {}
  if grid.mapping.inner_jam then
    body = assert(jam_inner(body, grid.mapping.inner_jam, grid.machine.rows.operations))
  end
  if self.rows then body, staging = self.rows:read_by(body), self.rows:fill(number, self.ranges[1], size) end
  local work, conditions
  if grid.mapping.lanes_jam then
    work, conditions = self:jammed(number, is_wide)
  else
    body, inner_conditions = self:pipelined(body, is_wide)
    work, conditions = self:whole(number, body, is_wide)
  end
  if self.rows then work = self.rows:with_copy(work) end
  local last = ir.add(number, ir.mul(self.copies - 1, simt.block_size))
  local has_all, has_ends = ir.lt(last, size), lanes > 1 and #self.conditions == 0 and #self.ranges == 1
  if has_ends then
    local count = grid.entry:count(self.ranges[1])
    has_all = ir.lt(last, grid.entry:value("whole_runs", ir.div(ir.add(count, self.lead), lanes)))
    if ir.integer(self.lead) ~= 0 then has_all = ir.both(ir.le(self.lead, ir.mul(number, lanes)), has_all) end
  end
  local suffix = grid.mapping.ahead and "ahead" or nil
  if grid.mapping.lanes_jam then suffix = "jammed" end
  if grid.bins or self.rows then suffix = grid.bins and "binned" or "staged" end
  if is_wide then suffix = suffix and suffix .. "_wide" or "wide" end
  return grid:sweep {
    body = ir.append(staging, ir.when(has_all, work,
      (has_ends or self.copies > 1) and self:partial(number, body) or {})),
    once = grid.mapping.rounds ~= nil, leaves_parts = grid.mapping.rounds ~= nil, reuses_shared = self.rows ~= nil,
    number = number, size = self.rows and ir.mul(simt.pieces(size, self.threads), self.threads) or size,
    per_block = ir.mul(self.copies, simt.block_size), threads = self.threads,
    resizable = true, suffix = suffix,
  }, ir.append(conditions, inner_conditions)
end

---What a call must be like for the version to pay.
---@param grid Grid
---@param items Expr
---@return Expr[]
local function sizes_suit(grid, items)
  local conditions, mapping, bins = {}, grid.mapping, grid.bins
  if mapping.few then
    ir.append(conditions, ir.lt(items, ir.div(ir.intrinsic("device_threads", grid.entry.call), mapping.few)))
  end
  if mapping.many then
    ir.append(conditions, ir.le(ir.div(ir.intrinsic("device_threads", grid.entry.call), mapping.many), items))
  end
  if bins then ir.append(conditions, bins:suit(mapping, items)) end
  return conditions
end

---@param grid Grid
return function(grid)
  local binding, entry = Binding.new(grid), grid.entry
  local size = binding.numbering.size
  local iterations, threads = simt.times(size, binding.lanes * binding.jam), simt.pieces(size, binding.copies)
  local conditions = ir.append({}, binding.conditions, sizes_suit(grid, iterations))
  if grid.bins then threads = grid.bins:threads_that_pay(entry, threads, iterations) end
  if grid.mapping.rounds then ir.append(conditions, grid:takes_once(simt.pieces(size, binding.threads))) end
  if binding.rows then ir.append(conditions, binding.rows.fit) end
  local first, aligned = binding:kernel(grid.mapping.wide)
  local function run(kernel)
    local shape = binding.rows and grid:shape(kernel, simt.pieces(size, binding.threads), binding.rows.bytes)
      or grid:shape_for_threads(kernel, threads)
    grid:run(kernel, shape, first)
  end
  entry:under(ir.all(ir.append({}, conditions, aligned)), function() run(first) end)
  if #aligned == 0 or not (nests.rounds_by_order(grid.nest) or grid.mapping.lanes_jam) then return end
  -- A sum must not depend on where its data lies, so a second kernel deals the iterations alike.
  for _, condition in ipairs(binding.jam > 1 and aligned or {}) do
    if condition.operation ~= "is_aligned" then ir.append(conditions, condition) end
  end
  local narrow = binding:kernel(false)
  entry:under(ir.all(conditions), function() run(narrow) end)
end
