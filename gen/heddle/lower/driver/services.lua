-- What a driver asks of the runtime for its local arrays, sorts and prints.
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local structs = require("heddle.ir.structs")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local services = {}

local SORT = types.foreign("hd_sort_args")
local KEY_KINDS = { int = "HD_KEY_SIGNED", uint = "HD_KEY_UNSIGNED", float = "HD_KEY_REAL" }

---Takes the memory of each local array from the queue. Arrays whose blocks do not overlap share a slot.
---@param stmts Stmt[]
---@param slot integer the first that is free
---@return Stmt[]
local function with_memory(stmts, slot)
  local result, memory = {}, {}
  for _, stmt in ipairs(stmts) do
    local array = stmt.tag == "alloc" and stmt.buffer.array
    if array and not memory[array] then
      local bytes = ir.expr(array.element_bytes)
      for _, extent in ipairs(array.extents) do bytes = ir.mul(bytes, extent) end
      memory[array], slot = ir.var(array.name .. "_memory", types.address), slot + 1
      ir.append(result, ir.let(memory[array]), stmt.spare
        and ir.perform("spare_memory", memory[array], stmt.spare, slot - 1, bytes)
        or ir.perform("local_memory", slot - 1, bytes, memory[array]))
    end
    if array then
      local address = structs.past(ir.expr(memory[array]), stmt.buffer.byte_offset)
      ir.append(result, ir.stmt("view", { buffer = stmt.buffer, address = address }))
    elseif stmt.launch then
      ir.append(result, ir.with(stmt, { launch = ir.with(stmt.launch, { free_slot = slot }) }))
    else
      ir.append(result, walk.map_stmt(stmt, nil, function(block) return with_memory(block, slot) end))
    end
  end
  return result
end

---The first element of an array that a sort's loop touches, and the distance to the next.
---@param place Expr
---@param range Range
---@return Expr address, Expr stride
local function run_of(place, range)
  local stride = ir.expr(0)
  for dimension, subscript in ipairs(place) do
    if effects.mentions(subscript, { [range.var] = true }) then stride = place.buffer.strides[dimension] end
  end
  return ir.address(walk.substitute(ir.load(place.buffer, place), { [range.var] = range.lo })), stride
end

---@param sort Stmt
---@param on_gpu boolean
---@return Stmt[]
local function sorting(sort, on_gpu)
  local loop = sort.body[#sort.body]
  local range, keys, values = loop.ranges[1], loop.body[1].place, loop.body[2] and loop.body[2].place
  local first_key, key_stride = run_of(keys, range)
  local first_value, value_stride = ir.intrinsic("null"), ir.expr(0)
  if values then first_value, value_stride = run_of(values, range) end
  local count, value_bytes = ir.call("max", ir.sub(range.hi, range.lo), 0), values and values.type.bytes or 0
  local args = ir.let(ir.var("sorted", SORT), structs.initialiser(SORT, {
    { "keys", first_key }, { "values", first_value }, { "count", count }, { "key_stride", key_stride },
    { "value_stride", value_stride }, { "key_kind", ir.symbol(KEY_KINDS[keys.type.class]) },
    { "key_bytes", keys.type.bytes }, { "value_bytes", value_bytes },
  }))
  if on_gpu then return { args, ir.perform("gpu_sort", ir.symbol(keys.type.c), value_bytes, args.var) } end
  return { args, ir.perform("sort", args.var) }
end

---Sends the lines of a GPU's launches through the host, and waits for them before the driver prints its own.
---@param driver Stmt[]
---@return Stmt[]
local function with_gpu_prints(driver)
  if not walk.find(driver, function(stmt) return stmt.launch and effects.prints(stmt.launch.body) end) then
    return driver
  end
  return ir.append({ ir.perform("open_printing") }, walk.map_stmts(driver, function(stmt)
    if not stmt.launch then return effects.is_print(stmt) and { ir.perform("wait"), stmt } or nil end
    return ir.with(stmt, { launch = ir.with(stmt.launch, { body = walk.map_stmts(stmt.launch.body, function(inner)
      return effects.is_print(inner) and ir.with(inner, { operation = "gpu_print" }) or nil
    end) }) })
  end))
end

---@param driver Stmt[]
---@param on_gpu boolean
---@return Stmt[]
function services.lower(driver, on_gpu)
  return walk.map_stmts(with_memory(on_gpu and with_gpu_prints(driver) or driver, 0), function(stmt)
    local sort = stmt.launch and walk.find(stmt.launch.body, function(inner) return inner.tag == "sort" end)
    return sort and sorting(sort, on_gpu)
  end)
end

return services
