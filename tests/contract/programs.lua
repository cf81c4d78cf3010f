-- The rules of rules/, and the kernels made of them. A rule is a title and a body. It may `declare` things ahead of the
-- kernel, give it a `with`, list the names below that are its `own`, and expect to be `refused` with some message, or
-- give the one status with which the call `fails`.
local types = require("tests.fuzz.grammar.values").types

local programs = {}

-- A program gets the arguments and types that it names. Elements start as whole numbers from -4 to 5.
local N, ROWS, COLUMNS = { extents = { 9, 37, 1031 } }, { extents = { 2, 5, 33 } }, { extents = { 3, 7, 20 } }
local SHIFTED = { extents = { 6, 11, 40 }, lows = { -2, 3, -50 }, offset = true }
local ARRAYS = {
  { "Vec", "f64", { N }, "a b c" }, { "Floats", "f32", { N }, "f g" }, { "Ints", "i32", { N }, "ints" },
  { "Longs", "i64", { N }, "longs marks" }, { "Bytes", "u8", { N }, "bytes" }, { "Flags", "bool", { N }, "flags" },
  { "Waves", "cf64", { N }, "z zs" }, { "Mat", "f64", { ROWS, COLUMNS }, "A C" },
  { "Mat", "f64", { COLUMNS, ROWS }, "B" },
  { "Mat", "f64", { ROWS, ROWS }, "S" }, { "Vec", "f64", { ROWS }, "y" }, { "Vec", "f64", { COLUMNS }, "x" },
  { "Left", "f64", { ROWS, COLUMNS }, "L", ', layout = "left"' },
  { "Field", "f64", { SHIFTED, SHIFTED }, "u v", ", offset = true" },
  { "Blocks", "f64", { N, { fixed = 4 }, { fixed = 4 } }, "P Q", nil, 'shape = { "*", 4, 4 }' },
}

function programs.case(rule, number)
  local name, source = "k" .. number, (rule.declare or "") .. rule[2]
  local case, declarations, arguments = { name = name, seed = 3 * number, calls = 3, arguments = {} }, {}, {}
  case.failure = rule.fails
  local function mentions(text, word) return text:find("%f[%w_.]" .. word .. "%f[^%w_]") end
  for _, array in ipairs(ARRAYS) do
    local type, element, axes, names, fields, shape = table.unpack(array, 1, 6)
    for word in names:gmatch("%S+") do
      if mentions(rule[2], word) and not mentions(rule.own or "", word) then
        table.insert(case.arguments, { name = word, type = name .. "_" .. type, element = types[element], axes = axes })
        table.insert(arguments, type .. " " .. word)
      end
    end
    if not declarations[type] and mentions(source .. " " .. table.concat(arguments, " "), type) then
      declarations[type] = true
      table.insert(declarations, ('array "%s" { type = "%s", %s%s }\n')
        :format(type, element, shape or "rank = " .. #axes, fields or ""))
    end
  end
  table.insert(case.arguments, { name = "seven", element = types.i64, size_of = { fixed = 7 } })
  table.insert(arguments, "i64 seven")
  local spec = ('%s%s\nkernel "%s" { with = { %s }, args = "%s", body = [==[\n%s]==] }'):format(
    table.concat(declarations), rule.declare or "", name, rule.with or "", table.concat(arguments, ", "), rule[2])
  -- All programs are compiled as one file, so their C types need names of their own.
  case.spec = spec
  for kind, type in spec:gmatch('%f[%w](%l+) "(%u%w*)"') do
    if kind ~= "team" then case.spec = case.spec:gsub("%f[%w_]" .. type .. "%f[^%w_]", name .. "_" .. type) end
  end
  return case
end

function programs.rules()
  local rules = {}
  for _, topic in ipairs { "values", "loops", "local_arrays", "teams", "tiles", "combinations" } do
    local own = require("tests.contract.rules." .. topic)
    table.move(own, 1, #own, #rules + 1, rules)
  end
  return rules
end

return programs
