-- `heddle explain`: prints the notes of each launch's plans under the lines of the spec that they are about.
local console = require("heddle.tools.console")
local options = require("heddle.tools.options")

local explain = { summary = "Say how each loop is mapped on each back end, and why." }

local INSTRUCTION_SETS = { generic = true, avx2 = true, avx512 = true }
local WIDEST_QUOTE = 100

---@param command any
function explain.define(command)
  command:description("Prints, under each loop of the spec, what the generator chose for it and why: on the CPU the "
    .. "threads, order, blocks and vector lanes for each instruction set, and in CUDA the launch shape, shared memory "
    .. "and barriers. It needs no compiler and no GPU. NEON runs the generic code.")
  options.define(command, { "generic", "avx2", "avx512", "cuda" })
end

---What is said of one line of the spec.
---@class Topic
---@field loc Location
---@field rows { labels: string[], text: string }[]

---@param loc Location
---@return string
local function heading(loc)
  local quoted = (loc.built or loc).source_line:match("^%s*(.*)")
  quoted = quoted:gsub("^.-body%s*=%s*%[=*%[%s*", ""):gsub("%s?%]=+%].*", "")
  local cut = utf8.len(quoted) and utf8.offset(quoted, WIDEST_QUOTE + 1)
  if cut and cut <= #quoted then quoted = quoted:sub(1, cut - 1) .. " ..." end
  return ("%s:%d: %s"):format(loc.file, loc.line, quoted)
end

---Instruction sets that get the same choice share a row.
---@param topics Topic[]
---@param loc Location
---@param label string
---@param text string
local function add(topics, loc, label, text)
  local key = heading(loc)
  if not topics[key] then
    topics[key] = { loc = loc, rows = {} }
    table.insert(topics, topics[key])
  end
  for _, row in ipairs(topics[key].rows) do
    local last = row.labels[#row.labels]
    if row.text == text and last == label then return end
    if row.text == text and INSTRUCTION_SETS[last] and INSTRUCTION_SETS[label] then
      return table.insert(row.labels, label)
    end
  end
  table.insert(topics[key].rows, { labels = { label }, text = text })
end

---@param launch Launch
---@param wanted table<string, boolean>
---@return Topic[]
local function topics_of(launch, wanted)
  local topics = {}
  if wanted.generic or wanted.avx2 or wanted.avx512 then
    for _, note in ipairs(require("heddle.target.cpu").plan(launch, {}).notes) do
      local machine, text = note.text:match("^(%w+): (.*)$")
      if not INSTRUCTION_SETS[machine] then
        add(topics, note.loc or launch.loc, "cpu", note.text)
      elseif wanted[machine] then
        add(topics, note.loc or launch.loc, machine, (text:gsub("^%(([^)]*,[^)]*)%)", "in the order %1:")))
      end
    end
  end
  for _, note in ipairs(wanted.cuda and require("heddle.target.cuda").plan(launch, {}).notes or {}) do
    add(topics, note.loc or launch.loc, "cuda", note.text)
  end
  local function rank(topic) return topic.loc.file == launch.loc.file and topic.loc.line or math.maxinteger end
  for position, topic in ipairs(topics) do topic.position = position end
  table.sort(topics, function(a, b) return rank(a) < rank(b) or rank(a) == rank(b) and a.position < b.position end)
  return topics
end

---@param kernel Prepared
---@param wanted table<string, boolean>
local function explain_kernel(kernel, wanted)
  local count = #kernel.launches
  console.report("%s: %s", kernel.name, count == 0 and "no launches; it runs on the host alone"
    or count == 1 and "1 launch" or count .. " launches")
  for _, launch in ipairs(kernel.launches) do
    for _, topic in ipairs(topics_of(launch, wanted)) do
      console.report("  %s", heading(topic.loc))
      for _, row in ipairs(topic.rows) do
        local label = #row.labels == 3 and "cpu" or table.concat(row.labels, ", ")
        console.report("    %-8s %s", label .. ":", row.text)
      end
    end
  end
end

---@param arguments table
---@param diagnostics Diagnostics
function explain.run(arguments, diagnostics)
  local wanted, first = {}, true
  for _, name in ipairs(#arguments.on > 0 and arguments.on or { "generic", "avx2", "avx512", "cuda" }) do
    wanted[name] = true
  end
  for _, subject in ipairs(options.subjects(arguments, diagnostics) or {}) do
    for _, kernel in ipairs(subject.kernels) do
      if not first then console.report("") end
      explain_kernel(kernel, wanted)
      first = false
    end
  end
end

return explain
