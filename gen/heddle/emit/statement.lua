-- IR statements as C. Launches, leagues, collectives, barriers and dealt loops must have been lowered, and subscripts
-- flattened.
local effects = require("heddle.ir.effects")
local expression = require("heddle.emit.expression")
local ir = require("heddle.ir")
local literals = require("heddle.emit.literals")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---@class Printer
---@field lines Lines
---@field names Names
---@field read table<Var|Buffer, boolean>
---@field written table<Var|Buffer, boolean>
---@field gives_status boolean a failed check returns its status; else it records a fault
---@field first table<Var, boolean> those that had first claim on their names
---@field line_directives? boolean
---@field loops { leave: table?, skip: table? }[] the labels that `break` and `continue` reach in each open loop
---@field gotos table<table, string>
---@field goto_names Names
---@field returns table<table, boolean> labels that `return` reaches
local Printer = {}
Printer.__index = Printer

---@type table<string, fun(self: Printer, stmt: Stmt)>
local printers = {}
---The text of the statements that may stand after a head, with no braces.
---@type table<string, fun(self: Printer, stmt: Stmt): string>
local simple = {}

local LOOKUPS = { member = true, field = true, element = true, splat = true }

---@param expr Expr
---@param op? string
---@return string
function Printer:text(expr, op)
  return expression.text(expr, self.names, op)
end

---@param type string
---@param name string
---@param constant? boolean
---@return string specifiers, string declarator
function Printer.declaration_parts(type, name, constant)
  local target, marks = type:match("^(.-) ?([*&]+)$")
  if target then return target, marks .. (constant and "const " or "") .. name end
  return (constant and "const " or "") .. type, name
end

---@param type ValueType
---@param name string
---@return string
function Printer.declaration(type, name)
  return ("%s %s"):format(Printer.declaration_parts(type.c, name))
end

---@param stmts Stmt[]
function Printer:statements(stmts)
  for _, stmt in ipairs(stmts) do
    if self.line_directives and stmt.loc then
      self.lines:flush_left(("#line %d %s"):format(stmt.loc.line, literals.string(stmt.loc.file)))
    end
    if simple[stmt.tag] then
      self.lines:add(simple[stmt.tag](self, stmt))
    else
      local printer = printers[stmt.tag] or error(("a %s reached the printer"):format(stmt.tag))
      printer(self, stmt)
    end
  end
end

---@param stmts Stmt[]
function Printer:indented(stmts)
  self.names:open()
  self.lines:indent(1)
  self:statements(stmts)
  self.lines:indent(-1)
  self.names:close()
end

---The head of a loop or an `if`, and its body.
---@param head string
---@param stmts Stmt[]
function Printer:governed(head, stmts)
  local only = #stmts == 1 and not (self.line_directives and stmts[1].loc) and stmts[1]
  if only and simple[only.tag] then return self.lines:add_governed(head, simple[only.tag](self, only)) end
  self.lines:add(head .. " {")
  self:indented(stmts)
  self.lines:add("}")
end

---Whether a value is only looked up, so that its declaration may share a line.
---@param value? Expr
---@return boolean
local function is_lookup(value)
  if not value or value.tag == "const" or value.tag == "ref" then return true end
  return LOOKUPS[value.operation] == true and is_lookup(value[1]) and is_lookup(value[2])
end

---@param self Printer
function printers.let(self, stmt)
  local var = stmt.var
  local value = stmt.value and self:text(stmt.value)
    or var.type.class ~= "foreign" and (var.type.lanes and "{0}" or "0")
  local name = self.first[var] and var.name or self.names:declare(var)
  if stmt.list then name = ("%s[%s]"):format(name, stmt.list == true and "" or stmt.list) end
  local type, declarator = self.declaration_parts(var.type.c, name, stmt.value and not self.written[var])
  self.lines:declare((stmt.static and "static " or "") .. type, declarator .. (value and " = " .. value or ""),
    is_lookup(stmt.value))
end

local compounds = { ["+"] = true, ["-"] = true, ["*"] = true, ["/"] = true, ["&"] = true, ["|"] = true, ["^"] = true }

---@param target Expr
---@param value Expr
---@return string
function Printer:assignment(target, value)
  local op = ""
  local updates = value.tag == "binary" and compounds[value.op] and ir.key(value[1]) == ir.key(target)
  if updates and (target.type ~= types.bool or target.tag ~= "load") and not effects.may_overflow(value) then
    op, value = value.op, value[2]
  end
  return ("%s %s= %s;"):format(expression.place(target, self.names), op, self:text(value))
end

---@param self Printer
function simple.assign(self, stmt)
  -- `n += 0` folds to this, which clang warns of.
  if stmt.value.var == stmt.var then return ("(void)%s;"):format(self:text(stmt.value)) end
  return self:assignment(ir.expr(stmt.var), stmt.value)
end

---@param self Printer
function simple.store(self, stmt)
  if not stmt.operation then return self:assignment(stmt.place, stmt.value) end
  local operands = { ir.address(stmt.place), stmt.value, table.unpack(stmt.operands or {}) }
  return expression.operation(stmt, operands, self.names) .. ";"
end

-- Only a large array in an `out` record is left for the host to hold.
local DRIVER_STACK_BYTES = 64 << 10

---@param self Printer
function printers.alloc(self, stmt)
  local buffer = stmt.buffer
  local count = assert(ir.integer(ir.span(buffer)), "an alloc whose size is not a constant reached the printer")
  if self.gives_status and count * buffer.element.bytes > DRIVER_STACK_BYTES then
    return self.lines:add(("HD_HEAP_ARRAY(%s, %s, %d);"):format(buffer.element.c, self.names:declare(buffer), count))
  end
  local attributes = { buffer.alignment and ("aligned(%d)"):format(buffer.alignment) }
  -- An array that nothing reads stays for the sake of the checks on its stores.
  attributes[#attributes + 1] = not self.read[buffer] and "unused" or nil
  self.lines:add(("%s%s %s[%d]%s;"):format(buffer.shared and "__shared__ " or "", buffer.element.c,
    self.names:declare(buffer), math.max(count, 1),
    attributes[1] and (" __attribute__((%s))"):format(table.concat(attributes, ", ")) or ""))
end

---@param self Printer
function printers.view(self, stmt)
  local pointer = (stmt.buffer.read_only and "const " or "") .. stmt.buffer.element.c .. " *"
  local address = self:text(ir.cast(types.foreign(pointer), stmt.address))
  self.lines:add(("%sconst %s = %s;"):format(pointer, self.names:declare(stmt.buffer), address))
end

---@param self Printer
printers["if"] = function(self, stmt)
  local head = ("if (%s)"):format(self:text(stmt.condition))
  if #stmt.no == 0 then return self:governed(head, stmt.yes) end
  self.lines:add(head .. " {")
  self:indented(stmt.yes)
  while #stmt.no == 1 and stmt.no[1].tag == "if" do
    stmt = stmt.no[1]
    self.lines:add(("} else if (%s) {"):format(self:text(stmt.condition)))
    self:indented(stmt.yes)
  end
  if #stmt.no > 0 then
    self.lines:add("} else {")
    self:indented(stmt.no)
  end
  self.lines:add("}")
end

---@param label table
---@return string
function Printer:jump(label)
  local loop = self.loops[#self.loops] or {}
  if self.returns[label] then return "return;" end
  if label == loop.leave then return "break;" end
  if label == loop.skip then return "continue;" end
  self.gotos[label] = self.gotos[label] or self.goto_names:declare { name = (label.name or "block") .. "_end" }
  return ("goto %s;"):format(self.gotos[label])
end

---@param self Printer
function simple.exit(self, stmt)
  return self:jump(stmt.label)
end

---@param label table?
function Printer:landing(label)
  if label and self.gotos[label] then
    self.lines:add(self.gotos[label] .. ":;")
    self.gotos[label] = nil
  end
end

---Whether every exit to `label` stands in `stmts` itself, outside any loop there.
---@param stmts Stmt[]
---@param label table
---@return boolean
local function exits_directly(stmts, label)
  return not walk.find(stmts, function(stmt)
    return (stmt.tag == "loop" or stmt.tag == "while") and walk.find(stmt.body, function(inner)
      return inner.tag == "exit" and inner.label == label
    end)
  end)
end

---@param head string
---@param stmt Stmt
function Printer:repetition(head, stmt)
  local body, skip = stmt.body, nil
  local last = body[#body]
  if last and last.tag == "block" and exits_directly(last.body, last.label) then
    body, skip = ir.append(table.move(body, 1, #body - 1, 1, {}), last.body), last.label
  end
  table.insert(self.loops, { leave = stmt.leave, skip = skip })
  self:governed(head, body)
  table.remove(self.loops)
end

---@param self Printer
printers["while"] = function(self, stmt)
  local endless = stmt.condition.value == true
  self:repetition(endless and "for (;;)" or ("while (%s)"):format(self:text(stmt.condition)), stmt)
end

---@param self Printer
function printers.loop(self, stmt)
  assert(#stmt.ranges == 1 and not stmt.group, "a nest or a dealt loop reached the printer")
  local range = stmt.ranges[1]
  local lo, hi, step = self:text(range.lo), self:text(range.hi, "<"), self:text(range.step)
  if math.type(stmt.unroll) then self.lines:flush_left("#pragma unroll " .. stmt.unroll) end
  local request = stmt.unroll == true and "HD_UNROLLED " or stmt.unroll_by_four and "HD_UNROLL_BY_4 " or ""
  self.names:open()
  local index = self.names:declare(range.var)
  local advance = step == "1" and index .. "++" or ("%s += %s"):format(index, step)
  local first = self.declaration(range.var.type, index) .. " = " .. lo
  self:repetition(("%sfor (%s; %s < %s; %s)"):format(request, first, index, hi, advance), stmt)
  self.names:close()
end

---@param self Printer
function printers.block(self, stmt)
  local only = stmt.body[1]
  if #stmt.body == 1 and (only.tag == "loop" or only.tag == "while") then
    self:statements({ ir.with(only, { leave = stmt.label }) })
  else
    self.lines:add("{")
    self:indented(stmt.body)
    self.lines:add("}")
  end
  self:landing(stmt.label)
end

---@param self Printer
function printers.atomic(self, stmt)
  local operands = { ir.address(stmt.place), stmt.expected or stmt.value, stmt.expected and stmt.value }
  local callee = ir.symbol(("hd_atomic_%s_%s"):format(stmt.op, stmt.place.type.name))
  local call = ir.typed("invoke", stmt.place.type, callee, table.unpack(operands))
  if stmt.result then return printers.let(self, ir.let(stmt.result, call)) end
  self.lines:add(self:text(call) .. ";")
end

---@param condition Expr
---@return Expr
local function negated(condition)
  if ir.negations[condition.op] and condition[1].type.class ~= "float" then
    return ir.binary(ir.negations[condition.op], condition[1], condition[2])
  end
  if condition.op == "&&" then return ir.either(negated(condition[1]), negated(condition[2])) end
  if condition.op == "||" then return ir.both(negated(condition[1]), negated(condition[2])) end
  return ir.unary("!", condition)
end

---@param self Printer
function printers.check(self, stmt)
  local action
  if self.gives_status then
    local arguments, used = { stmt.status }, 0
    arguments[2] = literals.string((stmt.message:gsub("%%(.)", function(letter)
      if letter == "%" then return nil end
      used = used + 1
      local operand = stmt.operands[used]
      local c = letter == "g" and "double" or operand.type == types.u64 and "unsigned long long" or "long long"
      arguments[used + 2] = self:text(operand.type.c == c and operand or ir.cast(types.foreign(c), operand))
      return letter == "g" and "%g" or operand.type == types.u64 and "%llu" or "%lld"
    end)))
    action = ("return hd_call_fail(call, %s);"):format(table.concat(arguments, ", "))
  elseif (stmt.operands or {})[1] then
    local shown = {}
    local message = stmt.message:gsub("%%(.)", function(letter)
      if letter == "%" then return nil end
      local operand = stmt.operands[#shown + 1]
      local field, type = "integer", types.i64
      if letter == "g" then field, type = "real", types.f64 end
      table.insert(shown, ("fault->shown[%d].%s = %s"):format(#shown, field, self:text(ir.cast(type, operand))))
      return operand.type == types.u64 and "%u" or nil
    end)
    action = ("HD_RAISE_WITH(%s, %s, %s);"):format(stmt.status, literals.string(message), table.concat(shown, ", "))
  else
    action = ("HD_RAISE(%s, %s);"):format(stmt.status, literals.string((stmt.message:gsub("%%%%", "%%"))))
  end
  self.lines:add_governed(("if (%s)"):format(self:text(negated(stmt.condition))), action)
end

---@param self Printer
function printers.comment(self, stmt)
  for line in stmt.text:gmatch("[^\n]+") do self.lines:add(("/* %s */"):format(literals.comment(line))) end
end

---@param self Printer
function simple.intrinsic(self, stmt)
  return expression.operation(stmt, stmt.operands or {}, self.names) .. ";"
end

return Printer
