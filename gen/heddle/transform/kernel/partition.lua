-- Splits a kernel's body into the driver, which never touches an array's elements, and the launches that it starts.
-- Each parallel statement is a launch, and the other code that touches elements is gathered into few serial ones.
local contain_exits = require("heddle.transform.scalar.contain_exits")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local outline = require("heddle.transform.kernel.outline")
local place = require("heddle.transform.kernel.place")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

-- A loop of at most this many iterations in all, that touches no array, is not worth a launch.
local SMALL = 4096

---@param expr Expr
---@return boolean
local function is_element(expr)
  return expr.tag == "load" and expr.buffer.space == "argument"
end

---@param stmts Stmt[]
---@return boolean
local function touches_arrays(stmts)
  -- Only a launch has room for a large local array of an iteration.
  return walk.any(stmts, is_element) or walk.find(stmts, function(stmt)
    return stmt.tag == "alloc" and stmts[1] ~= stmt and not place.fits_stack(stmt.buffer)
  end) ~= nil
end

---Whether a loop changes no outer variable or fixed array but those that it carries. Any other runs serially.
---@param loop Stmt
---@return boolean
local function changes_only_its_own(loop)
  local facts, carried = effects.of({ loop }), {}
  for _, carry in ipairs(loop.carries or {}) do
    for _, part in ipairs(carry.parts) do carried[part] = true end
  end
  for _, name in ipairs(facts.free) do
    if facts.written[name] and (name.tag == "var" or name.space == "local") and not carried[name] then return false end
  end
  return not facts.escapes
end

---@param stmt Stmt
---@return boolean
local function is_parallel(stmt)
  if stmt.tag ~= "loop" or stmt.lanes or #stmt.ranges == 0 then return stmt.tag == "league" or stmt.tag == "sort" end
  return (stmt.independent or #(stmt.carries or {}) > 0)
    and (touches_arrays { stmt } or place.iterations { stmt } > SMALL)
    and changes_only_its_own(stmt)
end

---Whether only the driver can run a statement: it asks something of the call.
---@param stmt Stmt
---@return boolean
local function needs_the_call(stmt)
  if stmt.tag == "alloc" then return stmt.buffer.space == "argument" end
  return stmt.tag == "let" and stmt.value ~= nil
    and walk.contains(stmt.value, function(expr) return expr.operation == "on_gpu" end)
end

---Gives a name to each of a statement's own expressions that reads an array, so that a launch can compute it.
---@param stmt Stmt
---@return Stmt[] lets, Stmt stmt
local function without_elements(stmt)
  local lets = {}
  if stmt.tag == "while" and walk.contains(stmt.condition, is_element) then
    local label = { name = "while" }
    local leave = ir.when(ir.unary("!", stmt.condition), { ir.stmt("exit", { label = label }) })
    local body = ir.append({ leave }, stmt.body)
    return lets, ir.stmt("block", { label = label, body = { ir.with(stmt, { condition = ir.yes, body = body }) } })
  end
  local names = { condition = "holds", ranges = "bound", address = "address", count = "teams" }
  return lets, walk.map_stmt(stmt, function(expr, field)
    if not walk.contains(expr, is_element) then return expr end
    lets[#lets + 1] = ir.let(ir.var(names[field] or "value", expr.type), expr)
    return ir.expr(lets[#lets].var)
  end)
end

---@param stmts Stmt[]
---@return Location?
local function first_location(stmts)
  local found = walk.find(stmts, function(stmt) return stmt.loc end)
  local loc = found and found.loc
  walk.exprs(stmts, function(expr) loc = loc or expr.loc end)
  return loc
end

---One serial launch. What it declares for later statements is declared by the driver instead.
---@param stmts Stmt[]
---@param used_later fun(name: Var|Buffer): boolean
---@return Stmt[]
local function serial_launch(stmts, used_later)
  local declarations, body, views, kept = {}, {}, {}, {}
  for position = #stmts, 1, -1 do
    local stmt = stmts[position]
    if stmt.tag == "view" and used_later(stmt.buffer) then
      table.insert(views, 1, stmt)
      for _, name in ipairs(effects.of({ stmt }).free) do kept[name] = true end
    end
  end
  for _, stmt in ipairs(stmts) do
    local name = stmt.tag ~= "view" and not stmt.body and walk.declared(stmt)[1]
    if not name or not (used_later(name) or kept[name]) then
      ir.append(body, stmt)
    elseif stmt.tag == "atomic" then
      local old = ir.with(name)
      ir.append(declarations, ir.declare(name))
      ir.append(body, ir.with(stmt, { result = old }), ir.set(name --[[@as Var]], old --[[@as Var]]))
    else
      ir.append(declarations, name.type == types.address and ir.let(stmt.var, ir.intrinsic("null"))
        or ir.declare(name))
      ir.append(body, stmt.value and ir.set(stmt.var, stmt.value) or {})
    end
  end
  local flags, contained, exits = contain_exits(body)
  local launch = outline.launch({ kind = "serial", loc = first_location(stmts) }, contained)
  return ir.append(declarations, flags, launch, exits, views)
end

---@param stmt Stmt a loop or a league
---@return Stmt
local function parallel_launch(stmt)
  local kind = ({ league = "league", loop = "forall", sort = "serial" })[stmt.tag]
  return outline.launch({ kind = kind, loc = first_location { stmt } }, { stmt })
end

---A row of statements that will be one serial launch.
---@class Gathering
---@field stmts Stmt[]
---@field last integer how many of them the launch needs: the rest touch no array
---@field read table<Var|Buffer, boolean>
---@field changed table<Var|Buffer, boolean> written or declared
---@field jumps boolean
---@field prints? boolean

---Whether a statement that touches no array may run ahead of what has been gathered.
---@param facts Effects
---@param gathering Gathering
---@return boolean
local function commutes(facts, gathering)
  for _, name in ipairs(facts.free) do
    if gathering.changed[name] or facts.written[name] and gathering.read[name] then return false end
  end
  return not facts.escapes and not gathering.jumps and not (facts.opaque and gathering.prints)
end

---@param stmts Stmt[]
---@return { stmt: Stmt, role: "parallel"|"control"|"elements"|"plain", facts: Effects }[]
local function classified(stmts)
  local items = {}
  for _, stmt in ipairs(stmts) do
    local role = is_parallel(stmt) and "parallel"
      or (stmt.tag == "check" or walk.find({ stmt }, is_parallel) or walk.find({ stmt }, needs_the_call)) and "control"
    if role or stmt.tag == "view" then
      local lets
      lets, stmt = without_elements(stmt)
      for _, let in ipairs(lets) do items[#items + 1] = { stmt = let, role = "elements" } end
    end
    items[#items + 1] = { stmt = stmt, role = role or touches_arrays { stmt } and "elements" or "plain" }
  end
  return items
end

---@param stmts Stmt[]
---@return Stmt[]
local function driver(stmts)
  local items, last_use, result = classified(stmts), {}, {}
  for position, item in ipairs(items) do
    item.facts = effects.of { item.stmt }
    for _, name in ipairs(item.facts.free) do
      last_use[name] = position
      for _, var in ipairs(outline.shape_variables(name)) do last_use[var] = position end
    end
  end

  local gathering ---@type Gathering?
  local reached = 0
  local function flush()
    if not gathering then return end
    local needed = table.move(gathering.stmts, 1, gathering.last, 1, {})
    ir.append(result, serial_launch(needed, function(name) return (last_use[name] or 0) > reached end))
    table.move(gathering.stmts, gathering.last + 1, #gathering.stmts, #result + 1, result)
    gathering = nil
  end
  for position, item in ipairs(items) do
    local stmt, role, facts = item.stmt, item.role, item.facts
    local may_lead = role == "plain" or stmt.tag == "check" or stmt.tag == "alloc"
    if may_lead and (not gathering or commutes(facts, gathering)) then
      ir.append(result, stmt)
    elseif role == "parallel" or role == "control" then
      flush()
      ir.append(result, role == "control" and walk.map_stmt(stmt, nil, driver)
        or parallel_launch(stmt))
    else
      gathering = gathering or { stmts = {}, last = 0, read = {}, changed = {}, jumps = false }
      ir.append(gathering.stmts, stmt)
      if role == "elements" then gathering.last, reached = #gathering.stmts, position end
      for _, name in ipairs(facts.free) do
        gathering.read[name], gathering.changed[name] = true, gathering.changed[name] or facts.written[name]
      end
      for _, name in ipairs(walk.declared(stmt)) do gathering.changed[name] = true end
      gathering.jumps = gathering.jumps or facts.escapes
      gathering.prints = gathering.prints or effects.prints { stmt }
    end
  end
  flush()
  return result
end

---A member's own forall may add to the member's locals. It is then no more than a serial loop.
---@param stmt Stmt
---@return Stmt?
local function with_honest_loops(stmt)
  if stmt.tag ~= "league" then return nil end
  return ir.with(stmt, { body = walk.map_stmts(stmt.body, function(loop)
    if not loop.independent or loop.lanes or loop.group then return nil end
    return not changes_only_its_own(loop) and ir.with(loop, { independent = false, carries = false }) or nil
  end) })
end

---@param stmts Stmt[]
---@param kernel Kernel
---@return Stmt[] driver whose launches are numbered in the order of the source
return function(stmts, kernel)
  local function with_kernel_name(stmt)
    return stmt.tag == "check" and ir.with(stmt, { message = kernel.name .. ": " .. stmt.message }) or nil
  end
  local count = 0
  return walk.map_stmts(driver(walk.map_stmts(stmts, with_honest_loops)), function(stmt)
    if not stmt.launch then return nil end
    count = count + 1
    return ir.with(stmt, { launch = ir.with(stmt.launch, {
      number = count, kernel = kernel.name, loc = stmt.launch.loc or kernel.declaration.loc,
      body = walk.map_stmts(stmt.launch.body, with_kernel_name),
    }) })
  end)
end
