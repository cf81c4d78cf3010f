-- Where code chooses between two loads, nvcc makes one load of a chosen address. If one is from a `const __restrict__`
-- array, nvcc 13.0 sends both through the read-only cache, which does not see the kernel's own stores. So an array that
-- may be chosen in place of a written one must not be `__restrict__`.
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

local choices = {}

---@alias Sources table<Buffer, boolean> the arrays that a value is loaded from, apart from those in its subscripts

---@param expr Expr
---@param held table<Var, Sources> of the variables
---@param found Sources
---@return Sources found
local function sources(expr, held, found)
  for buffer in pairs(expr.buffer and { [expr.buffer] = true } or held[expr.var] or {}) do found[buffer] = true end
  for position = expr.tag == "select" and 2 or 1, expr.buffer and 0 or #expr do sources(expr[position], held, found) end
  return found
end

---@param stmts Stmt[]
---@param held table<Var, Sources>
---@return Sources
local function block_sources(stmts, held)
  local found = {}
  walk.stmts(stmts, function(stmt)
    if stmt.value then sources(stmt.value, held, found) end
  end)
  return found
end

---The variables that are assigned in a branch or a loop inside the block that declares them.
---@param stmts Stmt[]
---@param found table<Var, boolean>
---@return table<Var, boolean> found
local function joined_variables(stmts, found)
  local declared = {}
  for _, stmt in ipairs(stmts) do
    if stmt.tag == "let" then declared[stmt.var] = true end
    if stmt.tag == "assign" and not declared[stmt.var] then found[stmt.var] = true end
    for _, inner in ipairs(walk.blocks(stmt)) do joined_variables(inner, found) end
  end
  return found
end

---The lists of values of which the code takes one: the arms of a `?:` or an `if`, and what a variable is set to.
---@param body Stmt[]
---@return Sources[][]
local function alternatives(body)
  local lists, held, assigned = {}, {}, {}
  for var in pairs(joined_variables(body, {})) do
    assigned[var] = {}
    table.insert(lists, assigned[var])
  end
  walk.stmts(body, function(stmt)
    if not (stmt.tag == "let" or stmt.tag == "assign") or not stmt.value then return end
    -- An update by arithmetic is no choice.
    local is_update = stmt.value.tag ~= "select" and effects.mentions(stmt.value, { [stmt.var] = true })
    if assigned[stmt.var] and not is_update then table.insert(assigned[stmt.var], sources(stmt.value, held, {})) end
    held[stmt.var] = sources(stmt.value, held, ir.with(held[stmt.var] or {}))
  end)
  walk.stmts(body, function(stmt)
    if stmt.tag == "if" and stmt.no then
      table.insert(lists, { block_sources(stmt.yes, held), block_sources(stmt.no, held) })
    end
  end)
  walk.exprs(body, function(expr)
    if expr.tag == "select" then table.insert(lists, { sources(expr[2], held, {}), sources(expr[3], held, {}) }) end
  end)
  return lists
end

---The arrays that are only read, and whose loads may stand in for those of an array that is written.
---@param body Stmt[]
---@return table<Buffer, boolean>
function choices.mixed_with_written(body)
  local written, mixed = effects.of(body).written, {}
  for _, list in ipairs(alternatives(body)) do
    local changing, count = {}, 0
    for position, alternative in ipairs(list) do
      for buffer in pairs(alternative) do changing[position] = changing[position] or written[buffer] end
      count = count + (changing[position] and 1 or 0)
    end
    for position, alternative in ipairs(list) do
      for buffer in pairs(count > (changing[position] and 1 or 0) and alternative or {}) do
        mixed[buffer] = not written[buffer] or nil
      end
    end
  end
  return mixed
end

return choices
