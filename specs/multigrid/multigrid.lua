-- The operators of the NAS MG benchmark. A grid of n^3 cells counts them from 0 and has one periodic layer of ghosts.
array "Level" { type = "f64", rank = 3, offset = true }

-- A 27-point stencil, from its weights for the centre, the faces, the edges and the corners.
local function stencil(name, weights)
  local terms = {}
  for distance = 0, 3 do
    local cells = {}
    for p = 0, 26 do
      local i, j, k = p // 9 - 1, p // 3 % 3 - 1, p % 3 - 1
      if i * i + j * j + k * k == distance then
        cells[#cells + 1] = ("x[i + %d, j + %d, k + %d]"):format(i, j, k)
      end
    end
    if weights[distance + 1] ~= 0 then
      terms[#terms + 1] = ("w[%d] * (%s)"):format(distance, table.concat(cells, " + "))
    end
  end
  func(name) {
    with = { w = weights },
    args = "const Level x, i64 i, i64 j, i64 k",
    returns = "f64",
    body = "return " .. table.concat(terms, " + ") .. ";",
  }
end

stencil("laplacian", { -8 / 3, 0, 1 / 6, 1 / 12 })
stencil("smoother", { -3 / 8, 1 / 32, -1 / 64, 0 })
stencil("average", { 1 / 2, 1 / 4, 1 / 8, 1 / 16 })

kernel "mg_wrap" {
  doc = "Fills the ghosts. Each axis includes the ghosts of the earlier ones, which covers edges and corners.",
  args = "Level x",
  body = [=[
    const i64 n = x.extent(0) - 2;
    forall (i in 0..n, j in 0..n) { x[i, j, -1] = x[i, j, n - 1]; x[i, j, n] = x[i, j, 0]; }
    forall (i in 0..n, k in x.axis(2)) { x[i, -1, k] = x[i, n - 1, k]; x[i, n, k] = x[i, 0, k]; }
    forall (j in x.axis(1), k in x.axis(2)) { x[-1, j, k] = x[n - 1, j, k]; x[n, j, k] = x[0, j, k]; }
  ]=],
}

kernel "mg_residual" {
  doc = "r = v - A u, where r and v may be the same array.",
  args = "Level r, const Level v, const Level u",
  body = [=[ forall (i, j, k in r.interior(1)) r[i, j, k] = v[i, j, k] - laplacian(u, i, j, k); ]=],
}

kernel "mg_smooth" {
  args = "Level z, const Level r",
  body = [=[ forall (i, j, k in z.interior(1)) z[i, j, k] += smoother(r, i, j, k); ]=],
}

kernel "mg_restrict" {
  args = "Level coarse, const Level fine",
  body = [=[
    forall (i, j, k in coarse.interior(1)) coarse[i, j, k] = average(fine, 2 * i + 1, 2 * j + 1, 2 * k + 1);
  ]=],
}

kernel "mg_prolong" {
  doc = "Adds the trilinear interpolation of coarse, whose cell j lies on fine cell 2 j + 1.",
  args = "Level fine, const Level coarse",
  with = { share = { { 0.5, 0.5 }, { 0, 1 } } },
  body = [=[
    forall (i, j, k in coarse.interior(1))
      for (a in 0..2, b in 0..2, c in 0..2)
        fine[2 * i + a, 2 * j + b, 2 * k + c] +=
          sum(share[a, p] * share[b, q] * share[c, r] * coarse[i + p - 1, j + q - 1, k + r - 1]
              for p in a..2, q in b..2, r in c..2);
  ]=],
}

kernel "mg_norm" {
  args = "const Level r, out f64 rms",
  body = [=[
    const f64 n = r.extent(0) - 2;
    rms = sqrt(sum(r[i, j, k] * r[i, j, k] for i, j, k in r.interior(1)) / (n * n * n));
  ]=],
}
