-- What a call checks, against running every iteration.
local preparing = require("tests.gen.preparing")
local walk = require("heddle.ir.walk")

local function random_arguments(random)
  local values = { n = random(-2, 7), k = random(-2, 4), s_lo0 = random(-3, 3) }
  for _, name in ipairs { "a_extent0", "b_extent0", "idx_extent0", "m_extent0", "m_extent1", "s_extent0" } do
    values[name] = random(0, 3) == 0 and random(0, 40) or random(0, 9)
  end
  return values
end

local function describe_call(body, values)
  local words = {}
  for name, value in pairs(values) do words[#words + 1] = name .. "=" .. value end
  table.sort(words)
  return body .. "\nwith " .. table.concat(words, " ")
end

-- Compares the driver with the truth over many calls. Gives how many were refused, and how many skip a transfer.
local function compare(body, calls)
  local prepared, refused, overwritten = preparing.run(body), 0, 0
  for _ = 1, calls do
    local values = random_arguments(math.random)
    local outcome, machine = preparing.outcome(prepared, values)
    local truth = preparing.machine(values)
    local invalid = truth:run(prepared.kernel.body) == "refused" or truth.outside
    assert(invalid or outcome == "accepted", "a valid call is refused: " .. describe_call(body, values))
    assert(not machine.unguarded, "an access is neither covered nor marked: " .. describe_call(body, values))
    refused = refused + (outcome == "accepted" and 0 or 1)
    local condition = prepared.operands[1].overwritten
    if not invalid and condition and truth:value(condition) then
      overwritten = overwritten + 1
      for index = 0, values.a_extent0 - 1 do
        assert(truth.first["a" .. index] == "written", "old contents are lost: " .. describe_call(body, values))
      end
    end
  end
  return refused, overwritten
end

describe("bounds checks", function()
  before_each(function() math.randomseed(7) end)

  for _, body in ipairs {
    "forall (i in a) a[i] = b[i + 1] + b[i - k];",
    "forall (i in k..n step 3) a[2 * i + 1] = s[n - i];",
    "require(k > 0); forall (i in 0..n step k) a[i] = 1;",
    "forall (i in 0..n) for (j in 0..i) m[i, j] = b[j + 1] + b[i - 1];",
    "forall (i in 0..n) for (j in i + 1..k + 3) for (l in j..n) m[i, l - j] = b[l];",
    "forall (i in 0..n, j in 0..k) m[i, j] = b[i * k + j];",
    "forall (i in 0..n) a[i] = b[i / 2] + b[i % 3] + s[floordiv(i - 3, 2)];",
    "forall (i in k..n tile 4) a[i] = b[i + 1];",
    "forall (i, j in m tile T) m[i, j] = outer(a[i], b[j]);",
    "forall (i in 0..n) a[i] = b[i + n / k];",
    "forall (i in 0..n) for (i32 j = 0; j < 3; j++) m[i, j] = b[j];",
    "a[n] = b[k];",
    "for (i in 1..n) a[i] = a[i - 1];",
    "for (t in 0..k) forall (i in 0..n) m[t, i] = b[i];",
    "forall (i in a) a[i] = 0; forall (i in 0..n) m[i, 0] = 1;",
    "league (Few, n) a[league_rank() * team_size() + team_rank()] = b[team_rank(1)];",
    "league (Few, n, k) m[league_rank(0), league_rank(1)] = b[league_rank()];",
    "league (Few) forall (i in 0..n) by threads_in_league a[i] = 1;",
  } do
    it("are exact, and made at entry, for " .. body, function()
      local prepared = preparing.kernel(body)
      assert.same({}, preparing.unchecked(prepared))
      local divides = body:find("n / k")
      for _ = 1, 100 do
        local values = random_arguments(math.random)
        if divides and values.k == 0 then values.n = 0 end
        local truth = preparing.machine(values)
        local invalid = truth:run(prepared.kernel.body) == "refused" or truth.outside
        assert.equal(invalid and "refused at entry" or "accepted", (preparing.outcome(prepared, values)),
          describe_call(body, values))
      end
    end)
  end

  it("never refuse a valid call and never miss an access, in random nests", function()
    local random, refused, overwritten = math.random, 0, 0
    local function pick(list) return list[random(#list)] end
    local function linear(indices)
      local text = pick { "0", "0", "1", "-1", "n", "k", "a.size", "a.size - 1" }
      for _, index in ipairs(indices) do
        text = text .. pick { "", "", " + @", " + @", " - @", " + 2 * @", " + @ / 2", " + k * @" }:gsub("@", index)
      end
      return text
    end
    local function test(indices)
      local one = ("%s %s %s"):format(pick(indices), pick { "<", ">=", "==", "!=" }, linear { pick(indices) })
      return pick { one, one, "c <= 0", "c > 0", one .. pick { " && ", " || " } .. linear(indices) .. " > 1" }
    end
    local function subscript(indices)
      local one, other = linear(indices), linear { pick(indices) }
      return pick { one, one, one, ("%s(%s, %s)"):format(pick { "min", "max" }, one, other),
        ("%s ? %s : %s"):format(test(indices), one, other), ("i32(%s)"):format(one) }
    end
    local function nest(indices, depth)
      if depth == 0 then
        local guard = pick { "", "", "", "if (@)", "if (@) {} else", "if (@) break;", "if (@) continue;",
          "if (@) return;" }
        return ("%s a[%s] = %s[%s];"):format(guard:gsub("@", test(indices)),
          pick { indices[#indices], linear(indices) }, pick { "b", "s" }, subscript(indices))
      end
      local name = "i" .. depth
      local bounds = pick { "a", ("%s..%s"):format(linear(indices), linear(indices)), "0.." .. linear(indices),
        ("0..min(%s, n)"):format(linear(indices)), ("max(%s, 0)..n"):format(linear(indices)) }
      return ("for (%s in %s%s) { %s }")
        :format(name, bounds, bounds ~= "a" and pick { "", "", " step 2", " step 3" } or "",
        nest({ name, table.unpack(indices) }, depth - 1))
    end
    for _ = 1, tonumber(os.getenv("NESTS")) or 150 do
      local more_refused, more_overwritten = compare(nest({}, random(3)), 20)
      refused, overwritten = refused + more_refused, overwritten + more_overwritten
    end
    assert.is_true(refused > 150 and overwritten > 15, refused .. " refused, " .. overwritten .. " overwritten")
  end)

  for body, expected in pairs {
    ["forall (i in a) a[i] = b[idx[i]];"] = { "b[idx[i]]" },
    ["forall (i in a) if (i < b.size) a[i] = b[i];"] = { "b[i]" },
    ["forall (i in a) a[i] = i < n && b[i] > 0 ? b[i + 1] : 0;"] = { "b[i + 1]", "b[i]" },
    ["forall (i in a) a[i] = b[i] > 0 ? b[i] : 0;"] = {},
    ["forall (i in a) { if (a[i] > 0) continue; a[i] = b[i]; }"] = { "b[i]" },
    ["forall (i in a) for (j in 0..n) { a[i] += b[j]; if (a[i] > 9) break; }"] = { "b[j]" },
    ["forall (i in a) if (c > 0) a[i] = m[min(i, 0), 0] + a[max(i - 1, 0) * 0 + i];"] = { "m[min(i, 0), 0]" },
    ["forall (i in b) if (c > 0) m[0, i] = b[max(i - 1, 0)] + b[min(i + 1, b.size - 1)];"] = { "m[0, i]" },
    ["forall (i in a) if (c > 0) a[i] = w[i % 3] + w[i & 1];"] = {},
    ["require(a.size <= b.size); forall (i in a) if (c > 0) a[i] = b[i];"] = {},
    ["league (Few) a[league_rank()] = 1;"] = { "a[league_rank()]" },
    ["league (Few, 1) forall (i in 0..n) m[i, team_rank()] = 1;"] = { "m[i, team_rank()]" },
    ["league (Few, 1) forall (i in 0..n) by workers(team_rank(), 9) a[i] = 1;"] = { "a[i]" },
  } do
    it("mark what is safe only where it stands in " .. body, function()
      assert.same(expected, preparing.unchecked(preparing.kernel(body)))
    end)
  end

  for body, expected in pairs {
    ["forall (i in a) if (i < b.size) a[i] = b[i];"] = "",
    ["forall (i in a) a[i] = i == 0 || i == a.size - 1 ? 0 : b[i - 1] + b[i + 1];"] = "",
    ["forall (i in a) { if (i == 0) continue; a[i] = b[i - 1]; }"] = "",
    ["forall (i in a) a[i] = b[i == 0 ? a.size - 1 : i - 1];"] = "",
    ["forall (i in b) a[i] = b[(i + 1) % b.size] + b[mod(i - 1, b.size)];"] = "",
    ["forall (i in a) { const i64 j = idx[i]; if (j >= 0 && j < b.size) a[i] = b[j]; }"] = "",
    ["forall (i in a) a[i] = b[clamp(i64(idx[i]), 0, b.size - 1)];"] = "b[clamp(i64(idx[i]), 0, b.size - 1)] unless",
    ["forall (i in a) a[i] = b[u8(idx[i])];"] = "b[u8(idx[i])] unless",
    ["require(b.size >= 256); forall (i in a) a[i] = b[u8(idx[i])];"] = "",
    ["forall (i in a) for (j in 0..n) { a[i] += b[j]; if (a[i] > 9) break; }"] = "b[j] unless",
    ["forall (i in a) for (j in idx[i]..idx[i + 1]) a[i] += b[j + 1];"] = "b[j + 1] row",
    ["forall (i in a) a[i] = b[idx[i]];"] = "b[idx[i]] always",
    ["forall (i in a) { const i32 j = idx[i]; if (j >= 0 && j + 1 < i32(n)) a[i] = w[j + 1]; }"] = "w[j + 1] always",
    ["forall (i in a) a[i] = i / n + i % (i + 1) + (k != 0 ? n / k : 0);"] = "",
    ["forall (i in a) { const i32 p = idx[i]; a[i] = b[p] + b[p + k] + s[p - 1]; }"] = "p base",
    ["forall (i in a) a[i] = n / idx[i];"] = "divisor always",
  } do
    it("leave inside the loop [" .. expected .. "] of " .. body, function()
      assert.equal(expected, preparing.remaining((preparing.run(body))))
    end)
  end

  it("come just before their launch when the arguments do not decide them", function()
    local values = { a_extent0 = 3, b_extent0 = 2, idx_extent0 = 1, n = 1 }
    assert.equal("refused later",
      (preparing.outcome(preparing.kernel("forall (i in 0..idx[0] + 4) a[i] = 1;"), values)))
    local guarded = preparing.kernel("if (n > 0) forall (i in a) a[i] = b[i];")
    assert.equal("refused later", (preparing.outcome(guarded, values)))
    assert.equal("accepted", (preparing.outcome(guarded, { a_extent0 = 3, b_extent0 = 2, n = 0 })))
  end)

  it("take along a require that the arguments decide", function()
    local prepared = preparing.kernel("forall (i in a) a[i] = 0; require(n > 0);")
    assert.equal("refused at entry", (preparing.outcome(prepared, { a_extent0 = 3, n = 0 })))
  end)

  it("are computed in 128 bits only where an argument can make them overflow", function()
    local function last_index_type(body)
      local entry = preparing.kernel(body).entry
      return entry[#entry].yes[1].operands[2].type.c
    end
    assert.equal("hd_wide", last_index_type("forall (i in 0..n) a[2 * i] = 1;"))
    assert.equal("int64_t", last_index_type("forall (i in b) a[2 * i] = 1;"))
  end)
end)

describe("operands", function()
  local function first(body, arguments)
    return preparing.kernel(body, arguments or "V a, V b, i64 n, out f64 r").operands[1]
  end

  for body, expected in pairs {
    ["forall (i in a) a[i] = 2 * b[i];"] = true,
    ["r = sum(b[i] for i); forall (i in a) a[i] = b[i] / r;"] = true,
    ["forall (i in a tile 4) a[i] = b[i];"] = true,
    ["for (i in 1..n) a[i] = b[i - 1];"] = true,
    ["league (Block, n) { i64 i = league_rank() * team_size() + team_rank(); a[i] = b[i]; }"] = true,
    ["league (Block) forall (i in a) by threads_in_league a[i] = b[i];"] = true,
    ["forall (i in a) a[i] = b[i + 1];"] = false,
    ["forall (i in a) a[i] = b[i] / sum(b[j] for j);"] = false,
    ["forall (i in a tile 4) a[i] = b[i + 1];"] = false,
    ["league (Block, n) forall (i in a) if (a[i] < 0) a[i] = b[i];"] = false,
  } do
    it((expected and "may" or "may not") .. " be one view in " .. body, function()
      assert.equal(expected, first(body).rivals[1].may_be_same)
    end)
  end

  it("may be one view in a product of tiles, which reads all before it writes", function()
    assert.is_true(first("forall (i in A.axis(0)) A[i, :, :] = B[i, :, :] @ B[i, :, :];", "Batch A, const Batch B")
      .rivals[1].may_be_same)
  end)

  for body, expected in pairs {
    ["forall (i in a) { i64 s = 0; f64 t = b[i + s]; s = 1; a[i + s] = t; }"] = false,
    ["forall (i in a) { i64 s = 0; s += k; a[i + s] = b[i + s]; }"] = true,
    ["forall (i in idx) atomic_add(a[idx[i]], b[idx[i]]);"] = false,
    ["forall (i in a) atomic_add(a[i], b[i]);"] = true,
    ["f64 s = 0; forall (i in a) scan(+: s) { a[i] = s; s += b[i]; }"] = false,
    ["f64 s = 0; forall (i in a) scan(+: s) { s += b[i]; a[i] = s; }"] = true,
    ["f64 s = 0; forall (i in a) scan(+: s) { f64 t = b[i]; a[i] = s; s += t; }"] = true,
  } do
    it((expected and "are" or "are not") .. " twins in " .. body, function()
      assert.equal(expected, preparing.kernel(body).operands[1].rivals[1].may_be_same)
    end)
  end

  it("are only read if nothing writes them, and then have no rivals", function()
    local operand = first("r = sum(a[i] * b[i] for i);")
    assert.same({ false, {} }, { operand.written, operand.rivals })
  end)

  for body, expected in pairs {
    ["forall (i in a) a[i] = b[i];"] = true,
    ["forall (i in 0..n) a[i] = 1;"] = true,
    ["forall (i in a tile 4) a[i] = b[i];"] = true,
    ["forall (i in a) if (b[i] > 0) a[i] = 1; else a[i] = 2;"] = true,
    ["forall (i in a) a[i] = 0; forall (i in a) a[i] += b[i];"] = true,
    ["forall (i in 0..n - 1) a[i] = 1;"] = false,
    ["forall (i in 0..n step 2) a[i] = 1;"] = false,
    ["forall (i in a) a[i] += 1;"] = false,
    ["forall (i in a) if (b[i] > 0) a[i] = 1;"] = false,
    ["if (b[0] > 0) return; forall (i in a) a[i] = 1;"] = false,
    ["r = a[0]; forall (i in a) a[i] = 1;"] = false,
  } do
    it((expected and "need no old contents in " or "keep their contents in ") .. body, function()
      local condition = first(body).overwritten
      assert.equal(expected,
        condition ~= nil and preparing.machine { a_extent0 = 6, b_extent0 = 6, n = 6 }:value(condition))
    end)
  end

  it("are overwritten only if every part of an element is", function()
    assert.truthy(first("forall (i in z) z[i] = 1;", "Z z").overwritten)
    assert.falsy(first("forall (i in z) z[i].re = 1;", "Z z").overwritten)
  end)
end)

describe("an update", function()
  local function is_atomic(body)
    local found = false
    for _, launch in ipairs(preparing.kernel(body).launches) do
      found = found or walk.find(launch.body, function(stmt) return stmt.implied end) ~= nil
    end
    return found
  end

  for body, expected in pairs {
    ["forall (i in b) a[i / 2] += b[i];"] = true,
    ["forall (i in b) a[idx[0]] += b[i];"] = true,
    ["forall (i in b) if (b[i] > 0) a[0] += 1;"] = true,
    ["forall (i in b) { m[i, idx[i]] += 1; m[i + 1, idx[i]] += 1; }"] = true,
    ["forall (i in b) a[unique(i64(idx[i])) + idx[i + 1]] += 1;"] = true,
    ["forall (i in b) m[i, idx[i]] += 1;"] = false,
    ["forall (i in b) a[i + idx[0] + n / 2] += 1;"] = false,
    ["forall (p in 0..n * k) { const i64 i = p / k; m[i, p % k] += 1; }"] = false,
    ["forall (i in b) for (j in idx[i]..idx[i + 1]) a[j] *= c;"] = false,
    ["forall (i in b) for (j in reverse(idx[i]..idx[i + 1])) if (a[j] > 0) a[j] *= c;"] = false,
    ["forall (i in b) { const i64 z = unique(idx[i]); for (d in 0..3) a[3 * z + d] += b[i]; }"] = false,
    ["for (i in b) a[idx[i]] += 1;"] = false,
    ["league (Few, n) forall (j in b) m[league_rank(), j] += b[j];"] = false,
  } do
    it((expected and "is atomic in " or "stays plain in ") .. body, function()
      assert.equal(expected, is_atomic(body))
    end)
  end
end)
