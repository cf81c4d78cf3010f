-- Places the local arrays of serial code. One that is large, sized at run time, or the work of a parallel loop, a swap
-- or a sort goes to the queue's memory, and becomes an Array of its own that every later step treats like an argument.
-- The others stay on the driver's stack.
local affine = require("heddle.analysis.affine")
local carry = require("heddle.ir.carry")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local swaps = require("heddle.analysis.swaps")
local walk = require("heddle.ir.walk")

-- The most bytes on the stack, and the most iterations of a parallel loop that may as well run on one thread.
local STACK_BYTES, FEW = 16 << 10, 256

local place = {}

---@param buffer Buffer
---@return boolean
function place.fits_stack(buffer)
  local span = ir.integer(ir.span(buffer))
  return span ~= nil and span * buffer.element.bytes <= STACK_BYTES
end

---@param stmts Stmt[]
---@return number iterations infinite when they are not known
function place.iterations(stmts)
  local total = 0.0
  walk.stmts(stmts, function(stmt)
    if stmt.tag ~= "loop" and stmt.tag ~= "while" then return true end
    local trips = stmt.ranges and math.max(place.iterations(stmt.body), 1) or math.huge
    for _, range in ipairs(stmt.ranges or {}) do trips = trips * math.max(affine.trips(range) or math.huge, 1) end
    total = total + trips
    return false
  end)
  return total
end

---@param stmt Stmt
---@return boolean
local function is_parallel(stmt)
  return stmt.tag == "league" or not stmt.lanes and (stmt.independent or stmt.carries ~= nil) or false
end

---@class Uses
---@field declared Buffer[] by serial code
---@field needs_queue table<Buffer, boolean>
---@field needs_host table<Buffer, boolean>
---@field swaps Stmt[]

---@param stmt Stmt a parallel statement or a sort
---@param uses Uses
local function note_parallel(stmt, uses)
  local carried = {}
  for _, of in ipairs(stmt.carries or {}) do
    for _, part in ipairs(of.parts) do
      carried[part] = true
      -- A league joins into the queue's memory only by atomics.
      local is_fixed = part.tag == "buffer" and ir.integer(ir.span(part))
      if is_fixed and stmt.tag == "league" and not carry.atomics[of.op] then uses.needs_host[part] = true end
    end
  end
  local facts = effects.of { stmt }
  local is_long = stmt.tag == "league" or place.iterations { stmt } > FEW
  for _, name in ipairs(facts.free) do
    local is_worth = is_long and not carried[name] and not stmt.fill
    if facts.written[name] and (is_worth or stmt.swaps or stmt.tag == "sort") then uses.needs_queue[name] = true end
  end
  uses.swaps[#uses.swaps + 1] = stmt.swaps and stmt or nil
end

---@param stmts Stmt[]
---@return Uses
local function survey(stmts)
  local uses = { declared = {}, needs_queue = {}, needs_host = {}, swaps = {} }
  walk.stmts(stmts, function(stmt)
    if stmt.tag == "alloc" then
      table.insert(uses.declared, stmt.buffer)
      uses.needs_queue[stmt.buffer] = not place.fits_stack(stmt.buffer)
    elseif stmt.tag == "store" and stmt.place.buffer.space == "host" then
      for _, name in ipairs(effects.names(stmt.value)) do uses.needs_host[name] = true end
    elseif stmt.tag == "sort" or is_parallel(stmt) then
      note_parallel(stmt, uses)
      return false
    end
  end)
  walk.stmts(stmts, function(stmt)
    if stmt.place and stmt.tag ~= "store" then uses.needs_queue[stmt.place.buffer] = true end
  end)
  return uses
end

---An Array with no buffers yet, whose strides that are not constants have names of their own.
---@param buffer Buffer
---@param rank integer
---@param element_bytes integer
---@return Array array, Stmt[] lets
function place.new_array(buffer, rank, element_bytes)
  local is_left = rank > 1 and ir.key(buffer.strides[1]) ~= ir.key(buffer.strides[2])
    and ir.key(buffer.strides[2]) == ir.key(ir.mul(buffer.strides[1], buffer.extents[1]))
  local array = {
    name = buffer.name, is_local = true, buffers = {}, twins = {}, strides = {}, loc = buffer.loc,
    extents = table.move(buffer.extents, 1, rank, 1, {}), lows = table.move(buffer.lows, 1, rank, 1, {}),
    element_bytes = element_bytes, declaration = { layout = is_left and "left" or "right", element = buffer.element },
  }
  local lets, stride = {}, ir.expr(1)
  for step = 1, rank do
    local dimension = is_left and step or rank + 1 - step
    if stride.tag ~= "const" then
      table.insert(lets, ir.let(ir.var(("%s_stride%d"):format(buffer.name, dimension - 1)), stride))
      stride = ir.expr(lets[#lets].var)
    end
    array.strides[dimension], stride = stride, ir.mul(stride, buffer.extents[dimension])
  end
  return array, lets
end

---A buffer as a part of an array.
---@param buffer Buffer
---@param array Array
---@param like Buffer it gives the place within an element
---@return Buffer
function place.within(buffer, array, like)
  local strides = walk.map(like.strides, function(stride, dimension)
    local outer = array.strides[dimension]
    return outer and ir.mul(outer, array.element_bytes // buffer.element.bytes) or stride
  end)
  return ir.with(buffer, { space = "argument", array = array, strides = strides, byte_offset = like.byte_offset })
end

---@class Placement
---@field moved table<Buffer, Buffer>
---@field lets table<Buffer, Stmt[]> what goes before a buffer's `alloc`

---Gives buffers their arrays. Those of a record that is swapped with an argument share one, laid out alike.
---@param uses Uses
---@return Placement
local function decide(uses)
  local moved, lets, class_of, array = {}, {}, select(2, swaps.classes(uses.swaps)), nil
  for _, buffer in ipairs(uses.declared) do
    local partner
    for _, other in ipairs(class_of[buffer] or {}) do partner = partner or other.array and not other.inner and other end
    if uses.needs_queue[buffer] and not uses.needs_host[buffer] then
      if not partner then
        array, lets[buffer] = place.new_array(buffer, #buffer.extents, buffer.element.bytes)
      elseif partner.byte_offset == 0 or not array then
        array, lets[buffer] = place.new_array(buffer, #partner.array.extents, partner.array.element_bytes)
      end
      moved[buffer] = place.within(buffer, array, partner or ir.with(buffer, { byte_offset = 0 }))
      table.insert(array.buffers, moved[buffer])
    end
  end
  return { moved = moved, lets = lets }
end

---Whether a buffer's shape is made of sizes that need no check, and that a loop does not declare.
---@param buffer Buffer
---@param declared table<Var|Buffer, boolean>
---@return boolean
local function is_invariant(buffer, declared)
  for _, extent in ipairs(buffer.extents) do
    if extent.tag ~= "const" and not (extent.var and extent.var.is_extent) then return false end
  end
  for _, expr in ipairs(ir.append({}, buffer.extents, buffer.lows)) do
    if effects.mentions(expr, declared) then return false end
  end
  return true
end

---Declares swapped arrays ahead of a serial loop, so that it can exchange their pointers from turn to turn.
---@param stmts Stmt[]
---@param is_swapped table<Buffer, any>
---@return Stmt[]
local function hoisted(stmts, is_swapped)
  return walk.map_stmts(stmts, function(loop)
    if loop.tag ~= "loop" and loop.tag ~= "while" or is_parallel(loop) or loop.lanes then return nil end
    local allocs, declared = {}, nil
    local body = walk.map_stmts(loop.body, function(stmt)
      if stmt.tag ~= "alloc" or not is_swapped[stmt.buffer] then return nil end
      declared = declared or effects.of({ loop }).declared
      if not is_invariant(stmt.buffer, declared) then return nil end
      table.insert(allocs, stmt)
      return {}
    end)
    return allocs[1] and ir.append(allocs, ir.with(loop, { body = body }))
  end)
end

---@param stmts Stmt[]
---@return Stmt[]
function place.arrays(stmts)
  local uses = survey(stmts)
  if uses.swaps[1] then
    stmts = hoisted(stmts, select(2, swaps.classes(uses.swaps)))
    uses = survey(stmts)
  end
  local placement = decide(uses)
  local moved = placement.moved
  if not next(moved) then return stmts end
  local function on_value(expr) return walk.substitute(expr, moved) end
  return walk.map_stmts(stmts, function(stmt)
    if stmt.tag == "alloc" and moved[stmt.buffer] then
      return ir.append({}, placement.lets[stmt.buffer] or {}, ir.with(stmt, { buffer = moved[stmt.buffer] }))
    end
    local copy = walk.map_stmt(stmt, on_value)
    copy.carries = stmt.carries and walk.map(stmt.carries, function(of) return walk.clone_carry(of, moved) end)
    return copy
  end)
end

return place
