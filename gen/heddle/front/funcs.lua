-- Inlines calls of funcs. An argument is copied only where the body could tell the difference.
local arrays = require("heddle.front.arrays")
local convert = require("heddle.front.conversions")
local copying = require("heddle.front.copying")
local externs = require("heddle.front.externs")
local ir = require("heddle.ir")
local jumps = require("heddle.front.jumps")
local names = require("heddle.front.names")
local storage = require("heddle.front.storage")
local syntax = require("heddle.front.syntax")
local tiles = require("heddle.front.tiles")
local types = require("heddle.front.types")
local values = require("heddle.front.values")
local walk = require("heddle.ir.walk")

local funcs = {}

local LARGEST_IN_PLACE = 40
local REORDERS = { swap = true, sort = true }

---What parsing adds to a func or a kernel, as its field `parsed`.
---@class Parsed
---@field arguments Node[]
---@field body Node
---@field returns? Node
---@field parameters? Parameter[] with `result_type`, once the types are resolved
---@field result_type? Type
---@field writes table<string, boolean>
---@field mentions table<string, integer>

---Whether a func can change what its argument names.
---@param parameter Parameter
---@return boolean
local function is_reference(parameter)
  local is_array = parameter.node.extents ~= nil or types.is_handle(parameter.type)
  return parameter.qualifier == "out" or is_array and parameter.qualifier ~= "const"
end

---The variables that statements may change.
---@param declaration Declaration that they belong to
---@param tree Node|Node[]
---@return table<string, boolean>
function funcs.writes(declaration, tree)
  local writes = {}
  local function add(node) writes[syntax.root(node) or ""] = true end
  syntax.each(tree, function(node)
    if node.target or node.variable then add(node.target or node.variable) end
    if node.tag ~= "call" or node.callee.tag ~= "name" then return end
    local callee = (declaration.with or {})[node.callee.name] or node.callee.name
    if type(callee) == "string" then callee = declaration.scope(callee) end
    local parsed = type(callee) == "table" and callee.parsed or {}
    for position, argument in ipairs(node.arguments) do
      local parameter = parsed.parameters and parsed.parameters[position]
      if parameter and is_reference(parameter) or not callee and REORDERS[node.callee.name] then add(argument) end
    end
  end)
  return writes
end

---Parses the texts of a func or a kernel. False if they have faults.
---@param declaration Declaration
---@param diagnostics Diagnostics
---@return boolean
function funcs.parse(declaration, diagnostics)
  local arguments = syntax.arguments(declaration.args, diagnostics)
  local body = declaration.extern and { body = {} } or syntax.body(declaration.body, diagnostics)
  local returns = declaration.returns and syntax.type(declaration.returns, diagnostics)
  if not arguments or not body or declaration.returns and not returns then return false end
  declaration.parsed = {
    arguments = arguments, body = body, returns = returns, writes = funcs.writes(declaration, body),
    mentions = syntax.mentions(body),
  }
  return true
end

---@class Parameter
---@field node Node its declarator
---@field type Type of the elements, if it has extents
---@field qualifier? string

---@param ctx Context in the frame of the func or kernel
---@param argument Node
---@return Parameter
function funcs.parameter(ctx, argument)
  local node = argument.declarators[1]
  local type = argument.type and names.type(ctx, argument.type) or ctx:fail(argument, "an argument cannot be 'auto'")
  if node.value then
    ctx:fail(node.value, "an argument has no default value")
  elseif argument.qualifier == "scratch" and not node.extents then
    ctx:fail(argument, "'scratch' is declared inside a league, not as an argument")
  elseif types.is_handle(type) and argument.qualifier == "out" then
    ctx:fail(argument, "%s is written in place unless it is 'const'; leave out 'out'", types.noun(type))
  elseif node.extents and not types.is_plain(type) then
    ctx:fail(node, "the elements of a fixed array are numbers or records, not the %s '%s'", type.kind, type.name)
  end
  return { node = node, type = type, qualifier = argument.qualifier }
end

---@param ctx Context in the frame of the func
---@return Parameter[] parameters, Type? returns
function funcs.signature(ctx)
  local parsed = ctx.frame.declaration.parsed
  if parsed.parameters then return parsed.parameters, parsed.result_type end
  local returns = parsed.returns and names.type(ctx, parsed.returns)
  if returns and types.is_handle(returns) then
    ctx:fail(parsed.returns, "a func cannot return %s; pass it as an argument", types.noun(returns))
  end
  parsed.parameters = walk.map(parsed.arguments, function(argument) return funcs.parameter(ctx, argument) end)
  parsed.result_type = returns
  return parsed.parameters, returns
end

---Checks an argument that is passed by reference.
---@param ctx Context
---@param parameter Parameter
---@param value Value
---@param node Node
---@param extents? (Expr|false)[]
local function check_reference(ctx, parameter, value, node, extents)
  local type, wanted = parameter.type, parameter.type.name
  local fits = value.type == type and value.kind ~= "type"
  if extents then
    wanted = ("%s[%s]"):format(wanted, table.concat(walk.map(parameter.node.extents, syntax.text), ", "))
    fits = value.at ~= nil and (value.kind == "array" or value.storage ~= nil) and value.element == type
      and #value.extents == #extents
    for dimension = 1, fits and #extents or 0 do
      local needed, given = extents[dimension] and ir.integer(extents[dimension]), ir.integer(value.extents[dimension])
      fits = fits and (not needed or not given or needed == given)
    end
  elseif type.kind == "array" then
    fits = arrays.fits(type, value)
    wanted = ("%s (%s of rank %d)"):format(wanted, type.element.name, type.rank)
  elseif type.kind == "tile" then
    fits = value.element == type.element and values.show_shape(value.widths or {}) == values.show_shape(type.shape)
  end
  if not fits then
    ctx:fail(node, "the argument '%s' is a %s, and is passed by reference; this is %s", parameter.node.name, wanted,
      value.kind == "array" and value.declaration and "a " .. value.declaration.name or values.describe(value))
  elseif parameter.qualifier ~= "const" and not value.writable then
    ctx:fail(node, "the func may write its argument '%s', and '%s' is read-only%s", parameter.node.name,
      syntax.text(node), parameter.qualifier == "out" and "" or "; declare the argument 'const'")
  end
end

---A tile, or a table or a section of another type, as a fixed array for a `const` argument.
---@param ctx Context
---@param parameter table
---@param value Value
---@param node Node
---@return Value
local function as_fixed(ctx, parameter, value, node)
  local converts = (value.is_table or value.section_of) and value.element ~= parameter.type
  local is_tile = value.kind == "tile" and not value.storage
  if not (converts or is_tile) or not value.widths and values.show_shape(value.extents):find("*", 1, true) then
    return value
  end
  local type = types.fixed(parameter.type, value.widths or walk.map(value.extents, ir.integer))
  return tiles.initialise(ctx, storage.new(ctx, type, parameter.node.name, node), value, node)
end

---Whether a value has a real product, which a sum would take into a multiply-add. None may cross a func's boundary.
---@param value Value
---@return boolean
local function is_product(value)
  if value.im then return value.product or is_product(value.re) or is_product(value.im) end
  for _, field in ipairs(value.fields or {}) do
    if is_product(field) then return true end
  end
  local expr = value.expr
  if expr and expr.tag == "unary" then expr = expr[1] end
  return expr ~= nil and expr.op == "*" and expr.type.class == "float"
end

---Whether the body can use an argument where it stands, with no copy.
---@param ctx Context
---@param parsed Parsed
---@param parameter Parameter
---@param value Value
---@param has_effects boolean the func can write its caller's variables
---@return boolean
local function needs_no_copy(ctx, parsed, parameter, value, has_effects)
  if parsed.writes[parameter.node.name] or is_product(value) then return false end
  if not types.is_number(parameter.type) then
    return not has_effects and value.storage ~= nil and value.type == parameter.type
  end
  local is_formula = #parsed.body.body == 1 and parsed.body.body[1].tag == "return"
  local is_single = is_formula and not value.im and (parsed.mentions[parameter.node.name] or 0) <= 1
  for _, part in ipairs { value.re or value, value.im } do
    local expr, size = part.expr, 0
    walk.expr(expr, function()
      size = size + 1
      return size <= LARGEST_IN_PLACE
    end)
    if size > LARGEST_IN_PLACE then return false end
    local may_change = has_effects and not ctx:is_stable(expr) or walk.contains(expr, function(node)
      return node.buffer and (not is_formula or node.buffer.space == "scratch")
    end)
    if may_change or not is_single and not values.is_cheap(expr) then return false end
  end
  return true
end

---Runs `action` in the frame of a func, with the scope of its arguments.
---@param ctx Context
---@param frame Frame
---@param scope Scope
---@param action fun(): any
---@return any
local function inside(ctx, frame, scope, action)
  return ctx:within({ frame = frame, scope = scope }, action)
end

---@param ctx Context
---@param frame Frame
---@param parameters Parameter[]
---@param arguments Value[]
---@param nodes Node[]
---@return Scope scope, boolean has_effects
local function bind_arguments(ctx, frame, parameters, arguments, nodes)
  local scope, parsed, has_effects = { names = {} }, frame.declaration.parsed, false
  for _, parameter in ipairs(parameters) do has_effects = has_effects or is_reference(parameter) end
  for position, parameter in ipairs(parameters) do
    local value, node, name = arguments[position], nodes[position], parameter.node.name
    local is_const = parameter.qualifier == "const"
    if parameter.node.extents or parameter.qualifier == "out" or types.is_handle(parameter.type) then
      if is_const and parameter.node.extents then value = as_fixed(ctx, parameter, value, node) end
      check_reference(ctx, parameter, value, node, parameter.node.extents and inside(ctx, frame, scope, function()
        return walk.map(parameter.node.extents, function(extent)
          return extent.tag ~= "whole" and convert.integer(ctx, ctx:evaluate(extent), extent)
        end)
      end))
    else
      if types.is_number(parameter.type) then value = convert.value(ctx, value, parameter.type, node) end
      if needs_no_copy(ctx, parsed, parameter, value, has_effects) then
        is_const = true
      else
        value = tiles.initialise(ctx, storage.new(ctx, parameter.type, name, node, parsed.writes[name]), value, node)
      end
    end
    inside(ctx, frame, scope, function()
      ctx:bind(parameter.node, is_const and values.read_only(value) or value, "it is const")
    end)
  end
  return scope, has_effects
end

---Checks a `return` in a func.
---@param ctx Context
---@param node Node
function funcs.give(ctx, node)
  local frame, returns = ctx.frame, ctx.frame.returns
  jumps.target(ctx, "return", node)
  if not returns then
    if node.value then
      ctx:fail(node.value, frame.declaration.kind == "kernel" and "a kernel returns values through 'out' arguments"
        or "this func has no field 'returns', so it gives no value")
    end
    return jumps.exit(ctx, "return", node)
  end
  local value = ctx:evaluate(node.value or ctx:fail(node, "this func returns a %s; give it one", returns.name))
  local name = frame.declaration.name:match("[%w_]*$") .. "_result"
  if types.is_number(returns) and value.kind ~= "list" then
    value = convert.value(ctx, value, returns, node.value)
  elseif value.type ~= returns or value.kind == "type" or value.kind == "tile" and not value.storage then
    value = tiles.initialise(ctx, storage.new(ctx, returns, name, node), value, node.value)
  end
  if node == frame.last and not frame.result then
    frame.result, frame.is_direct = is_product(value) and values.hold(ctx, value, name, node) or value, true
  else
    frame.result = frame.result or storage.new(ctx, returns, name, node, true)
    copying.assign(ctx, frame.result, value, node)
  end
  jumps.exit(ctx, "return", node)
end

---@param stmts Stmt[]
---@return boolean
local function only_comments(stmts)
  for _, stmt in ipairs(stmts) do
    if stmt.tag ~= "comment" then return false end
  end
  return true
end

---The value of `if (c) result = a; else result = b;`, as one expression.
---@param stmts Stmt[]
---@param var? Var
---@return Expr?
local function as_select(stmts, var)
  local stmt = stmts[#stmts]
  if not stmt or not only_comments(table.move(stmts, 1, #stmts - 1, 1, {})) then return nil end
  if stmt.tag == "assign" and stmt.var == var then return stmt.value end
  local yes = stmt.tag == "if" and as_select(stmt.yes, var)
  local no = yes and as_select(stmt.no, var)
  return yes and no and ir.select(stmt.condition, yes, no) or nil
end

---Emits the body of a func for these arguments, and gives its result.
---@param ctx Context
---@param declaration Declaration
---@param arguments Value[]
---@param nodes Node[] where each was written
---@param node Node the call
---@return Value
function funcs.inline(ctx, declaration, arguments, nodes, node)
  local body = declaration.parsed.body
  local frame = {
    declaration = declaration, writes = declaration.parsed.writes, call = ctx:locate(node), caller = ctx.frame,
    last = body.body[#body.body],
  }
  local parameters = inside(ctx, frame, { names = {} }, function()
    local list, returns = funcs.signature(ctx)
    frame.returns = returns
    return list
  end)
  if #arguments ~= #parameters then
    ctx:fail(node, "'%s' takes %d argument%s, not %d", declaration.name, #parameters, #parameters == 1 and "" or "s",
      #arguments)
  end
  if declaration.extern then return externs.call(ctx, declaration, arguments, nodes, node) end
  local first, label, failures = #ctx.out + 1, { name = declaration.name:match("[%w_]*$") .. "_end" }, ctx.failures
  local scope, has_effects = bind_arguments(ctx, frame, parameters, arguments, nodes)
  local stmts = ctx:capture(function() ctx:execute(body) end,
    { frame = frame, scope = scope, jumps = { ["return"] = label } })
  declaration.inlined = true
  if ctx.failures > failures then ctx:abandon() end
  if frame.returns and not (frame.result and jumps.never_ends(stmts)) then
    ctx:raise(declaration.loc, ("the func '%s' can reach its end without a 'return'"):format(declaration.name))
  end
  stmts = jumps.block(stmts, label)
  local result = frame.result or values.nothing
  if frame.result and not frame.is_direct then
    local choice = result.expr and as_select(stmts, result.expr.var)
    if choice then stmts, result = {}, values.scalar(choice) else storage.declare(ctx, result) end
  end
  if not only_comments(stmts) then
    table.insert(ctx.out, first, ir.stmt("comment", { text = declaration.name }))
    ctx:emit(stmts)
  end
  if has_effects and frame.is_direct then
    result = tiles.initialise(ctx, storage.new(ctx, frame.returns, declaration.name .. "_result", node), result, node)
  end
  return (result.storage and (has_effects or not frame.is_direct) and values.temporary or values.read_only)(result)
end

---Checks a call by the author. A func of numbers works lane by lane on tiles.
---@param ctx Context
---@param declaration Declaration
---@param node Node
---@return Value
function funcs.call(ctx, declaration, node)
  local parameters, is_numeric = declaration.parsed.parameters, true
  local arguments = walk.map(node.arguments, function(argument, position)
    local parameter = parameters[position] or { type = types.cf64, node = node }
    local is_shared = parameter.qualifier == "out" or parameter.node.extents ~= nil
    is_numeric = is_numeric and not is_shared and types.is_number(parameter.type)
    if parameter.node.extents or parameter.type.kind == "array" then return ctx:evaluate(argument, "array") end
    return ctx:evaluate(argument, is_shared and "place" or nil)
  end)
  local function inline(...) return funcs.inline(ctx, declaration, { ... }, node.arguments, node) end
  return is_numeric and tiles.map(ctx, arguments, node, inline) or inline(table.unpack(arguments))
end

return funcs
