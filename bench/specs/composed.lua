-- Optimisations must combine: a loop keeps its speed when it also reduces, and so do two products in one statement.
array "Grid" { type = "f64", rank = 2 }
array "Block" { type = "f64", rank = 3 }

-- Each loop as its arguments, its ranges, and a body that leaves the value that it stores in `x`.
local loops = {
  product = {
    "Grid c, const Grid a, const Grid b", "i, j in c",
    "{ const f64 x = sum(a[i, k] * b[k, j] for k); c[i, j] = x; %s }",
  },
  stencil = {
    "Block v, const Block u", "i, j, k in u.interior(1)",
    [=[{
      const f64 x = (u[i - 1, j, k] + u[i + 1, j, k] + u[i, j - 1, k] + u[i, j + 1, k]
                   + u[i, j, k - 1] + u[i, j, k + 1]) * (1.0 / 6);
      v[i, j, k] = x; %s
    }]=],
  },
  transpose = { "Grid t, const Grid a", "i, j in t", "{ const f64 x = a[j, i]; t[i, j] = x; %s }" },
  sweep = {
    "Grid s, const Grid y, const Grid z", "j in s.axis(1)",
    "for (i in 1..s.extent(0)) { const f64 x = z[i, j] * (y[i, j] - s[i - 1, j]); s[i, j] = x; %s }",
  },
}

for name, loop in pairs(loops) do
  local args, ranges, body = table.unpack(loop)
  kernel("only_" .. name) { args = args, body = ("forall (%s) %s"):format(ranges, body:format("")) }
  kernel(name .. "_and_norm") {
    args = args .. ", out f64 norm",
    body = ("norm = 0; forall (%s) reduce(+: norm) %s"):format(ranges, body:format("norm += x * x;")),
  }
end

kernel "grid_norm" {
  args = "const Grid g, i64 first_row, out f64 norm",
  body = [=[ norm = sum(g[i, j] * g[i, j] for i in first_row..g.extent(0), j in g.axis(1)); ]=],
}

kernel "block_norm" {
  args = "const Block v, out f64 norm",
  body = [=[ norm = sum(v[i, j, k] * v[i, j, k] for i, j, k in v.interior(1)); ]=],
}

kernel "add_product" {
  args = "Grid c, const Grid a, const Grid b",
  body = [=[ forall (i, j in c) c[i, j] += sum(a[i, k] * b[k, j] for k); ]=],
}

kernel "two_products" {
  args = "Grid c, const Grid a, const Grid b, const Grid d, const Grid e",
  body = [=[ forall (i, j in c) c[i, j] = sum(a[i, k] * b[k, j] for k) + sum(d[i, k] * e[k, j] for k); ]=],
}
