-- The inverse of scalar replacement: variables of one name, as the sums of a register tile are, become the elements of
-- a local array, which a rerolled loop can index. The C compiler gives each its register again.
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local arrays = {}

local FEWEST_ELEMENTS = 3

---The variables that each new array stands for, in order.
---@alias Members table<Buffer, Var[]>

---The variables that an operation takes by name, and so may assign or take the address of.
---@param stmts Stmt[]
---@return table<Var, boolean>
local function taken_by_name(stmts)
  local taken = {}
  local function visit(node)
    if node.tag ~= "intrinsic" or effects.is_lazy(node) then return end
    for _, operand in ipairs(node.operands or node) do
      if operand.var then taken[operand.var] = true end
    end
  end
  walk.stmts(stmts, visit)
  walk.exprs(stmts, visit)
  return taken
end

---The numbers and vectors that a block declares, by type and by their names without any numbers at the end. Several in
---a row are a whole tile, which later ones do not join.
---@param block Stmt[]
---@return { stem: string, [integer]: Var }[]
local function namesakes(block)
  local groups, by_key, first_at, previous = {}, {}, {}, nil
  for position, stmt in ipairs(block) do
    local var, group = stmt.tag == "let" and stmt.value and not stmt.list and not stmt.static and stmt.var, nil
    if var and var.type.class ~= "foreign" and var.type ~= types.bool and not var.natural then
      local stem = var.name:gsub("_[_%d]*$", "")
      local key = stem .. " " .. var.type.c
      group = by_key[key]
      if not group or group.is_whole and group ~= previous then
        group = { stem = stem }
        by_key[key], first_at[group], groups[#groups + 1] = group, position, group
      end
      table.insert(group, var)
      group.is_whole = #group >= FEWEST_ELEMENTS and first_at[group] + #group - 1 == position
    end
    previous = group
  end
  return groups
end

---Gathers variables into arrays, which are declared at the heads of their blocks.
---@param stmts Stmt[]
---@return Stmt[], Members
function arrays.gather(stmts)
  local members, elements, taken = {}, {}, nil
  local function may_gather(group)
    if #group < FEWEST_ELEMENTS then return false end
    taken = taken or taken_by_name(stmts)
    for _, var in ipairs(group) do
      if taken[var] then return false end
    end
    return true
  end
  local function replaced(expr)
    if not effects.mentions(expr, elements) then return expr end
    return elements[expr.var] or walk.map_operands(expr, replaced)
  end
  local function block(list)
    local result, own = {}, {}
    for _, group in ipairs(namesakes(list)) do
      if may_gather(group) then
        local buffer = ir.buffer { name = group.stem, element = group[1].type, space = "local", extents = { #group } }
        for position, var in ipairs(group) do
          elements[var] = ir.with(ir.load(buffer, { position - 1 }), { flattened = true })
        end
        members[buffer] = group
        ir.append(own, group)
        table.insert(result, ir.declare(buffer))
      end
    end
    for _, stmt in ipairs(list) do
      local element = elements[stmt.var]
      table.insert(result, element and ir.with(ir.set(element, replaced(stmt.value)), { loc = stmt.loc })
        or walk.map_stmt(stmt, replaced, block))
    end
    -- Another block may declare the same variables.
    for _, var in ipairs(own) do elements[var] = nil end
    return result
  end
  return block(stmts), members
end

---The arrays that can be variables again: their subscripts are constants, and no new loop holds an element's first
---store, which is to declare it.
---@param stmts Stmt[]
---@param members Members
---@return Members
local function unindexed_in(stmts, members)
  local unindexed, homes, stored = ir.with(members), {}, {}
  walk.exprs(stmts, function(expr)
    if expr.buffer and not ir.integer(expr[1]) then unindexed[expr.buffer] = nil end
  end)
  local function visit(list)
    for _, stmt in ipairs(list) do
      if stmt.tag == "alloc" then homes[stmt.buffer] = list end
      if stmt.place and unindexed[stmt.place.buffer] and not stored[ir.key(stmt.place)] then
        stored[ir.key(stmt.place)] = true
        if homes[stmt.place.buffer] ~= list then unindexed[stmt.place.buffer] = nil end
      end
      for _, inner in ipairs(walk.blocks(stmt)) do visit(inner) end
    end
  end
  visit(stmts)
  return unindexed
end

---Turns the arrays that no loop has come to index into variables again, and declares the rest where they are first set.
---@param stmts Stmt[]
---@param members Members
---@return Stmt[]
function arrays.scatter(stmts, members)
  local unindexed, declared = unindexed_in(stmts, members), {}
  local function replaced(expr)
    if unindexed[expr.buffer] then return ir.expr(members[expr.buffer][expr[1].value + 1]) end
    return effects.mentions(expr, unindexed) and walk.map_operands(expr, replaced) or expr
  end
  local function block(list)
    local result, waiting = {}, {}
    for _, stmt in ipairs(list) do
      walk.stmts(next(waiting) and { stmt } or {}, function(inner)
        local buffer = inner.place and inner.place.buffer
        if waiting[buffer] then result[#result + 1], waiting[buffer] = waiting[buffer], nil end
      end)
      if stmt.tag == "alloc" and members[stmt.buffer] then
        waiting[stmt.buffer] = not unindexed[stmt.buffer] and stmt or nil
      elseif stmt.place and unindexed[stmt.place.buffer] then
        local var, key = replaced(stmt.place).var --[[@as Var]], ir.key(stmt.place)
        local build = declared[key] and ir.set or ir.let
        table.insert(result, ir.with(build(var, replaced(stmt.value)), { loc = stmt.loc }))
        declared[key] = true
      else
        table.insert(result, walk.map_stmt(stmt, replaced, block))
      end
    end
    return result
  end
  return block(stmts)
end

return arrays
