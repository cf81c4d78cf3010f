-- The header of a spec that the front end has checked: its exported constants, its types and its kernels' prototypes.
-- This works out plain data; the C around it is in templates/api/.
local c_names = require("heddle.reserved.c_names")
local literals = require("heddle.emit.literals")
local spelling = require("heddle.emit.api.spelling")
local template = require("heddle.emit.template")
local text = require("heddle.emit.text")
local types = require("heddle.ir.types")
local version = require("heddle.version")

local api = {
  c_type = c_names.type, field_name = c_names.field, member_path = spelling.member_path,
  prototype = spelling.prototype,
}

local joined = spelling.joined

local INDICES = { "i", "j", "k", "l", "m", "n", "o", "p" }
local ORDERS = { right = "last index fastest", left = "first index fastest", strided = "any strides" }

---@param rank integer
---@return string
local function index_parameters(rank)
  return joined(rank, "", function(d) return ", int64_t " .. INDICES[d] end)
end

---@param declaration Declaration an array or a tile
---@return string
local function summary(declaration)
  local shape = joined(declaration.rank, ", ", function(d) return declaration.shape[d] or "*" end)
  return ("%s[%s], %s"):format(declaration.element.name, shape, ORDERS[declaration.layout])
end

---The strides that the type alone decides.
---@param declaration Declaration an array or a tile
---@return table<integer, integer>
local function known_strides(declaration)
  local strides, stride, rank = {}, declaration.layout ~= "strided" and 1, declaration.rank
  for step = 1, rank do
    local d = declaration.layout == "left" and step or rank + 1 - step
    strides[d] = stride or nil
    stride = stride and declaration.shape[d] and stride * declaration.shape[d]
  end
  return strides
end

---@param index string
---@param stride integer|string
---@return string
local function scaled(index, stride)
  return stride == 1 and index or index .. " * " .. stride
end

local DATA = {}

---@param record Declaration
---@return table
function DATA.record(record)
  local fields = {}
  for position, field in ipairs(record.fields) do
    local member = c_names.field(record, field.name)
    fields[position] = { member = member, declarator = spelling.declarator(field.type, member), offset = field.offset }
  end
  return { name = record.name, bytes = record.bytes, fields = fields }
end

---@param bundle Declaration
---@return table
function DATA.bundle(bundle)
  local members, handles = {}, {}
  for position, field in ipairs(bundle.fields) do
    local member = c_names.field(bundle, field.name)
    members[position] = spelling.declarator(field.type, member)
    if field.type.kind == "array" or field.type.kind == "bundle" then
      table.insert(handles, { destroy = field.type.name .. "_destroy", member = member })
    end
  end
  return { name = bundle.name, type = c_names.type(bundle), members = members, handles = handles }
end

---An `int` is an enumerator, which can be the extent of a C array. None is a macro, which would replace other names.
---@param constant Declaration
---@return string
local function exported(constant)
  local type, value = constant.export.type, constant.export.value
  if type == types.i32 then return ("enum { %s = %s };"):format(constant.name, literals.number(type, value)) end
  return ("static const %s %s = %s;"):format(type.c, constant.name, literals.number(type, value))
end

---@param array Declaration
---@return table
function DATA.array(array)
  local rank, shape, element, strides = array.rank, array.shape, array.element, known_strides(array)
  local nested = element.kind == "array"
  return {
    name = array.name,
    summary = summary(array) .. (array.offset and ", any lower bounds" or ""),
    type = c_names.type(array),
    value = c_names.type(element),
    index = types[array.index].c,
    rank = rank,
    shape = joined(rank, ", ", function(d) return shape[d] or 0 end),
    layout = "HD_LAYOUT_" .. array.layout:upper(),
    index_type = "HD_INDEX_" .. array.index:upper(),
    offset = tostring(array.offset),
    align = nested and "sizeof(int64_t)" or select(2, spelling.footprint(element)),
    dtype = nested and "NULL" or '"' .. spelling.dtype(element) .. '"',
    inner = nested and "&" .. element.name .. "_type" or "NULL",
    extent_parameters = joined(rank, "", function(d) return not shape[d] and ", int64_t n" .. d - 1 end),
    extents = joined(rank, ", ", function(d) return shape[d] or ("n" .. d - 1) end),
    bound_parameters = joined(rank, "", function(d) return ", int64_t lo" .. d - 1 end),
    bounds = joined(rank, ", ", function(d) return "lo" .. d - 1 end),
    index_parameters = index_parameters(rank),
    listed_indices = joined(rank, ", ", function(d) return ("idx[%d]"):format(d - 1) end),
    position = joined(rank, " + ", function(d)
      local index = array.offset and ("(%s - v.lo[%d])"):format(INDICES[d], d - 1) or INDICES[d]
      return scaled(index, strides[d] or ("v.stride[%d]"):format(d - 1))
    end),
  }
end

---@param tile Declaration
---@return table
function DATA.tile(tile)
  local rank, shape, strides = tile.rank, tile.shape, known_strides(tile)
  local fast = tile.layout == "left" and 1 or rank
  local slow = rank == 2 and 3 - fast or nil
  ---@param separator string
  ---@param pattern string with $d for the dimension, $i for its index and $n for its extent
  local function each(separator, pattern)
    return joined(rank, separator, function(d)
      return (pattern:gsub("%$(%a)", { d = d - 1, i = INDICES[d], n = shape[d] }))
    end)
  end
  local run = slow and scaled(INDICES[slow], shape[fast]) or "0"
  return {
    name = tile.name,
    summary = "a tile, " .. summary(tile),
    type = c_names.type(tile),
    value = c_names.type(tile.element),
    rank = rank,
    lanes = shape[1] * (shape[2] or 1),
    fast_dimension = fast - 1,
    index_parameters = index_parameters(rank),
    lane = joined(rank, " + ", function(d) return scaled(INDICES[d], strides[d]) end),
    is_full = each(" && ", "r.tile.size[$d] >= $n"),
    is_active = each(" && ", "$i < r.tile.size[$d]"),
    first = each(" + ", "r.tile.begin[$d] * r.stride[$d]"),
    element = "first + " .. each(" + ", "$i * r.stride[$d]"),
    lane_indices = slow and ("%s = lane / %d, %s = lane %% %d")
      :format(INDICES[slow], shape[fast], INDICES[fast], shape[fast]) or "i = lane",
    each_run = slow and ("for (int64_t $ = 0; $ < %d; $++)\n  "):format(shape[slow]):gsub("%$", INDICES[slow]) or "",
    run_length = shape[fast],
    run_in_tile = ("&t.data[%s]"):format(run),
    run_in_pointed_tile = ("&t->data[%s]"):format(run),
    run_in_memory = slow and ("&r.pointer[first + %s * r.stride[%d]]"):format(INDICES[slow], slow - 1)
      or "&r.pointer[first]",
    formats = each(", ", "%lld"),
    strides = each(", ", "(long long)r.stride[$d]"),
    begins = each(", ", "(long long)r.tile.begin[$d]"),
    sizes = each(", ", "(long long)r.tile.size[$d]"),
  }
end

---@param spec Spec
---@return string
function api.header(spec)
  local data = {
    guard = ("HD_SPEC_%s_H"):format(text.identifier(spec.name)),
    version = version.text, major = version.major, minor = version.minor, patch = version.patch,
    uses = {}, exports = {}, types = {}, kernels = {},
  }
  for position, used in ipairs(spec.uses) do data.uses[position] = text.include(used.name .. ".h") end
  for _, declaration in ipairs(spec.declarations) do
    local kind = declaration.kind
    if DATA[kind] then
      data.has_tiles = data.has_tiles or kind == "tile"
      table.insert(data.types, template.render(("api/%s.h.in"):format(kind), DATA[kind](declaration)))
    elseif declaration.export then
      data.has_exports = true
      data.needs_math = data.needs_math or declaration.export.type == types.f64 and declaration.export.value * 0 ~= 0
      table.insert(data.exports, exported(declaration))
    elseif kind == "kernel" then
      data.has_kernels = true
      table.insert(data.kernels,
        { comment = text.comment(declaration.doc or ""), prototype = spelling.declaration(declaration) })
    end
  end
  return template.render("api/header.h.in", data)
end

return api
