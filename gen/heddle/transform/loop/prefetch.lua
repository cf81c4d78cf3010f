-- Asks for cache lines ahead of their use, where the hardware would not foresee them or would fall behind.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local unroll = require("heddle.transform.loop.unroll")
local variation = require("heddle.analysis.variation")
local walk = require("heddle.ir.walk")

local prefetch = {}

---Whether the call moves more than the caches hold.
prefetch.large = ir.intrinsic("outgrows_cache")

---Asks for the line that lies `bytes` past an element.
---@param place Expr
---@param bytes Operand
---@return Stmt
function prefetch.past(place, bytes)
  if ir.integer(bytes) == 0 then return ir.perform("prefetch", ir.address(place)) end
  return ir.perform("prefetch_past", ir.address(place), bytes)
end

---The places of arguments that statements always touch, and whose addresses can be worked out anywhere ahead of them.
---@param stmts Stmt[]
---@param or_may? boolean whether those under a condition count too
---@return Expr[]
function prefetch.places(stmts, or_may)
  local declared, places, seen = effects.of(stmts).declared, {}, {}
  for _, access in ipairs(accesses.of(stmts)) do
    local place = access.place
    local known = place.buffer.space == "argument" and (or_may or not access.conditional)
      and effects.known_ahead(place, declared)
    -- The two halves of a complex number share their lines.
    local key = known and place.buffer.array.name .. affine.key(affine.offset(place))
    if key and not seen[key] then seen[key], places[#places + 1] = true, place end
  end
  return places
end

---Asks for all that a place touches over a box of indices, a line at a time, if it runs along one of them.
---@param place Expr
---@param ranges Range[]
---@param machine CpuMachine
---@return Stmt[]
function prefetch.box(place, ranges, machine)
  local across, along = {}, nil
  for _, range in ipairs(ranges) do
    local distance = accesses.distance(place, range.var)
    if distance > 0 and distance <= 2 and not along then
      along = ir.range(range.var, range.lo, range.hi, machine.line_bytes // place.type.bytes // math.floor(distance))
    else
      across[#across + 1] = distance > 0 and range or ir.range(range.var, range.lo, ir.add(range.lo, 1))
    end
  end
  return along and walk.clone { ir.loop(ir.append(across, { along }), { prefetch.past(place, 0) }) } or {}
end

---The first element of the next index's slab, if a place lies in a slab of fixed size that `var` alone picks.
---@param place Expr
---@param var Var
---@param machine CpuMachine
---@return Expr? first
---@return integer bytes
local function next_slab(place, var, machine)
  local bytes = 0
  local first = ir.load(place.buffer, walk.map(place, function(subscript, dimension)
    if subscript.var ~= var then return place.buffer.lows[dimension] end
    bytes = (ir.integer(place.buffer.strides[dimension]) or 0) * place.type.bytes
    return ir.add(var, 1)
  end))
  local fits = bytes >= machine.prefetch.smallest_slab and bytes <= machine.prefetch.largest_slab
  return fits and first or nil, bytes
end

---In a batch of small problems, asks for as much of the next one's slabs as a step does of the work on this one.
---@param body Stmt[]
---@param var Var the index of the problem
---@param progress { done: Expr, step: integer, total: integer }
---@param machine CpuMachine
---@return Stmt[]
function prefetch.slabs(body, var, progress, machine)
  local stmts, seen = {}, {}
  for _, access in ipairs(accesses.of(body)) do
    local array, first, bytes = access.place.buffer.array, next_slab(access.place, var, machine)
    if array and first and not (seen[array] or first.buffer.inner) then
      seen[array] = true
      local start = bytes % progress.total == 0 and ir.mul(progress.done, bytes // progress.total)
        or ir.div(ir.mul(progress.done, bytes), progress.total)
      local share = math.min(bytes * progress.step // progress.total, machine.prefetch.most_lines * machine.line_bytes)
      for line = 0, share - 1, machine.line_bytes do
        stmts[#stmts + 1] = prefetch.past(first, affine.normal(ir.add(start, line)))
      end
    end
  end
  return stmts
end

---Where each lane has a slab of its own and reads it bit by bit, asks for the same bits of the next step's slabs.
---@param stmts Stmt[]
---@param machine CpuMachine
---@return Stmt[]
function prefetch.after_groups(stmts, machine)
  local result, asked = {}, {}
  local function inside(block) return prefetch.after_groups(block, machine) end
  for _, stmt in ipairs(stmts) do
    result[#result + 1] = (stmt.body or stmt.yes) and walk.map_stmt(stmt, nil, inside) or stmt
    local place = stmt.operation == "load_group" and stmt.operands[1][1] ---@type any
    local lanes = place and stmt.operands[3].type.lanes
    local bytes = place and place.buffer.array and (ir.integer(stmt.operands[2]) or 0) * place.type.bytes or 0
    if bytes >= machine.prefetch.smallest_lane_slab and bytes * lanes <= machine.prefetch.largest_slab then
      local offset = affine.offset(place)
      local line = place.buffer.id .. affine.key(offset) .. offset.constant * place.type.bytes // machine.line_bytes
      for lane = 0, asked[line] and -1 or lanes - 1 do
        result[#result + 1] = prefetch.past(place, (lanes + lane) * bytes)
      end
      asked[line] = true
    end
  end
  return result
end

---Which run of memory an access follows, and how far ahead of the others in it. The neighbours of a stencil follow
---its leading plane; the rows that an inner loop takes in step are runs of their own.
---@param place Expr
---@param var Var
---@param outermost? boolean
---@param most_stride integer
---@return string run, number lead
local function run_of(place, var, outermost, most_stride)
  local keys, lead = { place.buffer.array.name }, 0
  for dimension, subscript in ipairs(place) do
    local form, stride = affine.of(subscript), accesses.likely_stride(place.buffer, dimension)
    local neighbour = stride < most_stride or #form.terms > 0 and (outermost or affine.factor(form, var) ~= 0)
    keys[#keys + 1] = affine.key(form) .. (neighbour and "" or form.constant)
    lead = lead + form.constant * stride
  end
  return table.concat(keys, " "), lead
end

---Whether each step of a loop likely finds a place in a part of memory that no earlier one touched.
---@param place Expr
---@param loop Stmt
---@return boolean
local function is_new(place, loop)
  if not (loop.mapping and loop.mapping.outermost) then
    local own = effects.of({ loop }).declared
    for _, subscript in ipairs(place) do
      for _, term in ipairs(affine.of(subscript).terms) do
        if not effects.mentions(term.atom, own) then return true end
      end
    end
    -- Or the loop itself starts somewhere else each time.
    return loop.ranges[#loop.ranges].lo.tag ~= "const"
  end
  for _, range in ipairs(loop.ranges) do
    if not effects.mentions(place, { [range.var] = true }) then return false end
  end
  return true
end

---Prefetches for the runs of memory that one step of a vector loop reads for the first time. The hardware alone falls
---behind when a step has much else to do.
---@param loop Stmt
---@param indices integer of its last range in a step
---@param machine CpuMachine
---@return Stmt[]
function prefetch.runs(loop, indices, machine)
  local body, range = unroll.small(loop.body, machine.stencil.largest_body), loop.ranges[#loop.ranges]
  local along, declared, leaders, runs = variation(body, range), effects.of(body).declared, {}, {}
  local definitions, most_stride = effects.definitions(body), machine.prefetch.most_stride
  for _, access in ipairs(accesses.of(body)) do
    local place = effects.written_out(access.place, definitions)
    local fresh = place.buffer.space == "argument" and not (access.write or access.conditional)
      and effects.known_ahead(place, declared) and not (place.buffer.inner and (loop.mapping or {}).sunk)
    local stride = fresh and is_new(place, loop) and ir.integer(along:address_stride(place) or ir.yes)
    if stride and stride > 0 and stride < most_stride then
      local run, lead = run_of(place, range.var, loop.mapping and loop.mapping.outermost, most_stride)
      if not leaders[run] then runs[#runs + 1] = run end
      if not leaders[run] or lead > leaders[run].lead then
        leaders[run] = { place = place, lead = lead, stride = stride }
      end
    end
  end
  local stmts = {}
  for _, run in ipairs(#runs <= machine.prefetch.most_runs and runs or {}) do
    local place = leaders[run].place
    local rows, ahead = loop.mapping and loop.mapping.sunk, machine.prefetch.bytes_ahead
    -- Further along a row lie another thread's columns, so a sweep asks for its own in the rows to come.
    if rows and effects.mentions(place, { [rows.var] = true }) then
      local later = ir.add(rows.var, math.max(ir.integer(rows.step) --[[@as integer]], 2))
      place, ahead = walk.substitute(place, { [rows.var] = later }), 0
    end
    for line = 0, indices * leaders[run].stride * place.type.bytes - 1, machine.line_bytes do
      stmts[#stmts + 1] = prefetch.past(place, ahead + line)
    end
  end
  return stmts
end

---How many scalars a place lies past the start of its cache line. With `by_offset` its array is taken to start on one,
---so that the answer, and with it the order of a reduction, does not depend on an address.
---@param place Expr
---@param by_offset boolean
---@param machine CpuMachine
---@return Expr
function prefetch.past_line(place, by_offset, machine)
  if not by_offset then return ir.intrinsic("past_line", ir.address(place)) end
  return ir.binary("&", affine.expr(affine.offset(place)), machine.line_bytes // place.type.bytes - 1)
end

return prefetch
