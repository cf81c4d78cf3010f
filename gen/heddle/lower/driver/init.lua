-- A kernel's driver on one target: the serial code round its launches, as a function that returns a status.
local checks = require("heddle.ir.checks")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local structs = require("heddle.ir.structs")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local driver = {}

---Checks subscripts and divisors in a function that returns a status, where that costs next to nothing.
---@param stmts Stmt[]
---@return Stmt[]
function driver.with_checks(stmts)
  -- A call's own messages start with the kernel's name.
  local function site(text) return ir.text(text:match("^.-: (.*)$")) end
  return walk.map_exprs(stmts, function(expr)
    if expr.operation == "divisor" then return ir.typed("driver_divisor", expr.type, expr[1], site(expr[2].value)) end
    if not effects.is_open(expr) then return nil end
    local subscripts = { table.unpack(expr) }
    for _, open in ipairs(checks.open(expr)) do
      local lo, extent, _, dimension = table.unpack(open.operands)
      subscripts[open.position] =
        ir.intrinsic("driver_index", expr[open.position], lo, extent, site(expr.unchecked), dimension)
    end
    return ir.load(expr.buffer, subscripts)
  end)
end

---Declares and fills the struct of a launch's arguments.
---@param launch Launch
---@param pointer_to fun(buffer: Buffer): Expr
---@return Stmt let
function driver.pack(launch, pointer_to)
  local struct = launch.struct
  local values = walk.map(struct.fields, function(field)
    return { struct.names[field], field.tag == "var" and field or pointer_to(field --[[@as Buffer]]) }
  end)
  return ir.let(ir.var("args", struct.type), structs.initialiser(struct.type, values))
end

---Takes from that struct the results that are read afterwards.
---@param launch Launch
---@param args Var
---@return Stmt[]
function driver.unpack(launch, args)
  local stmts = {}
  for _, var in ipairs(launch.results) do
    if launch.needed[var] then ir.append(stmts, ir.set(var, structs.field(launch.struct, args, var))) end
  end
  return stmts
end

---@param launch Launch
---@param entry string
---@param is_last boolean
---@return Stmt[]
local function start(launch, entry, is_last)
  local packed = driver.pack(launch, ir.first_element)
  local stmts = { packed, ir.perform("launch", ir.symbol(entry), packed.var) }
  -- Later launches may rely on a `require` that this one makes. A queued loop sees to that itself.
  if not is_last and not launch.live and walk.find(launch.body, function(inner) return inner.tag == "check" end) then
    ir.append(stmts, ir.perform("wait"))
  end
  return ir.append(stmts, driver.unpack(launch, packed.var))
end

---@param whole Launch the kernel's work, as its public function sees it
---@param body Stmt[] that work on this target
---@param entries table<Launch, string> the function that starts each launch
---@param fields table the Function's name and kind
---@return Function
local function plain(whole, body, entries, fields)
  local struct = whole.struct
  local call, arguments = ir.var("call", types.call), ir.var("kernel", structs.pointer(struct.type))
  local stmts
  if #body == 1 and body[1].launch and body[1].launch.struct == struct then
    stmts = { ir.perform("return", ir.intrinsic("launch_alone", ir.symbol(entries[body[1].launch]), arguments)) }
  else
    stmts = walk.map_stmts(body, function(stmt)
      return stmt.launch and start(stmt.launch, entries[stmt.launch], stmt == body[#body])
    end)
    local written = effects.of(body).written
    for _, var in ipairs(whole.results) do
      if whole.needed[var] and written[var] then
        ir.append(stmts, ir.perform("assign", structs.field(struct, arguments, var), var))
      end
    end
    ir.append(stmts, ir.perform("return", ir.symbol("HD_OK")))
  end
  return ir.with(fields, {
    result = types.status, parameters = { call, arguments }, launch = whole, arguments = arguments, body = stmts,
  })
end

---A driver that has the runtime call another, inside a parallel region.
---@param inner Function
---@param fewest_loops Expr
---@return Function[]
local function in_region(inner, fewest_loops)
  local call, kernel = table.unpack(inner.parameters)
  local arguments, least_size = ir.var("arguments", types.address), ir.var("least_size")
  local loops = ir.with(inner, { name = "hd_loops_" .. inner.launch.name })
  local untyped = {
    name = "hd_region_" .. inner.launch.name, kind = "helper", result = types.status, parameters = { call, arguments },
    body = { ir.perform("return", ir.intrinsic("drive_given", ir.symbol(loops.name), arguments)) },
  }
  local run = ir.intrinsic("drive_in_region", ir.symbol(untyped.name), kernel, fewest_loops, least_size)
  return { loops, untyped, {
    name = inner.name, kind = inner.kind, result = types.status, parameters = inner.parameters,
    body = { ir.with(ir.let(least_size), { static = true }), ir.perform("return", run) },
  } }
end

---@param whole Launch
---@param body Stmt[]
---@param entries table<Launch, string>
---@param fields table
---@return Function[] the driver is the last
function driver.of(whole, body, entries, fields)
  local mark = walk.find(body, function(stmt) return stmt.operation == "share_region" end)
  local own = plain(whole, walk.map_stmts(body, function(stmt) return stmt == mark and {} or nil end), entries, fields)
  return mark and in_region(own, mark.operands[1]) or { own }
end

return driver
