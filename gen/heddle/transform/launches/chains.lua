-- Finds, in a row of launches, the *chains* that have no array in common, and rolls those that are alike into one
-- body over a table of their arguments.
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local likeness = require("heddle.analysis.likeness")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local chains = {}

---Launches that must keep their order.
---@alias Chain Launch[]

---The connected components of launches that touch an array which one of them writes.
---@param launches Launch[]
---@return Chain[] chains in the order of their first launches
---@return boolean has_twins whether two chains would meet if an array were passed twice
function chains.of(launches)
  local parent, written, first_user = {}, {}, {}
  local function root(position)
    while parent[position] do position = parent[position] end
    return position
  end
  for _, launch in ipairs(launches) do
    for name in pairs(effects.of(launch.body).written) do written[name.array or name] = true end
  end
  local users = {}
  for position, launch in ipairs(launches) do
    for _, buffer in ipairs(launch.buffers) do
      local array = buffer.array or buffer
      table.insert(users, { array = array, position = position })
      first_user[array] = first_user[array] or position
      local earlier, own = root(first_user[array]), root(position)
      if written[array] and earlier ~= own then parent[math.max(earlier, own)] = math.min(earlier, own) end
    end
  end

  local list, by_root, has_twins = {}, {}, false
  for position, launch in ipairs(launches) do
    if not parent[position] then by_root[position] = {} end
    table.insert(list, by_root[position])
    table.insert(by_root[root(position)], launch)
  end
  for _, user in ipairs(users) do
    for twin in pairs(user.array.twins or {}) do
      has_twins = has_twins or written[twin] and root(first_user[twin]) ~= root(user.position) or false
    end
  end
  return list, has_twins
end

---Chains that are alike.
---@class Family
---@field chains Chain[]
---@field given (Var|Buffer)[][] by chain: its arguments, in one order
---@field private tables table<ValueType, Buffer>
---@field private columns { position: integer, type: ValueType, column: integer }[] of the arguments that differ
local Family = {}
Family.__index = Family

---@param chain Chain
---@return Stmt[]
function chains.loops(chain)
  return walk.map(chain, function(launch) return launch.body[1] end)
end

---@param list Chain[]
---@return Family[]
function chains.families(list)
  local families, by_key = {}, {}
  for _, chain in ipairs(list) do
    local found = #list > 1 and likeness(chains.loops(chain)) or { key = "", given = {} }
    if not by_key[found.key] then
      by_key[found.key] = setmetatable({ chains = {}, given = {}, tables = {}, columns = {} }, Family)
      table.insert(families, by_key[found.key])
    end
    table.insert(by_key[found.key].chains, chain)
    table.insert(by_key[found.key].given, found.given)
  end
  return families
end

---@param name Var|Buffer
---@return Expr
local function table_entry(name)
  if name.tag == "buffer" then return ir.cast(types.i64, ir.address(ir.load(name --[[@as Buffer]], name.lows))) end
  return name.type == types.address and ir.cast(types.i64, name --[[@as Var]]) or ir.expr(name --[[@as Var]])
end

---Declares and fills the tables, one for each type, with a row for each chain.
---@return Stmt[]
function Family:tabulate()
  local widths, stmts = {}, {}
  for position, name in ipairs(self.given[1]) do
    local differs = false
    for _, given in ipairs(self.given) do differs = differs or given[position] ~= name end
    if differs then
      local type = table_entry(name).type
      table.insert(self.columns, { position = position, type = type, column = widths[type] or 0 })
      widths[type] = (widths[type] or 0) + 1
    end
  end
  for _, column in ipairs(self.columns) do
    local type = column.type
    if not self.tables[type] then
      local extents = { #self.chains, widths[type] }
      self.tables[type] = ir.buffer { name = "arguments", element = type, space = "local", extents = extents }
      ir.append(stmts, ir.declare(self.tables[type]))
    end
  end
  for row, given in ipairs(self.given) do
    for _, column in ipairs(self.columns) do
      local place = ir.load(self.tables[column.type], { row - 1, column.column })
      ir.append(stmts, ir.set(place, table_entry(given[column.position])))
    end
  end
  return stmts
end

---The loops of the chain in one row. Its arrays take the places of the first chain's, which overlap alike.
---@param row Operand
---@param in_launch boolean whether they will stand in a launch, whose entry cannot see their addresses
---@return Stmt[] declarations, Stmt[] loops
function Family:member(row, in_launch)
  local stmts, renamed = {}, {}
  local function renamed_all(exprs)
    return walk.map(exprs, function(expr) return walk.substitute(expr, renamed) end)
  end
  for _, column in ipairs(self.columns) do
    local name, value = self.given[1][column.position], ir.load(self.tables[column.type], { row, column.column })
    if name.tag == "var" then
      renamed[name] = ir.with(name)
      ir.append(stmts, ir.let(renamed[name], ir.cast(name.type, value)))
    else
      renamed[name] = ir.with(name, {
        lows = renamed_all(name.lows), extents = renamed_all(name.extents), strides = renamed_all(name.strides),
        inner = name.inner or in_launch,
      })
      ir.append(stmts, ir.stmt("view", { buffer = renamed[name], address = ir.cast(types.address, value) }))
    end
  end
  return stmts, (walk.clone(chains.loops(self.chains[1]), renamed))
end

---Statements for each chain in turn.
---@param build fun(loops: Stmt[]): Stmt[]
---@return Stmt[]
function Family:each(build)
  local row = ir.var("row")
  local stmts, loops = self:member(row, false)
  if #self.chains == 1 then return build(loops) end
  return { ir.loop({ ir.range(row, 0, #self.chains) }, ir.append(stmts, build(loops))) }
end

return chains
