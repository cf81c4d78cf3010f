-- The host keeps a copy of the table that describes an argument's inner arrays, so serial code that only looks there
-- needs no launch and no wait. This gives such code back to the driver, and points it at that copy.
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

local host_rows = {}

---Whether a buffer is the table of an array of arrays that is an argument itself.
---@param buffer Buffer
---@return boolean
function host_rows.is_table(buffer)
  local array = buffer.space == "argument" and not buffer.inner and buffer.array
  return array and array.declaration.element.kind == "array" or false
end

local PLAIN = {
  let = true, assign = true, view = true, comment = true, ["if"] = true, loop = true, block = true, exit = true,
}

---Reals stay in the launch, since the host may round them otherwise.
---@param stmts Stmt[]
---@return boolean
local function only_reads_tables(stmts)
  local plain, reads = not walk.find(stmts, function(stmt) return not PLAIN[stmt.tag] end), false
  walk.exprs(stmts, function(expr)
    local is_table = expr.tag == "load" and host_rows.is_table(expr.buffer)
    reads = reads or is_table
    if expr.type.class == "float" or expr.tag == "load" and not is_table then plain = false end
  end)
  return plain and reads
end

---@param body Stmt[] a driver
---@return Stmt[]
function host_rows.apply(body)
  return walk.map_stmts(body, function(stmt)
    local launch = stmt.launch
    if not (launch and launch.kind == "serial" and only_reads_tables(launch.body)) then return nil end
    -- It reads nothing through its views, and the driver declares those that it needs itself.
    return walk.map_stmts(launch.body, function(own) return own.tag == "view" and {} or nil end)
  end)
end

---A driver whose own statements read the host's copies of the tables.
---@param body Stmt[]
---@return Stmt[]
function host_rows.redirected(body)
  local copies, views = {}, {}
  body = walk.map_exprs(body, function(expr)
    if expr.tag ~= "load" or not host_rows.is_table(expr.buffer) then return nil end
    local rows = expr.buffer
    if not copies[rows] then
      copies[rows] = ir.with(rows, { name = rows.name .. "_rows", inner = true })
      local address = ir.intrinsic("host_rows", ir.first_element(rows))
      table.insert(views, ir.stmt("view", { buffer = copies[rows], address = address }))
    end
    return ir.with(expr, { buffer = copies[rows] })
  end)
  return ir.append(views, body)
end

return host_rows
