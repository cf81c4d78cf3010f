-- Resolves the types in a spec's declarations, and checks the funcs and reducers apart from any use of them.
local carries = require("heddle.front.carries")
local convert = require("heddle.front.conversions")
local externs = require("heddle.front.externs")
local funcs = require("heddle.front.funcs")
local ir = require("heddle.ir")
local kernels = require("heddle.front.kernels")
local limits = require("heddle.front.limits")
local names = require("heddle.front.names")
local scalars = require("heddle.ir.types")
local storage = require("heddle.front.storage")
local syntax = require("heddle.front.syntax")
local types = require("heddle.front.types")
local values = require("heddle.front.values")
local walk = require("heddle.ir.walk")

local declarations = {}

---The type in a declaration's field `type`.
---@param ctx Context
---@param declaration Declaration
---@param wanted string
---@param kinds string the kinds of type that it may be
---@return Type
local function element_type(ctx, declaration, wanted, kinds)
  local loc = declaration.field_loc("type")
  local value = names.resolve(ctx, declaration.type, loc)
  if value.kind ~= "type" or not kinds:find(value.type.kind) then
    local given = value.kind == "type" and ("the %s '%s'"):format(value.type.kind, value.type.name)
    ctx:raise(loc, ("the 'type' of the %s '%s' must be %s, not %s"):format(declaration.kind, declaration.name, wanted,
      given or values.describe(value)))
  end
  return value.type
end

---@param ctx Context
---@param declaration Declaration
function declarations.array(ctx, declaration)
  declaration.element = element_type(ctx, declaration, "a scalar, a record or an array", "scalar complex record array")
  declaration.depth = (declaration.element.depth or 0) + 1
  if declaration.depth > limits.type_depth then
    ctx:raise(declaration.loc, ("this type is nested past the limit of %d levels"):format(limits.type_depth))
  end
end

---@param ctx Context
---@param declaration Declaration
function declarations.tile(ctx, declaration)
  declaration.element = element_type(ctx, declaration, "a scalar", "scalar complex")
end

---@param offset integer
---@param alignment integer
---@return integer
local function aligned(offset, alignment)
  return (offset + alignment - 1) // alignment * alignment
end

---The type of a field: `element`, or a fixed array of it.
---@param ctx Context
---@param element Type
---@param node Node
---@return Type
local function field_type(ctx, element, node)
  if not node.extents then return element end
  local count = 1.0 * types.bytes(element) / types.alignment(element)
  local shape = walk.map(node.extents, function(extent)
    local size = convert.fixed_integer(ctx, extent, "the extent of a field", 1, limits.fixed_elements)
    count = count * size
    return size
  end)
  if count > limits.fixed_elements then
    ctx:fail(node, "'%s' has %.0f scalars; the limit for a field is %d", node.name, count, limits.fixed_elements)
  end
  return types.fixed(element, shape)
end

---@param ctx Context
---@param record Declaration
---@param line Node
---@param node Node one of its declarators
local function add_field(ctx, record, line, node)
  if line.qualifier or not line.type then
    ctx:fail(line, "a field is a type and a name, with no '%s'", line.qualifier or "auto")
  end
  local element = names.type(ctx, line.type)
  if not types.is_plain(element) then
    ctx:fail(line.type, "a record holds scalars, fixed arrays and records, not the %s '%s'", element.kind, element.name)
  elseif node.value then
    ctx:fail(node.value, "a field has no initialiser")
  end
  local type = ctx:within({ scope = { names = {} } }, function() return field_type(ctx, element, node) end)
  local offset = aligned(record.bytes, types.alignment(type))
  ctx:bind(node)
  table.insert(record.fields, { name = node.name, type = type, offset = offset, loc = ctx:locate(node) })
  record.bytes, record.align = offset + types.bytes(type), math.max(record.align, types.alignment(type))
  record.leaves, record.depth = record.leaves + (element.leaves or 1), math.max(record.depth, (element.depth or 0) + 1)
end

---@param ctx Context
---@param record Declaration
function declarations.record(ctx, record)
  record.fields, record.bytes, record.align, record.leaves, record.depth = {}, 0, 1, 0, 1
  for _, line in ipairs(syntax.fields(record.text, ctx.diagnostics) or ctx:abandon()) do
    for _, node in ipairs(line.declarators) do ctx:attempt(node, function() add_field(ctx, record, line, node) end) end
  end
  record.bytes = aligned(record.bytes, record.align)
  if ctx.failures == 0 and not record.fields[1] then
    ctx:raise(record.loc, ("the record '%s' has no fields"):format(record.name))
  elseif record.leaves > limits.record_members or record.depth > limits.type_depth then
    ctx:raise(record.loc, ("this record is past the limit of %d fields (with those of inner records) in %d levels")
      :format(limits.record_members, limits.type_depth))
  end
end

---@param ctx Context
---@param bundle Declaration
---@param line Node
---@param node Node one of its declarators
local function add_member(ctx, bundle, line, node)
  if line.qualifier or not line.type then
    ctx:fail(line, "a member is a type and a name, with no '%s'", line.qualifier or "auto")
  end
  local type = names.type(ctx, line.type)
  if type.kind == "tile" or node.extents then
    ctx:fail(node, "a bundle holds arrays, scalars, records and bundles; put a %s in a record, or declare an array "
      .. "type for it", node.extents and "fixed array" or "tile")
  elseif node.value then
    ctx:fail(node.value, "a member has no initialiser")
  end
  ctx:bind(node)
  table.insert(bundle.fields, { name = node.name, type = type, loc = ctx:locate(node) })
  local inner = type.kind == "bundle" and type or { leaves = 1, depth = 0 }
  bundle.leaves, bundle.depth = bundle.leaves + inner.leaves, math.max(bundle.depth, inner.depth + 1)
end

---@param ctx Context
---@param bundle Declaration
function declarations.bundle(ctx, bundle)
  bundle.fields, bundle.leaves, bundle.depth = {}, 0, 1
  for _, line in ipairs(syntax.fields(bundle.text, ctx.diagnostics) or ctx:abandon()) do
    for _, node in ipairs(line.declarators) do ctx:attempt(node, function() add_member(ctx, bundle, line, node) end) end
  end
  if ctx.failures == 0 and not bundle.fields[1] then
    ctx:raise(bundle.loc, ("the bundle '%s' has no members"):format(bundle.name))
  elseif bundle.leaves > limits.bundle_members or bundle.depth > limits.type_depth then
    ctx:raise(bundle.loc, ("this bundle is past the limit of %d members (with those of inner bundles) in %d levels")
      :format(limits.bundle_members, limits.type_depth))
  end
end

---Reports a `with` that names nothing, even if the body never uses it.
---@param ctx Context
---@param declaration Declaration
local function check_bindings(ctx, declaration)
  local bound = {}
  for name in pairs(declaration.with) do table.insert(bound, name) end
  table.sort(bound)
  for _, name in ipairs(bound) do
    if type(declaration.with[name]) == "string" then names.find(ctx, name) end
  end
end

---@param ctx Context
---@param declaration Declaration
function declarations.func(ctx, declaration)
  if not funcs.parse(declaration, ctx.diagnostics) then ctx:abandon() end
  check_bindings(ctx, declaration)
  local parameters, returns = funcs.signature(ctx)
  for _, parameter in ipairs(parameters) do ctx:bind(parameter.node) end
  if declaration.extern then externs.check(ctx, parameters, returns --[[@as Type]]) end
end

---@param ctx Context
---@param declaration Declaration
function declarations.kernel(ctx, declaration)
  if not funcs.parse(declaration, ctx.diagnostics) then ctx:abandon() end
  check_bindings(ctx, declaration)
  kernels.check(ctx, declaration)
end

---@param ctx Context
---@param reducer Declaration
function declarations.reducer(ctx, reducer)
  local type = element_type(ctx, reducer, "a scalar or a record", "scalar complex record")
  local loc = reducer.field_loc("join")
  local join = names.resolve(ctx, reducer.join, loc)
  if join.kind ~= "func" then ctx:raise(loc, ("'join' must name a func, not %s"):format(values.describe(join))) end
  local parameters = join.declaration.parsed.parameters
  local fits = join.declaration.parsed.result_type == type and #parameters == 2
  for _, parameter in ipairs(parameters) do
    fits = fits and parameter.type == type and parameter.qualifier ~= "out" and not parameter.node.extents
  end
  if not fits then
    ctx:raise(loc, ("the join of '%s' must take two values of type %s and return one"):format(reducer.name, type.name),
      { { loc = join.declaration.loc, message = ("'%s' is declared here"):format(join.name) } })
  end
  reducer.value_type, reducer.func = type, join.declaration
  reducer.parsed_identity = syntax.expression(reducer.identity, ctx.diagnostics) or ctx:abandon()
  carries.set_identity(ctx, reducer, storage.new(ctx, type, "identity", reducer.parsed_identity))
end

---Checks the body of a func that nothing has called, for arguments about which nothing is known.
---@param ctx Context
---@param declaration Declaration
function declarations.unused_func(ctx, declaration)
  local body, parameters = declaration.parsed.body, funcs.signature(ctx)
  local function unknown(name) return ir.expr(ir.var(name, scalars.i64)) end
  local function unknown_arguments()
    return walk.map(parameters, function(parameter)
      local node = parameter.node
      if types.is_handle(parameter.type) then return kernels.unknown(ctx, parameter) end
      if not node.extents then return storage.new(ctx, parameter.type, node.name, node) end
      local extents = walk.map(node.extents, function(extent)
        return ctx:probe(extent, function() return convert.integer(ctx, ctx:evaluate(extent), extent) end)
          or unknown("extent")
      end)
      local lows = walk.map(extents, function() return ir.expr(0) end)
      return storage.allocate(ctx, parameter.type, node.name, { extents = extents, lows = lows }, "scratch", node)
    end)
  end
  local function call()
    local arguments = ctx:within({ hoisted = false }, unknown_arguments)
    return funcs.inline(ctx, declaration, arguments, walk.map(parameters, function(each) return each.node end), body)
  end
  local league = {
    team = { size = { 8, 8, 16 }, members = 1024, warp = 32 }, size = unknown("size").var, index = unknown("index").var,
    member = unknown("member").var, extents = { unknown("x"), unknown("y"), unknown("z") }, scratch = {},
  }
  local function call_in_league() return ctx:within({ league = league, hoisted = {} }, call) end
  local is_serial = declaration.parsed.mentions.swap or declaration.parsed.mentions.sort
  syntax.each(body, function(node) is_serial = is_serial or node.tag == "league" end)
  if not ctx:probe(body, call) then (is_serial and call or call_in_league)() end
end

return declarations
