-- What `explain` says of the checks that stay inside a kernel's loops, and of the `require` that would remove each.
local sites = require("heddle.ir.sites")
local walk = require("heddle.ir.walk")

---What a spec calls the bounds of a kernel's arrays.
---@param kernel Kernel
---@return table<Var, string>
local function shape_names(kernel)
  local names = {}
  for _, array in ipairs(kernel.arrays) do
    for dimension, extent in ipairs(array.extents) do
      local low, size = array.lows[dimension].var, #array.extents == 1 and "%s.size" or "%s.extent(%d)"
      if extent.var then names[extent.var] = size:format(array.name, dimension - 1) end
      if low then names[low] = ("%s.lo(%d)"):format(array.name, dimension - 1) end
    end
  end
  return names
end

---@param expr Expr
---@param names table<Var, string>
---@param is_operand? boolean
---@return string
local function written(expr, names, is_operand)
  if expr.tag == "const" then return tostring(expr.value) end
  if expr.var then return names[expr.var] or expr.var.name end
  if expr.tag == "cast" and expr[1].type.bytes < expr.type.bytes and expr[1].var then return written(expr[1], names) end
  local operands = walk.map(expr, function(operand) return written(operand, names, expr.op ~= nil) end)
  if expr.tag == "select" then return ("(%s ? %s : %s)"):format(table.unpack(operands)) end
  if not expr.op then return ("%s(%s)"):format(expr.name or expr.type.name, table.concat(operands, ", ")) end
  local text = operands[2] and table.concat(operands, " " .. expr.op .. " ") or expr.op .. operands[1]
  return is_operand and "(" .. text .. ")" or text
end

---@param row Affine
---@param names table<Var, string>
---@return string
local function comparison(row, names)
  local more, less = {}, {}
  for _, term in ipairs(row.terms) do
    local factor, atom = math.abs(term.factor), written(term.atom, names, true)
    table.insert(term.factor > 0 and more or less, factor > 1 and factor .. " * " .. atom or atom)
  end
  if row.constant ~= 0 then table.insert(row.constant > 0 and more or less, math.abs(row.constant)) end
  return ("%s >= %s"):format(more[1] and table.concat(more, " + ") or 0, less[1] and table.concat(less, " + ") or 0)
end

---@param check Remaining
---@param names table<Var, string>
---@return string
local function description(check, names)
  local access = check.access
  if check.base then
    local name = check.base.var.name
    return ("%s: %s, once for the %d subscripts that use it"):format(sites.line(check.loc), name, #check.base.distinct)
  end
  if not access then return sites.line(check.loc) .. ": a divisor, each time" end
  local subject = sites.access(access.place)
  if #access.place > 1 then subject = ("%s in dimension %d"):format(subject, check.dimension - 1) end
  if check.row then return ("%s, once for each loop over %s"):format(subject, check.row.name) end
  if not check.unless then return subject .. ", each time; no require can remove it" end
  local conditions, seen = {}, {}
  for _, rows in ipairs(check.unless) do
    local text = comparison(rows[1], names)
    conditions[#conditions + 1], seen[text] = not seen[text] and text or nil, true
  end
  return ("%s, in calls that do not meet require(%s), which would remove it")
    :format(subject, table.concat(conditions, " && "))
end

---@param prepared Prepared
---@return string[] notes
return function(prepared)
  local notes, seen, names = {}, {}, shape_names(prepared.kernel)
  for _, check in ipairs(prepared.remaining) do
    local note = ("loop %s checks %s"):format(check.launch.number, description(check, names))
    notes[#notes + 1], seen[note] = not seen[note] and note or nil, true
  end
  return notes
end
