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
  assign = { c = "%s = %s", writes = { 1 } },
  ["return"] = { c = function(operands) return operands[1] and "return " .. operands[1] or "return" end },
  try = { c = "HD_TRY(%s)", stores = true },
  -- Never printed: it gives expressions to an analysis that takes statements.
  evaluate = { c = "(void)(%*)" },
}
