local files = require("heddle.files")
local lfs = require("lfs")

-- What each folder or top-level module of the generator may import, apart from itself and the basics.
local BASICS = "diagnostics files paths reserved version"
local MAY_IMPORT = {
  diagnostics = "", files = "", paths = "", reserved = "", version = "",
  ir = "",
  spec = "ir",
  analysis = "ir",
  front = "ir analysis",
  transform = "ir analysis",
  schedule = "ir analysis transform",
  lower = "ir analysis transform",
  emit = "ir",
  pipeline = "ir analysis spec front transform schedule lower emit",
  output = "emit",
  runtime = "emit",
  tools = "ir analysis spec front transform schedule emit pipeline output runtime",
  commands = "ir schedule emit pipeline output runtime tools",
  cli = "commands",
}

local function lua_files(path, found)
  if path:find("%.lua$") then table.insert(found, path) end
  for _, name in ipairs(lfs.attributes(path, "mode") == "directory" and files.list(path) or {}) do
    lua_files(files.join(path, name), found)
  end
  return found
end

local function wrong_imports(path, source)
  local layer, wrong = path:match("^gen/heddle/([%w_]+)"), {}
  local allowed = (" %s %s %s "):format(layer, BASICS, assert(MAY_IMPORT[layer], "no rule for " .. path))
  for imported in source:gmatch("[\"']heddle%.([%w_]+)[.\"']") do
    if MAY_IMPORT[imported] and not allowed:find(" " .. imported .. " ") then
      table.insert(wrong, ("%s imports %s"):format(path, imported))
    end
  end
  return wrong
end

describe("the generator's folders", function()
  it("import one way", function()
    local paths, wrong = lua_files("gen/heddle", {}), {}
    assert.is_true(#paths > 100)
    for _, path in ipairs(paths) do
      for _, problem in ipairs(wrong_imports(path, files.read(path))) do table.insert(wrong, problem) end
    end
    assert.same({}, wrong)
    assert.equal(1, #wrong_imports("gen/heddle/emit/c.lua", 'require("heddle.lower.cuda")'))
  end)
end)
