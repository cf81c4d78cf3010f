-- Alias analysis, for all targets. A call refuses a written array that overlaps another argument, unless the two are
-- one view and are *twins*. `find_twins` decides which pairs are, and every question here is answered from that.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

local aliasing = {}

---@class Array
---@field twins? table<Array, boolean> the other arguments that may be the same view; until they are found, any may

---The indices whose iterations may run at once round an access, and the parallel statement that they belong to.
---@param access Access
---@return Stmt? statement, Index[] indices
local function parallel_indices(access)
  local region, statement, indices, outermost = access.region, nil, {}, {}
  local across_league ---@type Index[]? of a loop that is dealt across the league, which stand in for its rank
  while region do
    local stmt = region.stmt or {}
    if stmt.tag == "league" or stmt.tag == "loop" and stmt.independent and not stmt.lanes then
      statement, outermost = stmt, stmt.tag == "league" and across_league or {}
      for _, index in ipairs(region.indices) do
        if index.rank ~= "team" and not (index.rank and across_league) then outermost[#outermost + 1] = index end
      end
      if stmt.group and stmt.group.origin == "league" then across_league = ir.append({}, outermost) end
      -- Reading one element in all the iterations of an inner loop is harmless.
      if access.writes then ir.append(indices, outermost) end
    end
    region = region.parent
  end
  return statement, access.writes and indices or outermost
end

---The variables that an expression is computed from.
---@param expr Expr
---@param values table<Var, Expr>
---@param found table<Var, boolean>
---@return table<Var, boolean> found
local function sources(expr, values, found)
  walk.expr(expr, function(node)
    if node.var and not found[node.var] then
      found[node.var] = true
      if values[node.var] then sources(values[node.var], values, found) end
    end
  end)
  return found
end

---When, in the order of the source, an access is made.
---@class Moment
---@field clock integer counts statements
---@field versions integer[] for each subscript, how often what it reads has changed by then
---@field before_scan? boolean a later statement of its loop joins into a scan

---@param body Stmt[] in which no node is shared
---@return table<Expr, Moment> by place
local function moments_of(body)
  local moments, changes, clock = {}, {}, 0
  local scanned, pending = {}, {}
  local function change(names)
    for name in pairs(names) do changes[name] = (changes[name] or 0) + 1 end
  end
  local function version(subscript)
    local count = 0
    for _, name in ipairs(effects.names(subscript)) do count = count + (changes[name] or 0) end
    return count
  end
  local function note(place)
    if not (place.buffer and place.buffer.array) then return end
    moments[place] = { clock = clock, versions = walk.map(place, version) }
    table.insert(pending, moments[place])
  end
  local function visit(stmts)
    for _, stmt in ipairs(stmts) do
      clock = clock + 1
      walk.values(stmt, function(expr) walk.expr(expr, note) end)
      local target = stmt.tag == "assign" and stmt.var or stmt.place and stmt.place.buffer
      if target then change { [target] = true } end
      if scanned[target] then
        for _, moment in ipairs(pending) do moment.before_scan = true end
        pending = {}
      end
      if stmt.tag == "loop" or stmt.tag == "while" then change(effects.of(stmt.body).written) end
      for _, carry in ipairs(stmt.carries or {}) do
        for _, part in ipairs(carry.kind == "scan" and carry.parts or {}) do scanned[part], pending = true, {} end
      end
      for _, block in ipairs(stmt.launch and { stmt.launch.body } or walk.blocks(stmt)) do visit(block) end
      for _, carry in ipairs(stmt.carries or {}) do
        for _, part in ipairs(carry.kind == "scan" and carry.parts or {}) do scanned[part] = nil end
      end
    end
  end
  visit(body)
  return moments
end

---A string that accesses share when their subscript lists are written alike, in the same or in like inner loops.
---@param access Access
---@param moment Moment
---@param parallel Index[]
---@return string
local function spelling(access, moment, parallel)
  local buffer, aliases, region, kept = access.place.buffer, {}, access.region, {}
  for _, index in ipairs(parallel) do kept[index.var] = true end
  while region do
    for _, index in ipairs(region.indices) do
      local range, name = index.range, region.stmt.lanes and "lane" or index.var.name
      local bounds = region.stmt.lanes and "" or ir.key(range.lo) .. ir.key(range.hi)
      local label = ir.text(name .. (index.rank and index.var.id or bounds))
      aliases[index.var] = ir.typed("evaluate", index.var.type, label)
    end
    region = region.parent
  end
  local keys, written = { buffer.flat and "flat" or "" }, buffer.flat and 1 or #buffer.array.extents
  for dimension, subscript in ipairs(access.subscripts) do
    local is_parallel = effects.mentions(subscript, kept)
    if dimension <= written or is_parallel then
      local form = affine.of(walk.substitute(subscript, aliases))
      keys[#keys + 1] = ("%s%+d"):format(affine.key(form), form.constant)
      -- `a[i + s]` is another iteration's element once `s` has changed.
      local version = is_parallel and moment.versions[dimension] or 0
      if version > 0 then keys[#keys + 1] = tostring(version) end
    end
  end
  return table.concat(keys, ",")
end

---Whether an access is an atomic that several iterations may well make to one element.
---@param access Access
---@param parallel Index[]
---@return boolean
local function is_contended(access, parallel)
  for _, index in ipairs(access.atomic and parallel or {}) do
    local alone = false
    for _, subscript in ipairs(access.subscripts) do
      local terms = affine.of(subscript).terms
      alone = alone or #terms == 1 and terms[1].atom.var == index.var
    end
    if not alone then return true end
  end
  return false
end

---How one parallel statement uses an array.
---@class Usage
---@field list string|false the subscripts of all its accesses; false if they differ, or leave out a parallel index
---@field first_store number on the clock
---@field last_scanned number the last load that a scan may take in

---@param accesses Access[] to one array
---@param facts Footprint
---@param moments table<Expr, Moment>
---@return table<Stmt, Usage>
local function usages_of(accesses, facts, moments)
  local usages = {}
  for _, access in ipairs(accesses) do
    local statement, parallel = parallel_indices(access)
    if statement then
      local moment, named = moments[access.place], {}
      local list = not access.place.buffer.inner and not is_contended(access, parallel)
        and (access.place.subscript_key or spelling(access, moment, parallel))
      for _, subscript in ipairs(access.subscripts) do sources(subscript, facts.values, named) end
      for _, index in ipairs(parallel) do list = named[index.var] and list or false end
      local usage = usages[statement] or { list = list, first_store = math.huge, last_scanned = 0 }
      usages[statement], usage.list = usage, usage.list == list and list
      if access.writes then
        usage.first_store = math.min(usage.first_store, moment.clock)
      elseif moment.before_scan then
        usage.last_scanned = math.max(usage.last_scanned, moment.clock)
      end
    end
  end
  return usages
end

---Whether no iteration could reach, through the second array, what another does through the first. The first pass of a
---scan stores nothing, so it must not need an iteration's own stores either.
---@param first table<Stmt, Usage>
---@param second table<Stmt, Usage>
---@return boolean
local function stays_apart(first, second)
  for statement, usage in pairs(first) do
    local other = second[statement]
    if not usage.list then return false end
    if other and (other.list ~= usage.list or other.last_scanned > usage.first_store) then return false end
  end
  return true
end

---Gives each array argument its `twins`.
---@param arrays Array[]
---@param accesses table<Array, Access[]>
---@param facts Footprint
function aliasing.find_twins(arrays, accesses, facts)
  local moments, usages = moments_of(facts.body), {}
  for _, array in ipairs(arrays) do array.twins, usages[array] = {}, usages_of(accesses[array], facts, moments) end
  for position, a in ipairs(arrays) do
    for _, b in ipairs { table.unpack(arrays, position + 1) } do
      local alike = a.declaration.element == b.declaration.element and #a.extents == #b.extents
      if alike and stays_apart(usages[a], usages[b]) and stays_apart(usages[b], usages[a]) then
        a.twins[b], b.twins[a] = true, true
      end
    end
  end
end

---Whether a store to one buffer may change the other.
---@param a Buffer
---@param b Buffer
---@return boolean
function aliasing.may_share(a, b)
  if a == b then return true end
  if a.space ~= "argument" or b.space ~= "argument" then return false end
  -- An inner array is never the table that it was found in.
  if not a.inner ~= not b.inner and a.array == b.array then return false end
  return a.array == b.array or not a.array.twins or a.array.twins[b.array] or false
end

---Whether a store to any of some buffers may change one.
---@param buffer Buffer
---@param others Buffer[]
---@return boolean
function aliasing.meets_any(buffer, others)
  for _, other in ipairs(others) do
    if aliasing.may_share(buffer, other) then return true end
  end
  return false
end

---@type table<Stmt[], Buffer[]>
local stored_by = setmetatable({}, { __mode = "k" })

---Whether a buffer is an argument's, and nothing that some statements do can change it.
---@param buffer Buffer
---@param stmts Stmt[]
---@return boolean
function aliasing.is_steady(buffer, stmts)
  if not stored_by[stmts] then
    stored_by[stmts] = {}
    for name in pairs(effects.of(stmts).written) do
      if name.space == "argument" then table.insert(stored_by[stmts], name) end
    end
  end
  return buffer.space == "argument" and not aliasing.meets_any(buffer, stored_by[stmts])
end

return aliasing
