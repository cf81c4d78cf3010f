-- A driver's serial code, as the steps that move it to the GPU see it.
local host_rows = require("heddle.transform.kernel.host_rows")
local ir = require("heddle.ir")
local ops = require("heddle.ir.ops")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local serial_code = {}

---@param stmts Stmt[]
---@return Stmt[] with each launch's statements in its place
function serial_code.opened(stmts)
  return walk.map_stmts(stmts, function(stmt) return stmt.launch and stmt.launch.body end)
end

local PORTABLE = { null = true, bytes_past = true, divisor = true }

---Whether the GPU gives the same bits for an operation of serial code as the host.
---@param expr Expr
---@return boolean
local function is_portable(expr)
  if expr.tag == "intrinsic" then return PORTABLE[expr.operation] or false end
  if expr.tag == "load" then return expr.buffer.space ~= "argument" or host_rows.is_table(expr.buffer) end
  if expr.tag ~= "call" then return true end
  return types.is_integer(expr.type) or expr.name == "sqrt" or ops.functions[expr.name].total or false
end

local ON_THE_GPU = {
  let = true, assign = true, store = true, view = true, alloc = true, atomic = true, check = true, comment = true,
  ["if"] = true, ["while"] = true, loop = true, block = true, exit = true,
}

---@param stmts Stmt[] with no `check_indices` left
---@return string? why they need the host
function serial_code.obstacle(stmts)
  local why
  walk.exprs(stmts, function(expr)
    if not is_portable(expr) then why = "its serial code needs the host for " .. (expr.name or "an operation") end
  end)
  walk.stmts(serial_code.opened(stmts), function(stmt)
    if not ON_THE_GPU[stmt.tag] or stmt.tag == "alloc" and stmt.buffer.space ~= "local" then
      why = "it prints, sorts, or declares an array whose size changes"
    end
  end)
  return why
end

---A check of a range of indices, as one that the GPU makes.
---@param stmt Stmt
---@return Stmt
function serial_code.device_check(stmt)
  local first, last, lo, extent, site, dimension = table.unpack(stmt.operands)
  local hi, place = ir.add(lo, extent), site.value:gsub("%%", "%%%%")
  local starts_inside = ir.le(ir.cast(first.type, lo), first)
  return ir.stmt("check", {
    condition = ir.both(starts_inside, ir.lt(last, ir.cast(last.type, hi))), status = "HD_ERR_BOUNDS",
    message = ("%s: index %%d is outside %%d..%%d in dimension %d"):format(place, dimension.value),
    operands = { ir.select(starts_inside, ir.cast(types.i64, last), ir.cast(types.i64, first)), lo, hi },
  })
end

return serial_code
