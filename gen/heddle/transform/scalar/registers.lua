-- Stages local arrays in registers: one whose subscripts are all constants becomes a variable for each scalar, or for
-- each vector, that is accessed.
local affine = require("heddle.analysis.affine")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

---The place that an expression reads as one scalar or one whole vector.
---@param expr Expr
---@return Expr?
local function place_read(expr)
  return expr.tag == "load" and expr or expr.operation == "load_whole" and expr[1][1] or nil
end

---@param stmts Stmt[]
---@return table<Buffer, table<integer, Var>|false> registers by offset; false if the array must stay in memory
local function registers_of(stmts)
  local registers, covered = {}, {}
  local function note(place, type)
    local buffer = place.buffer
    local offset = registers[buffer] and affine.constant_offset(place)
    if offset and not covered[buffer][offset] then
      local suffix = table.concat(walk.map(place, function(subscript) return subscript.value end), "_")
      registers[buffer][offset] = ir.with(ir.var(buffer.name .. "_" .. suffix, type), { sums = buffer.sums })
      for scalar = offset, offset + type.bytes // buffer.element.bytes - 1 do
        if covered[buffer][scalar] then registers[buffer] = false end
        covered[buffer][scalar] = true
      end
    elseif not (offset and registers[buffer][offset] and registers[buffer][offset].type == type) then
      registers[buffer] = false
    end
  end
  local function visit(expr)
    local place = place_read(expr)
    if place then note(place, expr.type) elseif expr.tag == "address" then registers[expr[1].buffer] = false end
    for _, operand in ipairs(place or expr) do visit(operand) end
  end
  walk.stmts(stmts, function(stmt)
    if stmt.tag == "alloc" and stmt.buffer.space == "local" then
      registers[stmt.buffer], covered[stmt.buffer] = {}, {}
    end
    walk.values(stmt, function(expr, field)
      if field ~= "place" then return visit(expr) end
      local simple = stmt.tag == "store" and (stmt.operation or "store_whole") == "store_whole"
      if simple then note(expr, stmt.value.type) else registers[expr.buffer] = false end
      for _, subscript in ipairs(expr) do visit(subscript) end
    end)
    for _, carry in ipairs(stmt.carries or { stmt.carry }) do
      for _, part in ipairs(carry.parts) do registers[part] = false end
    end
  end)
  return registers
end

---@param stmts Stmt[]
---@return Stmt[]
return function(stmts)
  if not walk.find(stmts, function(stmt) return stmt.tag == "alloc" end) then return stmts end
  local registers, any = registers_of(stmts), false
  for _, of_buffer in pairs(registers) do any = any or of_buffer ~= false end
  if not any then return stmts end
  local function register(place)
    return place and registers[place.buffer] and registers[place.buffer][affine.constant_offset(place)]
  end
  local function replace(expr)
    local var = register(place_read(expr))
    return var and ir.expr(var) or walk.map_operands(expr, replace)
  end
  return walk.map_stmts(stmts, function(stmt)
    if stmt.tag == "alloc" and registers[stmt.buffer] then
      local offsets = {}
      for offset in pairs(registers[stmt.buffer]) do offsets[#offsets + 1] = offset end
      table.sort(offsets)
      return walk.map(offsets, function(offset) return ir.let(registers[stmt.buffer][offset]) end)
    end
    local var = register(stmt.place)
    return var and ir.set(var, replace(stmt.value)) or walk.map_stmt(stmt, replace)
  end)
end
