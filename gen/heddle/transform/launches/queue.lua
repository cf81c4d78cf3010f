-- Queued launches: the host runs through a serial loop ahead of the GPU, and waits for no total. The variables that
-- depend on totals live in *cells* on the GPU, and the serial code that needs them runs there, in *steps* of one
-- thread. When a step leaves the loop, the launches behind it do nothing, and the host gets back the values that its
-- own variables had at that point. Unlike a resident launch, this keeps each loop's own schedule.
local affine = require("heddle.analysis.affine")
local contain_exits = require("heddle.transform.scalar.contain_exits")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local outline = require("heddle.transform.kernel.outline")
local place = require("heddle.transform.kernel.place")
local remove_dead_code = require("heddle.transform.scalar.dead_code")
local serial_code = require("heddle.transform.launches.serial_code")
local structs = require("heddle.ir.structs")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local CELL_BYTES = 8
local MOST_REPEATED = 8 -- statements of serial code, in each thread of a parallel loop
local ON_ADDRESSES = { null = true, bytes_past = true }

---@class Launch
---@field live? Buffer a flag: its kernels do nothing once the queued loop round it has ended
---@field cells? table<Var, Buffer> where its results are, in place of the driver's variables
---@field prologue? Stmt[] serial code that no step has run yet, and that each thread therefore runs for itself
---@field newer? table<Buffer, Buffer> the thread's own arrays that then stand for some cells

---@class QueuedLoop
---@field like Launch
---@field on_gpu table<Var|Buffer, boolean> the variables that have cells
---@field is_inner table<Var|Buffer, boolean> declared in the loop
---@field kept Var[] the variables from outside that the loop changes on the GPU
---@field saved Var[] and on the host
---@field end_label table
---@field leaves table<table, boolean> the labels round the loop
---@field may_fail boolean whether one of its parallel launches may
---@field has_saved boolean whether a step can leave the loop
---@field cells table<Var|integer, Buffer>
---@field live Buffer
---@field before Var the steps of earlier loops
---@field steps integer
---@field why? string it cannot be done
local Queue = {}
Queue.__index = Queue

---@param stmt Stmt
---@return boolean
local function is_parallel(stmt)
  return stmt.launch ~= nil and stmt.launch.kind ~= "serial"
end

---@param stmt Stmt
---@return boolean
local function holds_parallel(stmt)
  return walk.find({ stmt }, is_parallel) ~= nil
end

---Whether statements only compute scalars, and cannot fail.
---@param stmts Stmt[]
---@return boolean
local function are_pure(stmts)
  for _, stmt in ipairs(stmts) do
    local is_scalar = stmt.tag == "let" or stmt.tag == "assign"
    if not is_scalar or stmt.value and not effects.harmless(stmt.value) then return false end
  end
  return true
end

-- ---- What runs where ----

---Whether an access is one that a step has made to a fixed array of this turn, as a batch does to its arguments.
---@param access Expr
---@return boolean
function Queue:is_table(access)
  return access.buffer.space == "local" and self.is_inner[access.buffer] and not access.text or false
end

---Whether the host can work out an expression in a turn that the spec never reaches.
---@param expr Expr
---@return boolean
function Queue:host_knows(expr)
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
function Queue:host_has_values(stmt)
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
function Queue:needs_gpu(serial)
  return walk.find({ serial }, function(stmt)
    local is_plain = ON_THE_HOST[stmt.tag] or stmt.operation == "check_indices"
      or stmt.tag == "loop" and #stmt.ranges == 1 and affine.trips(stmt.ranges[1])
    return not is_plain or self.on_gpu[stmt.var] or not self:host_has_values(stmt)
  end) ~= nil
end

---Gives a cell to each variable that some statements set on the GPU.
---@param stmts Stmt[]
function Queue:spread(stmts)
  local has_grown = false
  walk.stmts(stmts, function(stmt)
    if not stmt.launch and holds_parallel(stmt) then return true end
    if not is_parallel(stmt) and not self:needs_gpu(stmt) then return false end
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

---The exits of a `while`, one for each part of its condition, so that the host can make the tests that it knows.
---@param condition Expr
---@return Stmt[]
function Queue:tests(condition)
  local first, last = {}, {}
  local function add(part)
    if part.op == "&&" then return add(part[1]), add(part[2]) end
    if part.value == true then return end
    -- The GPU's go first where they may, to join the step before them.
    local is_early = not self:host_knows(part) and effects.harmless(part)
    local leave = ir.stmt("exit", { label = self.end_label })
    table.insert(is_early and first or last, ir.when(ir.unary("!", part), { leave }))
  end
  add(condition)
  return ir.append(first, last)
end

---Loop rotation: what a turn starts with goes to the end of the one before, where it likely shares a step. That is the
---test of a `while`, and the constants from which totals start.
---@param loop Stmt
---@return Stmt[] declarations, Stmt loop
function Queue:rotated(loop)
  local declarations, body, resets = {}, {}, {}
  for _, stmt in ipairs(loop.body) do
    if stmt.tag == "let" and self.on_gpu[stmt.var] and stmt.value and stmt.value.tag == "const" then
      table.insert(declarations, stmt)
      table.insert(resets, ir.set(stmt.var, stmt.value))
    else
      table.insert(body, stmt)
    end
  end
  ir.append(body, resets, loop.condition and self:tests(loop.condition) or {})
  return declarations, ir.with(loop, { condition = loop.condition and ir.yes, body = body })
end

-- ---- Cells ----

---@param name string
---@param type ValueType
---@param length? integer
---@return Buffer
local function device_array(name, type, length)
  local plain = ir.buffer { name = name, element = type, space = "local", extents = { length or 1 }, byte_offset = 0 }
  local array = place.new_array(plain, 1, type.bytes)
  array.buffers[1] = place.within(plain, array, plain)
  return array.buffers[1]
end

---@param var Var
---@return boolean
local function is_pointer(var)
  return var.type.c:find("%*$") ~= nil
end

---@param var Var
---@return Expr
function Queue:cell(var)
  if not self.cells[var] then
    if (var.type.bytes or 0) > CELL_BYTES then self.why = var.name .. " is too wide" end
    self.cells[var] = device_array(var.name .. "_cell", is_pointer(var) and types.u64 or var.type)
    table.insert(self.cells, self.cells[var])
  end
  return ir.load(self.cells[var], { 0 })
end

---@param var Var
---@return Expr
function Queue:fetched(var)
  return is_pointer(var) and ir.typed("pointer_from_bits", var.type, self:cell(var)) or self:cell(var)
end

---@param vars Var[]
---@return Stmt[]
function Queue:stored(vars)
  return walk.map(vars, function(var)
    return ir.set(self:cell(var), is_pointer(var) and ir.intrinsic("pointer_bits", var) or var)
  end)
end

---Statements that work on their own copies of the variables in cells.
---@param stmts Stmt[]
---@param is_exempt? table<Var, any>
---@return Stmt[]
function Queue:with_copies(stmts, is_exempt)
  local lets, copies = {}, {}
  for _, name in ipairs(effects.of(stmts).free) do
    if self.on_gpu[name] and not (is_exempt or copies)[name] then
      ---@cast name Var
      copies[name] = ir.with(name)
      table.insert(lets, ir.let(copies[name], self:fetched(name)))
    end
  end
  return ir.append(lets, (walk.clone(stmts, copies)))
end

-- ---- The launches ----

---@param role string
---@param body Stmt[]
---@param live? Buffer
---@return Stmt
function Queue:serial_launch(role, body, live)
  local like = self.like
  return outline.launch({
    kind = "serial", number = like.number .. "_" .. role, kernel = like.kernel, loc = like.loc, live = live,
  }, body)
end

---One thread runs some serial code. The loop counts as ended until that is through, as it must if a check fails.
---@param serial Stmt[]
---@return Stmt[]
function Queue:step(serial)
  local number, live, stop, through = ir.var("step"), ir.load(self.live, { 0 }), { name = "stop" }, { name = "through" }
  local can_stop = false
  local stmts = walk.map_stmts(serial, function(stmt)
    if stmt.operation == "check_indices" then stmt = serial_code.device_check(stmt) end
    if stmt.tag == "check" then return ir.with(stmt, { message = self.like.kernel .. ": " .. stmt.message }) end
  end)
  self.why = self.why or serial_code.obstacle(stmts)
  stmts = walk.map_stmts(serial_code.opened(stmts), function(stmt)
    if not (stmt.tag == "exit" and self.leaves[stmt.label]) then return nil end
    can_stop = true
    return ir.stmt("exit", { label = stop })
  end)
  if effects.of({ ir.stmt("block", { label = stop, body = stmts }) }).escapes then
    self.why = "a value on the GPU decides which loops run"
  end

  local facts, changed, kept = effects.of(stmts), {}, {}
  for _, stmt in ipairs(stmts) do
    if stmt.tag == "let" and self.on_gpu[stmt.var] then table.insert(changed, stmt.var) end
  end
  for _, name in ipairs(facts.free) do
    if self.on_gpu[name] and facts.written[name] then
      table.insert(changed, name)
      if not self.is_inner[name] then table.insert(kept, name) end
    end
  end
  ir.append(stmts, self:stored(changed), ir.set(live, ir.yes))
  if can_stop then
    ir.append(stmts, ir.perform("pass_step", number), ir.stmt("exit", { label = through }))
    stmts = { ir.stmt("block", { label = stop, body = stmts }) }
    ir.append(stmts, self:stored(kept), self:stored(self.saved), ir.perform("stop_at_step", number))
    stmts, self.has_saved = { ir.stmt("block", { label = through, body = stmts }) }, true
  end
  stmts = self:with_copies(stmts)
  if self.may_fail then stmts = { ir.when(ir.unary("!", ir.intrinsic("loop_has_failed")), stmts) } end
  self.steps = self.steps + 1
  local launch = self:serial_launch("step" .. self.steps, ir.append({ ir.set(live, ir.no) }, stmts), self.live)
  return can_stop and { ir.let(number, ir.intrinsic("next_step")), launch } or { launch }
end

---What a parallel loop needs of the serial code that comes before it, and has not run.
---@param pending Stmt[]
---@param nest Stmt
---@return Stmt[] prologue, table<Buffer, Buffer> newer
function Queue:prologue(pending, nest)
  local facts, arrays, stores, newer = effects.of(pending), {}, {}, {}
  for _, name in ipairs(effects.of({ nest }).free) do
    if facts.written[name] or facts.declared[name] then
      ---@cast name Var
      local cell = self:cell(name).buffer
      newer[cell] = ir.buffer { name = name.name .. "_now", element = cell.element, space = "local", extents = { 1 } }
      table.insert(arrays, ir.declare(newer[cell]))
      table.insert(stores, ir.set(ir.load(newer[cell], { 0 }), self:stored({ name })[1].value))
    end
  end
  return ir.append(arrays, remove_dead_code(self:with_copies(ir.append({}, pending, stores)))), newer
end

---A parallel launch that reads its inputs from cells, and joins its totals into them.
---@param launch Launch
---@param pending Stmt[] serial code that comes before it, and has not run
---@return Stmt[]
function Queue:parallel_launch(launch, pending)
  local nest, stmts, fresh, cells, is_reduced = launch.body[1], {}, {}, {}, {}
  local function refuse(why) self.why = ("loop %s %s"):format(launch.number, why) end
  for _, carry in ipairs(nest.carries or {}) do
    local is_plain = carry.kind == "reduce"
    for _, part in ipairs(carry.parts) do is_plain = is_plain and part.tag == "var" end
    for _, part in ipairs(carry.parts) do is_reduced[part] = is_plain end
  end
  for _, result in ipairs(launch.results) do
    if not is_reduced[result] then refuse("is a scan, or runs in order") end
    fresh[result] = ir.with(result)
    cells[fresh[result]] = self:cell(result).buffer
    table.insert(stmts, ir.declare(fresh[result]))
  end
  local fields = ir.with(launch, { live = self.live, cells = cells })
  fields.prologue, fields.newer = self:prologue(pending, nest)
  nest = ir.with(nest, { body = self:with_copies(nest.body, fresh) })
  local queued = outline.launch(fields, (walk.clone({ nest }, fresh)))
  for _, input in ipairs(queued.launch.inputs) do
    if self.on_gpu[input] then refuse("has a size that only the GPU knows") end
  end
  walk.stmts(launch.body, function(stmt)
    local is_sized = stmt == launch.body[1] or stmt.tag == "alloc"
    if is_sized and not self:host_has_values(stmt) then refuse("has a size that only the GPU knows") end
    if stmt.tag == "sort" then refuse("sorts") end
  end)
  return ir.append(stmts, queued)
end

-- ---- The host's loop ----

---Leaves the loop if the GPU has.
---@param wait Stmt until it has come far enough to tell
---@return Stmt[]
function Queue:follow(wait)
  return { wait, ir.when(ir.intrinsic("has_stopped", self.before), { ir.stmt("exit", { label = self.end_label }) }) }
end

---A check of the host's counts only if the GPU comes that far.
---@param stmt Stmt
---@return Stmt?
function Queue:settled(stmt)
  local holds = stmt.tag == "check" and stmt.condition
    or stmt.operation == "check_indices" and ir.intrinsic("indices_fit", table.unpack(stmt.operands, 1, 4))
  return holds and ir.when(ir.unary("!", holds), ir.append(self:follow(ir.perform("wait")), stmt)) or nil
end

---Whether some of the host's code must not overtake serial code of the GPU's.
---@param stmt Stmt
---@param pending Stmt[]
---@return boolean
function Queue:must_follow(stmt, pending)
  local own, theirs = effects.of { stmt }, effects.of(pending)
  if own.escapes or (own.opaque or stmt.tag == "alloc") and not are_pure(pending) then return true end
  for _, name in ipairs(own.free) do
    if own.written[name] and (theirs.read[name] or theirs.escapes and not self.is_inner[name]) then return true end
  end
  return false
end

---Whether serial code can wait until after a launch, which then works out for itself what it needs of it.
---@param pending Stmt[]
---@param launch Launch
---@return boolean
local function can_wait(pending, launch)
  local facts = effects.of(pending)
  for _, result in ipairs(launch.results) do
    if facts.read[result] or facts.written[result] or facts.declared[result] then return false end
  end
  return #pending <= MOST_REPEATED and are_pure(pending)
end

---@param stmts Stmt[]
---@return Stmt[]
function Queue:block(stmts)
  local result, pending, must_step = {}, {}, false
  local function flush()
    if pending[1] or must_step then ir.append(result, self:step(pending)) end
    pending, must_step = {}, false
  end
  for _, stmt in ipairs(stmts) do
    if is_parallel(stmt) then
      if must_step or not can_wait(pending, stmt.launch) then flush() end
      ir.append(result, self:parallel_launch(stmt.launch, pending))
      -- Later launches may rely on a `require` that this one makes.
      must_step = walk.find(stmt.launch.body, function(inner) return inner.tag == "check" end) ~= nil
    elseif holds_parallel(stmt) then
      flush()
      if not self:host_has_values(stmt) then self.why = "a value on the GPU decides which loops run" end
      local is_loop = stmt.tag == "loop" or stmt.tag == "while"
      table.insert(result, walk.map_stmt(stmt, nil, function(block)
        return ir.append(is_loop and self:follow(ir.perform("follow_steps", self.before)) or {}, self:block(block))
      end))
    elseif self:needs_gpu(stmt) then
      if stmt.tag == "view" or stmt.tag == "alloc" then self.why = "an array in it depends on a value on the GPU" end
      table.insert(pending, stmt)
    else
      if self:must_follow(stmt, pending) then flush() end
      ir.append(result, walk.map_stmts({ stmt }, function(inner) return self:settled(inner) end))
    end
  end
  flush()
  return result
end

---What goes before the loop and after it.
---@return Stmt[] start, Stmt[] finish
function Queue:ends()
  local live, restored, fetched = ir.load(self.live, { 0 }), {}, {}
  local first = self:serial_launch("start", ir.append({ ir.set(live, ir.yes) }, self:stored(self.kept)))
  for _, var in ipairs(self.kept) do table.insert(fetched, ir.set(var, self:fetched(var))) end
  for _, var in ipairs(self.has_saved and self.saved or {}) do
    table.insert(restored, ir.set(var, self:fetched(var)))
  end
  ir.append(fetched, { restored[1] and ir.when(ir.unary("!", live), restored) })

  local record = device_array("cells", types.u64, #self.cells)
  local start = { ir.declare(record) }
  for position, cell in ipairs(self.cells) do
    local address = structs.past(ir.first_element(record), (position - 1) * CELL_BYTES)
    table.insert(start, ir.stmt("view", { buffer = cell, address = address }))
  end
  ir.append(start, ir.let(self.before, ir.intrinsic("steps_so_far")), first)
  return start, ir.append({ fetched[1] and self:serial_launch("finish", fetched) }, ir.perform("wait"))
end

---@param loop Stmt a serial loop of the driver
---@return Stmt[]? stmts, integer|string steps or why not
local function queued(loop)
  local live = device_array("live", types.bool)
  local self = setmetatable({
    like = outline.launches({ loop })[1], on_gpu = {}, kept = {}, saved = {}, cells = { live }, live = live, steps = 0,
    end_label = { name = "queued" }, before = ir.var("earlier_steps"), has_saved = false, may_fail = false,
    is_inner = effects.of({ loop }).declared,
  }, Queue)
  for _, launch in ipairs(outline.launches { loop }) do
    if launch.kind == "resident" or launch.live then return nil, "a loop in it stays on the GPU already" end
    self.may_fail = self.may_fail or launch.kind ~= "serial" and effects.may_fail(launch.body)
  end
  self:spread { loop }
  local declarations, rotated = self:rotated(loop)
  local flags, body, exits = contain_exits { ir.stmt("block", { label = self.end_label, body = { rotated } }) }
  self:spread(body)
  if self.why then return nil, self.why end

  local facts = effects.of(serial_code.opened(body))
  self.is_inner, self.leaves = facts.declared, { [self.end_label] = true, [body[1].label] = true }
  for _, name in ipairs(facts.free) do
    if name.tag == "var" and facts.written[name] then
      table.insert(self.on_gpu[name] and self.kept or self.saved, name)
    end
  end
  body = self:block(body)
  local start, finish = self:ends()
  if self.why then return nil, self.why end
  local stmts = ir.append(declarations, flags, start, body, finish, exits)
  return loop.condition and loop.condition.value ~= true and { ir.when(loop.condition, stmts) } or stmts, self.steps
end

---@param stmts Stmt[] a driver
---@param accepts fun(loop: Stmt): boolean of those, the outermost that can be is queued
---@param report fun(loop: Stmt, steps: integer?, why: string?)
---@return Stmt[]
local function apply(stmts, accepts, report)
  local result = {}
  for _, stmt in ipairs(stmts) do
    local replacement, outcome
    if (stmt.tag == "loop" or stmt.tag == "while") and holds_parallel(stmt) and accepts(stmt) then
      replacement, outcome = queued(stmt)
      report(stmt, replacement and outcome --[[@as integer]], not replacement and outcome --[[@as string]] or nil)
    end
    ir.append(result, replacement or walk.map_stmt(stmt, nil, function(block) return apply(block, accepts, report) end))
  end
  return result
end

return apply
