-- IR expressions as C, with the parentheses that C and its compilers' warnings need and no others. Subscripts must
-- have been flattened.
local effects = require("heddle.ir.effects")
local literals = require("heddle.emit.literals")
local ops = require("heddle.ir.ops")
local types = require("heddle.ir.types")

local expression = {}

local SELECT, UNARY, POSTFIX = 3, 14, 15
local precedence = {
  ["||"] = 4, ["&&"] = 5, ["|"] = 6, ["^"] = 7, ["&"] = 8, ["=="] = 9, ["!="] = 9,
  ["<"] = 10, ["<="] = 10, [">"] = 10, [">="] = 10, ["<<"] = 11, [">>"] = 11,
  ["+"] = 12, ["-"] = 12, ["*"] = 13, ["/"] = 13, ["%"] = 13,
}

-- What an operand must bind like for -Wparentheses to stay quiet, where that is more than C asks.
local clear = {
  ["||"] = 9, ["&&"] = 9, ["|"] = UNARY, ["^"] = UNARY, ["&"] = UNARY, ["<<"] = UNARY, [">>"] = UNARY,
  ["=="] = 11, ["!="] = 11, ["<"] = 11, ["<="] = 11, [">"] = 11, [">="] = 11,
}
local chains = { ["||"] = true, ["&&"] = true, ["|"] = true, ["^"] = true, ["&"] = true }

---@type table<string, fun(expr: Expr, names: Names, exact: boolean?): string, integer>
local printers = {}

---@param expr Expr
---@param names Names
---@param least? integer the loosest operator that may stand unparenthesised
---@param exact? boolean whether a constant must spell its type
---@return string
local function operand(expr, names, least, exact)
  local text, binds = printers[expr.tag](expr, names, exact)
  return binds < (least or 0) and "(" .. text .. ")" or text
end

---@param exprs Expr[]
---@param names Names
---@return string
local function list(exprs, names)
  local texts = {}
  for position, expr in ipairs(exprs) do texts[position] = operand(expr, names) end
  return table.concat(texts, ", ")
end

function printers.const(expr, _, exact)
  local text = literals.number(expr.type, expr.value, exact)
  return text, text:find("^[-(]") and UNARY or POSTFIX
end

function printers.ref(expr, names)
  return names:of(expr.var), POSTFIX
end

---An element or a variable, as the target of an assignment.
---@param expr Expr
---@param names Names
---@return string
function expression.place(expr, names)
  if expr.tag ~= "load" then return operand(expr, names) end
  return ("%s[%s]"):format(names:of(expr.buffer), operand(expr[1], names))
end

function printers.load(expr, names)
  -- C takes a bool's byte for 0 or 1, which the user's memory does not promise.
  if expr.type == types.bool then return ("hd_truth(&%s)"):format(expression.place(expr, names)), POSTFIX end
  return expression.place(expr, names), POSTFIX
end

function printers.address(expr, names)
  if expr[1][1].value == 0 then return names:of(expr[1].buffer), POSTFIX end
  return "&" .. expression.place(expr[1], names), UNARY
end

function printers.unary(expr, names)
  local inner = operand(expr[1], names, UNARY, true)
  return expr.op .. (expr.op == "-" and inner:find("^%-") and "(" .. inner .. ")" or inner), UNARY
end

---C spreads a real scalar over the lanes of the other operand by itself.
---@param expr Expr
---@param other Expr
---@return Expr
local function unsplat(expr, other)
  local spreads = expr.operation == "splat" and other.operation ~= "splat" and expr.type.class == "float"
  return spreads and expr[1] or expr
end

function printers.binary(expr, names)
  if effects.may_overflow(expr) then
    local wrapping = ("hd_%s_%s"):format(expr.op == "/" and "div" or "rem", types.element(expr.type).name)
    return (expr.type.lanes and "hd_per_lane2(%s, %s)" or "%s(%s)"):format(wrapping, list(expr, names)), POSTFIX
  end
  local op, a, b = expr.op, unsplat(expr[1], expr[2]), unsplat(expr[2], expr[1])
  local binds = precedence[op]
  local left_least = chains[op] and a.op == op and binds or clear[op] or binds
  if a.op == "!" and binds > 5 then left_least = POSTFIX end
  local left = operand(a, names, left_least, b.tag == "const" or binds == 11)
  local text = ("%s %s %s"):format(left, op, operand(b, names, clear[op] or binds + 1))
  if expr.type.lanes and (binds == 9 or binds == 10) then return ("(%s)(%s)"):format(expr.type.c, text), UNARY end
  return text, binds
end

function printers.select(expr, names)
  if expr.type.lanes then return ("hd_select(%s)"):format(list(expr, names)), POSTFIX end
  local exact = expr[2].tag == "const" and expr[3].tag == "const"
  local text = ("%s ? %s : %s"):format(operand(expr[1], names, SELECT + 1), operand(expr[2], names, SELECT + 1, exact),
    operand(expr[3], names, SELECT))
  -- C would widen the operands to int.
  if expr.type.bytes < 4 and expr.type ~= types.bool then return ("(%s)(%s)"):format(expr.type.c, text), UNARY end
  return text, SELECT
end

function printers.cast(expr, names)
  if expr.implicit then return printers[expr[1].tag](expr[1], names) end
  if expr[1].type.class == "float" and types.is_integer(expr.type) then
    if expr.type.lanes then return ("hd_saturate(%s, %s)"):format(expr.type.c, operand(expr[1], names)), POSTFIX end
    return ("hd_%s_from_%s(%s)"):format(expr.type.name, expr[1].type.name, operand(expr[1], names)), POSTFIX
  end
  if expr.type.lanes then return ("hd_convert(%s, %s)"):format(expr.type.c, operand(expr[1], names)), POSTFIX end
  if expr.type == types.bool then return operand(expr[1], names, clear["!="]) .. " != 0", precedence["!="] end
  return ("(%s)%s"):format(expr.type.c, operand(expr[1], names, UNARY)), UNARY
end

---The C function behind a function of the language, on scalars of a type.
---@param name string
---@param type ValueType
---@return string
function expression.scalar_function(name, type)
  local runtime = ops.functions[name].runtime
  if runtime == true or runtime == type.name or type.class ~= "float" then
    return ("hd_%s_%s"):format(name, type.name)
  end
  if name:find("^is") then return name end
  return (name == "abs" and "fabs" or name) .. (type.bytes == 4 and "f" or "")
end

function printers.call(expr, names)
  if expr.name == "madd" and expr.type.lanes and expr.type.bytes >= 32 and expr[1].tag == "unary" then
    return ("hd_nmadd(%s)"):format(list({ expr[1][1], expr[2], expr[3] }, names)), POSTFIX
  end
  if expr.type.lanes and not ops.functions[expr.name].vector then
    local scalar = expression.scalar_function(expr.name, expr.type.element)
    return ("hd_per_lane%s(%s, %s)"):format(#expr == 2 and "2" or "", scalar, list(expr, names)), POSTFIX
  end
  local name = expr.name == "madd" and "hd_madd"
    or expr.type.lanes and "hd_v" .. expr.name
    or expression.scalar_function(expr.name, expr[1].type)
  local text = ("%s(%s)"):format(name, list(expr, names))
  -- C's classifiers give any integer for true.
  if expr.type == types.bool then return "(bool)" .. text, UNARY end
  return text, POSTFIX
end

---Fills in a spelling of ir/ops. An operand that is not a whole argument of a call is parenthesised if it needs it.
---@param format string
---@param operands Expr[]
---@param names Names
---@param type? ValueType
---@return string
function expression.format(format, operands, names, type)
  local used = 0
  return (format:gsub("()%%(.)", function(at, letter)
    if letter == "*" then return list({ table.unpack(operands, used + 1) }, names) end
    if letter == "T" then return assert(type).c end
    if not letter:find("[s%d]") then return letter == "%" and "%" or nil end
    used = letter == "s" and used + 1 or tonumber(letter) --[[@as integer]]
    local before, after = format:sub(math.max(1, at - 3), at - 1), format:sub(at + 2, at + 2)
    local delimited = (before:find("[(,%[{] ?$") or before == " = ") and (after == "" or after:find("^[),;%]}]"))
    return operand(operands[used], names, not delimited and POSTFIX or nil)
  end))
end

---The operation of an expression or a statement, on some operands.
---@param node Expr|Stmt
---@param operands Expr[]
---@param names Names
---@return string
function expression.operation(node, operands, names)
  local spelling = ops.intrinsics[node.operation].c
  local result = node.type or node.value and node.value.type
  if type(spelling) == "string" then return expression.format(spelling, operands, names, result) end
  local texts = {}
  for position, each in ipairs(operands) do texts[position] = operand(each, names) end
  return spelling(texts, node)
end

function printers.intrinsic(expr, names)
  local text = expression.operation(expr, expr, names)
  local spelling = ops.intrinsics[expr.operation].c
  local is_access = type(spelling) == "string" and spelling:find("^%%s[.[-]")
  return text, (is_access or text:find("^[%w_{]")) and POSTFIX or UNARY
end

---@param expr Expr
---@param names Names
---@param op? string the operator whose right operand it is
---@return string
function expression.text(expr, names, op)
  return operand(expr, names, op and (clear[op] or precedence[op] + 1))
end

return expression
