-- Which plan the CPU target picks. A wrong pick is still a right result, so only these and the benchmarks would notice.
local checking = require("tests.gen.checking")
local cpu = require("heddle.target.cpu")
local Diagnostics = require("heddle.diagnostics")
local kernels = require("heddle.pipeline.kernels")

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

-- The choice for the outermost loop, on AVX2.
local function choice_for(body)
  local kernel = checking.declarations(checking.spec(body, DECLARATIONS, ARGUMENTS)).k
  local plan = cpu.plan(kernels.prepare(kernel.ir, Diagnostics.new()).launches[1], { machine = "avx2" })
  return plan.choices.avx2[plan.loop], plan.loop
end

describe("the CPU planner", function()
  for strategy, bodies in pairs {
    product = {
      "forall (i, j in C) C[i, j] = sum(A[i, k] * B[k, j] for k);",
      "forall (i, j in C) C[i, j] += 2 * sum(B[j, k] * L[i, k] for k) + x[j];",
      "forall (i, j in C) C[i, j] = min(A[i, k] + B[k, j] for k);",
      "forall (i, j in C) for (k in 0..n) C[i, j] += A[i, k] * B[k, j];",
      "forall (i in 0..n) for (k in 0..n) for (j in 0..n) C[i, j] += A[i, k] * B[k, j];",
      "forall (i, j in C) { f64 t = C[i, j] / 2; for (k in 0..n) t += A[i, k] * B[k, j]; C[i, j] = t; }",
    },
    transpose = { "forall (i, j in C) C[i, j] = L[i, j];", "forall (i, j in C) C[i, j] = A[i, j] + A[j, i];" },
    sweep = {
      "forall (j in y) y[j] = sum(A[i, j] for i);",
      "forall (i in y) y[i] = sum(L[i, j] * x[j] for j in 0..i + 1);",
      "forall (j in 0..n) for (i64 i = n - 2; i >= 0; i--) C[i, j] -= C[i + 1, j];",
    },
    edges = {
      "forall (i in y) y[i] = x[(i + 1) % n];",
      "forall (i, j in C) C[i, j] = A[i, max(j - 1, 0)];",
      "forall (i in y) y[i] = i == 0 || i == n - 1 ? 0 : x[i - 1] + x[i + 1];",
    },
    guard = {
      "forall (i, j in C) if (j <= i) C[i, j] = A[i, j];",
      "forall (i, j in C.interior(1)) if ((i + j) % 2 == n) C[i, j] = C[i, j - 1] + C[i, j + 1];",
    },
    tally = { "forall (i in p) atomic_add(h[p[i]], 1);" },
    strides = { "forall (i, j in z) z[i, j] *= 2;" },
    rows = { "forall (i in y) y[i] = sum(A[i, j] * x[j] for j);" },
    lanes = {
      "forall (i in y) y[i] = sum(j == i ? 0 : 1 / (x[j] - x[i]) for j in x);",
      "forall (i in y) { f64 t = x[i]; for (k in 0..n) { if (t > 4) break; t = t * t + x[i]; } y[i] = t; }",
    },
  } do
    for _, body in ipairs(bodies) do
      it(("takes %s for %s"):format(strategy, body), function() assert.equal(strategy, choice_for(body).strategy) end)
    end
  end

  it("fills a vector with the narrowest lanes that the values allow", function()
    assert.equal(8, choice_for("forall (i in s) s[i] = i == n ? 0 : f32(i);").lanes)
    assert.equal(16, choice_for("forall (i in o) o[i] = min(p[i] + 3 * p[i + 1], 255);").lanes)
    assert.equal(8, choice_for("forall (i in o) o[i] = p[i] * p[i + 1] / 255;").lanes)
  end)

  it("runs along the layout, whatever the order of the indices", function()
    local choice, loop = choice_for("forall (j in 0..n, i in 0..n) C[i, j] = A[(i + 1) % n, j];")
    assert.equal("j", loop.ranges[choice.axis].var.name)
  end)

  it("streams only to arrays that it never reads", function()
    assert.is_true(choice_for("forall (i in y) y[i] = x[i];").streams)
    assert.is_nil(choice_for("forall (i in y) y[i] += x[i];").streams)
  end)
end)
