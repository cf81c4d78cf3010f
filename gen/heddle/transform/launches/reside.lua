-- A persistent kernel: a serial loop and the launches in it become one *resident* launch. Every thread runs the serial
-- code for itself, the parallel loops are dealt over the grid, and barriers stand between those that need them. So
-- totals never leave the GPU, and a turn costs no launch and no wait. Large calls, and those that would fail a check on
-- their arguments, still take the loop as it was.
local affine = require("heddle.analysis.affine")
local contain_exits = require("heddle.transform.scalar.contain_exits")
local driver = require("heddle.transform.fusion.driver")
local effects = require("heddle.ir.effects")
local grid_barriers = require("heddle.transform.launches.grid_barriers")
local ir = require("heddle.ir")
local outline = require("heddle.transform.kernel.outline")
local reorder = require("heddle.transform.loop.reorder")
local serial_code = require("heddle.transform.launches.serial_code")
local stretches = require("heddle.transform.launches.stretches")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local opened = serial_code.opened

local reside = {}

---@class ResidentLimits
---@field iterations integer of the largest loop
---@field inner integer the most turns, on average, of the loops inside one iteration
---@field threads integer in a block
---@field launches integer these three keep the kernel, its parameters and its frame small
---@field names integer
---@field local_bytes integer
---@field total_bytes integer of what one loop reduces

---@param names (Var|Buffer)[]
---@return number
local function bytes_of(names)
  local bytes = 0
  for _, name in ipairs(names) do
    local scalars = name.tag == "var" and 1 or ir.integer(ir.span(name --[[@as Buffer]])) or math.huge
    bytes = bytes + scalars * math.max((name.type or name.element).bytes, 8)
  end
  return bytes
end

---@param stmts Stmt[]
---@return boolean
local function writes_arrays(stmts)
  for name in pairs(effects.of(stmts).written) do
    if name.space == "argument" then return true end
  end
  return false
end

-- ---- What may reside ----

---@param launch Launch
---@param limits ResidentLimits
---@return string? why not
local function launch_obstacle(launch, limits)
  if launch.kind == "serial" then
    return #launch.results > 0 and writes_arrays(launch.body) and "both stores and gives a value" or nil
  end
  local loop, parts = launch.body[1], {}
  if launch.kind ~= "forall" or not reorder.is_free(loop) then return "is a league or a scan, or runs in order" end
  for _, range in ipairs(loop.ranges) do
    if not affine.has_small_step(range) then return "has a step that may be large" end
  end
  for _, carry in ipairs(loop.carries or {}) do ir.append(parts, carry.parts) end
  return bytes_of(parts) > limits.total_bytes and "reduces too much" or nil
end

---@param stmts Stmt[] with no `check_indices` left
---@param limits ResidentLimits
---@return string? why not
local function obstacle(stmts, limits)
  local launches, why, locals = outline.launches(stmts), serial_code.obstacle(stmts), {}
  if #launches > limits.launches then return "it has too many loops" end
  for _, launch in ipairs(launches) do
    local problem = launch_obstacle(launch, limits)
    if problem then return ("loop %s %s"):format(launch.number, problem) end
  end
  local all = opened(stmts)
  walk.stmts(all, function(stmt)
    if stmt.tag == "alloc" then table.insert(locals, stmt.buffer) end
  end)
  local facts = effects.of(all)
  for _, name in ipairs(facts.free) do
    if name.space == "local" and facts.written[name] then why = "it changes the fixed array " .. name.name end
  end
  if #facts.free > limits.names then return "it has too many arguments" end
  return why or bytes_of(locals) > limits.local_bytes and "its local arrays are too large" or nil
end

-- ---- What the host can work out beforehand ----

---@class ResidentLoop
---@field kernel string
---@field varying table<Var|Buffer, boolean>
---@field declared table<Var|Buffer, boolean>
---@field definitions Definitions
---@field conditions Expr[] under which no check on the arguments fails, and the fused loops are right
local Resident = {}
Resident.__index = Resident

---An expression in the names that the loop leaves alone, if it can be put so.
---@param expr Expr
---@return Expr?
function Resident:invariant(expr)
  local written_out = effects.written_out(expr, self.definitions)
  local is_unsafe = walk.contains(written_out, function(node) return node.tag == "load" or effects.divides(node) end)
  return not is_unsafe and not effects.mentions(written_out, self.varying) and written_out or nil
end

---Loop unswitching: keeps only the first version of each fused loop, and notes when that is the one to run.
---@param stmts Stmt[]
---@return Stmt[]
function Resident:without_versions(stmts)
  return walk.map_stmts(stmts, function(stmt)
    if not driver.version(stmt) then return nil end
    local condition, is_fixed = effects.written_out(stmt.condition, self.definitions), true
    walk.expr(condition, function(node)
      if node.tag == "address" then
        is_fixed = is_fixed and not self.declared[node[1].buffer]
        return false
      end
      is_fixed = is_fixed and node.tag ~= "load" and not effects.divides(node) and not self.varying[node.var]
    end)
    if not is_fixed then return nil end
    table.insert(self.conditions, condition)
    return stmt.yes
  end)
end

---Takes out the checks that never change, and notes when they would pass.
---@param stmts Stmt[]
---@param guard Expr holds wherever the statements are reached
---@return Stmt[]
function Resident:without_fixed_checks(stmts, guard)
  local result = {}
  for _, stmt in ipairs(stmts) do
    local holds = stmt.tag == "check" and stmt.condition.tag ~= "const" and self:invariant(stmt.condition)
    if stmt.operation == "check_indices" then
      local fit = self:invariant(ir.intrinsic("indices_fit", table.unpack(stmt.operands, 1, 4)))
      ir.append(self.conditions, { fit and ir.either(ir.unary("!", guard), fit) })
      ir.append(result, { not fit and serial_code.device_check(stmt) or nil })
    elseif holds then
      table.insert(self.conditions, ir.either(ir.unary("!", guard), holds))
    elseif stmt.tag == "if" then
      local condition = self:invariant(stmt.condition)
      local yes = self:without_fixed_checks(stmt.yes, ir.both(guard, condition or ir.yes))
      local no = self:without_fixed_checks(stmt.no, guard)
      if #yes + #no > 0 then ir.append(result, ir.with(stmt, { yes = yes, no = no })) end
    else
      ir.append(result, walk.map_stmt(stmt, nil, function(block) return self:without_fixed_checks(block, guard) end))
    end
  end
  return result
end

---Takes out the local arrays that are alike in every turn, and the names that their shapes need. Those are then no
---larger than a resident launch's arrays are meant to be.
---@param stmts Stmt[]
---@param most integer elements
---@return Stmt[] declarations, Stmt[] rest
function Resident:without_fixed_arrays(stmts, most)
  local moved, declarations = {}, {}
  local function move(expr)
    for _, name in ipairs(effects.names(expr)) do
      if self.definitions[name] and not moved[name] then
        moved[name] = true
        move(self.definitions[name])
      end
    end
  end
  walk.stmts(stmts, function(stmt)
    local buffer = stmt.tag == "alloc" and stmt.buffer
    if not (buffer and buffer.array) then return end
    local shape = ir.append({}, buffer.extents, buffer.lows, buffer.strides)
    for _, expr in ipairs(shape) do
      if not self:invariant(expr) then return end
    end
    moved[buffer] = true
    for _, expr in ipairs(shape) do move(expr) end
    for _, extent in ipairs(buffer.extents) do
      table.insert(self.conditions, ir.le(0, self:invariant(extent) --[[@as Expr]]))
    end
    table.insert(self.conditions, ir.le(self:product(buffer.extents) --[[@as Expr]], most))
  end)
  local rest = walk.map_stmts(stmts, function(stmt)
    if not moved[stmt.tag == "let" and stmt.var or stmt.tag == "alloc" and stmt.buffer] then return nil end
    table.insert(declarations, stmt)
    return {}
  end)
  return declarations, rest
end

---@param counts Expr[]
---@return Expr? product as a real, which cannot overflow
function Resident:product(counts)
  local product
  for _, count in ipairs(counts) do
    local known = self:invariant(count)
    if not known then return nil end
    product = product and ir.mul(product, ir.cast(types.f64, known)) or ir.cast(types.f64, known)
  end
  return product
end

---@param list Expr[]
---@return Expr
local function greatest(list)
  local result, seen = nil, {}
  for _, expr in ipairs(list) do
    if not seen[ir.key(expr)] then result = result and ir.call("max", result, expr) or expr end
    seen[ir.key(expr)] = true
  end
  return result or ir.const(types.f64, 1)
end

---Where only the loop's turns or the data will tell, the largest array stands for the work.
---@param launch Launch
---@return Expr?
function Resident:largest_array(launch)
  local sizes = {}
  for _, buffer in ipairs(launch.buffers) do ir.append(sizes, { self:product(buffer.extents) }) end
  return sizes[1] and greatest(sizes)
end

---Adds the conditions that no loop among some statements makes too many turns for one thread.
---@param stmts Stmt[]
---@param outer Expr[] the counts of the loops round them, within the iteration
---@param unknown Expr what stands for turns that the host cannot count
---@param most integer
function Resident:limit_turns(stmts, outer, unknown, most)
  walk.stmts(stmts, function(loop)
    if not loop.ranges then return true end
    local counts, fixed = ir.append({}, outer, walk.map(loop.ranges, affine.count)), true
    for _, count in ipairs(counts) do fixed = fixed and count.tag == "const" end
    if not fixed then table.insert(self.conditions, ir.le(self:product(counts) or unknown, most)) end
    self:limit_turns(loop.body, counts, unknown, most)
    return false
  end)
end

---The iterations of the largest loop. One whose threads would each have much to do adds a condition.
---@param launches Launch[]
---@param limits ResidentLimits
---@return Expr?
function Resident:width(launches, limits)
  local widths, one = {}, ir.const(types.f64, 1)
  for _, launch in ipairs(launches) do
    local loop = launch.kind == "forall" and launch.body[1] or { ranges = {}, body = launch.body }
    local known = #loop.ranges == 0 and one or self:product(walk.map(loop.ranges, affine.count))
    local largest = self:largest_array(launch) or known
    if not largest then return nil end
    table.insert(widths, known or largest)
    self:limit_turns(loop.body, {}, known and ir.div(largest, ir.add(known, one)) or largest, limits.inner)
  end
  return greatest(widths)
end

-- ---- The launch ----

---A launch whose ranges are in the order of the layouts, and in terms of the host's names where they can be.
---@param stmt Stmt
---@return Stmt?
function Resident:normal_launch(stmt)
  if stmt.tag == "check" then return ir.with(stmt, { message = self.kernel .. ": " .. stmt.message }) end
  if not stmt.launch or stmt.launch.kind ~= "forall" then return nil end
  local loop = stmt.launch.body[1]
  loop = walk.map_stmt(loop, function(bound) return self:invariant(bound) or bound end)
  return outline.launch(stmt.launch, { reorder.apply(loop, reorder.by_layout(loop)) })
end

---@param stmts Stmt[]
---@param teams Expr
---@param members integer
---@return Stmt league, integer barriers
local function as_league(stmts, teams, members)
  local size, index, member = ir.var("teams"), ir.var("team"), ir.var("member")
  local group = {
    origin = "league", unit = "thread", index = { ir.add(ir.mul(index, members), member) },
    size = { ir.mul(size, members) },
  }
  local waits, barriers = grid_barriers(stmts, effects.of(opened(stmts))), 0
  local body = walk.map_stmts(stmts, function(stmt)
    local launch = stmt.launch
    if not launch then return nil end
    local own = { waits[launch] and ir.stmt("barrier", { scope = "league" }) or nil }
    barriers = barriers + #own + (#(launch.body[1].carries or {}) > 0 and launch.kind == "forall" and 1 or 0)
    if launch.kind == "forall" then return ir.append(own, ir.with(launch.body[1], { group = group })) end
    if not writes_arrays(launch.body) then return ir.append(own, launch.body) end
    local once = ir.loop({ ir.range(ir.var("once"), 0, 1) }, launch.body)
    return ir.append(own, ir.with(once, { independent = true, group = group }))
  end)
  local league = ir.stmt("league", {
    size = size, index = index, member = member, count = teams, team = { size = { members }, members = members },
    body = (walk.clone(body)),
  })
  return league, barriers
end

---@class Residence
---@field stmts Stmt[] both versions
---@field number string of the resident launch
---@field barriers integer

---@param loop Stmt a serial loop of the driver, or a block
---@param limits ResidentLimits
---@return Residence?, string? why not
local function versions_of(loop, limits)
  local first, all = outline.launches({ loop })[1], opened { loop }
  local facts = effects.of(all)
  local self = setmetatable({
    kernel = first.kernel, conditions = {}, definitions = effects.definitions(all), declared = facts.declared,
    varying = setmetatable(ir.with(facts.declared), { __index = facts.written }),
  }, Resident)
  local arrays, stmts = self:without_fixed_arrays(self:without_versions { loop }, limits.iterations * limits.inner)
  stmts = self:without_fixed_checks(stmts, ir.yes)
  local why = obstacle(stmts, limits)
  if why then return nil, why end
  local iterations = self:width(outline.launches(stmts), limits)
  if not iterations then return nil, "the size of its loops is not known beforehand" end

  local before = {}
  local width = ir.named(before, "iterations", iterations)
  local suits, seen = ir.le(width, limits.iterations), {}
  for _, condition in ipairs(self.conditions) do
    if not seen[ir.key(condition)] then suits = ir.both(suits, condition) end
    seen[ir.key(condition)] = true
  end
  local flags, body, exits = contain_exits(walk.map_stmts(stmts, function(stmt) return self:normal_launch(stmt) end))
  local teams = ir.let(ir.var("teams"), ir.ceil_div(ir.cast(types.i64, width), limits.threads))
  local league, barriers = as_league(body, ir.expr(teams.var), limits.threads)
  local fields = {
    kind = "resident", number = first.number .. "_resident", kernel = first.kernel, loc = loop.loc or first.loc,
  }
  local resident = ir.append({ teams }, arrays, flags, outline.launch(fields, { league }), exits)
  local versions = ir.when(ir.both(suits, ir.intrinsic("can_reside")), resident, { loop })
  return { stmts = ir.append(before, versions), number = fields.number, barriers = barriers }
end

---Which code to make resident.
---@class ResidentChoice
---@field loop? fun(loop: Stmt): boolean serial loops, of which the outermost is taken
---@field stretch? fun(launch: Stmt): boolean launches in straight code, from one that gives a value on

---@param stmts Stmt[] a driver
---@param choice ResidentChoice
---@param limits ResidentLimits
---@param report fun(code: Stmt, residence: Residence?, why: string?)
---@return Stmt[]
function reside.apply(stmts, choice, limits, report)
  local function replace(code)
    local residence, why = versions_of(code, limits)
    report(code, residence, why)
    return residence and residence.stmts
  end
  local result = {}
  for _, stmt in ipairs(stmts) do
    local has_launches = stmt.tag ~= "launch" and #outline.launches { stmt } > 0
    local is_loop = has_launches and (stmt.tag == "loop" or stmt.tag == "while")
    local replacement = is_loop and choice.loop and choice.loop(stmt) and replace(stmt)
    local is_done = stmt.tag == "if" and stmt.condition[2] and stmt.condition[2].operation == "can_reside"
    if has_launches and not replacement and not is_done then
      stmt = walk.map_stmt(stmt, nil, function(block) return reside.apply(block, choice, limits, report) end)
    end
    ir.append(result, replacement or stmt)
  end
  return choice.stretch and stretches(result, choice.stretch, replace) or result
end

return reside
