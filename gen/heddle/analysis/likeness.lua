-- Alpha-equivalence: whether two lists of statements are the same code on other variables and arrays.
local aliasing = require("heddle.analysis.aliasing")
local effects = require("heddle.ir.effects")
local types = require("heddle.ir.types")

-- What says nothing of the code's meaning, or only caches it.
local IGNORED = {
  loc = true, key = true, names = true, form = true, ref = true, id = true, subscript_key = true, subscript_vars = true,
  observes = true,
}
local IGNORED_IN_NAMES = { name = true, array = true, parameter = true }

---@class Likeness
---@field key string shared by the lists that are alike
---@field given (Var|Buffer)[] the free names that may differ between those, each after the ones in its shape

---Whether another name could take the place of one, through a table of scalars.
---@param name Var|Buffer
---@return boolean
local function is_replaceable(name)
  if name.tag == "buffer" then return name.space == "argument" end
  return name.type.class ~= "foreign" or name.type == types.address
end

---How some buffers may overlap, which code that is shared must be able to rely on.
---@param names (Var|Buffer)[]
---@return string
local function sharing(names)
  local marks = {}
  for position, a in ipairs(names) do
    for earlier = 1, a.tag == "buffer" and position - 1 or 0 do
      local b = names[earlier]
      if b.tag == "buffer" and aliasing.may_share(a --[[@as Buffer]], b --[[@as Buffer]]) then
        table.insert(marks, ("%d%s%d"):format(position, a.array == b.array and "=" or "~", earlier))
      end
    end
  end
  return table.concat(marks, " ")
end

---@param stmts Stmt[]
---@return Likeness
return function(stmts)
  local declared, words, given, numbers, count = effects.of(stmts).declared, {}, {}, {}, 0
  local function number_of(subject)
    if not numbers[subject] then count, numbers[subject] = count + 1, count + 1 end
    return numbers[subject]
  end
  local spell
  local function spell_fields(node, is_name)
    local fields = {}
    for field in pairs(node) do
      local says_nothing = IGNORED[field] or is_name and IGNORED_IN_NAMES[field] or field == "text" and node.buffer
      if not says_nothing then table.insert(fields, field) end
    end
    table.sort(fields, function(a, b) return tostring(a) < tostring(b) end)
    for _, field in ipairs(fields) do
      table.insert(words, field)
      spell(field == "label" and number_of(node.label) or node[field])
    end
    table.insert(words, ")")
  end
  function spell(node)
    if type(node) ~= "table" then return table.insert(words, ("%q"):format(node)) end
    if node.c then return table.insert(words, node.c) end
    -- One of the spec's declarations, such as an extern func or a reducer.
    if node.field_loc then return table.insert(words, "@" .. node.name) end
    local is_name = node.tag == "var" or node.tag == "buffer"
    if not is_name then return spell_fields(node, false) end
    if not declared[node] and not is_replaceable(node) then return table.insert(words, "#" .. node.id) end
    if not numbers[node] then
      spell_fields(node, true)
      if not declared[node] then table.insert(given, node) end
    end
    table.insert(words, "$" .. number_of(node))
  end
  spell(stmts)
  return { key = table.concat(words, " ") .. sharing(given), given = given }
end
