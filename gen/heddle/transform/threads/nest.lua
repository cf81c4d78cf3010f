-- A nest in the form that threads take it, and the facts about it that steps, heuristics and lowering all need.
local accesses = require("heddle.analysis.accesses")
local accumulate = require("heddle.transform.loop.accumulate")
local affine = require("heddle.analysis.affine")
local convert_merges = require("heddle.transform.scalar.merges")
local effects = require("heddle.ir.effects")
local hoist_invariants = require("heddle.transform.loop.invariants")
local host = require("heddle.analysis.host")
local ir = require("heddle.ir")
local privatise = require("heddle.transform.loop.privatise")
local reorder = require("heddle.transform.loop.reorder")
local select_elements = require("heddle.transform.scalar.select_elements")
local simplify = require("heddle.transform.scalar.simplify")
local simt = require("heddle.ir.simt")
local sink_stores = require("heddle.transform.scalar.sink_stores")
local split = require("heddle.transform.loop.split")
local unroll = require("heddle.transform.loop.unroll")
local walk = require("heddle.ir.walk")

local nests = {}

---Stands for a size that only the call tells.
nests.VAST = 1 << 40

---A launch's statement as its first step gets it: a forall is merged with those that it holds, and keeps its sums in
---variables.
---@param stmt Stmt
---@return Stmt
function nests.normal(stmt)
  if stmt.tag == "loop" then
    stmt = accumulate(stmt)
    if stmt.independent then stmt = reorder.with_counts_free(reorder.with_atomics_free(stmt)) end
    -- nvcc writes a math function out first, and then cannot move its branches.
    stmt = ir.with(stmt, { body = hoist_invariants(stmt.body, true) })
    -- An inner loop's step may be multiplied by the threads that share it.
    stmt = ir.with(stmt, { body = walk.map_stmts(stmt.body, function(inner)
      return inner.independent and split.counted(inner, function(range) return not affine.has_small_step(range) end)
    end) })
  end
  return ir.with(stmt, { body = sink_stores(convert_merges(simplify(stmt.body))) })
end

---Whether a loop has at most `trips` indices in each range, and no part in a team's work.
---@param loop Stmt
---@param trips integer
---@return boolean
function nests.is_short(loop, trips)
  for _, range in ipairs(loop.ranges) do
    if (affine.trips(range) or math.huge) > trips then return false end
  end
  return not walk.find(loop.body, function(stmt) return stmt.group or stmt.scope end)
end

---Whether some statements have local arrays, of few bytes in all, and whether a subscript of one is then data.
---@param stmts Stmt[]
---@param most_bytes integer
---@return boolean are_small, boolean? by_data
local function small_arrays(stmts, most_bytes)
  local arrays, is_own, indices, found = {}, {}, {}, false
  walk.stmts(stmts, function(stmt)
    if stmt.tag == "alloc" and stmt.buffer.space == "local" then
      is_own[stmt.buffer], arrays[#arrays + 1] = true, stmt.buffer
    end
    for _, range in ipairs(stmt.ranges or {}) do indices[range.var] = true end
  end)
  if #arrays == 0 or nests.bytes(arrays) > most_bytes then return false end
  local definitions = effects.definitions(stmts)
  walk.exprs(stmts, function(expr)
    for _, subscript in ipairs(is_own[expr.buffer] and expr or {}) do
      for _, name in ipairs(effects.names(effects.written_out(subscript, definitions))) do
        found = found or not indices[name]
      end
    end
  end)
  return true, found
end

---Whether some statements store to neighbouring elements of an argument.
---@param stmts Stmt[]
---@return boolean
local function stores_runs(stmts)
  local seen = {}
  for _, access in ipairs(accesses.of(stmts)) do
    local place = access.place
    if access.write and place.buffer.space == "argument" then
      local form = affine.offset(place)
      local row = place.buffer.id .. ":" .. affine.key(form) .. "+"
      if seen[row .. form.constant - 1] then return true end
      seen[row .. form.constant] = true
    end
  end
  return false
end

---Gives spans their full versions, and writes out short loops. It goes further where that keeps a local array in
---registers which nvcc would leave in memory, or where an iteration takes a small block of an array through one.
---@param stmts Stmt[]
---@param trips integer the most that such a loop has in a range
---@param limits { operations: integer, register_operations: integer, register_bytes: integer, selected: integer }
---@return Stmt[]
function nests.unrolled(stmts, trips, limits)
  local function is_short(loop) return nests.is_short(loop, trips) end
  stmts = unroll.whiles(stmts, trips, limits.operations) or stmts
  stmts = simplify(unroll.small(simplify(split.spans(stmts)), limits.operations, is_short))
  -- The bounds of a triangular loop become constants only once the loop round it is written out.
  if walk.find(stmts, function(stmt) return stmt.tag == "loop" and is_short(stmt) end) then
    local again = unroll.small(stmts, limits.operations, is_short)
    if unroll.size(again) <= limits.operations then stmts = simplify(again) end
  end
  local are_small, by_data = small_arrays(stmts, limits.register_bytes)
  if by_data or are_small and stores_runs(stmts) then
    local further, size = stmts, 0
    while size ~= unroll.size(further) and unroll.size(further) <= limits.register_operations do
      size = unroll.size(further)
      further = simplify(unroll.small(further, limits.register_operations, is_short))
    end
    if by_data then
      local selected = unroll.size(further) <= limits.register_operations and select_elements(further, limits.selected)
      if selected then stmts = simplify(selected) end
    elseif nests.is_simple(further, limits.register_operations) then
      stmts = further
    end
  end
  return sink_stores(stmts)
end

---@generic T: table
---@param list T
---@return T
function nests.reversed(list)
  return walk.map(list, function(_, position) return list[#list + 1 - position] end)
end

---@param stmt Stmt
---@return boolean
function nests.opens_inner_array(stmt)
  return stmt.tag == "view" and stmt.buffer.inner and true or false
end

---The names that pick the inner arrays which some statements open. Those lie anywhere in memory.
---@param stmts Stmt[]
---@return table<Var|Buffer, boolean>
local function picking_inner_arrays(stmts)
  local opened, names = {}, {}
  walk.stmts(stmts, function(stmt)
    if nests.opens_inner_array(stmt) then opened[stmt.buffer.array] = true end
  end)
  for _, access in ipairs(next(opened) and accesses.of(stmts) or {}) do
    local buffer = access.place.buffer
    for _, name in ipairs(opened[buffer.array] and not buffer.inner and effects.names(access.place) or {}) do
      names[name] = true
    end
  end
  return names
end

---The positions of a loop's ranges, from the one that moves least through memory.
---@param loop Stmt
---@return integer[]
function nests.fastest_first(loop)
  local jumps, order, last = picking_inner_arrays(loop.body), {}, {}
  for _, position in ipairs(nests.reversed(reorder.by_layout(loop))) do
    table.insert(jumps[loop.ranges[position].var] and last or order, position)
  end
  return table.move(last, 1, #last, #order + 1, order)
end

---@param loop Stmt
---@param order integer[]
---@return Range[]
function nests.ranges(loop, order)
  return walk.map(order, function(position) return loop.ranges[position] end)
end

---Whether copies of a body are worth making: it is short, and has neither loops nor jumps.
---@param body Stmt[]
---@param most number operations
---@return boolean
function nests.is_simple(body, most)
  return unroll.size(body) <= most and not walk.find(body, function(stmt) return stmt.body end)
end

---Whether each turn of a loop holds one of unknown length, and so is worth a thread by itself.
---@param loop Stmt
---@return boolean
function nests.has_long_turns(loop)
  return walk.find(loop.body, function(stmt)
    return stmt.tag == "while" or stmt.ranges and not affine.trips(stmt.ranges[#stmt.ranges])
  end) ~= nil
end

local cheap_calls = { madd = true, min = true, max = true, abs = true, fma = true }

---Whether code needs few registers beyond its values: it has no fixed arrays, and nothing that nvcc makes a routine of.
---Such a kernel is told to fit in 64, which it can; left alone, nvcc aims at 32 by issuing loads one at a time.
---@param stmts Stmt[]
---@return boolean
function nests.is_light(stmts)
  local light = not walk.find(stmts, function(stmt) return stmt.tag == "alloc" and stmt.buffer.space == "local" end)
  walk.exprs(stmts, function(expr)
    local divides = expr.op == "/" and expr.type.class == "float" or effects.divides(expr)
    light = light and not divides and (expr.tag ~= "call" or cheap_calls[expr.name] or false)
  end)
  return light
end

---The accesses to arguments that move by one scalar when a range's index does: stores first.
---@param body Stmt[]
---@param range Range
---@return LoopAccess[]
function nests.along(body, range)
  local found, definitions = {}, effects.definitions(body)
  for _, access in ipairs(ir.integer(range.step) == 1 and accesses.of(body) or {}) do
    local place = access.place
    local offset = affine.offset(place, definitions)
    if place.buffer.space == "argument" and not access.conditional and affine.factor(offset, range.var) == 1 then
      table.insert(found, access.write and 1 or #found + 1, access)
    end
  end
  return found
end

---How many iterations along a range make its widest elements fill 16 bytes.
---@param body Stmt[]
---@param range Range
---@return integer
function nests.lanes(body, range)
  local widest = 0
  for _, access in ipairs(nests.along(body, range)) do widest = math.max(widest, access.place.type.bytes) end
  return widest == 0 and 1 or simt.WIDE_BYTES // widest
end

---What the index of a thread's first lane grows by, from one thread to the next, as far as that is a constant.
---@param range Range
---@param lanes integer
---@return integer
function nests.pitch(range, lanes)
  return affine.has_small_step(range) and lanes * (ir.integer(range.step) or 1) or lanes
end

---The subscript by which the main access of a body runs along a range, less the low bound of its dimension.
---@param body Stmt[]
---@param range Range
---@return Affine?
local function main_position(body, range)
  local access = nests.along(body, range)[1]
  for dimension, subscript in ipairs(access and access.place or {}) do
    local buffer = access.place.buffer
    local form = affine.of(ir.sub(subscript, buffer.lows[dimension]), effects.definitions(body))
    if ir.integer(buffer.strides[dimension]) == 1 and affine.factor(form, range.var) == 1 then return form end
  end
end

---The constant that the main access of a body adds to a range's index.
---@param body Stmt[]
---@param range Range
---@return integer
function nests.shift(body, range)
  return (main_position(body, range) or affine.zero).constant
end

---How many indices early a range should start for its main access to start at a multiple of `width`.
---@param launch Launch
---@param body Stmt[]
---@param range Range
---@param width integer
---@return Expr lead, integer shift
function nests.lead(launch, body, range, width)
  local position = main_position(body, range)
  local first = position and affine.normal(walk.substitute(affine.expr(position), { [range.var] = range.lo }))
  if not (position and first and host.knows(launch, first)) then return ir.expr(0), 0 end
  return ir.call("mod", first, width), position.constant
end

---The most that some parts take as one struct, padding included.
---@param parts (Var|Buffer)[]
---@return integer
function nests.bytes(parts)
  local bytes, widest = 0, 1
  for _, part in ipairs(parts) do
    local size = (part.type or part.element).bytes
    local scalars = part.tag == "var" and 1 or ir.integer(ir.span(part --[[@as Buffer]])) or nests.VAST
    bytes, widest = (bytes + size - 1) // size * size + size * scalars, math.max(widest, size)
  end
  return (bytes + widest - 1) // widest * widest
end

---@param loop Stmt
---@return integer
function nests.carried_bytes(loop)
  return nests.bytes(privatise.parts(loop.carries))
end

---The lanes that a team takes up.
---@param team Team
---@return integer
function nests.team_width(team)
  local width = 1
  while width < team.members do width = 2 * width end
  return team.members > simt.WARP and team.members or width
end

---@param stmts Stmt[] of a league
---@return Buffer[]
function nests.scratch(stmts)
  local buffers = {}
  walk.stmts(stmts, function(stmt)
    if stmt.tag == "alloc" and stmt.buffer.space == "scratch" then table.insert(buffers, stmt.buffer) end
  end)
  return buffers
end

---Whether the order of a loop's iterations may show in the bits of what it reduces.
---@param loop Stmt
---@return boolean
function nests.rounds_by_order(loop)
  for _, of in ipairs(loop.carries or {}) do
    for _, part in ipairs(of.op ~= "min" and of.op ~= "max" and of.parts or {}) do
      if (part.type or part.element).class == "float" then return true end
    end
  end
  return false
end

---@param ranges Range[]
---@return string
function nests.names(ranges)
  return table.concat(walk.map(ranges, function(range) return range.var.name end), ", ")
end

return nests
