-- Makes an update atomic where its subscripts are data, so that iterations which meet at an element lose nothing.
local collisions = require("heddle.analysis.collisions")
local complex_updates = require("heddle.transform.kernel.complex_updates")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local uniformity = require("heddle.analysis.uniformity")
local updates_of = require("heddle.analysis.updates").of
local walk = require("heddle.ir.walk")

---@class Search
---@field updates table<Stmt, Update>
---@field data table<Var, boolean>
---@field views table<Buffer, Expr[]> the subscripts that pick each inner array
---@field atomic table<Stmt, integer> the stores that become atomics, and how uniform each is
---@field serial table<Stmt, boolean> the loops that run in order instead

---The parallel statements round a statement, as a chain.
---@class Surroundings
---@field stmt? Stmt
---@field outer? Surroundings
---@field league? Stmt
---@field ranks? Uniformity of that league
---@field shares? fun(buffer: Buffer): boolean
---@field meetings table<table|string, Meeting[]> by array or buffer
---@field order (table|string)[] their keys

local OPERATIONS = {
  ["+"] = "add", ["*"] = "mul", ["&"] = "and", ["|"] = "or", ["^"] = "xor", ["&&"] = "and", ["||"] = "or", min = "min",
  max = "max",
}

---@param loop Stmt
---@return Var[]
local function indices_of(loop)
  return walk.map(loop.ranges, function(range) return range.var end)
end

---What tells apart the members of a league that make an update, where the loops that they deal out do not.
---@param from Surroundings the innermost
---@param league Surroundings
---@param buffer Buffer
---@param level integer
---@return Var[]
local function ranks_of(from, league, buffer, level)
  local stmt = league.stmt --[[@as Stmt]]
  local team, knows_lane = { stmt.index }, level >= uniformity.WARP
  local knows_warp = level == uniformity.TEAM
  while from ~= league do
    local group = uniformity.is_dealt(from.stmt --[[@as Stmt]]) and from.stmt.group
    if group then
      if group.origin == "league" then team = indices_of(from.stmt --[[@as Stmt]]) end
      knows_lane = knows_lane or group.unit == "thread"
      knows_warp = knows_warp or group.unit ~= "team" and group.origin ~= "warp"
    end
    from = from.outer --[[@as Surroundings]]
  end
  return ir.append(buffer.space == "scratch" and {} or team, knows_lane and knows_warp and {} or { stmt.member })
end

---Enters an update in each parallel statement that shares its array.
---@param search Search
---@param store Stmt
---@param around Surroundings
---@param steered table<Surroundings, boolean>
local function enter(search, store, around, steered)
  local buffer, scope = store.place.buffer, around
  local level = around.ranks and around.ranks:of_statement(store) or uniformity.VARYING
  local subscripts = ir.append({}, search.views[buffer] or {}, { table.unpack(store.place) })
  while scope.stmt do
    if scope.shares(buffer) then
      local indices = scope.stmt.tag == "league" and ranks_of(around, scope, buffer, level) or indices_of(scope.stmt)
      local key = buffer.inner and ("%s %d"):format(buffer.array.name, buffer.byte_offset or 0) or buffer
      if not scope.meetings[key] then scope.meetings[key], scope.order[#scope.order + 1] = {}, key end
      table.insert(scope.meetings[key], {
        subscripts = subscripts, indices = indices, steered = steered[scope] or false, store = store, level = level,
      })
    end
    scope = scope.outer --[[@as Surroundings]]
  end
end

---@param stmt Stmt
---@param outer Surroundings
---@return Surroundings
local function surroundings(stmt, outer)
  local own = effects.of({ stmt }).declared
  for _, carry in ipairs(stmt.carries or {}) do
    for _, part in ipairs(carry.parts) do own[part] = true end
  end
  local is_league = stmt.tag == "league"
  local function shares(buffer)
    if buffer.space == "local" then return not (own[buffer] or is_league or stmt.group) end
    if buffer.space == "scratch" then return not (stmt.group and stmt.group.unit == "team") end
    return buffer.space == "argument"
  end
  return {
    stmt = stmt, outer = outer, shares = shares, meetings = {}, order = {}, league = is_league and stmt or outer.league,
    ranks = is_league and uniformity.of(stmt) or outer.ranks,
  }
end

---@param search Search
---@param scope Surroundings
local function decide(search, scope)
  if not scope.order[1] then return end
  local stmt, ranks = scope.stmt --[[@as Stmt]], {}
  if stmt.group then ranks = { scope.league.member, stmt.group.origin == "league" and scope.league.index or nil } end
  local iterations = collisions.iterations(stmt, search.data, ranks)
  for _, key in ipairs(scope.order) do
    for _, meeting in ipairs(iterations:colliding(scope.meetings[key])) do
      ---@cast meeting table
      if meeting.store.place.buffer.space == "local" then
        search.serial[stmt] = true
      else
        search.atomic[meeting.store] = meeting.level
      end
    end
  end
end

---@param search Search
---@param view Stmt
---@param values Definitions of the variables that open views
local function note_view(search, view, values)
  search.views[view.buffer] = {}
  walk.expr(effects.written_out(view.address, values), function(expr)
    if not expr.buffer then return true end
    search.views[view.buffer] = ir.append({}, search.views[expr.buffer] or {}, { table.unpack(expr) })
    return false
  end)
end

---@param search Search
---@param stmts Stmt[]
---@param around Surroundings
---@param steered table<Surroundings, boolean> those in which data decides whether the statements run
local function visit(search, stmts, around, steered)
  local values = {}
  for _, stmt in ipairs(stmts) do
    if stmt.tag == "let" and stmt.opens_view then values[stmt.var] = stmt.value end
    if stmt.tag == "view" then note_view(search, stmt, values) end
    if search.updates[stmt] then enter(search, stmt, around, steered) end
    local is_parallel = stmt.tag == "league" or stmt.independent and not stmt.lanes
    local inner, inner_steered = is_parallel and surroundings(stmt, around) or around, steered
    if around.stmt and collisions.steers(stmt, search.data) then
      inner_steered = ir.with(steered)
      local scope = around
      while scope.stmt do inner_steered[scope], scope = true, assert(scope.outer) end
      if effects.of({ stmt }).escapes then steered = inner_steered end
    end
    for _, block in ipairs(walk.blocks(stmt)) do visit(search, block, inner, inner_steered) end
    if is_parallel then decide(search, inner) end
  end
end

---An update's operand in the type of its element, if the atomic operation on that gives the same.
---@param update Update
---@return Expr?
local function narrowed(update)
  local type, operand = update.store.place.type, update.operand
  local source = operand.tag == "cast" and operand[1] or operand
  if not OPERATIONS[update.op] then return nil end
  if operand.type == type or type.class == "float" then return ir.cast(type, operand) end
  if type == types.bool then return source.type == type and source or nil end
  if operand.type.class == "float" then return nil end
  local is_extreme = update.op == "min" or update.op == "max"
  local fits = source.type == type or ir.integer(operand) and ir.cast(type, operand).value == operand.value
  return (fits or not is_extreme) and ir.cast(type, source.type == type and source or operand) or nil
end

---Any other update: compare-and-swap, until no other thread has come between.
---@param update Update
---@return Stmt[]
local function retried(update)
  local stmts, store, label = {}, update.store, { name = "updated" }
  local type = store.place.type
  local place = ir.load(store.place.buffer, walk.map(store.place, function(subscript)
    return ir.named(stmts, "index", subscript)
  end), store.place)
  local old, seen, term = ir.var("old", type), ir.var("seen", type), ir.named(stmts, "operand", update.operand)
  local wide = ir.cast(term.type, old)
  local new = update.op:find("^%a") and ir.call(update.op, wide, term) or ir.binary(update.op, wide, term)
  local function bits(var)
    return type.class == "float" and ir.call("to_bits", var) or ir.cast(type.bytes < 4 and types.i32 or type, var)
  end
  local turn = {
    ir.stmt("atomic", {
      op = "cas", place = place, expected = old, value = ir.cast(type, new), result = seen,
      implied = uniformity.VARYING, loc = store.loc,
    }),
    ir.when(ir.eq(bits(seen), bits(old)), { ir.stmt("exit", { label = label }) }), ir.set(old, seen),
  }
  local loop = ir.stmt("while", { condition = ir.yes, body = turn })
  return ir.append(stmts, ir.let(old, 0), ir.stmt("block", { label = label, body = { loop } }))
end

---@param update Update
---@param level integer at which it is uniform
---@param league? Stmt the last that has begun
---@param replaced table<Stmt, Stmt[]> gets the update's statements
local function replace(update, level, league, replaced)
  local store, source, type = update.store, update.source, update.store.place.type
  local atomic = { place = store.place, implied = level, loc = store.loc }
  if update.unchanged then replaced[update.unchanged] = {} end
  if update.partner then
    ---@cast source -nil
    replaced[source], replaced[update.partner] = {}, {}
    atomic.expected, atomic.value = ir.cast(type, update.operand), ir.cast(type, update.imaginary)
    replaced[store] = { ir.stmt("atomic", ir.with(atomic, { op = "complex_mul" })) }
    return
  end
  local operand = narrowed(update)
  if operand and source then
    replaced[source], operand = { ir.with(source, { value = operand }) }, store.value
  elseif source and source.tag == "let" then
    replaced[source] = {}
  elseif source then
    -- The lane's operand is computed again where it is used.
    replaced[source], update = {}, ir.with(update, { operand = walk.substitute(update.operand, update.lanes) })
  end
  if operand then
    replaced[store] = { ir.stmt("atomic", ir.with(atomic, { op = OPERATIONS[update.op], value = operand })) }
  elseif level == uniformity.VARYING then
    replaced[store] = retried(update)
  else
    ---@cast league Stmt
    local rank = level == uniformity.TEAM and league.member or ir.rem(league.member, league.team.warp)
    replaced[store] = { ir.when(ir.eq(rank, 0), retried(update)) }
  end
end

---@param stmts Stmt[]
---@param search Search
---@param replaced table<Stmt, Stmt[]>
---@return Stmt[]
local function rebuilt(stmts, search, replaced)
  local result = {}
  for _, stmt in ipairs(stmts) do
    local own = replaced[stmt] or walk.map_stmt(stmt, nil, function(block) return rebuilt(block, search, replaced) end)
    ir.append(result, search.serial[stmt] and ir.with(own, { independent = false, carries = false }) or own)
  end
  return result
end

---@param stmts Stmt[] a kernel's body
---@param diagnostics Diagnostics
---@return Stmt[] without `unique`
return function(stmts, diagnostics)
  local search = { updates = updates_of(stmts), views = {}, atomic = {}, serial = {} }
  if next(search.updates) then
    search.data = collisions.data(stmts)
    visit(search, stmts, { meetings = {}, order = {} }, {})
  end
  local replaced, league = {}, nil
  walk.stmts(stmts, function(stmt)
    if stmt.tag == "league" then league = stmt end
    if search.atomic[stmt] then replace(search.updates[stmt], search.atomic[stmt], league, replaced) end
  end)
  return walk.map_exprs(complex_updates(rebuilt(stmts, search, replaced), diagnostics), function(expr)
    return expr.operation == "unique" and expr[1] or nil
  end)
end
