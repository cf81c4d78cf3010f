-- Small random changes to the text of a spec, token by token and now and then byte by byte.
local WORDS = {}
for word in ([[
  forall league for while if else break continue return const auto out scratch reduce scan by step tile in .. : ; , ( )
  [ ] { } ? . @ = += *= <<= ++ + - * / % << >> & | ^ ~ ! && || < >= == 0 1 -1 2 3 64 1024 0.5 2i 1e308 2.5f 4294967296
  1u 9223372036854775807 -9223372036854775808 0xFFFFFFFFFFFFFFFF inf nan true bool i8 u8 i32 u64 f32 f64 cf64 sum min
  argmax any dot transpose outer span abs pow mod popcount require atomic_add atomic_cas team_barrier() team_rank()
  team_size() team_scan team_reduce warp_broadcast league_rank() threads_in_team warps_in_team teams_in_league
  this_thread workers .strided .linear .size .flat .re .begin .extent(0) .axis(1) .interior(1) "*" "left" nil {} ""
  math.huge
]]):gmatch("%S+") do
  WORDS[#WORDS + 1] = word
end

local function tokens_of(text)
  local tokens, position = {}, 1
  while position <= #text do
    tokens[#tokens + 1] = text:match("^%s*[%a_][%w_]*", position) or text:match("^%s*%d+", position)
      or text:match("^%s*[%[%]]=+[%[%]]", position) or text:match("^%s*[-+*/<>=!&|.]+", position)
      or text:match("^%s*.", position)
    position = position + #tokens[#tokens]
  end
  return tokens
end

local function class_of(token)
  return token:find("%d$") and not token:find("%a") and "number" or token:find("[%w_]") and "name"
    or token:find("[-+*/<>=!&|^%%]") and "operator" or "other"
end

-- Most changes put a token in the place of its like, since those get past the parser.
local function like(tokens, at, dice, pool)
  for _ = 1, 20 do
    local other = dice:pick(pool)
    if class_of(other) == class_of(tokens[at]) and other ~= tokens[at] then
      tokens[at] = " " .. other
      return
    end
  end
end

local CHANGES = {
  function(tokens, at, dice) like(tokens, at, dice, tokens) end,
  function(tokens, at, dice)
    like(tokens, at, dice, { table.unpack(tokens, math.max(at - 30, 1), math.min(at + 30, #tokens)) })
  end,
  function(tokens, at, dice) like(tokens, at, dice, WORDS) end,
  function(tokens, at, dice) table.insert(tokens, at, " " .. dice:pick(WORDS) .. " ") end,
  function(tokens, at) table.remove(tokens, at) end,
  function(tokens, at, dice) tokens[at] = tokens[at] .. string.char(dice:roll(256) - 1) end,
}

local function change_lines(text, dice)
  local lines = {}
  for line in text:gmatch("[^\n]*\n?") do lines[#lines + 1] = line end
  local from, form = dice:roll(#lines), dice:roll(3)
  local line = form == 1 and lines[from] or table.remove(lines, from)
  if form < 3 then table.insert(lines, dice:roll(#lines + 1), line) end
  return table.concat(lines)
end

return function(text, dice)
  if dice:chance(15) then return change_lines(text, dice) end
  local tokens = tokens_of(text)
  for _ = 1, dice:pick { 1, 1, 1, 2, 4 } do
    -- Bodies come last.
    local at = math.max(dice:roll(#tokens), dice:roll(#tokens))
    for _ = 1, 2 do at = class_of(tokens[at]) == "other" and math.min(at + 1, #tokens) or at end
    CHANGES[dice:pick { 1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 4, 5, 6 }](tokens, at, dice)
  end
  return table.concat(tokens)
end
