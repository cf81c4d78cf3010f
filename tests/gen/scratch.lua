-- A temporary folder in which a test writes files and runs commands, with this checkout's `heddle` on the PATH.
local lfs = require("lfs")

local Scratch = {}
Scratch.__index = Scratch

function Scratch.quote(word)
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

function Scratch.new(files)
  local root = assert(io.popen("mktemp -d")):read("l")
  local self = setmetatable({ root = root, path = root .. "/work" }, Scratch)
  local launcher = Scratch.quote(lfs.currentdir() .. "/gen/heddle.lua")
  self:write("../bin/heddle", ('#!/bin/sh\nexec lua5.4 %s "$@"\n'):format(launcher))
  assert(os.execute("chmod +x " .. Scratch.quote(root .. "/bin/heddle")))
  for name, text in pairs(files or {}) do self:write(name, text) end
  return self
end

function Scratch:__close()
  os.execute("rm -rf " .. Scratch.quote(self.root))
end

function Scratch:write(name, text)
  local path = self.path .. "/" .. name
  assert(os.execute("mkdir -p " .. Scratch.quote(path:match("^(.*)/"))))
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(text))
end

function Scratch:read(name)
  local file <close> = io.open(self.path .. "/" .. name, "rb")
  return file and file:read("a")
end

-- Gives the exit status, and both output streams together.
function Scratch:run(script)
  self:write("../script.sh", script)
  local pipe = assert(io.popen(("cd %s && env -u MAKEFLAGS -u MAKELEVEL PATH=%s:\"$PATH\" bash -e ../script.sh 2>&1")
    :format(Scratch.quote(self.path), Scratch.quote(self.root .. "/bin"))))
  local output = pipe:read("a")
  local _, _, status = pipe:close()
  return status, output
end

-- Runs a script that must succeed, and gives its output.
function Scratch:ok(script)
  local status, output = self:run(script)
  if status ~= 0 then error(("exit status %d from\n%s\n%s"):format(status, script, output), 2) end
  return output
end

-- Every name, inode, time and checksum under a folder.
function Scratch:snapshot(folder)
  return self:ok(("cd %s; find . -mindepth 1 -printf '%%p %%i %%T@\\n' | sort; find . -type f -exec cksum {} + | sort")
    :format(Scratch.quote(folder)))
end

-- `make NVCC=` turns CUDA off.
function Scratch.has(program)
  if program == "nvcc" and os.getenv("NVCC") == "" then return false end
  return os.execute(("command -v %s >/dev/null"):format(program))
end

function Scratch.contains(text, piece)
  if not text:find(piece, 1, true) then error(("expected to find\n%s\nin\n%s"):format(piece, text), 2) end
end

return Scratch
