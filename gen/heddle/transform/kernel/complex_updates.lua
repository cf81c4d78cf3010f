-- An atomic complex product holds a lock, which atomics on single parts would ignore. So in a parallel statement that
-- has one, the other updates of that array's elements take the lock too, for both parts at once.
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

-- What each becomes, and its operand for a part that is to stay as it is.
local LOCKED = {
  add = { op = "complex_add", neutral = -0.0 }, mul = { op = "complex_scale", neutral = 1.0 },
  min = { op = "complex_min", neutral = math.huge }, max = { op = "complex_max", neutral = -math.huge },
}

---@param buffer Buffer
---@return Buffer|string the same for all inner arrays of one argument
local function key_of(buffer)
  return buffer.inner and ("%s %d"):format(buffer.array.name, buffer.byte_offset or 0) or buffer
end

---@param stmts Stmt[]
---@param multiplied table<Buffer|string, boolean>
---@param diagnostics Diagnostics
---@return Stmt[]
local function locked(stmts, multiplied, diagnostics)
  local result, other_part = {}, nil
  for _, stmt in ipairs(stmts) do
    local own = walk.map_stmt(stmt, nil, function(block) return locked(block, multiplied, diagnostics) end)
    local may_meet = stmt.tag == "atomic" and not stmt.op:find("^complex_") and multiplied[key_of(stmt.place.buffer)]
    local form = may_meet and not stmt.result and LOCKED[stmt.op]
    if may_meet and not form then
      diagnostics:raise(stmt.loc, "this atomic could be lost in a complex '*=' of the same element; move it to a loop "
        .. "of its own, or use unique() in the product's subscript")
    end
    local part = form and ir.integer(stmt.place[#stmt.place]) or nil
    if form and part then
      local subscripts, neutral = { table.unpack(stmt.place) }, ir.const(stmt.place.type, form.neutral)
      subscripts[#subscripts] = ir.expr(0)
      own.op, own.place = form.op, ir.load(stmt.place.buffer, subscripts, stmt.place)
      own.expected, own.value = part == 0 and stmt.value or neutral, part == 1 and stmt.value or neutral
      local previous, field = result[#result], part == 0 and "value" or "expected"
      if other_part == 1 - part and previous.op == own.op and ir.key(previous.place) == ir.key(own.place) then
        own[field], part = table.remove(result)[field], nil
      end
    end
    other_part = part
    table.insert(result, own)
  end
  return result
end

---@param stmts Stmt[] with their updates made atomic
---@param diagnostics Diagnostics
---@return Stmt[]
return function(stmts, diagnostics)
  if not walk.find(stmts, function(stmt) return stmt.op == "complex_mul" end) then return stmts end
  return walk.map_stmts(stmts, function(stmt)
    if not (stmt.independent or stmt.tag == "league") then return nil end
    local multiplied = {}
    walk.stmts(stmt.body, function(inner)
      if inner.op == "complex_mul" then multiplied[key_of(inner.place.buffer)] = true end
    end)
    return locked({ stmt }, multiplied, diagnostics)
  end)
end
