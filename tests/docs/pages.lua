-- Runs the examples of the README and the manual, one test per page and one per stand-alone spec.
--
-- A fenced block marked `LANGUAGE file=NAME` is written to a scratch folder, and the `sh run` blocks of the page are
-- run there in order, with `heddle` on the PATH. A `text output` block after one must match what it printed, where
-- "..." stands for any text; without one it must succeed. Every other `lua` block must generate on its own.
local lfs = require("lfs")
local dir = require("pl.dir")
local path = require("pl.path")
local utils = require("pl.utils")

local pages = {}

local function blocks_of(page)
  local blocks, open, number = {}, nil, 0
  for line in io.lines(page) do
    number = number + 1
    local indent, info = line:match("^( *)```(.*)")
    if open and info then
      open = nil
    elseif open then
      open.text = open.text .. line:sub(open.indent + 1) .. "\n"
    elseif info then
      open = { info = info, text = "", indent = #indent, place = page .. ":" .. number }
      blocks[#blocks + 1] = open
    end
  end
  return blocks
end

local function write(name, text)
  assert(dir.makepath(path.dirname(name)))
  assert(utils.writefile(name, text))
end

-- Returns a scratch folder, and a function that runs a script there and returns whether it succeeded and its output.
local function workplace()
  local root = assert(io.popen("mktemp -d")):read("l")
  local launcher = utils.quote_arg(lfs.currentdir() .. "/gen/heddle.lua")
  write(root .. "/bin/heddle", ('#!/bin/sh\nexec lua5.4 %s "$@"\n'):format(launcher))
  assert(os.execute("chmod +x " .. utils.quote_arg(root .. "/bin/heddle")))
  assert(lfs.mkdir(root .. "/work"))
  return root .. "/work", function(script)
    write(root .. "/script", script)
    local command = 'cd %s/work && PATH="$PWD/../bin:$PATH" HEDDLE_DEVICE=cpu bash -e ../script 2>&1'
    local process = assert(io.popen(command:format(utils.quote_arg(root))))
    local output = process:read("a")
    return process:close(), output
  end
end

local function matches(output, wanted)
  local pattern = utils.escape(wanted):gsub("%%%.%%%.%%%.", ".-")
  return output:find("^" .. pattern .. "$") ~= nil
end

local function run_page(blocks)
  local folder, run = workplace()
  for n, block in ipairs(blocks) do
    local name = block.info:match("^%S+ file=(%S+)$")
    if name then
      write(folder .. "/" .. name, block.text)
    elseif block.info == "sh run" then
      local succeeded, output = run(block.text)
      local wanted = blocks[n + 1] and blocks[n + 1].info == "text output" and blocks[n + 1].text
      if wanted then
        assert(matches(output, wanted), ("%s printed\n%s\nand not\n%s"):format(block.place, output, wanted))
      else
        assert(succeeded, ("%s failed:\n%s"):format(block.place, output))
      end
    end
  end
end

local function generate_alone(spec)
  local folder, run = workplace()
  write(folder .. "/example.lua", spec)
  assert(run("heddle gen example.lua -o out --no-runtime"))
end

-- Declares the tests through busted's `it`: of the pages that run other toolchains than C's, or of the rest.
function pages.declare(it, other_toolchains)
  local names = dir.getfiles("docs", "*.md")
  table.sort(names)
  names[#names + 1] = path.exists("README.md") or nil
  for _, page in ipairs(names) do
    local blocks, scripts = blocks_of(page), ""
    for _, block in ipairs(blocks) do
      scripts = scripts .. (block.info == "sh run" and block.text or "")
      if block.info == "lua" and not other_toolchains then
        it(block.place .. " generates", function() generate_alone(block.text) end)
      end
    end
    local needs_more = scripts:find("cmake") or scripts:find("fortran") or scripts:find("mpicc")
    if scripts ~= "" and (needs_more ~= nil) == other_toolchains then
      it(page .. " runs as shown", function() run_page(blocks) end)
    end
  end
end

return pages
