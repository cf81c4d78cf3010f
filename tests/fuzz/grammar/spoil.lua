-- Makes a sound kernel fail on some calls, in a way that adds no race to those that do not fail. Each kernel can fail
-- with one status only, so that it does not matter which failure a back end meets first.
local text = require("tests.fuzz.grammar.text")
local values = require("tests.fuzz.grammar.values")

local FAR = { "100000", "-100000", "2147483648", "4294967296", "-4294967296", "(i64(1) << 61)", "-(i64(1) << 62)" }

-- Gives one array fewer elements than the rest, along one dimension, in some calls.
local function shorten(case, body)
  local candidates = {}
  for _, array in ipairs(case.arguments) do
    local is_range = array.axes and body:find(text.word(array.name) .. "[^[]")
    local is_twin = array.twin or array.is_doubled
    if array.axes and not (is_range or array.ragged or is_twin) then table.insert(candidates, array) end
  end
  local array = case.dice:pick(candidates)
  if not array then return nil end
  local dimension = case.dice:roll(#array.axes)
  local axis = array.axes[dimension]
  local short = { offset = axis.offset, extents = {}, lows = {} }
  for call = 1, case.calls do
    local lost = case.dice:pick { 1, 0, 1, 2, 9 }
    short.extents[call] = math.max(case.extent(axis, call) - lost, 0)
    short.lows[call] = case.low(axis, call) + case.dice:pick { 0, lost }
  end
  array.axes = { table.unpack(array.axes) }
  array.axes[dimension] = short
  array.type = case:array_type(array.element.name, array.axes)
  return body
end

-- Whether a position is in `y[f(x[i])] = y[f(x[i])] + e`, which is atomic only while the two places are alike.
local function is_in_update(body, position)
  local line = body:sub(1, position):reverse():match("[^\n]*"):reverse() .. body:match("[^\n]*", position + 1)
  local name, subscripts, value = line:match("(y%d+)(%b[]) = (.*)")
  return name and subscripts:find("[", 2, true) and value:find(name .. subscripts, 1, true)
end

-- Rewrites the first subscript of one access to an argument, a local array, scratch or a table.
local function with_subscript(case, body, rewrite)
  local whole, starts = {}, {}
  for _, array in ipairs(case.arguments) do whole[array.name] = array.is_whole end
  for before, name, start in body:gmatch("(%w* ?)%f[%w_]([%w_]+)()%[") do
    local is_declared = values.types[before:sub(1, -2)] or before == "in "
    local is_array = name:find("^[xymh]%d") or name:find("_table")
    if is_array and not is_declared and not whole[name] and not is_in_update(body, start) then
      table.insert(starts, start)
    end
  end
  local start = case.dice:pick(starts)
  if not start then return nil end
  local list = body:match("^%b[]", start):sub(2, -2)
  local first = text.split(list, 1) or list
  local rare = ("mod((%s) + %s, %d) == 3")
    :format(first, case:scalar(values.types.i64).name, case.dice:pick { 5, 11, 53 })
  return body:sub(1, start) .. rewrite(first, rare) .. body:sub(start + 1 + #first)
end

local function far_subscript(case, body)
  return with_subscript(case, body, function(subscript, rare)
    return ("(%s) + (%s ? %s : 0)"):format(subscript, rare, case.dice:pick(FAR))
  end)
end

-- Moves one read by one element. Only the ends of its loop, or of its guard, can then be outside.
local function off_by_one(case, body)
  local starts = {}
  for _, array in ipairs(case.arguments) do
    if array.axes and not (array.written or array.is_whole or array.ragged or array.axes[1].fixed) then
      for start in body:gmatch(text.word(array.name) .. "()%[") do
        if not is_in_update(body, start) then table.insert(starts, start) end
      end
    end
  end
  local start = case.dice:pick(starts)
  if not start then return nil end
  local list = body:match("^%b[]", start):sub(2, -2)
  local first = text.split(list, 1) or list
  return ("%s(%s) %s 1%s"):format(body:sub(1, start), first, case.dice:pick { "+", "-" }, body:sub(start + 1 + #first))
end

local function zero_divisor(case, body)
  return with_subscript(case, body, function(subscript, rare)
    return case.dice:pick { "(%s) / i64(!(%s))", "floordiv(%s, i64(!(%s)))" }:format(subscript, rare)
  end)
end

local WAYS = {
  { 0, function(_, body) return { body } end },
  { 7, function(case, body) return { shorten(case, body), "HD_ERR_BOUNDS" } end },
  { 6, function(case, body) return { off_by_one(case, body), "HD_ERR_BOUNDS" } end },
  { 6, function(case, body) return { far_subscript(case, body), "HD_ERR_BOUNDS" } end },
  { 3, function(case, body) return { zero_divisor(case, body), "HD_ERR_ARGUMENT" } end },
}

return function(case, body, percent)
  -- The lines that a failed call prints are not defined.
  if case.failure or case.prints or case.is_unchecked then return body end
  if not case.dice:part(case.dice.chance, case.dice, percent) then return body end
  local spoilt, failure = table.unpack(case.dice:one_of(WAYS, case, body), 1, 2)
  case.failure = spoilt and failure
  return spoilt or body
end
