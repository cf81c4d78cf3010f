-- What a call must know of each array argument: whether it is written, which others it must not overlap, whether it
-- may be the very same view as one of them, and when nothing of its old contents is needed.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.analysis.effects")
local ir = require("heddle.ir")
local overwrite = require("heddle.analysis.overwrite")
local walk = require("heddle.ir.walk")

local operands = {}

---@class ArrayOperand
---@field array Array
---@field written boolean
---@field flat boolean it must be contiguous
---@field rivals { array: Array, may_be_same: boolean }[] the pairs that this operand's check covers
---@field twins Array[] all that it may be the same view as, where one of the two is written
---@field overwritten? Expr holds when every element is written before any is read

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

---A string that accesses share when their subscript lists are written alike, in the same or in like inner loops.
---@param access Access
---@param count integer how many subscripts the author wrote
---@param parallel Index[]
---@return string
local function spelling(access, count, parallel)
  local aliases, region, kept = {}, access.region, {}
  for _, index in ipairs(parallel) do kept[index.var] = true end
  while region do
    for _, index in ipairs(region.indices) do
      local range, name = index.range, region.stmt.lanes and "lane" or index.var.name
      local bounds = region.stmt.lanes and "" or ir.key(range.lo) .. ir.key(range.hi)
      aliases[index.var] = ir.native(index.var.type, name .. (index.rank and index.var.id or bounds))
    end
    region = region.parent
  end
  local keys = { access.place.buffer.flat and "flat" or "" }
  for dimension, subscript in ipairs(access.subscripts) do
    if dimension <= count or effects.mentions(subscript, kept) then
      local form = affine.of(walk.substitute(subscript, aliases))
      keys[#keys + 1] = ("%s%+d"):format(affine.key(form), form.constant)
    end
  end
  return table.concat(keys, ",")
end

---For each parallel statement that touches an array, the one subscript list of all its accesses there; false if there
---are several, or if it leaves out a parallel index.
---@param accesses Access[]
---@param values table<Var, Expr>
---@return table<Stmt, string|false>
local function usage(accesses, values)
  local lists = {}
  for _, access in ipairs(accesses) do
    local statement, parallel = parallel_indices(access)
    if statement then
      local buffer, named = access.place.buffer, {}
      local list = not buffer.inner
        and (access.place.subscript_key or spelling(access, buffer.flat and 1 or #buffer.array.extents, parallel))
      for _, subscript in ipairs(access.subscripts) do sources(subscript, values, named) end
      for _, index in ipairs(parallel) do list = named[index.var] and list or false end
      lists[statement] = (lists[statement] == nil or lists[statement] == list) and list
    end
  end
  return lists
end

---@param a Array
---@param b Array
---@param lists table<Array, table<Stmt, string|false>>
---@return boolean
local function may_be_same(a, b, lists)
  if a.declaration.element ~= b.declaration.element or #a.extents ~= #b.extents then return false end
  for _, pair in ipairs { { a, b }, { b, a } } do
    for statement, list in pairs(lists[pair[1]]) do
      local other = lists[pair[2]][statement]
      if not list or other ~= nil and other ~= list then return false end
    end
  end
  return true
end

---@param kernel Kernel
---@param facts Footprint
---@return ArrayOperand[]
function operands.of(kernel, facts)
  local accesses, lists = {}, {}
  for _, array in ipairs(kernel.arrays) do accesses[array] = {} end
  for _, access in ipairs(facts.accesses) do table.insert(accesses[access.place.buffer.array] or {}, access) end
  local result = walk.map(kernel.arrays, function(array)
    local operand = { array = array, written = false, flat = false, rivals = {}, twins = {} }
    for _, access in ipairs(accesses[array]) do
      operand.written = operand.written or access.writes
      operand.flat = operand.flat or access.place.buffer.flat or false
    end
    lists[array] = usage(accesses[array], facts.values)
    operand.overwritten = operand.written and overwrite(array, accesses[array], kernel) or nil
    return operand
  end)
  for position, first in ipairs(result) do
    for _, second in ipairs(table.move(result, position + 1, #result, 1, {})) do
      if first.written or second.written then
        local same = may_be_same(first.array, second.array, lists)
        local writer, other = first.written and first or second, first.written and second or first
        table.insert(writer.rivals, { array = other.array, may_be_same = same })
        first.twins[#first.twins + 1] = same and second.array or nil
        second.twins[#second.twins + 1] = same and first.array or nil
      end
    end
  end
  return result
end

---Whether no array that some statements write can be the same view as another that they touch.
---@param all ArrayOperand[]
---@param facts Effects of the statements
---@return boolean
function operands.are_distinct(all, facts)
  local touched, written = {}, {}
  for _, name in ipairs(facts.free) do
    if name.array then touched[name.array], written[name.array] = true, written[name.array] or facts.written[name] end
  end
  for _, operand in ipairs(all) do
    for _, twin in ipairs(written[operand.array] and operand.twins or {}) do
      if touched[twin] then return false end
    end
  end
  return true
end

return operands
