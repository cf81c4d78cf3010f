-- Outlining: works out what each launch takes from its driver and hands back, so that it can become a function.
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local liveness = require("heddle.analysis.liveness")
local structs = require("heddle.ir.structs")
local walk = require("heddle.ir.walk")

local outline = {}

---@param name Var|Buffer
---@return Var[] those that its extents depend on
function outline.shape_variables(name)
  local vars = {}
  for _, extent in ipairs(name.extents or {}) do
    walk.expr(extent, function(expr) vars[#vars + 1] = expr.var end)
  end
  return vars
end

---A launch of `body`, with the fields that it needs.
---@param fields table those of Launch that do not follow from the body
---@param body Stmt[]
---@return Stmt
function outline.launch(fields, body)
  local launch = ir.with(fields, { body = body, inputs = {}, results = {}, buffers = {} })
  local facts = effects.of(launch.prologue and ir.append({}, launch.prologue, body) or body)
  for _, name in ipairs(facts.free) do
    if name.tag == "var" then
      table.insert(facts.written[name] and launch.results or launch.inputs, name)
    elseif name.space ~= "constant" then
      table.insert(launch.buffers, name)
    end
  end
  if launch.live and not facts.written[launch.live] then table.insert(launch.buffers, launch.live) end
  for _, result in ipairs(launch.cells and launch.results or {}) do
    table.insert(launch.buffers, launch.cells[result])
  end
  -- A target may check any access in place, and so read its buffer's extents.
  local listed = setmetatable(ir.with(facts.read), { __index = facts.declared })
  for _, name in ipairs(facts.free) do
    for _, var in ipairs(outline.shape_variables(name)) do
      if not listed[var] then table.insert(launch.inputs, var) end
      listed[var] = true
    end
  end
  table.sort(launch.inputs, function(a, b) return a.id < b.id end)
  return ir.stmt("launch", { launch = launch, loc = launch.loc })
end

---@param stmts Stmt[]
---@return Launch[]
function outline.launches(stmts)
  local launches = {}
  walk.stmts(stmts, function(stmt) launches[#launches + 1] = stmt.launch end)
  return launches
end

---@param launch Launch
---@param needed table<Var|Buffer, boolean>
---@param struct string its name
---@return Launch
local function completed(launch, needed, struct)
  local fields = ir.append({}, launch.buffers, launch.inputs, launch.results)
  return ir.with(launch, { needed = needed, struct = structs.new(struct, fields) })
end

---A driver whose launches have their names, their fields, and word of which results it goes on to read.
---@param body Stmt[]
---@param after Stmt[] what follows it
---@param stem string
---@return Stmt[]
function outline.driver(body, after, stem)
  body = walk.map_stmts(body, function(stmt)
    if not stmt.launch then return nil end
    return outline.launch(ir.with(stmt.launch, { name = stem .. "_" .. stmt.launch.number }), stmt.launch.body)
  end)
  local needed = liveness(ir.append({}, body, after))
  return walk.map_stmts(body, function(stmt)
    local launch = stmt.launch
    return launch and ir.with(stmt, { launch = completed(launch, needed[launch], launch.name .. "_args") })
  end)
end

---All of a driver as one launch, which the public function starts on one target or another.
---@param body Stmt[]
---@param after Stmt[]
---@param stem string
---@return Launch
function outline.whole(body, after, stem)
  local opened = walk.map_stmts(body, function(stmt) return stmt.launch and stmt.launch.body end)
  local whole = outline.launch({ kind = "serial", name = stem }, opened)
  return completed(whole.launch, liveness(ir.append({ whole }, after))[whole.launch], "hd_args_" .. stem)
end

return outline
