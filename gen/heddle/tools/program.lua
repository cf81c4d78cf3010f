-- Builds the program of `heddle check`, `bench` or `tune` in a temporary folder, and runs it. The compilers run inside
-- that folder on files with plain names, so no path of the user's or of the installation reaches them.
local api = require("heddle.emit.api")
local files = require("heddle.files")
local ir = require("heddle.ir")
local lfs = require("lfs")
local paths = require("heddle.paths")
local pipeline = require("heddle.pipeline")
local runtime = require("heddle.runtime")
local shell = require("heddle.tools.shell")
local template = require("heddle.emit.template")
local walk = require("heddle.ir.walk")

---@class Program
---@field folder string
---@field nvcc? string set if the GPU takes part
---@field environment? string shell commands that come before each run
---@field options? string for every file that is compiled
---@field first_words? table that the program takes before any others
---@field private diagnostics Diagnostics
---@field private includes string
---@field private core_count? integer
---@field private sources { name: string, options: string, bytes: integer }[]
local Program = {}
Program.__index = Program

-- Under -std=c11, gcc would not fuse the multiply-adds that measure the limit.
local FUSING = "-ffp-contract=fast"
local SHARED_FILES = { "hd_tool.h", "hd_tool_build.h", "cases.c", "contents.c", "operands.c" }
local INSTRUCTION_SETS = { "generic", "avx2", "avx512" }

---@param name string
---@return string?
local function setting(name)
  local value = os.getenv(name)
  return value ~= "" and value or nil
end

---The CUDA compiler, if the GPU is to take part; else why it cannot, where the machine has one.
---@param chosen string[] the back ends that were asked for
---@return string? nvcc, string? problem
local function find_nvcc(chosen)
  local asked = false
  for _, name in ipairs(chosen) do asked = asked or name == "cuda" end
  if not asked and (#chosen > 0 or os.getenv("NVCC") == "") then return nil end
  if not asked and not select(2, shell.run("nvidia-smi -L")):find("^GPU") then return nil end
  local found, path = shell.run("command -v nvcc || command -v /usr/local/cuda/bin/nvcc")
  if setting("NVCC") or found then return setting("NVCC") or shell.word(path) end
  return nil, "nvcc was not found; set NVCC to its path" .. (asked and "" or ", or NVCC= to leave the GPU out")
end

---@param chosen string[] the back ends that were asked for
---@param diagnostics Diagnostics
---@return Program
function Program.new(chosen, diagnostics)
  local nvcc, problem = find_nvcc(chosen)
  if problem then diagnostics:raise(nil, problem) end
  local made, folder = shell.run('mktemp -d "${TMPDIR:-/tmp}/heddle-XXXXXX"')
  if not made then diagnostics:raise(nil, "cannot make a temporary folder: " .. folder) end
  return setmetatable({ folder = folder, nvcc = nvcc, diagnostics = diagnostics, sources = {}, includes = "" },
    Program)
end

function Program:__close()
  shell.run("rm -rf -- " .. shell.word(self.folder))
end

---@param name string
---@param text string
function Program:write(name, text)
  local path = files.join(self.folder, name)
  local stream, problem = io.open(path, "wb")
  if stream then problem = select(2, stream:write(text)) or select(2, stream:close()) end
  if problem then self.diagnostics:raise(nil, ("cannot write '%s': %s"):format(path, files.reason(problem))) end
end

---@param name string
---@param text string
---@param options string for the compiler
function Program:add_source(name, text, options)
  if name:find("%.cu$") and not self.nvcc then return end
  self:write(name, text)
  if name:find("%.cu?$") then table.insert(self.sources, { name = name, options = options, bytes = #text }) end
end

---Adds the runtime and the tool's own C, which are compiled once for all the specs of a run.
---@param names string[] in templates/tools
---@param optimise string the option for the runtime
function Program:add_fixed(names, optimise)
  for _, file in ipairs(runtime.files()) do self:add_source(file.name, file.text, optimise) end
  for _, name in ipairs(ir.append({}, SHARED_FILES, names)) do
    local text = assert(files.read(paths.templates .. "/tools/" .. name))
    self:add_source(name, text, name:find("^limits") and "-O2 " .. (name:find("%.c$") and FUSING or "") or "-O1")
  end
end

---@param parameter KernelParameter
---@param position integer
---@return string
local function argument_text(parameter, position)
  local kind = parameter.type.kind
  if kind == "bundle" then return (", &hd_bundle%d"):format(position) end
  local by_pointer = parameter.mode == "out" or kind == "array" or kind == "tile"
  return (", %s(%s *)hd_arguments[%d]"):format(by_pointer and "" or "*", api.c_type(parameter.type), position - 1)
end

---The lines of C that put a kernel's bundles together, from the members that it uses.
---@param declaration Declaration
---@return string[]
local function bundling(declaration)
  local lines = {}
  for position, argument in ipairs(declaration.arguments) do
    if argument.bundle then
      local member = ("hd_bundle%d.%s"):format(argument.bundle, api.member_path(declaration, argument))
      table.insert(lines, ("__builtin_memcpy(&%s, hd_arguments[%d], sizeof %s);"):format(member, position - 1, member))
    elseif argument.type.kind == "bundle" then
      table.insert(lines, ("static %s hd_bundle%d;"):format(api.c_type(argument.type), position))
    end
  end
  return lines
end

---Adds the C of some kernels, under names of the build's own.
---@param build string its name in hd_tool_build.h
---@param kernels Prepared[]
---@param source string
---@param optimise? string
function Program:add_kernels(build, kernels, source, optimise)
  local data = walk.map(kernels, function(kernel)
    local declaration = kernel.kernel.declaration
    return {
      name = kernel.name, arguments = table.concat(walk.map(declaration.parameters, argument_text)),
      bundling = bundling(declaration), types = table.concat(walk.map(declaration.arguments, function(parameter)
        return parameter.type.kind == "array" and ("&%s_type, "):format(parameter.type.name) or "NULL, "
      end)),
    }
  end)
  local text = template.render("tools/build.c.in", { build = build, source = source, kernels = data })
  self:add_source(build .. ".c", text, optimise or "-O2")
end

---@param build string
---@param spec Spec
---@param kernels Prepared[]
---@param options table for the target
---@return string source of the kernels
function Program:add_build(build, spec, kernels, options)
  local source = pipeline.c(spec, kernels, options, self.diagnostics)
  self:add_kernels(build, kernels, source, options.optimise)
  return source
end

---The user's own headers lie beside the specs, and are found through links to those folders.
---@param subject Subject
function Program:add_headers(subject)
  self.includes = ""
  for position, unit in ipairs(subject.units) do
    self:write(unit.spec.name .. ".h", api.header(unit.spec))
    local has_extern = false
    for _, declaration in ipairs(unit.spec.declarations) do has_extern = has_extern or declaration.extern ~= nil end
    if has_extern then
      self:link_to("beside" .. position, unit.spec.path:match("^.*/") or ".")
      self.includes = self.includes .. " -I beside" .. position
    end
  end
end

---Adds a spec's headers, and its kernels as `heddle gen` writes them.
---@param subject Subject
---@return string source of the C kernels
function Program:add_subject(subject)
  self:add_headers(subject)
  local options = { target = "cpu" }
  if self.nvcc then
    self:add_source("fast_cuda.cu", pipeline.cuda(subject.kernels, options, self.diagnostics), "-O2")
  end
  return self:add_build("fast", subject.spec, subject.kernels, options)
end

---@private
---@param source { name: string, options: string }
---@return string
function Program:compile_command(source)
  local compiler = source.name:find("%.cu$")
      and ("%s -arch=native %s %s"):format(self.nvcc, source.options, setting("NVCCFLAGS") or "")
    or ("%s -std=c11 -fopenmp %s %s"):format(setting("CC") or "cc", source.options, setting("CFLAGS") or "")
  return ("%s %s -I.%s %s -c %s -o %s.o")
    :format(compiler, self.nvcc and "-DHD_CUDA" or "", self.includes, self.options or "", source.name, source.name)
end

---@return integer
function Program:cores()
  self.core_count = self.core_count or math.tointeger(select(2, shell.run("getconf _NPROCESSORS_ONLN"))) or 1
  return self.core_count
end

---Runs a shell command in the folder.
---@param command string
---@return boolean succeeded, string output
function Program:shell(command)
  return shell.run(("cd -- %s && export TMPDIR=. && %s"):format(shell.word(self.folder), command))
end

---Compiles what has been added, the longest files first and on every core.
---@return boolean succeeded, string output
function Program:compile()
  table.sort(self.sources, function(a, b) return a.bytes > b.bytes end)
  local commands = walk.map(self.sources, function(source) return self:compile_command(source) end)
  self:write("commands", table.concat(commands, "\0"))
  self.sources = {}
  return self:shell(("xargs -0 -n 1 -P %d sh -c <commands"):format(self:cores()))
end

---Makes a link in the folder to a folder of the user's.
---@private
---@param name string
---@param folder string
function Program:link_to(name, folder)
  if not folder:find("^/") then folder = files.join(lfs.currentdir(), folder) end
  os.remove(files.join(self.folder, name))
  assert(lfs.link(folder, files.join(self.folder, name), true))
end

---$LDLIBS, with its relative paths leading to where they do from the user's folder.
---@private
---@return string
function Program:libraries()
  return ((setting("LDLIBS") or ""):gsub("%S+", function(word)
    local option = word:match("^%-L") or ""
    local path = word:sub(#option + 1)
    if path:find("^/") or not lfs.attributes(path) then return nil end
    self:link_to("here", ".")
    return option .. "here/" .. path
  end))
end

---Compiles what has been added, and links it with what came before.
function Program:build()
  local linker = self.nvcc and ("%s -arch=native -Xcompiler -fopenmp %s"):format(self.nvcc, setting("NVCCFLAGS") or "")
    or ("%s -fopenmp %s"):format(setting("CC") or "cc", setting("CFLAGS") or "")
  local ok, output = self:compile()
  if ok then ok, output = self:shell(("%s *.o -o program %s -lm"):format(linker, self:libraries())) end
  if not ok then
    self.diagnostics:raise(nil, "the kernels could not be compiled; check CC, CFLAGS, LDLIBS, NVCC and NVCCFLAGS, "
      .. "and the headers of any extern funcs. If those are sound, this is a bug in Heddle. The compiler said:\n"
      .. output:sub(1, 4000))
  end
end

---Runs the program, and hands over the fields of each line that it prints.
---@param words (string|number)[]
---@param on_line fun(kind: string, ...: string)
---@return string? problem why it gave up or stopped
---@return integer? signal 0 if something in it, such as a sanitizer, ended it with a status
function Program:run(words, on_line)
  local problem, said
  words = ir.append({ files.join(self.folder, "program") }, self.first_words or {}, words)
  local command = "exec " .. shell.words(words)
  local ok, signal = shell.stream((self.environment or "") .. command, function(line)
    local fields = {}
    for field in (line .. "\t"):gmatch("(.-)\t") do fields[#fields + 1] = field end
    if fields[1] == "gave up" then problem = fields[2] end
    if #fields > 1 and not problem then on_line(table.unpack(fields)) end
    if #fields == 1 and not said and line:find("%w") then said = line end
  end)
  if ok then return nil end
  return problem or said or "no message", signal or not problem and 0 or nil
end

---Runs some cases.
---@param text string
---@param seconds integer
---@param back_ends string[]
---@param on_line fun(kind: string, ...: string)
---@return string? problem, integer? signal
function Program:run_cases(text, seconds, back_ends, on_line)
  self:write("cases", text)
  return self:run({ "run", files.join(self.folder, "cases"), seconds, table.unpack(back_ends) }, on_line)
end

---The instruction sets that this machine runs, the widest last.
---@return string[]
function Program:instruction_sets()
  local widest
  local problem = self:run({ "isa" }, function(_, name) widest = name end)
  if problem then self.diagnostics:raise(nil, problem) end
  for position, name in ipairs(INSTRUCTION_SETS) do
    if name == widest then return table.move(INSTRUCTION_SETS, 1, position, 1, {}) end
  end
  return { widest }
end

---Refuses an instruction set that was asked for and that this machine lacks.
---@param chosen string[]
---@param usual string[]
---@return string[] back_ends
function Program:back_ends(chosen, usual)
  local present, list = { debug = true, cuda = true }, {}
  for _, name in ipairs(self:instruction_sets()) do present[name] = true end
  present.generic = true
  for _, name in ipairs(#chosen > 0 and chosen or usual) do
    if present[name] == nil then self.diagnostics:raise(nil, ("this machine cannot run %s"):format(name)) end
    if present[name] and (name ~= "cuda" or self.nvcc) then list[#list + 1], present[name] = name, false end
  end
  return list
end

---Those that were asked for, or else the widest instruction set and the GPU.
---@param chosen string[]
---@return string[]
function Program:timed_back_ends(chosen)
  local sets = self:instruction_sets()
  return self:back_ends(chosen, { sets[#sets], "cuda" })
end

---Those of some back ends that can run a kernel.
---@param back_ends string[]
---@param prepared Prepared
---@return string[]
function Program.able(back_ends, prepared)
  local list = {}
  for _, name in ipairs(back_ends) do
    if name ~= "cuda" or not prepared.kernel.host_only then table.insert(list, name) end
  end
  return list
end

---Reads the extents of the files that a sample names.
---@private
---@param kernel integer its place in the program, from 0
---@param declaration Declaration
---@param sample Sample
function Program:measure_files(kernel, declaration, sample)
  for position, input in ipairs(sample.inputs) do
    if input.file then
      input.extents = {}
      local problem = self:run({ "shape", kernel, position - 1, input.file }, function(_, extent)
        table.insert(input.extents, math.tointeger(extent))
      end)
      if problem then
        self.diagnostics:error(declaration.field_loc("sample"),
          ("in the sample of '%s', the file of '%s' cannot be used: %s"):format(declaration.name, input.name, problem))
      end
    end
  end
end

---@param subject Subject the one that was built last
---@return Shapes[] shapes by kernel
function Program:shapes(subject)
  return walk.map(subject.kernels, function(kernel, position)
    self:measure_files(position - 1, kernel.kernel.declaration, subject.samples[position])
    return require("heddle.tools.shapes").new(kernel, require("heddle.tools.flow")(kernel), subject.samples[position])
  end)
end

local SIGNALS = { [4] = "an illegal instruction", [6] = "an abort", [8] = "an integer division by zero",
  [9] = "a kill, perhaps for lack of memory", [11] = "a segmentation fault" }

Program.TIMED_OUT = 14

---@param signal integer
---@param seconds integer the time limit
---@param problem? string
---@return string what happened, after the name of a build
function Program.ending(signal, seconds, problem)
  if signal == 0 then return ("stopped: %s"):format(problem) end
  if signal == Program.TIMED_OUT then return ("did not finish within the --timeout of %d s"):format(seconds) end
  return "stopped with " .. (SIGNALS[signal] or ("signal " .. signal))
end

return Program
