-- Uniformity, the barriers that the generator places, and teams as plain loops.
local place_barriers = require("heddle.transform.team.barriers")
local preparing = require("tests.gen.preparing")
local serialise = require("heddle.transform.team.serialise")
local walk = require("heddle.ir.walk")

local function in_league(body)
  return ("league (Block, n) { scratch f64 t[64], u[64]; const i64 me = team_rank(); %s }"):format(body)
end

describe("uniformity", function()
  for body, cause in pairs {
    ["if (me < 3)\n team_barrier();"] = "if (me < 3)",
    ["if (b[me] > 0)\n c2 = team_reduce(+, 1.0);"] = "if (b[me] > 0)",
    ["for (i in 0..me)\n forall (j in t) t[j] = 0;"] = "for (i in 0..me)",
    ["i64 x = 0; if (me == 0) x = 1;\n while (x < 3) {\n team_barrier(); x++; }"] = "while (x < 3)",
    ["for (i in 0..9) { team_barrier();\n if (me == i) break; }"] = "if (me == i)",
    ["atomic_add(t[0], 1);\n if (t[0] > 0)\n team_barrier();"] = "if (t[0] > 0)",
    ["if (team_scan(1) > 0)\n team_barrier();"] = "if (team_scan(1) > 0)",
    ["if (warp_reduce(+, me) > 0)\n team_barrier();"] = "if (warp_reduce(+, me) > 0)",
    ["forall (i in a) by warps_in_team\n team_barrier();"] = "by warps_in_team",
    ["if (threads_in_warp.idx == 0)\n warp_barrier();"] = "threads_in_warp.idx == 0",
  } do
    it("refuses, and shows the cause, for " .. body:gsub("\n", ""), function()
      local _, diagnostics = preparing.run(in_league("f64 c2;\n" .. body))
      local fault = assert(diagnostics.faults[1])
      assert.truthy(fault.message:find("not uniform"), fault.message)
      assert.truthy(fault.notes[1].loc.source_line:find(cause, 1, true), diagnostics:render())
    end)
  end

  it("refuses a broadcast from a rank that varies", function()
    assert.truthy(preparing.faults(in_league("a[me] = team_broadcast(c, me);")):find("rank of team_broadcast"))
  end)

  for _, body in ipairs {
    "if (league_rank() > n && b[k] > 0) team_barrier();",
    "if (team_reduce(max, me) > 3 || team_broadcast(me, 2) > 0) team_barrier();",
    "f64 x = 0; forall (i in b) reduce(+: x) x += b[i]; while (x > 1) { team_barrier(); x /= 2; }",
    "f64 x = 0; forall (i in b) scan(+: x) { a[i] = x; x += b[i]; } if (x > 1) team_barrier();",
    "forall (i in a) by warps_in_team if (b[i] > 0) a[i] = warp_reduce(+, c);",
    "atomic_add(t[0], 1); if (t[1] > 0) team_barrier();",
    "if (warps_in_team.idx == 0) warp_barrier();",
    "for (i in 0..me) if (i == 2) break; team_barrier();",
    "for (i in 0..9) { team_barrier(); if (me == i) continue; t[me] = 1; }",
    "if (me < 3) forall (i in t) by workers(me, 3) t[i] = 0;",
  } do
    it("accepts " .. body, function() assert.equal("", preparing.faults(in_league(body))) end)
  end
end)

describe("synchronising", function()
  -- The shape of the result: | and : are team and warp barriers, T and W stores by a team's or a warp's first member.
  local function shape(body, options, arguments)
    -- Stores to scratch that nothing reads are dead code, so a last statement reads it, and is taken off again.
    local launch = preparing.kernel(in_league(body .. "a[me] = t[0] + u[0];"), arguments).launches[1]
    local function marks(stmts)
      return table.concat(walk.map(stmts, function(stmt)
        if stmt.tag == "barrier" then return stmt.scope == "team" and "|" or ":" end
        if stmt.owner then return stmt.owner == "team" and "T" or "W" end
        if stmt.group and stmt.group.unit == "thread" then return "D" end
        local inner = table.concat(walk.map(walk.blocks(stmt), marks))
        return inner ~= "" and "(" .. inner .. ")" or stmt.tag == "store" and "s" or ""
      end))
    end
    local league = walk.map_stmts(launch.body, function(stmt) return stmt.fill and {} end)[1]
    assert.equal("a", table.remove(league.body).place.buffer.name)
    return marks(place_barriers(league, options or { order = "strided" }).body)
  end
  local fill, use = "forall (i in t) t[i] = b[i];", "forall (i in u) u[i] = t[63 - i];"

  for body, expected in pairs {
    [fill .. use] = "D|D",
    [use .. fill] = "D|D",
    [fill .. "forall (i in u) u[i] = b[i];"] = "DD",
    [fill .. "forall (i in t) u[i] = t[i];"] = "DD",
    [fill .. "team_barrier();" .. use] = "D|D",
    [fill .. "a[me] = t[0];"] = "D|s",
    ["a[0] += 1; a[1] += a[0];"] = "T",
    ["f64 x = a[0]; a[0] = x + 1; a[me + 1] = x;"] = "|T|s",
    ["t[0] = 1; u[me] = t[1];"] = "Ts",
    ["t[me] = 1; u[me] = t[me];"] = "ss",
    ["for (i in 1..n) a[i] = a[i - 1];"] = "T",
    ["for (p in 0..n) {" .. fill .. use .. "}"] = "(D|D|)",
    [fill .. "for (p in 0..n) a[me] += t[p];"] = "D|(s)",
    [fill .. "if (n > 1) team_barrier();" .. use] = "D(|)|D",
    ["while (t[0] > 0) t[0] = me - me;"] = "(s)",
    ["forall (i in b) atomic_add(t[i], 1); forall (i in b) atomic_add(t[i + 1], 1);"] = "DD",
    ["forall (i in a) by warps_in_league a[i] = sum(b[j] for j in b by threads_in_warp);"] = "(DW)",
    ["forall (i in a) by warps_in_team { t[i] = 1; forall (j in b) by threads_in_warp m[i, j] = t[i]; }"] = "(W:D:)",
    ["forall (e in a) by teams_in_league { forall (i in t) t[i] = e; a[e] = t[0]; }"] = "(D|T|)",
    ["forall (e in a) by teams_in_league { forall (i in t) m[e, i] = e; a[e] = m[e, 0]; }"] = "(D|T)",
    ["for (p in 0..n) {" .. fill .. "if (me > 3) { if (c > 0) continue; } a[me] = t[0]; }"] = "(D|s|)",
  } do
    it(("gives %s for %s"):format(expected, body), function()
      assert.equal(expected:gsub("[()]", ""), (shape(body):gsub("[()]", "")))
      if not body:find("continue") then assert.equal(expected, shape(body)) end
    end)
  end

  it("orders like loops when the target has not said how it deals them", function()
    assert.equal("D|D", shape(fill .. "forall (i in t) u[i] = t[i];", {}))
  end)

  it("orders arguments that may be one view", function()
    local body = "forall (e in a) by teams_in_league { forall (i in t) m[e, i] = 1; forall (i in t) t[i] = %s; }"
      .. "a[me] = t[0];"
    local function of(load) return shape(body:format(load), {}, "V a, M m, const M other, i64 n") end
    assert.same({ "(DD|)s", "(D|D)|s" }, { of("other[e, i + 1]"), of("other[e, i]") })
  end)

  it("keeps the next team off scratch that is still being read", function()
    local body = "t[me] = 1; team_barrier(); a[me] = t[0];"
    assert.same({ "s|s", "s|s|" }, { shape(body), shape(body, { repeated = true }) })
  end)
end)

describe("a team on one thread", function()
  -- The names of its loops' indices and of its arrays.
  local function outline(body)
    local names = {}
    walk.stmts({ serialise(preparing.kernel(body).launches[1].body[1], 256) }, function(stmt)
      assert.falsy(stmt.group or stmt.scope or stmt.tag == "league")
      for _, range in ipairs(stmt.ranges or {}) do
        names[#names + 1] = range.var.name .. (stmt.independent and "" or "!")
      end
      names[#names + 1] = stmt.tag == "alloc" and stmt.buffer.name .. "[]" or nil
    end)
    return table.concat(names, " ")
  end

  it("is the plain loop when it only deals one out", function()
    assert.equal("i j", outline("league (Block) forall (i in a) by warps_in_league "
      .. "a[i] = sum(b[j] for j in idx[i]..idx[i + 1] by threads_in_warp);"))
  end)

  it("runs dealt loops as they are written", function()
    assert.equal("league_rank t[] i j",
      outline(in_league("forall (i in t) t[i] = b[i]; forall (j in t) m[league_rank(), j] = t[63 - j];")))
  end)

  it("keeps only what lives across a barrier", function()
    assert.equal("league_rank t[] y[] member member",
      outline(in_league("f64 x = b[me], y = 2 * x; t[me] = x; team_barrier(); a[me] = y + t[63 - me];")))
  end)

  it("joins a reduction in the loop that makes its operands", function()
    assert.equal("league_rank member", outline(in_league("a[league_rank()] = team_reduce(+, b[me]);")))
  end)

  it("does not call a loop independent once its atomics are plain updates", function()
    assert.equal("league_rank t[] e i! j",
      outline(in_league("forall (i in idx) atomic_add(t[idx[i]], 1); forall (j in t) m[league_rank(), j] = t[j];")))
  end)
end)
