-- The table of operations: each one's type, effects, cost and spelling. A `call` names a function of the language, and
-- an `intrinsic` an operation of the runtime or of C. No other C text exists outside emit/.
local ops = {}

---A function of the language, on scalars or on vectors.
---@class LanguageFunction
---@field result? Scalar by default the type of its operands
---@field results? table<string, Scalar> by the name of its operands' type, where that decides
---@field cost number in simple operations
---@field runtime? boolean|"f32" on reals, or on that type, it is the runtime's `hd_NAME_TYPE`, and not libm's
---@field total? boolean no operand makes it raise a floating-point exception
---@field vector? boolean it has a vector form, `hd_vNAME`
---@field extension? boolean x86 has an instruction for it only beyond its baseline
---@field approximate? boolean that form rounds otherwise than libm, so a CPU's scalar code must use it too
---@field needs? string the header of the runtime that has that form
---@field rounds? boolean gcc may inline it with a sequence that raises exceptions, unless hd_float.h forbids that

---In a spelling, `%s` is the next operand, `%1` to `%9` that one, `%*` the rest with commas between, and `%T` the C
---type of the result.
---@class Intrinsic
---@field c string|fun(operands: string[], node: table): string
---@field type? ValueType of its result, unless that varies or it is a statement
---@field cost? number
---@field pure? boolean it touches no memory and cannot fail, so it may be evaluated anywhere
---@field stores? boolean it writes through the addresses among its operands
---@field follows_failure? boolean it leaves the function only if the call has failed already
---@field prints? boolean it writes a line, so it must run once for each time that the spec does
---@field writes? integer[] the positions of the operands whose variables it assigns
---@field needs? string the header of the runtime that has it

---@type table<string, LanguageFunction>
ops.functions = require("heddle.ir.ops.scalar")

---@type table<string, Intrinsic>
ops.intrinsics = {}
for _, family in ipairs { "c", "checks", "driver", "vector", "cpu", "gpu", "reference", "tools" } do
  for name, entry in pairs(require("heddle.ir.ops." .. family)) do
    assert(not ops.intrinsics[name], "two operations are called " .. name)
    ops.intrinsics[name] = entry
  end
end

---The entry of a call, an intrinsic, or a store that an operation makes.
---@param node Expr|Stmt
---@return table?
function ops.of(node)
  if node.tag == "call" then return ops.functions[node.name] end
  return ops.intrinsics[node.operation]
end

return ops
