-- Strided vector accesses to neighbouring scalars become one group access, which transposes in registers. Within a run
-- of plain statements, loads move up to the first of their group and stores down to the last.
local accesses = require("heddle.analysis.accesses")
local affine = require("heddle.analysis.affine")
local checks = require("heddle.ir.checks")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

---@class Member
---@field offset integer in scalars, from the family's common base
---@field place Expr
---@field first integer the position of the first statement that has it
---@field last integer
---@field load? Expr

---@class InterleavedFamily
---@field type Vector
---@field stride Expr
---@field members Member[]
---@field by_offset table<integer, Member>

---Collects accesses whose addresses differ by constants. The members of a record lie in one family.
---@param families table
---@param place Expr
---@param type ValueType
---@param stride Expr
---@param position integer
---@return Member
local function enrol(families, place, type, stride, position)
  local buffer, offset = place.buffer, affine.offset(place)
  -- The two sides of a swap's last exchange have arrays of their own, though one list of buffers.
  local owner = not buffer.inner and buffer.array or buffer
  local key = table.concat({ tostring(owner), type.name, ir.key(stride), affine.key(offset) }, " ")
  if not families[key] then
    families[key] = { type = type, stride = stride, members = {}, by_offset = {} }
    families[#families + 1] = families[key]
  end
  local family = families[key]
  local at = offset.constant + (owner == buffer and 0 or buffer.byte_offset or 0) // buffer.element.bytes
  if not family.by_offset[at] then
    family.by_offset[at] = { offset = at, place = place, first = position }
    table.insert(family.members, family.by_offset[at])
  end
  family.by_offset[at].last = position
  return family.by_offset[at]
end

---The family's members in runs of 8, 4, 3 or 2 neighbours.
---@param family InterleavedFamily
---@return Member[][]
local function groups_of(family)
  local members, groups, start = family.members, {}, 1
  table.sort(members, function(a, b) return a.offset < b.offset end)
  while start < #members do
    local length = 1
    while members[start + length] and members[start + length].offset == members[start].offset + length do
      length = length + 1
    end
    local size = length >= 8 and 8 or math.min(length, 4)
    if length == 5 then size = 3 end
    if size > 1 then groups[#groups + 1] = table.move(members, start, start + size - 1, 1, {}) end
    start = start + size
  end
  return groups
end

---@class Run
---@field stmts Stmt[]
---@field accesses LoopAccess[][] of each statement
---@field assigned table<Var|Buffer, boolean>

---Whether a statement from `first` to `last` has an access that may meet `place`.
---@param run Run
---@param place Expr
---@param first integer
---@param last integer
---@param writes_only boolean
---@return boolean
local function crosses(run, place, first, last, writes_only)
  for _, subscript in ipairs(place) do
    if effects.mentions(subscript, run.assigned) then return true end
  end
  for position = first, last do
    for _, other in ipairs(run.accesses[position]) do
      if (other.write or not writes_only) and accesses.may_meet(place, other.place) then return true end
    end
  end
  return false
end

---@param family InterleavedFamily
---@param group Member[]
---@param action "load"|"store"
---@param values Var[]
---@return Stmt
local function group_access(family, group, action, values)
  local stmt = ir.perform(action .. "_group", ir.address(group[1].place), family.stride, table.unpack(values))
  return ir.with(stmt, { writes = action == "load" and values })
end

---@param run Run
---@param before Stmt[][] what to put ahead of each statement
---@return table<string, Expr> loaded the variable that replaces each load
local function group_loads(run, before)
  local families, loaded = {}, {}
  for position, stmt in ipairs(run.stmts) do
    walk.exprs({ stmt }, function(expr)
      if expr.operation == "load_strided" then
        local member = enrol(families, expr[1][1], expr.type, expr[2], position)
        member[#member + 1] = ir.key(expr)
      end
      return expr.operation ~= "choose"
    end)
  end
  for _, family in ipairs(families) do
    for _, group in ipairs(groups_of(family)) do
      local first, legal = math.huge, true
      for _, member in ipairs(group) do first = math.min(first, member.first) end
      for _, member in ipairs(group) do
        legal = legal and not crosses(run, member.place, first, member.last - 1, true)
      end
      if legal then
        local values = walk.map(group, function(member)
          local stmt = run.stmts[member.first]
          local named = stmt.tag == "let" and ir.key(stmt.value) == member[1] and not run.assigned[stmt.var]
          local value = named and stmt.var or ir.var(member.place.buffer.name .. "_lanes", family.type)
          -- No store may sink past the place that the load has moved to.
          table.insert(run.accesses[first], { place = member.place, write = false })
          for _, key in ipairs(member) do loaded[key] = ir.expr(value) end
          return value
        end)
        ir.append(before[first], walk.map(values, ir.declare), group_access(family, group, "load", values))
      end
    end
  end
  return loaded
end

---@param run Run
---@param after Stmt[][] what to put behind each statement
---@return table<integer, Var> held the variable that takes the value of each store
local function group_stores(run, after)
  local families, held = {}, {}
  for position, stmt in ipairs(run.stmts) do
    if stmt.operation == "store_strided" then
      enrol(families, stmt.place, stmt.value.type, stmt.operands[1], position)
    end
  end
  for _, family in ipairs(families) do
    for _, group in ipairs(groups_of(family)) do
      local last, legal = 0, true
      for _, member in ipairs(group) do last = math.max(last, member.last) end
      for _, member in ipairs(group) do
        legal = legal and not crosses(run, member.place, member.first + 1, last, false)
      end
      if legal then
        local values = walk.map(group, function(member)
          held[member.first] = ir.var(member.place.buffer.name .. "_lanes", family.type)
          return held[member.first]
        end)
        ir.append(after[last], group_access(family, group, "store", values))
      end
    end
  end
  return held
end

---@param stmts Stmt[] plain statements
---@param past_checks? boolean there are bounds checks among them, which stores may pass but loads may not
---@return Stmt[]
local function group_run(stmts, past_checks)
  local strided = walk.find(stmts, function(stmt) return stmt.operation == "store_strided" end)
    or walk.any(stmts, function(expr) return expr.operation == "load_strided" end)
  if not strided then return stmts end
  local run = {
    stmts = stmts, assigned = effects.of(stmts).written,
    accesses = walk.map(stmts, function(stmt) return accesses.of { stmt } end),
  }
  local before, after = walk.map(stmts, function() return {} end), walk.map(stmts, function() return {} end)
  local loaded, held, result = past_checks and {} or group_loads(run, before), group_stores(run, after), {}
  local function replace(expr)
    if expr.operation == "choose" then return expr end
    return expr.operation == "load_strided" and loaded[ir.key(expr)] or walk.map_operands(expr, replace)
  end
  for position, stmt in ipairs(stmts) do
    local own = walk.map_stmt(held[position] and ir.let(held[position], stmt.value) or stmt, replace)
    local loaded_itself = own.tag == "let" and own.value and own.value.var == own.var
    ir.append(result, before[position], loaded_itself and {} or own, after[position])
  end
  return result
end

local plain = { let = true, assign = true, store = true, comment = true, alloc = true }

---Each member of a record checks its subscript again, which would part their loads.
---@param stmts Stmt[]
---@return Stmt[]
local function without_repeated_checks(stmts)
  local result, last = {}, nil
  for _, stmt in ipairs(stmts) do
    local check, condition = checks.parts(stmt)
    local tested = check and check.operation == "check_span" and { condition, table.unpack(check.operands, 1, 4) }
    local key = tested and table.concat(walk.map(tested, ir.key), " ")
    if not (key and key == last) then result[#result + 1] = stmt end
    if stmt.tag ~= "let" then last = key end
  end
  return result
end

---@param stmts Stmt[]
---@param past_checks? boolean
---@return Stmt[]
local function group(stmts, past_checks)
  local result, run = {}, {}
  for _, stmt in ipairs(without_repeated_checks(stmts)) do
    if plain[stmt.tag] or past_checks and checks.parts(stmt) then
      run[#run + 1] = stmt
    else
      ir.append(result, group_run(run, past_checks))
      ir.append(result, walk.map_stmt(stmt, nil, function(block) return group(block, past_checks) end))
      run = {}
    end
  end
  return ir.append(result, group_run(run, past_checks))
end

---@param stmts Stmt[]
---@return Stmt[]
return function(stmts)
  stmts = group(stmts)
  local is_left = walk.find(stmts, function(stmt) return stmt.operation == "store_strided" end)
  return is_left and walk.find(stmts, checks.parts) and group(stmts, true) or stmts
end
