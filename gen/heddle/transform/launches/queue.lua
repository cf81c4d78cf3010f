-- Queued launches: the host runs through a serial loop ahead of the GPU, and waits for no total. The variables that
-- depend on totals live in *cells* on the GPU, and the serial code that needs them runs there, in *steps* of one
-- thread. When a step leaves the loop, the launches behind it do nothing, and the host gets back the values that its
-- own variables had at that point. Unlike a resident launch, this keeps each loop's own schedule.
local Cells = require("heddle.transform.launches.cells")
local contain_exits = require("heddle.transform.scalar.contain_exits")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local outline = require("heddle.transform.kernel.outline")
local remove_dead_code = require("heddle.transform.scalar.dead_code")
local serial_code = require("heddle.transform.launches.serial_code")
local Sides = require("heddle.transform.launches.sides")
local walk = require("heddle.ir.walk")

local holds_parallel = Sides.holds_parallel

local MOST_REPEATED = 8 -- statements of serial code, in each thread of a parallel loop

---@class Launch
---@field live? Buffer a flag: its kernels do nothing once the queued loop round it has ended
---@field cells? table<Var, Buffer> where its results are, in place of the driver's variables
---@field prologue? Stmt[] serial code that no step has run yet, and that each thread therefore runs for itself
---@field newer? table<Buffer, Buffer> the thread's own arrays that then stand for some cells

---@class QueuedLoop
---@field like Launch
---@field sides Sides
---@field kept Var[] the variables from outside that the loop changes on the GPU
---@field saved Var[] and on the host
---@field end_label table
---@field leaves table<table, boolean> the labels round the loop
---@field may_fail boolean whether one of its parallel launches may
---@field has_saved boolean whether a step can leave the loop
---@field cells Cells
---@field before Var the steps of earlier loops
---@field steps integer
---@field why? string it cannot be done
local Queue = {}
Queue.__index = Queue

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

-- ---- Rotation ----

---The exits of a `while`, one for each part of its condition, so that the host can make the tests that it knows.
---@param condition Expr
---@return Stmt[]
function Queue:tests(condition)
  local first, last = {}, {}
  local function add(part)
    if part.op == "&&" then return add(part[1]), add(part[2]) end
    if part.value == true then return end
    -- The GPU's go first where they may, to join the step before them.
    local is_early = not self.sides:host_knows(part) and effects.harmless(part)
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
    if stmt.tag == "let" and self.sides.on_gpu[stmt.var] and stmt.value and stmt.value.tag == "const" then
      table.insert(declarations, stmt)
      table.insert(resets, ir.set(stmt.var, stmt.value))
    else
      table.insert(body, stmt)
    end
  end
  ir.append(body, resets, loop.condition and self:tests(loop.condition) or {})
  return declarations, ir.with(loop, { condition = loop.condition and ir.yes, body = body })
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
  local number, live = ir.var("step"), ir.load(self.cells.live, { 0 })
  local stop, through, can_stop = { name = "stop" }, { name = "through" }, false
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
    if stmt.tag == "let" and self.sides.on_gpu[stmt.var] then table.insert(changed, stmt.var) end
  end
  for _, name in ipairs(facts.free) do
    if self.sides.on_gpu[name] and facts.written[name] then
      table.insert(changed, name)
      if not self.sides.is_inner[name] then table.insert(kept, name) end
    end
  end
  ir.append(stmts, self.cells:stored(changed), ir.set(live, ir.yes))
  if can_stop then
    ir.append(stmts, ir.perform("pass_step", number), ir.stmt("exit", { label = through }))
    stmts = { ir.stmt("block", { label = stop, body = stmts }) }
    ir.append(stmts, self.cells:stored(kept), self.cells:stored(self.saved), ir.perform("stop_at_step", number))
    stmts, self.has_saved = { ir.stmt("block", { label = through, body = stmts }) }, true
  end
  stmts = self.cells:with_copies(stmts)
  if self.may_fail then stmts = { ir.when(ir.unary("!", ir.intrinsic("loop_has_failed")), stmts) } end
  self.steps = self.steps + 1
  table.insert(stmts, 1, ir.set(live, ir.no))
  local launch = self:serial_launch("step" .. self.steps, stmts, self.cells.live)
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
      local cell = self.cells:place(name).buffer
      newer[cell] = ir.buffer { name = name.name .. "_now", element = cell.element, space = "local", extents = { 1 } }
      table.insert(arrays, ir.declare(newer[cell]))
      table.insert(stores, ir.set(ir.load(newer[cell], { 0 }), self.cells:stored({ name })[1].value))
    end
  end
  return ir.append(arrays, remove_dead_code(self.cells:with_copies(ir.append({}, pending, stores)))), newer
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
    cells[fresh[result]] = self.cells:place(result).buffer
    table.insert(stmts, ir.declare(fresh[result]))
  end
  local fields = ir.with(launch, { live = self.cells.live, cells = cells })
  fields.prologue, fields.newer = self:prologue(pending, nest)
  nest = ir.with(nest, { body = self.cells:with_copies(nest.body, fresh) })
  local queued = outline.launch(fields, (walk.clone({ nest }, fresh)))
  for _, input in ipairs(queued.launch.inputs) do
    if self.sides.on_gpu[input] then refuse("has a size that only the GPU knows") end
  end
  walk.stmts(launch.body, function(stmt)
    local is_sized = stmt == launch.body[1] or stmt.tag == "alloc"
    if is_sized and not self.sides:host_has_values(stmt) then refuse("has a size that only the GPU knows") end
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
    local is_saved = theirs.escapes and not self.sides.is_inner[name]
    if own.written[name] and (theirs.read[name] or is_saved) then return true end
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
    if Sides.is_parallel(stmt) then
      if must_step or not can_wait(pending, stmt.launch) then flush() end
      ir.append(result, self:parallel_launch(stmt.launch, pending))
      -- Later launches may rely on a `require` that this one makes.
      must_step = walk.find(stmt.launch.body, function(inner) return inner.tag == "check" end) ~= nil
    elseif holds_parallel(stmt) then
      flush()
      if not self.sides:host_has_values(stmt) then self.why = "a value on the GPU decides which loops run" end
      local is_loop = stmt.tag == "loop" or stmt.tag == "while"
      table.insert(result, walk.map_stmt(stmt, nil, function(block)
        return ir.append(is_loop and self:follow(ir.perform("follow_steps", self.before)) or {}, self:block(block))
      end))
    elseif self.sides:needs_gpu(stmt) then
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
  local live, restored, fetched = ir.load(self.cells.live, { 0 }), {}, {}
  local first = self:serial_launch("start", ir.append({ ir.set(live, ir.yes) }, self.cells:stored(self.kept)))
  for _, var in ipairs(self.kept) do table.insert(fetched, ir.set(var, self.cells:fetched(var))) end
  for _, var in ipairs(self.has_saved and self.saved or {}) do
    table.insert(restored, ir.set(var, self.cells:fetched(var)))
  end
  ir.append(fetched, { restored[1] and ir.when(ir.unary("!", live), restored) })

  local start = ir.append(self.cells:declarations(), ir.let(self.before, ir.intrinsic("steps_so_far")), first)
  return start, ir.append({ fetched[1] and self:serial_launch("finish", fetched) }, ir.perform("wait"))
end

---@param loop Stmt a serial loop of the driver
---@return Stmt[]? stmts, integer|string steps or why not
local function queued(loop)
  local sides = Sides.of(loop)
  local self = setmetatable({
    like = outline.launches({ loop })[1], sides = sides, cells = Cells.new(sides.on_gpu), kept = {}, saved = {},
    end_label = { name = "queued" }, before = ir.var("earlier_steps"), has_saved = false, may_fail = false, steps = 0,
  }, Queue)
  for _, launch in ipairs(outline.launches { loop }) do
    if launch.kind == "resident" or launch.live then return nil, "a loop in it stays on the GPU already" end
    self.may_fail = self.may_fail or launch.kind ~= "serial" and effects.may_fail(launch.body)
  end
  local declarations, rotated = self:rotated(loop)
  local flags, body, exits = contain_exits { ir.stmt("block", { label = self.end_label, body = { rotated } }) }
  sides:spread(body)
  if sides.why then return nil, sides.why end

  local facts = effects.of(serial_code.opened(body))
  self.sides.is_inner, self.leaves = facts.declared, { [self.end_label] = true, [body[1].label] = true }
  for _, name in ipairs(facts.free) do
    if name.tag == "var" and facts.written[name] then
      table.insert(self.sides.on_gpu[name] and self.kept or self.saved, name)
    end
  end
  body = self:block(body)
  local start, finish = self:ends()
  local why = self.why or self.cells.why
  if why then return nil, why end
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
