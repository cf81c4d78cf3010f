-- Runs the front end on specs in memory, verifies the IR that it gives, and writes that IR out compactly.
local front = require("heddle.front")
local loading = require("tests.gen.loading")
local verify = require("heddle.ir.verify")
local walk = require("heddle.ir.walk")

local checking = {}

local PRELUDE = [[
array "V" { type = "f64", rank = 1 } array "F" { type = "f32", rank = 1 } array "Ints" { type = "i32", rank = 1 }
array "M" { type = "f64", rank = 2 } array "Z" { type = "cf64", rank = 1 } array "Rows" { type = "V", rank = 1 }
array "Batch" { type = "f64", shape = { "*", 3, 3 } } record "Pair" "f64 lo, hi;" team "Block" { size = 64, warp = 8 }
tile "T" { type = "f64", shape = { 4, 8 } } constants { N = 3, w = { 0.5, -2, 0.25 }, debug = false }
]]

checking.ARGUMENTS = "V a, const V b, F f, Ints idx, M m, Z z, Rows rows, Batch A, Batch B, i64 n, i32 k32, f64 c, "
  .. "f32 c32, out f64 r"

local function free_names(kernel)
  local names = {}
  for _, var in pairs(kernel.scalars) do table.insert(names, var) end
  for _, array in ipairs(kernel.arrays) do
    table.move(array.buffers, 1, #array.buffers, #names + 1, names)
    for _, list in ipairs { array.extents, array.lows, array.strides } do
      for _, expr in ipairs(list) do names[#names + 1] = expr.var end
    end
  end
  return names
end

-- The declarations of a spec by name, and its diagnostics.
function checking.run(files)
  local specs, diagnostics = loading.run(files)
  assert(not diagnostics:failed(), diagnostics:render())
  front.check(specs[#specs], diagnostics)
  local by_name = {}
  for _, declaration in ipairs(specs[#specs].declarations) do
    by_name[declaration.name] = declaration
    if declaration.ir and not diagnostics:failed() then
      local outside = require("heddle.ir").append(free_names(declaration.ir), declaration.ir.host)
      assert(not verify(declaration.ir.body, outside), verify(declaration.ir.body, outside))
    end
  end
  return by_name, diagnostics
end

function checking.declarations(files)
  local by_name, diagnostics = checking.run(files)
  if diagnostics:failed() then error(diagnostics:render(), 2) end
  return by_name
end

-- A spec with the usual types, then `declarations`, then a kernel `k` with this body.
function checking.spec(body, declarations, arguments)
  return ("%s%s\nkernel 'k' { args = %q, body = [==[%s]==] }"):format(PRELUDE, declarations or "",
    arguments or checking.ARGUMENTS, body)
end

-- The messages of a body's faults.
function checking.faults(...)
  local _, diagnostics = checking.run(checking.spec(...))
  return walk.map(diagnostics.faults, function(fault) return fault.message end), diagnostics.faults
end

local function show(expr)
  local operands = walk.map(expr, show)
  if expr.tag == "const" then
    return (math.type(expr.value) == "float" and ("%.17g"):format(expr.value) or tostring(expr.value))
      .. (expr.type.name == "f32" and "f" or "")
  end
  if expr.tag == "ref" then return expr.var.name end
  if expr.tag == "load" then return ("%s[%s]"):format(expr.buffer.name, table.concat(operands, ", ")) end
  if expr.tag == "binary" then return ("(%s %s %s)"):format(operands[1], expr.op, operands[2]) end
  return ("%s(%s)"):format(expr.op or expr.name or expr.tag == "cast" and expr.type.name or expr.tag,
    table.concat(operands, ", "))
end
checking.show = show

local function head(stmt)
  if stmt.tag == "let" then
    return stmt.var.type.name .. " " .. stmt.var.name .. (stmt.value and " = " .. show(stmt.value) or "")
  end
  if stmt.tag == "assign" or stmt.tag == "store" then
    return (stmt.var and stmt.var.name or show(stmt.place)) .. " = " .. show(stmt.value)
  end
  local words = { stmt.tag == "loop" and (stmt.independent and "forall" or "for") or stmt.tag }
  words[#words + 1] = stmt.op or stmt.text or (stmt.buffer or stmt.label or {}).name
  words[#words + 1] = stmt.condition and show(stmt.condition) or stmt.count and show(stmt.count)
  for _, range in ipairs(stmt.ranges or {}) do
    table.insert(words, ("%s:%s..%s"):format(range.var.name, show(range.lo), show(range.hi)))
  end
  for _, carry in ipairs(stmt.carries or {}) do table.insert(words, ("%s(%s)"):format(carry.kind, carry.op)) end
  words[#words + 1] = stmt.group and ("by %ss in %s"):format(stmt.group.unit, stmt.group.origin)
  return table.concat(words, " ")
end

local function listing(stmts)
  return table.concat(walk.map(stmts, function(stmt)
    local blocks = walk.map(walk.blocks(stmt), listing)
    if not blocks[1] then return head(stmt) .. ";" end
    local otherwise = (blocks[2] or "") ~= "" and " else { " .. blocks[2] .. " }" or ""
    return ("%s { %s }%s"):format(head(stmt), blocks[1], otherwise)
  end), " ")
end

-- The IR of a body on one line, without the copies of `r` in and out.
function checking.ir(body, declarations)
  local stmts = checking.declarations(checking.spec(body, declarations)).k.ir.body
  return listing(table.move(stmts, 2, #stmts - 1, 1, {}))
end

return checking
