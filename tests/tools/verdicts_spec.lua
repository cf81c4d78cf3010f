-- Kernels that `heddle check` must not pass, beside their nearest right neighbours, which it must.
local Scratch = require("tests.gen.scratch")

local TYPES = [[
  array "V" { type = "f64", rank = 1 } array "F" { type = "f32", rank = 1 } array "M" { type = "f64", rank = 2 }
  array "Ints" { type = "i32", rank = 1 } array "Triangles" { type = "i32", shape = { "*", 3 } }
  team "T" { size = 8, warp = 4 }
]]

-- Each row has a name, a pattern for its verdict, the arguments, a body, and perhaps a sample.
local function verdicts(title, back_end, rows, plants)
  describe(title, function()
    local report
    setup(function()
      local spec = { TYPES }
      for _, row in ipairs(rows) do
        table.insert(spec, ("kernel %q { args = %q, body = %q, sample = %s }")
          :format(row[1], row[3], row[4], row[5] or "nil"))
      end
      -- The compiler is a script that spoils the kernels on their way to the real one.
      local scratch <close> = Scratch.new {
        ["t.lua"] = table.concat(spec, "\n"), ["plant.sed"] = plants or "",
        spoil = 'case "$*" in *"-c fast.c"*) sed -i -f "$1" fast.c; esac; shift; exec cc "$@"',
      }
      report = select(2, scratch:run('CC="sh $PWD/spoil $PWD/plant.sed" heddle check t.lua --on ' .. back_end))
    end)
    for _, row in ipairs(rows) do
      it(row[1], function()
        assert.matches(row[2], assert((report .. "0"):match("\n  " .. row[1] .. ": (.-)\n ? ?%w"), report))
      end)
    end
  end)
end

local OUTSIDE, PASSED = "^FAILED: it goes outside an array", "^passed"
local SMALL = "{ sizes = { 1, 3, 9, 40 } }"

verdicts("heddle check, on accesses outside an array:", "generic", {
  { "upwind", OUTSIDE, "V v, const V u", "forall (i in u) v[i] = u[i] > 0 ? u[i] - u[i - 1] : u[i + 1] - u[i];" },
  { "only_if_negative", OUTSIDE .. ".*index %-1", "V v, const V u", "forall (i in v) if (u[i] < 0) v[i] = u[i - 1];" },
  { "by_a_sign", OUTSIDE, "V v, const V u", "forall (i in u) v[i] = u[i + (u[i] < 0 ? 1 : 0)];" },
  { "odd_sizes", OUTSIDE, "V v", "forall (i in 0..v.size step 2) if (v[i] > 0) v[i + 1] = 1;" },
  { "list_overflows", OUTSIDE .. ".*list%[n%]: index 8", "V y, const V x",
    "f64 list[8] = 0; i64 n = 0; for (j in x) if (x[j] > 0) { list[n] = x[j]; n++; } y[0] = list[0] + n;" },
  { "clamped_too_late", OUTSIDE, "V y, const V x",
    "f64 t[8] = 1; forall (i in y) y[i] = t[clamp(i64(8 * x[i]), 0, 8)];" },
  { "in_spite_of_a_sample", OUTSIDE, "V v", "for (i in v) v[i] = v[i] < 9 && i > 30 ? v[i + 1] : 1;", SMALL },
  { "table_too_short", "^not checked: it goes outside an array on some", "V y, const V x",
    "f64 t[8] = 1; forall (i in y) y[i] = t[i64(8.5 * abs(x[i]))];" },
  { "table_for_fractions", "^passed.*ran only with greater sizes or other values", "V y, const V x",
    "f64 t[8] = 1; forall (i in y) y[i] = t[i64(8 * x[i])];" },
  { "one_sided", PASSED, "V v, const V u",
    "forall (i in u) v[i] = i == 0 && u[0] != 7 ? u[1] - u[0] : u[i];", SMALL },
  { "unchecked", OUTSIDE, "V v", "forall (i in v) if (v[i] > 0) v[i] = v[i + v.size];", "nil, checked = false" },
  { "square", PASSED, "M a", "for (i, j in a) if (a[i, j] > 0) a[j, i] = 2;" },
})

local function league(body) return "league (T, 2) { const i64 r = team_rank(); scratch i32 s[8]; " .. body .. " }" end
local RESULT = " team_barrier(); y[8 * league_rank() + r] = s[r];"
local MEMBERS = "^FAILED: .*order of a team's members.*element of s"

verdicts("heddle check, on races:", "generic", {
  { "dealt", MEMBERS, "Ints y, const Ints key", league([[forall (b in s) s[b] = 0;
    forall (i in key) { const i32 old = s[key[i] & 3]; s[key[i] & 3] = old + 1; }]] .. RESULT) },
  { "by_rank", MEMBERS, "Ints y",
    league("forall (b in s) s[b] = 0; i32 old = s[r & 6]; s[r & 6] = old + 1;" .. RESULT) },
  { "across_warps", MEMBERS, "Ints y",
    league("s[r] = r; warp_barrier(); y[8 * league_rank() + r] = s[7 - r];") },
  { "reduction_for_a_barrier", MEMBERS, "Ints y",
    league("s[r] = r; const i64 n = team_reduce(+, r); y[8 * league_rank() + r] = s[7 - r] + n;") },
  { "within_a_warp", PASSED, "Ints y", league("s[r] = r; warp_barrier(); y[8 * league_rank() + r] = s[r ^ 1];") },
  { "own_slots", PASSED, "Ints y, const Ints x", league([[s[r] = 0; forall (i in x) s[r] += x[i]; team_barrier();
    y[league_rank()] = sum(s[b] for b in s by threads_in_team);]]), SMALL },
  { "between_teams", "^FAILED: .*order of a league's teams", "Ints y, const Ints at",
    "league (T, 2) { const i32 old = y[at[league_rank()]]; y[at[league_rank()]] = old + 1; }" },
  { "on_a_local_array", "^FAILED: .*iterations.*element of h", "Ints y, const Ints key", [[forall (n in y) {
    i32 h[4] = 0; forall (i in key) { const i32 old = h[key[i] & 3]; h[key[i] & 3] = old + 1; } y[n] = h[0]; }]] },
  { "through_data", "^passed: %d+ cases$", "V y, F z, Ints n, const Ints key, const V x", [=[forall (i in key) {
    n[key[i]] += 1; y[i / 2] += x[i]; z[key[i]] = max(z[key[i]], x[i]); }]=], SMALL },
  { "through_data_and_read", "^FAILED: its result depends on the order", "Ints y, Ints n, const Ints key",
    "forall (i in key) { n[key[i]] += 1; y[i] = n[key[i]]; }" },
  { "promise_broken", "^FAILED.*promise of 'unique'", "V y", "forall (i in y) y[unique(i % 7)] = 1;" },
  { "promise_kept", PASSED, "M y, const Ints at", "forall (i in at, j in y.axis(1)) y[unique(at[i]), j] += i;",
    '{ args = { at = "permutation" }, sizes = { 9, 40 } }' },
  { "zeros", PASSED, "Ints y", league("i32 t[3], u[y.size]; y[8 * league_rank() + r] = s[7 - r] + t[r % 3] + u[r];") },
  { "local_arrays_apart", PASSED, "Ints y, const Ints key", [[forall (n in y) {
    i32 h[4] = 0, g[4]; forall (i in key) reduce(+: h) h[key[i] & 3] += n;
    forall (b in g) g[b] = h[3 - b]; y[n] = g[0]; }]], SMALL },
})

local AREA = "const i32 a = t[e, 0], b = t[e, 1], c = t[e, 2];"
  .. "const auto area = (x[b] - x[a]) * (y[c] - y[a]) - (x[c] - x[a]) * (y[b] - y[a]);"
local widest = io.open("/proc/cpuinfo"):read("a"):find(" avx2") and "avx2" or "generic"

verdicts("heddle check, where terms cancel:", widest, {
  { "flat_triangles", PASSED, "V s, const Triangles t, const V x, const V y",
    "forall (e in s) {" .. AREA .. "s[e] = area; }" },
  { "their_signs", PASSED, "Ints s, const Triangles t, const F x, const F y",
    "forall (e in s) {" .. AREA .. "s[e] = area > 0; }", SMALL },
  { "always_zero", "^passed: %d+ cases$", "V s, const V x, const V y",
    "forall (i in s) s[i] = x[i] * y[i] - y[i] * x[i];",
    "{ args = { x = { 0.1, 0.7, 0.3 }, y = { 0.3, 0.9, 0.7 } } }" },
  { "equal_and_opposite", PASSED, "const V x, out f64 s",
    "s = sum((i % 2 == 0 ? 1 : -1) * x[i / 2] for i in 0..2 * x.size); s += x.size == 1;", SMALL },
  { "still_wrong", "^FAILED", "V s, const V x, const V y",
    "forall (i in s) s[i] = x[i] * y[i] - y[i] * x[i] + 0.375 * x[i];" },
}, "s/0\\.375/0.3750001/g")

local function after(kernel, code)
  return ("s/return \\(%s(hd_q.*\\)/hd_status s = \\1 hd_array *a = hd_arguments[0]; %s return s;/\n"):format(kernel,
    ("if (a->size \\&\\& %s) *(double *)hd_array_host_view(a, HD_READ_WRITE) += 1;"):format(code))
end

verdicts("heddle check, on faults in paths that few calls take:", widest, {
  { "twice", "^FAILED.*one array for b and a", "V a, const V b", "forall (i in a) a[i] += b[i];" },
  { "thrice", "^FAILED.*one array for b and a and c", "V a, const V b, const V c",
    "forall (i in a) a[i] = b[i] * c[i];" },
  { "never_twice", PASSED, "V a, const V b", "forall (i in a) a[i] += b[i + 1];", SMALL },
  { "streamed", widest == "avx2" and "^FAILED: avx2 %(as for large data%) differs.*a%[%d%d?%d?%]" or PASSED, "F a",
    "forall (i in a) a[i] = i;" },
  { "past_the_caches", "^FAILED", "V a", "forall (i in a) a[i] += 1;" },
  { "many_blocks", "^FAILED", "M c, const M a, const M b",
    "forall (i, j in c) c[i, j] += sum(a[i, k] * b[k, j] for k);" },
}, after("twice", "a == hd_arguments[1]") .. after("never_twice", "a == hd_arguments[1]")
  .. after("thrice", "a == hd_arguments[1] \\&\\& a == hd_arguments[2]")
  .. after("past_the_caches", "a->size > 1 << 22")
  .. after("many_blocks", "a->extent[1] > 300 \\&\\& ((hd_array *)hd_arguments[1])->extent[1] > 300")
  .. [[/---- streamed/i #define hd_stream(p, v) hd_store(p, (v) + (__typeof__(*(p)))(sizeof *(p) == 4))]] .. "\n")
