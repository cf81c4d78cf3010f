-- Double buffering: within a serial loop, a swap exchanges the pointers and strides of its arrays, and not their
-- elements. After the loop, each array that is still needed gets its elements back into its own memory.
local contain_exits = require("heddle.transform.scalar.contain_exits")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local place = require("heddle.transform.kernel.place")
local structs = require("heddle.ir.structs")
local swaps = require("heddle.analysis.swaps")
local walk = require("heddle.ir.walk")

---An array's first element, and then its strides.
---@alias Whereabouts Expr[]

---@class Rotated
---@field array Array
---@field shape Array the array with the strides that it has now
---@field now Whereabouts of variables, but for the strides that are one constant throughout its class
---@field home Whereabouts

---@class Rotation
---@field of table<Array, Rotated>
---@field classes Rotated[][]
---@field shared Expr two of the caller's arrays are one view, so each must stay where it is

---@param stmt Stmt
---@return Stmt?
local function swap_in(stmt)
  local body = stmt.launch and stmt.launch.body
  return body and #body == 1 and body[1].swaps and body[1] or nil
end

---Whether two buffers lie alike within the elements of arrays that are reached in no other way.
---@param a Buffer
---@param b Buffer
---@return boolean
local function are_alike(a, b)
  if not (a.array and b.array) or a.inner or b.inner then return false end
  for _, buffer in ipairs(ir.append({}, a.array.buffers, b.array.buffers)) do
    if buffer.flat then return false end
  end
  return a.byte_offset == b.byte_offset and a.array.element_bytes == b.array.element_bytes
    and #a.array.strides == #b.array.strides and #a.array.buffers == #b.array.buffers
end

---The swaps that a statement repeats, of arrays that are declared outside it.
---@param stmt Stmt
---@return Stmt[] launches
local function repeated_swaps(stmt)
  local found, declared = {}, nil
  walk.stmts({ stmt }, function(loop)
    if loop.tag ~= "loop" and loop.tag ~= "while" then return true end
    walk.stmts(loop.body, function(inner)
      local fits = swap_in(inner) ~= nil
      for _, pair in ipairs(fits and swaps.pairs(inner.launch.body[1]) or {}) do
        declared = declared or effects.of({ stmt }).declared
        fits = fits and are_alike(pair[1], pair[2]) and not declared[pair[1]] and not declared[pair[2]]
      end
      found[#found + 1] = fits and inner or nil
    end)
    return false
  end)
  return found
end

---@param array Array
---@param class Buffer[]
---@param stmts Stmt[] gets the declarations
---@return Rotated
local function track(array, class, stmts)
  local function declare(name, value)
    table.insert(stmts, ir.let(ir.var(array.name .. name, value.type), value))
    return ir.expr(stmts[#stmts].var)
  end
  local home = { declare("_home", ir.first_element(array.buffers[1])) }
  local now = { declare("_now", home[1]) }
  for dimension, stride in ipairs(array.strides) do
    local is_common = stride.tag == "const"
    for _, other in ipairs(class) do
      is_common = is_common and ir.key(other.array.strides[dimension]) == ir.key(stride)
    end
    home[dimension + 1] = stride.var and declare("_home_stride", stride) or stride
    now[dimension + 1] = (is_common or stride.var) and stride or declare("_stride" .. dimension - 1, stride)
  end
  local shape = ir.with(array, { strides = { table.unpack(now, 2) } })
  return { array = array, shape = shape, now = now, home = home }
end

---@param class Rotated[]
---@param touched (Var|Buffer)[] by the kernel
---@return Expr
local function has_twin(class, touched)
  local found = ir.no
  for _, member in ipairs(class) do
    for _, buffer in ipairs(touched) do
      ---@cast buffer Buffer
      local is_partner = #class == 2 and (buffer.array == class[1].array or buffer.array == class[2].array)
      if buffer.array and not buffer.inner and not is_partner and buffer.array ~= member.array
        and (member.array.twins or {})[buffer.array] then
        found = ir.either(found, ir.eq(structs.past(member.home[1], buffer.byte_offset), ir.first_element(buffer)))
      end
    end
  end
  return found
end

---@param launches Stmt[]
---@param touched (Var|Buffer)[]
---@param stmts Stmt[] gets the declarations
---@return Rotation
local function start(launches, touched, stmts)
  local rotation = { of = {}, classes = {}, shared = ir.no }
  for _, class in ipairs((swaps.classes(walk.map(launches, swap_in)))) do
    if class[1] == class[1].array.buffers[1] then
      local members = walk.map(class, function(buffer)
        rotation.of[buffer.array] = track(buffer.array, class, stmts)
        return rotation.of[buffer.array]
      end)
      table.insert(rotation.classes, members)
      rotation.shared = ir.either(rotation.shared, has_twin(members, touched))
    end
  end
  rotation.shared = ir.named(stmts, "has_twins", rotation.shared)
  return rotation
end

---@param buffer Buffer
---@param shape Array
---@param first Expr
---@param stmts Stmt[] gets the declaration
---@return Buffer
local function view(buffer, shape, first, stmts)
  local seen = place.within(buffer, shape, buffer)
  -- An argument stays itself, for the sake of what may alias it.
  if not shape.is_local then seen.array = buffer.array end
  table.insert(stmts, ir.stmt("view", { buffer = seen, address = structs.past(first, buffer.byte_offset) }))
  return seen
end

---A launch, on the memory that its arrays have now.
---@param stmt Stmt
---@param rotation Rotation
---@return Stmt[]
local function redirected(stmt, rotation)
  local stmts, views = {}, {}
  for _, name in ipairs(effects.of(stmt.launch.body).free) do
    local member = rotation.of[name.array]
    views[name] = member and view(name --[[@as Buffer]], member.shape, member.now[1], stmts)
  end
  if not stmts[1] then return { stmt } end
  local body = walk.clone(stmt.launch.body, views)
  return ir.append(stmts, ir.with(stmt, { launch = ir.with(stmt.launch, { body = body }) }))
end

---@param to Whereabouts
---@param from Whereabouts
---@return Stmt[]
local function moved(to, from)
  local stmts = {}
  for position, target in ipairs(to) do stmts[#stmts + 1] = target.var and ir.set(target, from[position]) or nil end
  return stmts
end

---@param loop Stmt
---@param rotation Rotation
---@return Stmt[]
local function exchanged_pointers(loop, rotation)
  local stmts = {}
  for _, pair in ipairs(swaps.pairs(loop)) do
    if pair[1] == pair[1].array.buffers[1] then
      local a, b = rotation.of[pair[1].array].now, rotation.of[pair[2].array].now
      local held = walk.map(a, function(expr)
        if not expr.var then return expr end
        table.insert(stmts, ir.let(ir.var("held", expr.type), expr))
        return ir.expr(stmts[#stmts].var)
      end)
      ir.append(stmts, moved(a, b), moved(b, held))
    end
  end
  return stmts
end

---A launch that brings an array's elements home. It exchanges them, unless those that are there are not needed.
---@param member Rotated
---@param is_copy boolean
---@param launch Launch what it starts from
---@return Stmt[]
local function homeward(member, is_copy, launch)
  local array, stmts, body = member.array, {}, {}
  local function ranges_of(owner, first)
    local ranges = {}
    for dimension = first, #owner.extents do
      local lo = owner.lows[dimension]
      table.insert(ranges, ir.range(ir.var("e"), lo, ir.add(lo, owner.extents[dimension])))
    end
    return ranges
  end
  local outer = ranges_of(array, 1)
  local own = ir.with(array, { is_local = true, twins = {}, strides = { table.unpack(member.home, 2) } })
  for _, buffer in ipairs(array.buffers) do
    local inner, held = ranges_of(buffer, #outer + 1), ir.var("held", buffer.element)
    local indices = walk.map(ir.append({}, outer, inner), function(range) return range.var end)
    local away = ir.load(view(buffer, member.shape, member.now[1], stmts), indices)
    local home = ir.load(view(buffer, own, member.home[1], stmts), indices)
    local moves = is_copy and { ir.set(home, away) } or { ir.let(held, home), ir.set(home, away), ir.set(away, held) }
    ir.append(body, inner[1] and ir.loop(inner, moves) or moves)
  end
  launch = ir.with(launch, { body = { ir.loop(outer, body, { independent = true, loc = launch.loc }) } })
  return ir.append(stmts, ir.stmt("launch", { launch = launch, loc = launch.loc }))
end

---@param rotation Rotation
---@param is_needed fun(array: Array): boolean
---@param like Launch
---@return Stmt[]
local function finish(rotation, is_needed, like)
  local stmts, count = {}, 0
  for _, class in ipairs(rotation.classes) do
    local needed = {}
    for _, member in ipairs(class) do needed[#needed + 1] = is_needed(member.array) and member or nil end
    -- Once all the others are home, so is the last.
    for position = 1, math.min(#needed, #class - 1) do
      local member = needed[position]
      count = count + 1
      local back = homeward(member, position == #needed, ir.with(like, { number = like.number .. "_back" .. count }))
      for later = position + 1, #needed do
        local other = needed[later].now
        ir.append(back, ir.when(ir.eq(other[1], member.home[1]), moved(other, member.now)))
      end
      ir.append(stmts, ir.when(ir.binary("!=", member.now[1], member.home[1]), back))
    end
    for _, member in ipairs(needed) do
      ir.append(stmts, moved({ ir.expr(0), table.unpack(member.now, 2) }, member.home))
    end
  end
  return stmts
end

---The names that some statements of a driver touch, within their launches too.
---@param stmts Stmt[]
---@return Effects
local function effects_within(stmts)
  return effects.of(walk.map_stmts(stmts, function(stmt) return stmt.launch and stmt.launch.body end))
end

---@param stmts Stmt[]
---@param position integer of the statement that repeats the swaps
---@param launches Stmt[]
---@param touched (Var|Buffer)[]
---@return Stmt[]
local function rotated(stmts, position, launches, touched)
  local result, is_dead = {}, {}
  local rotation, is_rotated = start(launches, touched, result), {}
  for _, launch in ipairs(launches) do is_rotated[launch.launch] = true end
  local flags, body, exits = contain_exits(walk.map_stmts({ stmts[position] }, function(stmt)
    if not is_rotated[stmt.launch] then return stmt.launch and redirected(stmt, rotation) end
    local pointers = exchanged_pointers(stmt.launch.body[1], rotation)
    return rotation.shared.value == false and pointers or ir.when(rotation.shared, redirected(stmt, rotation), pointers)
  end))
  for _, stmt in ipairs(stmts) do
    if stmt.tag == "alloc" and stmt.buffer.array then is_dead[stmt.buffer.array] = true end
  end
  for _, name in ipairs(effects_within(table.move(stmts, position + 1, #stmts, 1, {})).free) do
    if name.array then is_dead[name.array] = nil end
  end
  local back = finish(rotation, function(array) return not is_dead[array] end, launches[1].launch)
  return ir.append(result, flags, body, back, exits)
end

---@param driver Stmt[]
---@return Stmt[]
return function(driver)
  if not walk.find(driver, swap_in) then return driver end
  local touched = effects_within(driver).free
  local function block(stmts)
    local result = {}
    for position, stmt in ipairs(stmts) do
      local launches = repeated_swaps(stmt)
      ir.append(result, launches[1] and rotated(stmts, position, launches, touched) or walk.map_stmt(stmt, nil, block))
    end
    return result
  end
  return block(driver)
end
