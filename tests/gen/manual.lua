-- Runs the examples of the README and the manual. Each page has a scratch folder, and its fenced blocks go in order:
--   LANGUAGE file=NAME   is written to the folder        sh run        is run there, with `heddle` on the PATH
--   lua                  must generate on its own        text output   must be what the last `sh run` printed
-- In an expected output, "..." stands for any text. `sh run needs=PROGRAM` leaves the page to test-all, and skips
-- the rest of it without PROGRAM.
local Scratch = require("tests.gen.scratch")
local files = require("heddle.files")

local function blocks_of(page)
  local blocks, open, number = {}, nil, 0
  for line in io.lines(page) do
    number = number + 1
    local indent, info = line:match("^( *)```(.*)$")
    if open and info == "" then
      open.text, open = table.concat(open, "\n") .. "\n", nil
    elseif open then
      table.insert(open, line:sub(#open.indent + 1))
    elseif info then
      open = { info = info, indent = indent, place = page .. ":" .. number }
      table.insert(blocks, open)
    end
  end
  assert(not open, page .. " leaves a block open")
  return blocks
end

local function matches(expected, actual)
  local function trimmed(text) return (text:gsub("[ \t]+\n", "\n"):gsub("%s+$", "")) end
  local pattern = trimmed(expected):gsub("%p", "%%%0"):gsub("%%%.%%%.%%%.", ".-")
  return trimmed(actual):find("^" .. pattern .. "$") ~= nil
end

-- Gives the program whose absence stopped the page, if any.
local function run_page(blocks)
  local scratch <close> = Scratch.new()
  local printed
  for position, block in ipairs(blocks) do
    local name, needs = block.info:match(" file=(%S+)"), block.info:match(" needs=(%S+)")
    local status = 0
    if needs and not Scratch.has(needs) then
      return needs
    elseif name then
      scratch:write(name, block.text)
    elseif block.info == "lua" then
      scratch:write("example.lua", block.text)
      local problem
      status, problem = scratch:run("heddle gen example.lua --no-runtime --prune -o ../example; rm example.lua")
      assert(status == 0, ("%s does not generate:\n%s"):format(block.place, problem))
    elseif block.info:find("^sh run") then
      status, printed = scratch:run(block.text)
    elseif block.info == "text output" then
      assert(printed and matches(block.text, printed), ("%s differs from:\n%s"):format(block.place, printed))
    end
    -- An example may show a command that fails, if it shows the error too.
    local following = blocks[position + 1]
    local shown = following and following.info == "text output" and following.text:find("error")
    assert(status == 0 or shown, ("%s fails:\n%s"):format(block.place, printed))
  end
end

local pages = {}
pages[1] = files.read("README.md") and "README.md"
for _, name in ipairs(files.list("docs")) do pages[#pages + 1] = name:find("%.md$") and "docs/" .. name or nil end

-- Declares a test for each page with examples: those that need a further program, or the others.
local function declare(it, pending, needing_programs)
  for _, page in ipairs(pages) do
    local blocks, has_examples, needs = blocks_of(page), false, false
    for _, block in ipairs(blocks) do
      has_examples = has_examples or block.info == "lua" or block.info:find("^sh run")
      needs = needs or block.info:find(" needs=") ~= nil
    end
    if has_examples and needs == needing_programs then
      it(page, function()
        local missing = run_page(blocks)
        if missing then pending("no " .. missing) end
      end)
    end
  end
end

return { pages = pages, matches = matches, run_page = run_page, declare = declare }
