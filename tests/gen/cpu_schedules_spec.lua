-- Which steps the CPU's heuristics pick. A wrong pick is still a right result, so only these and the benchmarks notice.
local checking = require("tests.gen.checking")
local Diagnostics = require("heddle.diagnostics")
local kernels = require("heddle.pipeline.kernels")
local notation = require("heddle.schedule.notation")

local DECLARATIONS = [[
  array "Plane" { type = "f64", rank = 2 }
  array "Columns" { type = "f64", rank = 2, layout = "left" }
  array "Line" { type = "f64", rank = 1 }
  array "Singles" { type = "f32", rank = 1 }
  array "Octets" { type = "u8", rank = 1 }
  array "Loose" { type = "f64", rank = 2, layout = "strided" }
]]
local ARGUMENTS = "Plane C, const Plane A, const Plane B, const Columns L, Line y, const Line x, Singles s, Octets o, "
  .. "const Octets p, Loose z, Ints h, i64 n"

-- The steps of the first launch's loop, or of one inside it.
local function steps_for(body, back_end, loop)
  local kernel, diagnostics = checking.declarations(checking.spec(body, DECLARATIONS, ARGUMENTS)).k, Diagnostics.new()
  local options = { target = "cpu", back_ends = { [back_end == "avx512" and back_end or "avx2"] = true } }
  local schedule = kernels.schedule(kernels.prepare(kernel.ir, diagnostics), options, diagnostics)
  return notation.steps(schedule.sections[back_end or "avx2"].by_name[loop or "1"].steps)
end

describe("the CPU's heuristics", function()
  it("keep lanes for a search inside a loop of uneven length", function()
    assert.matches("vectorise i", steps_for [[
      forall (i in y) {
        f64 t = 0;
        for (r in 0..h[i]) {
          i64 lo = 0, hi = n - 1;
          while (hi - lo > 1) { const i64 mid = lo + (hi - lo) / 2; if (A[r, mid] > x[i]) hi = mid; else lo = mid; }
          t += B[r, lo];
        }
        y[i] = t;
      }]])
  end)

  for step, bodies in pairs {
    pack = {
      "f64 t = 0; forall (i, j in C) reduce(+: t) { f64 c = sum(A[i, k] * B[k, j] for k); C[i, j] = c; t += c * c; }"
        .. "y[0] = t;",
      "forall (i, j in C) C[i, j] = sum(A[i, k] * B[k, j] for k) + sum(B[i, k] * L[k, j] for k);",
      "forall (i, j in C) C[i, j] = sum(A[i, k] * B[k, j] for k);",
      "forall (i, j in C) C[i, j] += 2 * sum(B[j, k] * L[i, k] for k) + x[j];",
      "forall (i, j in C) C[i, j] = min(A[i, k] + B[k, j] for k);",
      "forall (i, j in C) for (k in 0..n) C[i, j] += A[i, k] * B[k, j];",
      "forall (i in 0..n) for (k in 0..n) for (j in 0..n) C[i, j] += A[i, k] * B[k, j];",
      "forall (i, j in C) { f64 t = C[i, j] / 2; for (k in 0..n) t += A[i, k] * B[k, j]; C[i, j] = t; }",
    },
    transpose = { "forall (i, j in C) C[i, j] = L[i, j];", "forall (i, j in C) C[i, j] = A[i, j] + A[j, i];" },
    sink = {
      "f64 t = 0; forall (j in y) reduce(max: t) { y[j] = sum(A[i, j] for i); t = max(t, y[j]); } y[0] = t;",
      "forall (j in y) y[j] = sum(A[i, j] for i);",
      "forall (i in y) y[i] = sum(L[i, j] * x[j] for j in 0..i + 1);",
      "forall (j in 0..n) for (i64 i = n - 2; i >= 0; i--) C[i, j] -= C[i + 1, j];",
    },
    peel = {
      "forall (i in y) y[i] = x[(i + 1) % n];",
      "forall (i, j in C) C[i, j] = A[i, max(j - 1, 0)];",
      "forall (i in y) y[i] = i == 0 || i == n - 1 ? 0 : x[i - 1] + x[i + 1];",
    },
    tighten = {
      "forall (i, j in C) if (j <= i) C[i, j] = A[i, j];",
      "forall (i, j in C.interior(1)) if ((i + j) % 2 == n) C[i, j] = C[i, j - 1] + C[i, j + 1];",
    },
    privatise = {
      "forall (i in p) atomic_add(h[p[i]], 1);", "forall (i in p) atomic_max(y[p[i]], x[i]);",
      "forall (i in x) atomic_add(y[0], x[i]);",
    },
    compress = { "i64 c = 0; forall (i in x) scan(+: c) if (x[i] < 0) { y[c] = x[i]; c++; }" },
    reuse = {
      "forall (i in y) { f64 t = sum(exp(A[i, k]) for k); for (k in 0..A.extent(1)) C[i, k] = exp(A[i, k]) / t; }",
    },
    split_runs = {
      "forall (i in h) { const i64 c = h[i]; y[i] = x[c - 1] + x[c] + x[c + 1]; }",
      "forall (i in h) { const i32 c = h[i]; y[i] = A[0, c] * A[1, c] - x[c]; }",
      "f64 t[4] = 0; forall (i in h) reduce(+: t) t[h[i]] += x[i]; y[0] = t[1];",
    },
    split_periods = {
      "forall (i in y) y[i] = A[i / n, i % n];", "forall (i, j in C) C[i, j] = x[j % n];",
      "forall (i in y) y[i] = x[i >> n << n + 1 | i & (1 << n) - 1];",
    },
    version = { "forall (i, j in z) z[i, j] *= 2;" },
    unroll_jam = {
      "forall (i in y) y[i] = sum(A[i, j] * x[j] for j);",
      "f64 t = 0; forall (i in y) reduce(+: t) { f64 r = sum(A[i, j] * x[j] for j); y[i] = r; t += r; } y[0] = t;",
    },
    vectorise = {
      "forall (i in y) for (r in 0..h[i]) { i64 lo = 0, hi = n; while (hi - lo > 1) { const i64 m = (lo + hi) / 2;"
        .. "if (A[r, m] > x[i]) hi = m; else lo = m; } y[i] += lo; }",
      "forall (i in y) y[i] = sum(j == i ? 0 : 1 / (x[j] - x[i]) for j in x);",
      "forall (i in y) { f64 t = x[i]; for (k in 0..n) { if (t > 4) break; t = t * t + x[i]; } y[i] = t; }",
    },
  } do
    for _, body in ipairs(bodies) do
      it(("take %s for %s"):format(step, body), function()
        assert.matches("%f[%w]" .. step .. "%f[ ;\0]", steps_for(body))
      end)
    end
  end

  it("reduce the runs of a key ahead of their atomics", function()
    for _, loop in ipairs { "1.private", "1.shared" } do
      assert.matches("split_runs i", steps_for("forall (i in h) atomic_add(y[h[i]], x[i]);", "avx2", loop))
    end
  end)

  it("copy short rows into lanes, where a search reads them again and again", function()
    local nearest = "forall (i in h) h[i] = i32(argmin(sum(abs(A[i, d] - B[c, d]) for d) for c in B.axis(0)));"
    assert.matches("^stage i.*vectorise i", steps_for(nearest, "avx2", "1.short"))
  end)

  it("give lanes to a small factorisation with pivots", function()
    assert.matches("vectorise b", steps_for [[
      forall (b in y) {
        f64 m[4, 4];
        for (j, i in m) m[j, i] = A[4 * j + i, b];
        for (k in 0..4) {
          const i64 r = argmax(abs(m[k, i]) for i in k..4);
          for (j in 0..4) { const f64 t = m[j, k]; m[j, k] = m[j, r]; m[j, r] = t; }
          for (j in k + 1..4, i in k + 1..4) m[j, i] -= m[k, i] * m[j, k] / m[k, k];
        }
        y[b] = m[3, 3];
      }]])
  end)

  it("run merges as scalar rows in step", function()
    local merges = "forall (i in y) { i64 a = h[i], b = i; while (a < n && b < n) if (x[a] < x[b]) a++; else b++;"
      .. "y[i] = a; }"
    assert.equal("unroll_jam i 4", steps_for(merges))
  end)

  it("keep slow masked moves from the ends of a stencil's rows", function()
    local around = "(A[i - 1, j] + A[i + 1, j] + A[i, j - 1] + A[i, j + 1]) * A[i, j] + A[i, j] * x[j]"
    local plain = "forall (i, j in C.interior(1)) C[i, j] = " .. around .. ";"
    assert.matches("remainder overlapped", steps_for(plain))
    assert.matches("remainder masked", steps_for(plain, "avx512"))
  end)

  it("overlap the math functions of an inner loop that updates a local array", function()
    assert.matches("unroll_jam i 4", steps_for [[
      forall (i in y) {
        f64 t[12];
        for (k in h) {
          const f64 r = exp(A[0, k] * log(x[i]) - A[1, k] / x[i]) * B[h[k], i] * B[h[k] + 1, i] * B[h[k] + 2, i];
          for (e in 0..2) { t[h[k] + e] += r * A[2, k] + A[3, k] * x[i]; t[h[k] - e] -= r * A[4, k] + A[5, k] * x[i]; }
        }
        for (e in 0..12) C[e, i] = t[e] * x[i] + t[11 - e];
      }]])
  end)

  it("give lanes to an inner loop that only counts", function()
    local counts = "forall (i in h) { i32 c = 0; for (k in 0..n) if (A[i, k] > 0) c++; h[i] = c; }"
    assert.matches("vectorise k", steps_for(counts, "avx2", "1.k"))
  end)

  it("share the terms of a product that may have few results", function()
    assert.matches("split_sum k", steps_for("forall (i, j in C) C[i, j] = sum(A[k, i] * A[k, j] for k);", "cpu"))
  end)

  it("stream the results of a product whose terms may be shared", function()
    local product = "forall (i, j in C) C[i, j] = sum(A[k, i] * A[k, j] for k);"
    assert.matches("stream C", steps_for(product, "avx2", "1.row'2"))
  end)

  it("take short steps along a sparse row, however wide the vectors are", function()
    local product = "forall (r in y) y[r] = sum(x[k] * x[h[k]] for k in h[r]..h[r + 1]);"
    assert.matches("version_short k 8; vectorise k 4; unroll_jam k 2", steps_for(product, "avx512", "1.k"))
  end)

  it("combine the atomics of an iteration that makes several", function()
    local several = "forall (i in h) { atomic_add(y[h[i]], x[i]); atomic_add(y[h[i] + 1], x[i]); }"
    assert.matches("combine %d+ y", steps_for(several, "avx2", "1.shared"))
  end)

  it("fill a vector with the narrowest lanes that the values allow", function()
    assert.matches("vectorise i 8", steps_for("forall (i in s) s[i] = i == n ? 0 : f32(i);"))
    assert.matches("vectorise i 16", steps_for("forall (i in o) o[i] = min(p[i] + 3 * p[i + 1], 255);"))
    assert.matches("vectorise i 8", steps_for("forall (i in o) o[i] = p[i] * p[i + 1] / 255;"))
  end)

  it("run along the layout, whatever the order of the indices", function()
    assert.matches("reorder i j; vectorise j", steps_for("forall (j in 0..n, i in 0..n) C[i, j] = A[(i + 1) % n, j];"))
  end)

  it("stream only to arrays that are never read, beside a reduction too", function()
    assert.matches("stream y", steps_for("forall (i in y) y[i] = x[i];"))
    assert.matches("stream y",
      steps_for("f64 t = 0; forall (i in y) reduce(+: t) { y[i] = x[i]; t += x[i]; } s[0] = t;"))
    assert.not_matches("stream", steps_for("forall (i in y) y[i] += x[i];"))
  end)

  it("keep masks off narrow rows that are updated in place", function()
    local update = "forall (i, j in C) C[i, j] += x[i] * A[i, j];"
    assert.matches("version_short j", steps_for(update, "avx512"))
    assert.equal("scalar", steps_for(update, "avx512", "1.short"))
    assert.not_matches("version_short", steps_for("forall (i, j in C) C[i, j] = x[i] * A[i, j];", "avx512"))
  end)

  it("let the clock decide on threads where the data decide the work", function()
    assert.matches("balance timed", steps_for("forall (i in y) while (y[i] > 1) y[i] /= 2;", "cpu"))
    assert.matches("balance dynamic", steps_for("forall (i in y) y[i] = sum(x[j] for j in 0..i);", "cpu"))
    assert.equal("bind threads i", steps_for("forall (i in y) y[i] = sum(x[j] for j in x);", "cpu"))
    assert.equal("bind threads i", steps_for("forall (i in y) for (j in 0..5) y[i] += sum(x[k] for k in 0..j);", "cpu"))
  end)

  it("mask no remainder whose mask would need wider lanes", function()
    assert.matches("remainder masked", steps_for("forall (i in s) s[i] = 2 * s[i] + 1;", "avx512"))
    assert.not_matches("remainder masked", steps_for("forall (i in p) if (i == 4) o[1] = p[i];", "avx512"))
  end)

  it("share the terms of sums along rows and down columns", function()
    assert.matches("split_sum j", steps_for("forall (i in y) y[i] = sum(A[i, j] * x[j] for j);", "cpu"))
    assert.matches("split_sum i", steps_for("forall (j in y) y[j] = sum(A[i, j] for i);", "cpu"))
  end)
end)
