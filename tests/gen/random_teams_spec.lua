-- Random team kernels without races must give the same bits on the reference, on the reference with only the barriers
-- that a GPU gets and its members in either order, and with each team on one thread and its independent loops in either
-- order. For a longer run, set KERNELS and SEED, and TARGET=cpu to add the CPU target.
local Diagnostics = require("heddle.diagnostics")
local pipeline = require("heddle.pipeline")
local Scratch = require("tests.gen.scratch")
local serialise = require("heddle.transform.team.serialise")

local KERNELS, SEED = tonumber(os.getenv("KERNELS")) or 24, tonumber(os.getenv("SEED")) or 1
local TEAMS = { "size = 1, warp = 1", "size = 4, warp = 2", "size = 12, warp = 4", "size = { 2, 4 }, warp = 8" }

local function pick(list) return list[math.random(#list)] end

-- In these statements, A and B are two different arrays of the team, u is uniform and v is a member's own.
local SIMPLE = {
  "forall (i in 0..24) ORDER A[i] = B[(i + C) % 24] + u;",
  "forall (i in 0..24) ORDER A[i] += B[i] * C;",
  "forall (i in 1..C step 2) by threads_in_team.strided A[i] += v;",
  "forall (i in 0..4, j in 0..C % 6) by threads_in_team.contiguous A[6 * i + j] ^= v + B[j];",
  "forall (i in 0..C) by threads_in_team.contiguous v += B[i];",
  "forall (i in 0..C) ORDER atomic_add(h[B[i] % 5], u);", "v += h[C % 5];",
  "forall (i in 0..C) ORDER reduce(+: u) u += A[i];",
  "forall (i in 0..C) by threads_in_team.strided reduce(^: u) u ^= A[i] + v;",
  "forall (i in 2..C) ORDER scan(+: u) { A[i] = u; u += B[i]; }",
  "forall (i in 0..C) by threads_in_team.strided scan(+: u) { v += u; u += B[i]; }",
  "forall (i in 0..C) by threads_in_team.contiguous scan(+: u) { v ^= u; u += B[i]; }",
  "forall (i in 0..C) by warps_in_team A[i] += sum(B[j] for j in 0..i by threads_in_warp);",
  "forall (i in 0..C) by warps_in_team.strided reduce(+: u) u += warp_reduce(^, v + B[i]);",
  "forall (i in 0..C) by warps_in_team.contiguous scan(+: u) { A[i] = u + warp_broadcast(v, 0); u += B[i]; }",
  "forall (i in 0..4) by warps_in_team { A[6 * i] += u; "
    .. "forall (j in 1..6) by threads_in_warp A[6 * i + j] += A[6 * i]; }",
  "forall (i in 0..C) by warps_in_team.strided { u64 x = B[i] + threads_in_warp.idx; v += warp_scan(x) + x; }",
  "A[C] += u;", "A[u % 24] = B[C] + 1;", "for (i in 1..C) A[i] += A[i - 1];", "u += A[C];", "u = 3 * u + 1;",
  "{ u64 x = A[C]; A[C] = x + 5; v += x; }", "v += A[(team_rank() + C) % 24];", "if (v % 3 == 0) v = 7 * v + B[C];",
  "p[v % 2] += v; v += p[C % 2];", "total += v;", "u += team_reduce(+, v);", "v += team_scan(v);",
  "u ^= team_broadcast(v, i64(u % team_size()));", "v += warp_reduce(max, v);",
  "{ auto x = team_reduce(+, p); u += x[1]; }",
  "team_barrier(); A[team_rank()] = v; team_barrier();", "A[warps_in_team.idx] += warp_reduce(+, v); team_barrier();",
}
local COMPOUND = {
  "if (u % 2 == 0) { BLOCK } else { BLOCK }", "if (A[C] % 2 == 0) { BLOCK }", "for (pass in 0..i64(u % 3)) { BLOCK }",
  "for (pass in 0..3) { BLOCK if (u % 2 == 0) break; BLOCK }",
  "for (pass in 0..2) { BLOCK if (v % 2 == 0) { v += 1; if (v % 3 == 0) continue; } v += A[C]; }",
  "for (pass in 0..2) { if (u % 2 == 0) { BLOCK if (v % 2 == 0) { v += 1; if (v % 3 > 0) continue; } } v += A[C]; }",
  "for (i64 left = 2; left > 0 && B[C] != 1; left--) { BLOCK }",
}

local function block(depth)
  local statements = {}
  for position = 1, math.random(2, 4) do
    local arrays = pick { { "s[", "t[" }, { "t[", "s[" }, { "s[", "g[league_rank(), " }, { "g[league_rank(), ", "t[" } }
    statements[position] = pick(depth > 0 and math.random(3) == 1 and COMPOUND or SIMPLE)
      :gsub("%f[%w]A%[", arrays[1]):gsub("%f[%w]B%[", arrays[2])
      :gsub("%f[%w]C%f[%W]", function() return math.random(0, 23) end)
      :gsub("ORDER", function() return pick { "", "by threads_in_team.strided", "by threads_in_team.contiguous" } end)
      :gsub("BLOCK", function() return block(depth - 1) end)
  end
  return table.concat(statements, "\n")
end

local KERNEL = [==[
kernel "k%d" { with = { Crew = team "Crew%d" { %s } }, args = "Words g, out u64 total", body = [=[
league (Crew, g.extent(0)) reduce(+: total) {
scratch u64 s[24], t[24], h[5];
u64 u = league_rank() + 1, v = 977 * team_rank() + 5, p[2] = 0;
forall (i in s) { s[i] = 31 * i + 7; t[i] = i * i; }
forall (i in h) h[i] = 0;
%s
%s
forall (i in s) g[league_rank(), i] += 3 * s[i] + 5 * t[i] + u + h[i %% 5];
total += v * (team_rank() + 1);
} ]=] }
]==]

local MAIN = [[
#include "t.h"
#include <stdio.h>
int main(void) {
  hd_status (*const kernels[])(hd_queue *, Words *, uint64_t *) = {%s};
  for (size_t k = 0; k < sizeof kernels / sizeof *kernels; k++) {
    Words g;
    uint64_t total = 0;
    if (Words_create(&g, 3, 24) || kernels[k](NULL, &g, &total)) return puts(hd_last_error()), 1;
    const Words_view view = Words_host_view(&g, HD_READ);
    for (int i = 0; i < 72; i++) total = 1000003 * total + view.data[i];
    printf("k%%zu %%llu\n", k + 1, (unsigned long long)total);
    Words_destroy(&g);
  }
}
]]

describe("random team kernels", function()
  it("agree on every way of running them", function()
    math.randomseed(SEED)
    local kernels, names = { 'array "Words" { type = "u64", rank = 2 }\n' }, {}
    for number = 1, KERNELS do
      kernels[#kernels + 1] = KERNEL:format(number, number, pick(TEAMS), block(2), block(2))
      names[number] = "k" .. number
    end
    local spec, diagnostics = table.concat(kernels), Diagnostics.new()
    local units = assert(pipeline.analyse({ "t.lua" }, function() return spec end, diagnostics), diagnostics:render())
    local scratch <close> = Scratch.new { ["main.c"] = MAIN:format(table.concat(names, ", ")) }
    scratch:ok "heddle runtime -o .; cc -std=c11 -c hd_runtime.c"
    local function results(options)
      scratch:write("t.h", require("heddle.emit.api").header(units[1].spec))
      scratch:write("t.c", pipeline.c(units[1].spec, units[1].prepared, options, diagnostics))
      return scratch:ok "cc -std=c11 main.c t.c hd_runtime.o -lm -pthread -o main && ./main"
    end
    local expected = results { target = "reference" }
    local function compare(way, options)
      local got = results(options)
      for number, line in expected:gmatch("k(%d+)( %d+\n)") do
        assert(got:find("k" .. number .. line, 1, true), way .. " differs on\n" .. kernels[number + 1])
      end
      assert.equal(expected, got)
    end
    compare("few barriers, backwards", { target = "reference", random = function() return 1 end })
    compare("few barriers, forwards", { target = "reference", random = function() return 2 end })
    if os.getenv("TARGET") then compare("the target", { target = os.getenv("TARGET") }) end
    for _, prepared in ipairs(units[1].prepared) do
      local launch = prepared.launches[1]
      launch.kind, launch.body = "forall", { serialise(launch.body[1], 256) }
    end
    compare("one thread, forwards", { target = "reference" })
    compare("one thread, backwards", { target = "reference", reverse = true })
  end)
end)
