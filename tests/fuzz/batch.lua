-- Builds many random kernels into one program for the reference and one for a target, and compares what they compute.
local lfs = require("lfs")
local translate = require("tests.fuzz.translate")

local Batch = {}
Batch.__index = Batch

local WARNINGS, SANITIZERS = "-Wall -Wextra", "-fsanitize=address,undefined -fno-sanitize-recover=all"
local EMULATOR = "c++ -std=c++17 -x c++ -I $root/tests/emulator -Wno-unknown-pragmas -Wno-unused-parameter"
  .. " -Wno-tautological-compare -Wno-type-limits"
local INCLUDES = " -I $runtime -I $root/tests/fuzz -include magnify.h "
local COMMON = " -std=c11" .. INCLUDES
local REFERENCE = "cc all_reference.c.o $runtime/host/*.o -fopenmp -lm -o reference"
  .. " && HEDDLE_DEVICE=cpu OMP_NUM_THREADS=1 ./reference write"
local TARGET = "OMP_NUM_THREADS=%d OMP_WAIT_POLICY=passive ASAN_OPTIONS=symbolize=0 %s ./target %s"

Batch.WAYS = {
  generic = { machine = "generic", environment = "HEDDLE_DEVICE=cpu HEDDLE_ISA=generic" },
  avx2 = { machine = "avx2", environment = "HEDDLE_DEVICE=cpu" },
  avx512 = { machine = "avx512", environment = "HEDDLE_DEVICE=cpu" },
  debug = { environment = "HEDDLE_DEVICE=debug" },
  emulated = {
    machine = "generic", environment = "HEDDLE_DEVICE=cuda", cuda = EMULATOR .. " -DHD_CUDA " .. WARNINGS, link = "c++",
    more = "$root/tests/emulator/*.cpp",
  },
  cuda = {
    machine = "generic", environment = "HEDDLE_DEVICE=cuda", cuda = "$NVCC -DHD_CUDA", link = "$NVCC", more = "",
  },
}

local quoted = require("heddle.tools.shell").word

function Batch:shell(script)
  local pipe = assert(io.popen(
    ("root=%s; NVCC=${NVCC:-nvcc -arch=native}; cd %s && runtime=$PWD/%s && { %s; } 2>&1")
      :format(quoted(lfs.currentdir()), quoted(self.folder), self.runtime, script)))
  local output = pipe:read("a")
  return output, pipe:close()
end

function Batch:read(name)
  local file <close> = assert(io.open(self.folder .. "/" .. name))
  return file:read("a")
end

function Batch:write(name, text)
  local file <close> = assert(io.open(self.folder .. "/" .. name, "w"))
  assert(file:write(text))
end

function Batch:compile_runtime()
  local way, compile = self.way, "cc" .. COMMON .. "-O1 -c $runtime/*.c $root/tests/fuzz/harness.c"
  local script = "lua5.4 $root/gen/heddle.lua runtime -o $runtime && cd $runtime && mkdir -p host device"
    .. (" && (cd host && %s %s)"):format(compile, way.cuda and "" or "-fopenmp")
  if way.cuda then
    script = script .. (" && (cd device && %s -DHD_CUDA && %s -O1 -I $runtime -c $runtime/*.cu %s)")
      :format(compile, way.cuda, way.more)
  end
  local output, built = self:shell(script)
  assert(built, output)
end

-- `options`: the `way`, the C `compiler` with its flags, whether to `sanitize`, whether to test that the target
-- `repeats` itself, and whether the folder is a `part` of another batch's, which has compiled the runtime.
-- The target runs `under` a command, if there is one. A batch's `plant` loads another generator for the target.
function Batch.new(folder, options)
  local way = Batch.WAYS[options.way]
  local self = setmetatable({
    folder = folder, way = way, repeats = options.repeats, runtime = options.part and "../runtime" or "runtime",
  }, Batch)
  local program, flags = options.compiler:match("^(%S+)(.*)")
  local sanitize = options.sanitize and not way.cuda
  -- Without optimisation, forced inlining would only double the time that compiling takes.
  local quick = flags:find("-O[1-3]") and "" or " -Dalways_inline=unused"
  self.plain = program .. COMMON .. WARNINGS .. " -Dalways_inline=unused"
  self.linker = program .. " " .. (sanitize and SANITIZERS or "")
  self.compiler = self.linker .. COMMON .. WARNINGS .. flags .. quick .. (way.cuda and " -DHD_CUDA" or "")
  self.environment = ("%s %s %s"):format(way.environment, sanitize and "setarch -R" or "", options.under or "")
  assert(os.execute("mkdir -p " .. quoted(folder)))
  if not options.part then self:compile_runtime() end
  return self
end

local function each_sound(cases, failures)
  local sound = {}
  for _, case in ipairs(cases) do sound[#sound + 1] = not failures[case.name] and case or nil end
  return ipairs(sound)
end

function Batch:generate(cases, failures)
  local units = {}
  local function attempt(case, stage, ...)
    local ok, files, unit = xpcall(stage, function(problem)
      return tostring(problem):find("^refused") and problem or "internal error: " .. debug.traceback(tostring(problem))
    end, case, ...)
    for suffix, text in pairs(ok and files or {}) do self:write(case.name .. suffix, text) end
    failures[case.name], units[case] = not ok and files or nil, unit
  end
  for _, case in ipairs(cases) do attempt(case, translate.reference) end
  local restore = self.plant and self.plant()
  for _, case in each_sound(cases, failures) do
    attempt(case, translate.target, self.way, not restore and units[case])
  end
  if restore then restore() end
end

-- Compiles the kernels' files that end in `suffix` as one. Those that the compiler complains of become failures.
function Batch:compile(cases, failures, suffix, command)
  repeat
    local lines, rows = { suffix == ".cu" and "" or '#include "harness.h"\n' }, {}
    for _, case in each_sound(cases, failures) do
      -- The runtime's header is read once, so it must know at the start what any of them needs.
      local source = self:read(case.name .. suffix)
      for request in source:gmatch("#define HD_USE_%S+\n") do table.insert(lines, 1, request) end
      lines[#lines + 1] = ('#include "%s%s"\n'):format(case.name, suffix)
        .. (suffix == ".cu" and "" or case.description)
      rows[#rows + 1] = translate.trial(case)
    end
    lines[#lines + 1] = suffix ~= ".cu" and ("const trial trials[] = {\n%s  {0}};\n"):format(table.concat(rows)) or nil
    self:write("all" .. suffix, table.concat(lines))
    local output, built = self:shell(("%s -c all%s -o all%s.o"):format(command, suffix, suffix))
    local blamed, current = false, nil
    for line in output:gmatch("[^\n]+") do
      current = not line:find("^ ") and (line:match("^%.?/?(k%d+)") or line:match("%f[%w](k%d+)_")) or current
      if current and (line:find(" warning") or line:find(" error")) and not failures[current] then
        failures[current], blamed = "compiler: " .. line, true
      end
    end
    assert(built or blamed, output)
  until built
end

-- Gives what each kernel printed, in sorted order.
function Batch:run(cases, failures, script, prefix)
  local output, since, passed, printed = self:shell(script), {}, {}, {}
  for line in output:gmatch("[^\n]+") do
    local name, verdict = line:match("^(k%d+): (.*)")
    local printer = line:match("^(k%d+) prints")
    if printer then
      printed[printer] = printed[printer] or {}
      table.insert(printed[printer], (line:gsub("%-0%f[^%w.]", "0"):gsub("%-nan", "nan")))
    elseif not name then
      since[#since + 1] = (line:find("runtime error") or line:find("^SUMMARY")) and line or nil
    elseif verdict == "ok" then
      passed[name] = true
    else
      failures[name], since = failures[name] or prefix .. table.concat({ verdict, table.unpack(since) }, "; "), {}
    end
  end
  for _, case in each_sound(cases, failures) do assert(passed[case.name], output) end
  -- Such as compute-sanitizer's verdict.
  assert(not output:find("ERROR SUMMARY: [1-9]"), output)
  for name, lines in pairs(printed) do
    table.sort(lines)
    printed[name] = table.concat(lines, "\n")
  end
  return printed
end

-- Results that round must still be the same bits on any number of threads, unless atomics add them up.
function Batch:compare_threads(cases, failures)
  local found, environment = setmetatable({}, { __index = failures }), self.environment
  self:run(cases, found, TARGET:format(1, environment, "write fractions"), "on one thread: ")
  self:run(cases, found, TARGET:format(3, environment, "compare fractions"), "between numbers of threads: ")
  for _, case in each_sound(cases, failures) do
    if not case.adds_atomically and not case.spec:find("atomic_add") then failures[case.name] = found[case.name] end
  end
end

-- What went wrong, by the kernel's name.
function Batch:test(cases)
  local failures, way = {}, self.way
  self:shell("rm -f k[0-9]* all* reference target")
  self:generate(cases, failures)
  self:compile(cases, failures, "_reference.c", self.plain)
  local wanted = self:run(cases, failures, REFERENCE, "reference: ")
  if way.cuda then self:compile(cases, failures, ".cu", way.cuda .. INCLUDES) end
  self:compile(cases, failures, ".c", self.compiler)
  local link = way.cuda and way.link .. " all.c.o all.cu.o $runtime/device/*.o"
    or self.linker .. " all.c.o $runtime/host/*.o -l:libgomp.so.1"
  local script = link .. " -lm -o target && " .. TARGET:format(3, self.environment, "compare")
  local printed = self:run(cases, failures, script, "")
  for _, case in each_sound(cases, failures) do
    if printed[case.name] ~= wanted[case.name] then failures[case.name] = "prints other lines than the reference" end
  end
  if self.repeats then self:compare_threads(cases, failures) end
  return failures
end

return Batch
