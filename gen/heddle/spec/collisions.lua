-- Refuses the file names and declared names of a run that would collide in C: with a reserved word or header, or with
-- each other. Funcs, `constants`, teams and reducers export nothing, so only a keyword is closed to them.
local reserved = require("heddle.reserved")

local collisions = {}

---What the header of a spec puts after the name of each kind that it exports.
collisions.suffixes = {
  array = [[value index rank type view create create_uninit create_device init alias_host alias_device offset strides
    destroy share deep_copy slice swap fill size extent stride lo use_count is_alloc is_host_alloc is_device_alloc
    is_host_alias is_device_alias is_contiguous copy_to_device copy_to_host move_to_device move_to_host copy_in
    copy_out save load host_data device_data host_view device_view at at_index first last begin end]],
  tile = "value tile ref rank stride_one_dim ref_is_full ref_print load store at",
  record = "",
  bundle = "destroy",
  kernel = "",
}

local TYPE_NAMES = {}
for name in ("bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 cf32 cf64 double float int"):gmatch("%S+") do
  TYPE_NAMES[name] = true
end

---@param declaration Declaration
---@return string
local function title(declaration)
  return ("the %s '%s'"):format(declaration.kind, declaration.name)
end

---@param declaration Declaration
---@return string[]
local function exported_names(declaration)
  local suffixes = collisions.suffixes[declaration.kind] or declaration.export and ""
  local names = { suffixes and declaration.name }
  for suffix in (suffixes or ""):gmatch("%S+") do table.insert(names, declaration.name .. "_" .. suffix) end
  return names
end

---@param declaration Declaration
---@param taken table<string, Declaration>
---@param diagnostics Diagnostics
local function check_declaration(declaration, taken, diagnostics)
  local loc, owner = declaration.loc, reserved.owner(declaration.name)
  if owner == "a keyword of C" or TYPE_NAMES[declaration.name] then
    return diagnostics:error(loc, ("%s needs another name: '%s' is %s")
      :format(title(declaration), declaration.name, owner or "a type of Heddle"))
  end
  for _, name in ipairs(exported_names(declaration)) do
    local earlier = taken[name]
    local subject = ("%s needs another name: %s'%s'"):format(title(declaration),
      name == declaration.name and "" or "its generated name ", name)
    if reserved.owner(name) then
      return diagnostics:error(loc, ("%s is %s"):format(subject, reserved.owner(name)))
    elseif earlier then
      local how = name == earlier.name and "also the name of " or "generated for "
      return diagnostics:error(loc, ("%s is %s%s"):format(subject, how, title(earlier)),
        { { loc = earlier.loc, message = title(earlier) .. " is declared here" } })
    end
    taken[name] = declaration
  end
end

---@param name string of a spec
---@return string?
local function file_problem(name)
  local owner = reserved.header_owner(name)
  if owner then return ("its header '%s.h' would collide with a header of %s"):format(name, owner) end
  if name == "" or name:find("^%.") then return "its generated files would be hidden from DIR/*.c" end
  if name:find("%c") or name:find('"') and name:find(">") then return "#include could not name its header" end
  return nil
end

---@param spec Spec
---@param taken table<string, Spec> by the name of an object file, in lower case as some file systems compare it
---@param diagnostics Diagnostics
local function check_file(spec, taken, diagnostics)
  local problem = file_problem(spec.name)
  for _, stem in ipairs { spec.name, spec.name .. "_cuda" } do
    local earlier = taken[stem:lower()]
    problem = problem or earlier and ("its generated files would collide with those of '%s'"):format(earlier.path)
    taken[stem:lower()] = earlier or spec
  end
  if problem then diagnostics:error(spec.loc, ("the spec '%s' needs another name: %s"):format(spec.path, problem)) end
end

---A kernel's own functions are named STEM_1_args and so on. The stem is its name, unless a declared name looks so.
---@param spec Spec
local function choose_stems(spec)
  local last = spec.declarations[#spec.declarations]
  if not last then return end
  local declared, numbered = {}, {}
  for _, name in ipairs { last.name, table.unpack(last.names_in_scope()) } do
    declared[name] = true
    for stop in name:gmatch("()_%d+%f[_]") do numbered[name:sub(1, stop - 1)] = true end
  end
  for _, declaration in ipairs(spec.declarations) do
    local stem = declaration.name
    while numbered[stem] or declared[stem] and stem ~= declaration.name do stem = stem .. "_launch" end
    declaration.stem, declared[stem] = declaration.kind == "kernel" and stem or nil, true
  end
end

---@param specs Spec[]
---@param diagnostics Diagnostics
function collisions.check(specs, diagnostics)
  local files, names = {}, {}
  for _, spec in ipairs(specs) do
    check_file(spec, files, diagnostics)
    choose_stems(spec)
    for _, declaration in ipairs(spec.declarations) do check_declaration(declaration, names, diagnostics) end
  end
end

return collisions
