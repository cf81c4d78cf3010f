-- Interleaves the local arrays of vectors that run in step. Apart, their elements can lie a multiple of 4 KiB from each
-- other, and a processor then holds up a load from one for a store to another.
local affine = require("heddle.analysis.affine")
local checks = require("heddle.ir.checks")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

---What a declaration has in common with those of the same array's other copies.
---@param stmt Stmt
---@return string?
local function likeness(stmt)
  local buffer = stmt.tag == "alloc" and stmt.buffer
  if not (buffer and buffer.element.lanes and ir.integer(ir.span(buffer))) then return nil end
  local shape = walk.map(ir.append({}, buffer.extents, buffer.lows, buffer.strides), ir.key)
  return table.concat({ buffer.name, buffer.element.c, table.unpack(shape) }, " ")
end

---The arrays that are used only element by element, with some subscript that is no constant.
---@param stmts Stmt[]
---@return table<Buffer, boolean>
local function in_memory(stmts)
  local found, whole = {}, {}
  walk.exprs(stmts, function(expr)
    if expr.tag == "address" then whole[expr[1].buffer] = true end
    if expr.buffer and expr.type.lanes and not affine.constant_offset(expr) then found[expr.buffer] = true end
  end)
  walk.stmts(stmts, function(stmt)
    for _, carry in ipairs(stmt.carries or { stmt.carry }) do
      for _, part in ipairs(carry.parts) do whole[part] = true end
    end
  end)
  for buffer in pairs(whole) do found[buffer] = nil end
  return found
end

---@param stmts Stmt[]
---@param machine CpuMachine
---@return Stmt[]
local function interleaved(stmts, machine)
  local result, places, position, movable = {}, {}, 1, nil
  while stmts[position] do
    local stmt, count = stmts[position], 1
    local kind, first = likeness(stmt), stmt.buffer
    while kind and stmts[position + count] and likeness(stmts[position + count]) == kind do
      movable = movable or in_memory(stmts)
      local fits = (count + 1) * ir.integer(ir.span(first)) * first.element.bytes <= machine.first_level_bytes
      if not (fits and movable[first] and movable[stmts[position + count].buffer]) then break end
      count = count + 1
    end
    if count > 1 then
      local strides = walk.map(first.strides, function(stride) return ir.mul(stride, count) end)
      local joined = ir.buffer(ir.with(first, {
        extents = ir.append({}, first.extents, ir.expr(count)), strides = ir.append(strides, ir.expr(1)),
      }))
      for copy = 0, count - 1 do places[stmts[position + copy].buffer] = { joined, copy } end
      stmt = ir.declare(joined)
    elseif stmt.body or stmt.yes then
      stmt = walk.map_stmt(stmt, nil, function(inner) return interleaved(inner, machine) end)
    end
    result[#result + 1], position = stmt, position + count
  end
  if not next(places) then return result end
  return walk.map_exprs(result, function(expr)
    local place = places[expr.buffer]
    return place and checks.with_last(expr, place[1], place[2])
  end)
end

return interleaved
