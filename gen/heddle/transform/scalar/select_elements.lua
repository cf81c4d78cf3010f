-- Keeps small local arrays in registers although a subscript is data, as the pivot of a factorisation is. A load
-- becomes a chain of selects among the few elements that it may name, and a store a select for each of them.
local accesses = require("heddle.analysis.accesses")
local effects = require("heddle.ir.effects")
local index_checks = require("heddle.transform.checks.insert")
local ir = require("heddle.ir")
local remove_dead_code = require("heddle.transform.scalar.dead_code")
local walk = require("heddle.ir.walk")

---The one dimension in which a place's subscript is no constant.
---@param place Expr
---@return integer? dimension 0 if all are constants, and nothing if several are not
local function open_dimension(place)
  local found = 0
  for dimension, subscript in ipairs(place) do
    if subscript.tag ~= "const" then
      if found > 0 then return nil end
      found = dimension
    end
  end
  return found
end

---The local arrays whose values are used. As variables the others would vanish, with the checks of their subscripts.
---@param stmts Stmt[]
---@return table<Buffer, boolean>
local function used_arrays(stmts)
  local used = {}
  local unmarked = walk.map_stmts(stmts, function(stmt)
    if stmt.tag ~= "store" or not stmt.place.unchecked then return nil end
    return ir.with(stmt, { place = ir.with(stmt.place, { unchecked = false }) })
  end)
  walk.stmts(remove_dead_code(unmarked), function(stmt)
    if stmt.tag == "alloc" then used[stmt.buffer] = true end
  end)
  return used
end

---@param stmts Stmt[]
---@param longest integer
---@return table<Buffer, boolean> those that need selects, and then have only constant subscripts
local function candidates(stmts, longest)
  local possible, wanted = {}, {}
  walk.stmts(stmts, function(stmt)
    if stmt.tag == "alloc" and stmt.buffer.space == "local" then possible[stmt.buffer] = true end
    local function exclude(expr) possible[expr.buffer or expr] = nil end
    for _, carry in ipairs(stmt.carries or { stmt.carry }) do
      for _, part in ipairs(carry.parts) do possible[part] = nil end
    end
    if stmt.tag == "while" then walk.expr(stmt.condition, exclude) end
    if stmt.tag == "atomic" or stmt.tag == "intrinsic" then
      walk.values(stmt, function(root) walk.expr(root, exclude) end)
    end
    for _, access in ipairs(accesses.of { walk.map_stmt(stmt, nil, function() return {} end) }) do
      local buffer = access.place.buffer
      local dimension = open_dimension(access.place)
      local is_short = dimension and dimension > 0 and ir.integer(buffer.lows[dimension])
        and (ir.integer(buffer.extents[dimension]) or math.huge) <= longest and buffer.extents[dimension].value > 0
      if dimension ~= 0 and (not is_short or access.conditional) then possible[buffer] = nil end
      wanted[buffer] = wanted[buffer] or dimension ~= 0
    end
  end)
  for buffer in pairs(possible) do possible[buffer] = wanted[buffer] or nil end
  local used = next(possible) and used_arrays(stmts) or {}
  for buffer in pairs(possible) do possible[buffer] = used[buffer] end
  return possible
end

---@alias ChoiceLimits table<Var, { least: number, most: number }>

---The limits of the variables that are declared here, and only ever choose among constants.
---@param stmts Stmt[]
---@return ChoiceLimits
local function limits_of(stmts)
  local limits = {}
  local function widen(var, value)
    if value and value.tag == "select" then
      widen(var, value[2])
      widen(var, value[3])
    elseif limits[var] and not (value and value.var == var) then
      local constant = value and ir.integer(value)
      limits[var] = constant
        and { least = math.min(limits[var].least, constant), most = math.max(limits[var].most, constant) } or nil
    end
  end
  walk.stmts(stmts, function(stmt)
    if stmt.tag == "let" then limits[stmt.var] = { least = math.huge, most = -math.huge } end
    if stmt.tag == "let" or stmt.tag == "assign" then widen(stmt.var, stmt.value) end
    for _, var in ipairs(stmt.writes or {}) do limits[var] = nil end
    for _, carry in ipairs(stmt.carries or { stmt.carry }) do
      for _, part in ipairs(ir.append({}, carry.parts, stmt.results or {})) do limits[part] = nil end
    end
  end)
  return limits
end

---The elements that a place may name, each with the condition that it does.
---@param place Expr
---@param limits ChoiceLimits
---@param ahead Stmt[] gets the subscript, with its check
---@return { element: Expr, is_named: Expr }[]
local function choices(place, limits, ahead)
  local buffer, dimension, list = place.buffer, open_dimension(place), {}
  ---@cast dimension -nil
  local first, known = buffer.lows[dimension].value, limits[place[dimension].var]
  local last = first + buffer.extents[dimension].value - 1
  if known and known.least <= last and known.most >= first then
    if known.least >= first and known.most <= last and place.open then
      place = ir.with(place, { open = ir.with(place.open, { [dimension - #place + #place.open] = ir.no }) })
    end
    first, last = math.max(first, known.least), math.min(last, known.most)
  end
  local checked = index_checks.in_place { ir.perform("evaluate", place) }[1].operands[1]
  local subscripts = walk.map(checked, function(subscript) return ir.named(ahead, buffer.name .. "_at", subscript) end)
  for index = first, last do
    local element = { table.unpack(place) }
    element[dimension] = index
    table.insert(list, { element = ir.load(buffer, element), is_named = ir.eq(subscripts[dimension], index) })
  end
  return list
end

---@param stmts Stmt[]
---@param longest integer the most elements that one access may choose among
---@return Stmt[]? nothing if no array gains
return function(stmts, longest)
  local arrays = candidates(stmts, longest)
  if not next(arrays) then return nil end
  local limits = limits_of(stmts)
  local function is_chosen(expr) return expr.tag == "load" and arrays[expr.buffer] and open_dimension(expr) > 0 end
  return walk.map_stmts(stmts, function(stmt)
    local ahead = {}
    local function selected(expr)
      if not is_chosen(expr) then return nil end
      local value, list = ir.var("picked", expr.type), choices(expr, limits, ahead)
      -- A check lasts only while its subscript is used.
      if #list == 1 and effects.may_fail(ahead) then
        return ir.select(list[1].is_named, list[1].element, ir.const(expr.type --[[@as Scalar]], 0))
      end
      for position, choice in ipairs(list) do
        ir.append(ahead, position == 1 and ir.let(value, choice.element)
          or ir.set(value, ir.select(choice.is_named, choice.element, value)))
      end
      return ir.expr(value)
    end
    local function operand(expr) return walk.map_expr(expr, selected) end
    stmt = walk.map_stmt(stmt, function(expr, field)
      return field == "place" and walk.map_operands(expr, operand) or operand(expr)
    end)
    if not (stmt.tag == "store" and is_chosen(stmt.place)) then return ir.append(ahead, stmt) end
    local value = ir.var("value", stmt.value.type)
    ir.append(ahead, ir.let(value, stmt.value))
    for _, choice in ipairs(choices(stmt.place, limits, ahead)) do
      ir.append(ahead, ir.set(choice.element, ir.select(choice.is_named, value, choice.element)))
    end
    return ahead
  end)
end
