-- Interval arithmetic on integers, by operator or function. A rule may give nothing.

---Reals, so that no bound overflows.
---@alias Interval [number, number]

---@param ... number
---@return Interval
local function hull(...)
  return { math.min(...), math.max(...) }
end

---@param a Interval
---@param b Interval
---@return Interval?
local function bitwise(a, b)
  if a[1] < 0 or b[1] < 0 then return nil end
  local power = 1
  while power <= math.max(a[2], b[2]) do power = power * 2 end
  return { 0, power - 1 }
end

---@param a Interval
---@return Interval
local function either_sign(a)
  return hull(a[1], a[2], -a[1], -a[2])
end

---@type table<string, fun(a: Interval, b: Interval): Interval?>
return {
  ["+"] = function(a, b) return { a[1] + b[1], a[2] + b[2] } end,
  ["-"] = function(a, b) return b and { a[1] - b[2], a[2] - b[1] } or { -a[2], -a[1] } end,
  ["*"] = function(a, b) return hull(a[1] * b[1], a[1] * b[2], a[2] * b[1], a[2] * b[2]) end,
  ["/"] = function(a, b)
    if b[1] < 1 then return either_sign(a) end
    return { a[1] < 0 and -(-a[1] // b[1]) or 0, a[2] > 0 and a[2] // b[1] or 0 }
  end,
  ["%"] = function(a, b)
    local most = math.max(-b[1], b[2], 1) - 1
    return { math.max(math.min(a[1], 0), -most), math.min(math.max(a[2], 0), most) }
  end,
  floordiv = either_sign,
  mod = function(_, b) return hull(0, b[1], b[2]) end,
  [">>"] = function(a, b) return b[1] >= 0 and hull(0, a[1] // 2 ^ b[1], a[2] // 2 ^ b[1]) or nil end,
  ["<<"] = function(a, b) return a[1] >= 0 and b[1] >= 0 and b[2] < 31 and { 0, a[2] * 2 ^ b[2] } or nil end,
  ["&"] = function(a, b)
    if a[1] < 0 then a, b = b, a end
    return a[1] >= 0 and { 0, b[1] >= 0 and math.min(a[2], b[2]) or a[2] } or nil
  end,
  ["|"] = bitwise, ["^"] = bitwise,
  min = function(a, b) return { math.min(a[1], b[1]), math.min(a[2], b[2]) } end,
  max = function(a, b) return { math.max(a[1], b[1]), math.max(a[2], b[2]) } end,
  abs = function(a) return { 0, math.max(-a[1], a[2]) } end,
}
