-- Loads the generator with changes to the text of its modules.
local faults = {}

function faults.source(module)
  local file <close> = assert(io.open(assert(package.searchpath("heddle." .. module, package.path))))
  return file:read("a")
end

-- A fault has its `module`, the piece of text that it is `within`, the `old` part of that and the `new`.
function faults.all()
  local list = {}
  for _, plant in ipairs(require("tests.fuzz.plants")) do
    table.insert(list, {
      module = plant[1], within = plant[2], old = plant[2], new = plant[3], way = plant[4] or "avx2",
      from = plant.from or 1,
    })
  end
  for module, tests in pairs(require("tests.fuzz.legality")) do
    for _, test in ipairs(tests) do
      table.insert(list, {
        module = module, within = test[1]:gsub("<<(.*)>>", "%1"), old = test[1]:match("<<(.*)>>"),
        skip = test[1]:find("<<", 1, true) - 1, new = tostring(test[2]), way = test[3] or "avx2", is_legality = true,
      })
    end
  end
  table.sort(list, function(a, b) return a.module .. " " .. a.within < b.module .. " " .. b.within end)
  return list
end

-- A module's text with some of its faults, each replaced by what `replacement` gives for it, or else planted.
function faults.applied(list, replacement)
  local source, edits = faults.source(list[1].module), {}
  for position, fault in ipairs(list) do
    local start = source:find(fault.within, 1, true)
    assert(start, ("%s no longer has the text %s"):format(fault.module, fault.within))
    edits[position] = { start = start + (fault.skip or 0), fault = fault }
  end
  table.sort(edits, function(a, b) return a.start > b.start end)
  for _, edit in ipairs(edits) do
    local text = replacement and replacement(edit.fault) or edit.fault.new
    source = source:sub(1, edit.start - 1) .. text .. source:sub(edit.start + #edit.fault.old)
  end
  return source
end

-- Gives a function that exchanges the loaded generator for one with these loaders, by module, and back.
function faults.switch(loaders)
  local modules, preloaded = {}, {}
  for module, loader in pairs(loaders) do preloaded["heddle." .. module] = loader end
  local function exchange(registry, own)
    local others = {}
    for module, value in pairs(registry) do others[module] = module:find("^heddle%.") and value or nil end
    for module in pairs(others) do registry[module] = nil end
    for module, value in pairs(own) do registry[module] = value end
    return others
  end
  local function switch()
    modules, preloaded = exchange(package.loaded, modules), exchange(package.preload, preloaded)
    return switch
  end
  return switch
end

return faults
