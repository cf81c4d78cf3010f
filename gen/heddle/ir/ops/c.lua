-- What C itself has beyond arithmetic: calls, structs and returns. ir/structs.lua builds most of these.
local types = require("heddle.ir.types")

---@param operands string[] names and values in turn
---@return string
local function designated(operands)
  local fields = {}
  for position = 1, #operands, 2 do
    table.insert(fields, (".%s = %s"):format(operands[position], operands[position + 1]))
  end
  return ("{%s}"):format(#fields > 0 and table.concat(fields, ", ") or "0")
end

---@type table<string, Intrinsic>
return {
  member = { c = "%s.%s" },
  field = { c = "%s->%s" },
  element = { c = "%s[%s]" },
  structure = { c = designated },
  list = { c = "{%*}" },
  joined_text = { c = function(operands) return table.concat(operands, " ") end, type = types.text },
  sizeof = { c = "sizeof(%s)", type = types.i64, pure = true },
  null = { c = "NULL", type = types.address, pure = true },
  pointer_to = { c = "&%s", type = types.address },
  bytes_past = { c = "(void *)((char *)%s + %s)", type = types.address, pure = true },
  invoke = { c = "%s(%*)", stores = true },
  -- A value with just its type, where C would not convert it: in an initialiser of C++, or among variable arguments.
  exactly = { c = "(%T)%s" },
  -- A function of the user's, and the records and complex numbers that it takes and gives.
  extern = { c = "%s(%*)", cost = 20, needs = "hd_extern.h" },
  record = { c = function(operands, node) return ("HD_LITERAL(%s)%s"):format(node.type.c, operands[1]) end },
  complex = { c = "HD_COMPLEX(%T, %s, %s)" },
  real_part = { c = "HD_REAL_PART(%s)" },
  imaginary_part = { c = "HD_IMAGINARY_PART(%s)" },
  sincos = { c = "hd_sincos_%1(%2, &%3, &%4)", writes = { 3, 4 } },
  assign = { c = "%s = %s", writes = { 1 } },
  ["return"] = { c = function(operands) return operands[1] and "return " .. operands[1] or "return" end },
  try = { c = "HD_TRY(%s)", stores = true },
  -- Never printed: it gives expressions to an analysis that takes statements.
  evaluate = { c = "(void)(%*)" },
}
