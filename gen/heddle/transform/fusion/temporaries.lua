-- Array contraction: a value that an iteration stores and loads again stays in a variable, and a local array that
-- nothing reads any more is neither stored nor allocated.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local dependences = require("heddle.analysis.dependences")
local driver = require("heddle.transform.fusion.driver")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local outline = require("heddle.transform.kernel.outline")
local remove_dead_code = require("heddle.transform.scalar.dead_code")
local walk = require("heddle.ir.walk")

local temporaries = {}

---A string that places share when they are one element.
---@param place Expr
---@return string
function temporaries.key(place)
  return place.buffer.id .. "[" .. table.concat(walk.map(place, function(subscript)
    local form = affine.of(subscript)
    return ("%s%+d"):format(affine.key(form), form.constant)
  end), ",")
end

---Rewrites the loads of a statement's own expressions, but not a place that is written or only pointed at.
---@param stmt Stmt
---@param replacement fun(load: Expr): Expr?
---@return Stmt
function temporaries.map_loads(stmt, replacement)
  local function read(expr)
    if expr.tag == "address" then return expr end
    return expr.tag == "load" and replacement(expr) or walk.map_operands(expr, read)
  end
  return walk.map_stmt(stmt, function(expr, field)
    return field == "place" and walk.map_operands(expr, read) or read(expr)
  end)
end

---Store-to-load forwarding within an iteration.
---@param body Stmt[]
---@return Stmt[]
function temporaries.forwarded(body)
  local facts = effects.of(body)
  local function is_fixed(place)
    for _, subscript in ipairs(place) do
      if not effects.harmless(subscript) or effects.mentions(subscript, facts.written) then return false end
    end
    return place.buffer.space == "argument" and not place.buffer.inner and facts.read[place.buffer]
  end
  local function forget(held, stmt)
    for _, access in ipairs(accesses.of { stmt }) do
      for key, entry in pairs(access.write and held or {}) do
        if accesses.may_meet(entry.place, access.place) then held[key] = nil end
      end
    end
  end
  local function block(stmts, held)
    local result = {}
    for _, original in ipairs(stmts) do
      if original.body then forget(held, original) end
      local stmt = temporaries.map_loads(original, function(load) return (held[temporaries.key(load)] or {}).value end)
      stmt = walk.map_stmt(stmt, nil, function(inner) return block(inner, ir.with(held)) end)
      forget(held, stmt)
      if stmt.tag == "store" and is_fixed(stmt.place) then
        table.insert(result, ir.let(ir.var(stmt.place.buffer.name .. "_value", stmt.value.type), stmt.value))
        stmt = ir.with(stmt, { value = ir.expr(result[#result].var) })
        held[temporaries.key(stmt.place)] = stmt
      end
      table.insert(result, stmt)
    end
    return result
  end
  return block(body, {})
end

---The launches of a driver but for some that have been gathered. A pair of versions counts as one.
---@param gathered Gathered
---@return Stmt[]
function temporaries.others(gathered)
  local found = {}
  driver.each(driver.rebuilt(gathered.spot, ir.append({}, gathered.before, gathered.after)), function(spot)
    local stmt = spot.block[spot.position]
    found[#found + 1] = driver.members(stmt)[1] and stmt or nil
  end)
  return found
end

---Whether a buffer is a local array's, and none of some statements can read it.
---@param buffer Buffer
---@param stmts Stmt[]
---@return boolean
function temporaries.is_unread(buffer, stmts)
  if not (buffer.array and buffer.array.is_local and #buffer.array.buffers == 1) then return false end
  for _, stmt in ipairs(stmts) do
    local summary = dependences.summary(stmt)
    for _, name in ipairs(summary.free) do
      if name.array == buffer.array and summary.read[name] then return false end
    end
  end
  return true
end

---@param loop Stmt
---@param is_dead fun(buffer: Buffer): boolean
---@return Stmt
function temporaries.without_stores(loop, is_dead)
  return ir.with(loop, { body = remove_dead_code(walk.map_stmts(loop.body, function(stmt)
    return stmt.tag == "store" and not effects.may_fail { stmt } and is_dead(stmt.place.buffer) and {} or nil
  end)) })
end

---@param body Stmt[]
---@param buffers table<Buffer, any>
---@return Stmt[] without the fills of those that nothing else touches
local function without_fills(body, buffers)
  local is_used = {}
  for _, launch in ipairs(outline.launches(body)) do
    for _, buffer in ipairs(launch.buffers) do
      is_used[buffer] = is_used[buffer] or not launch.body[1].fill or #launch.buffers > 1
    end
  end
  return walk.map_stmts(body, function(stmt)
    local only = stmt.launch and stmt.launch.buffers[1]
    return only and buffers[only] and not is_used[only] and not dependences.summary(stmt).fails and {} or nil
  end)
end

---Allocates local arrays only where a launch still needs them: nowhere, or in the version that has its loops apart.
---@param body Stmt[]
---@param buffers table<Buffer, any> those that a step has stopped storing
---@return Stmt[]
function temporaries.released(body, buffers)
  if not next(buffers) then return body end
  body = without_fills(body, buffers)
  local homes, allocs = {}, {}
  driver.each(body, function(spot)
    local stmt = spot.block[spot.position]
    local stmts = stmt.launch and { stmt } or {}
    if not stmt.launch and driver.version(stmt) then stmts = stmt.yes end
    for _, launch in ipairs(outline.launches(stmts)) do
      for _, buffer in ipairs(launch.buffers) do homes[buffer] = "stays" end
    end
    for _, launch in ipairs(outline.launches(driver.version(stmt) and stmt.no or {})) do
      local version = driver.version(stmt)
      for _, buffer in ipairs(launch.buffers) do
        local is_shared = homes[buffer] and homes[buffer] ~= version
        homes[buffer] = is_shared and "stays" or version
      end
    end
  end)
  return walk.map_stmts(body, function(stmt)
    local version = driver.version(stmt)
    if version and allocs[version] then return ir.with(stmt, { no = ir.append(allocs[version], stmt.no) }) end
    local home = stmt.tag == "alloc" and buffers[stmt.buffer] and (homes[stmt.buffer] or "nowhere")
    if not home or home == "stays" then return nil end
    allocs[home] = ir.append(allocs[home] or {}, stmt)
    return {}
  end)
end

return temporaries
