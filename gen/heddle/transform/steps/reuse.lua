-- Common subexpressions across loops: one inner loop keeps a costly value in a local array, and a later one reads it.
local affine = require("heddle.analysis.affine")
local ir = require("heddle.ir")
local legality = require("heddle.transform.legality")
local repeats = require("heddle.analysis.repeats")
local walk = require("heddle.ir.walk")

---@param stmts Stmt[]
---@param old Expr
---@param new Expr
---@return Stmt[]
local function replaced(stmts, old, new)
  return walk.map_exprs(stmts, function(expr)
    return expr.tag == "call" and ir.key(expr) == ir.key(old) and new or nil
  end)
end

---@type StepKind
return {
  name = "reuse",
  summary = "keeps a costly value that two inner loops compute, where they have at most so many iterations",
  arguments = { "count" },
  apply = function(site, nest, capacity)
    legality.unmarked(site, nest)
    local found = repeats(nest.body, site.machine.reuse.least_cost)
      or site:refuse("no two loops compute one costly value")
    ---@type Stmt[], Stmt[]
    local body, declarations = ir.append({}, nest.body), {}
    local first, second, type = body[found.first], body[found.second], found.value.type
    local range, name = first.ranges[1], found.value.name
    local room = math.min(capacity, math.max(affine.trips(range) or capacity, 1))
    local kept = ir.buffer { name = name .. "_kept", element = type, space = "local", extents = { room } }
    local fits = ir.named(declarations, "fits", ir.le(affine.count(range), room))
    local function element(loop) return ir.load(kept, { affine.normal(ir.sub(loop.ranges[1].var, range.lo)) }) end

    local stmts, value = ir.append({}, first.body), ir.var(name .. "_value", type)
    stmts[found.statement] = replaced({ stmts[found.statement] }, found.value, ir.expr(value))[1]
    table.insert(stmts, found.statement, ir.when(fits, { ir.set(element(first), value) }))
    table.insert(stmts, found.statement, ir.let(value, found.value))
    body[found.first] = ir.with(first, { body = stmts })
    local recalled = ir.select(fits, element(second), found.again)
    body[found.second] = ir.with(second, { body = replaced(second.body, found.again, recalled) })
    for _, stmt in ipairs(ir.append(declarations, ir.declare(kept))) do table.insert(body, found.first, stmt) end
    return site:continue(ir.with(nest, { body = body }))
  end,
}
