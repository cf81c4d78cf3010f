-- Seeded choices that form a tree. Each part draws from a stream of its own, so one can be cut while the others stay as
-- they were. In a cut part every choice is the first, which grammars make the simplest.
local Dice = {}
Dice.__index = Dice

local GOLDEN = 0x9e3779b97f4a7c15

local function mix(bits)
  bits = (bits ~ bits >> 30) * 0xbf58476d1ce4e5b9
  bits = (bits ~ bits >> 27) * 0x94d049bb133111eb
  return bits ~ bits >> 31
end

-- `cut` is a set of paths. `parts` will list every part that was not cut, with how many choices it made.
function Dice.new(seed, cut)
  local root = { seed = mix(seed), path = "", draws = 0, children = 0 }
  return setmetatable({ node = root, cut = cut or {}, parts = {}, draws = 0 }, Dice)
end

-- From 1 to `count`.
function Dice:roll(count)
  local node = self.node
  if node.cut then return 1 end
  node.draws, self.draws = node.draws + 1, self.draws + 1
  return (mix(node.seed + node.draws * GOLDEN) >> 1) % count + 1
end

function Dice:chance(percent)
  return self:roll(100) > 100 - percent
end

function Dice:pick(list)
  return list[self:roll(math.max(#list, 1))]
end

function Dice:shuffled(list)
  local result = { table.unpack(list) }
  for position = 1, #result - 1 do
    local other = position + self:roll(#result - position + 1) - 1
    result[position], result[other] = result[other], result[position]
  end
  return result
end

function Dice:part(build, ...)
  local parent, before = self.node, self.draws
  parent.children = parent.children + 1
  local path = parent.path .. "/" .. parent.children
  self.node = {
    seed = mix(parent.seed ~ parent.children), path = path, draws = 0, children = 0, cut = parent.cut or self.cut[path],
  }
  local result = build(...)
  if self.draws > before then table.insert(self.parts, { path = path, size = self.draws - before }) end
  self.node = parent
  return result
end

-- Builds one of a list of { weight, build }, as a part. One that does not apply gives nil; the first always does.
function Dice:one_of(options, ...)
  return self:part(function(...)
    local total = 0
    for _, option in ipairs(options) do total = total + option[1] end
    for _ = 1, self.node.cut and 0 or 8 do
      local left, position = self:roll(total), 0
      repeat
        position = position + 1
        left = left - options[position][1]
      until left <= 0
      local result = options[position][2](...)
      if result then return result end
    end
    return options[1][2](...)
  end, ...)
end

return Dice
