-- The second set: kernels written the plain way from the mathematics of well-known suites, and fixed, with their
-- sizes (families/second_sizes.h), before any was timed. None may be edited for speed or dropped.
array "Line" { type = "f64", rank = 1 }
array "Line32" { type = "f32", rank = 1 }
array "Places" { type = "i32", rank = 1 }
array "Plane" { type = "f64", rank = 2 }
array "PlaneLeft" { type = "f64", rank = 2, layout = "left" }
array "Volume" { type = "f64", rank = 3 }
array "Volume32" { type = "f32", rank = 3 }
array "Distances" { type = "i32", rank = 2 }
array "Cells" { type = "u8", rank = 2 }
array "Blocks5" { type = "f64", shape = { "*", 5, 5 } }
array "Vectors5" { type = "f64", shape = { "*", 5 } }

constants { star = { -205 / 24, 8 / 5, -1 / 5, 8 / 315, -1 / 560 } }

kernel "wide_star" {
  doc = "The eighth-order Laplacian: 25 points, in f32.",
  args = "Volume32 v, const Volume32 u",
  body = [=[
    forall (i, j, k in u.interior(4)) {
      f32 s = star[0] * u[i, j, k];
      for (r in 1..5)
        s += star[r] * (u[i - r, j, k] + u[i + r, j, k] + u[i, j - r, k] + u[i, j + r, k]
                      + u[i, j, k - r] + u[i, j, k + r]);
      v[i, j, k] = s;
    }
  ]=],
}

kernel "box_residual" {
  doc = "NAS MG: the residual of its Laplacian, which weighs the centre, the edges and the corners.",
  args = "Volume r, const Volume v, const Volume u",
  body = [=[
    forall (i, j, k in u.interior(1)) {
      f64 edges = u[i, j - 1, k - 1] + u[i, j - 1, k + 1] + u[i, j + 1, k - 1] + u[i, j + 1, k + 1]
                + u[i - 1, j, k - 1] + u[i - 1, j, k + 1] + u[i + 1, j, k - 1] + u[i + 1, j, k + 1]
                + u[i - 1, j - 1, k] + u[i - 1, j + 1, k] + u[i + 1, j - 1, k] + u[i + 1, j + 1, k];
      f64 corners = u[i - 1, j - 1, k - 1] + u[i - 1, j - 1, k + 1] + u[i - 1, j + 1, k - 1] + u[i - 1, j + 1, k + 1]
                  + u[i + 1, j - 1, k - 1] + u[i + 1, j - 1, k + 1] + u[i + 1, j + 1, k - 1] + u[i + 1, j + 1, k + 1];
      r[i, j, k] = v[i, j, k] + 8.0 / 3 * u[i, j, k] - 1.0 / 6 * edges - 1.0 / 12 * corners;
    }
  ]=],
}

kernel "hydro_fluxes" {
  doc = "Livermore 18, explicit hydrodynamics: two fields from four.",
  args = "Plane za, Plane zb, const Plane zp, const Plane zq, const Plane zr, const Plane zm",
  body = [=[
    forall (k, j in za.interior(1)) {
      za[k, j] = (zp[k + 1, j - 1] + zq[k + 1, j - 1] - zp[k, j - 1] - zq[k, j - 1])
               * (zr[k, j] + zr[k, j - 1]) / (zm[k, j - 1] + zm[k + 1, j - 1]);
      zb[k, j] = (zp[k, j - 1] + zq[k, j - 1] - zp[k, j] - zq[k, j])
               * (zr[k, j] + zr[k - 1, j]) / (zm[k, j] + zm[k, j - 1]);
    }
  ]=],
}

kernel "state_equation" {
  doc = "Livermore 7, a fragment of an equation of state. u is six longer than x.",
  args = "Line x, const Line u, const Line y, const Line z, f64 q, f64 r, f64 t",
  body = [=[
    forall (k in x)
      x[k] = u[k] + r * (z[k] + r * y[k])
           + t * (u[k + 3] + r * (u[k + 2] + r * u[k + 1]) + t * (u[k + 6] + q * (u[k + 5] + q * u[k + 4])));
  ]=],
}

kernel "sweep_down" {
  doc = "Livermore 5, tridiagonal elimination, down every column: a recurrence along the slow axis.",
  args = "Plane x, const Plane y, const Plane z",
  body = [=[
    forall (j in x.axis(1))
      for (i in 1..x.extent(0)) x[i, j] = z[i, j] * (y[i, j] - x[i - 1, j]);
  ]=],
}

kernel "sweep_across" {
  doc = "The same along every row: a recurrence along the fast axis.",
  args = "Plane x, const Plane y, const Plane z",
  body = [=[
    forall (i in x.axis(0))
      for (j in 1..x.extent(1)) x[i, j] = z[i, j] * (y[i, j] - x[i, j - 1]);
  ]=],
}

for layout, Table in pairs { right = "Plane", left = "PlaneLeft" } do
  kernel("row_sums_" .. layout) {
    with = { Table = Table },
    args = "Line s, const Table a",
    body = [=[ forall (i in s) s[i] = sum(a[i, j] for j); ]=],
  }

  kernel("column_sums_" .. layout) {
    with = { Table = Table },
    args = "Line s, const Table a",
    body = [=[ forall (j in s) s[j] = sum(a[i, j] for i); ]=],
  }
end

kernel "matvec" {
  doc = "PolyBench mvt, first half.",
  args = "Line y, const Plane a, const Line x",
  body = [=[ forall (i in y) y[i] += sum(a[i, j] * x[j] for j); ]=],
}

kernel "matvec_transposed" {
  doc = "PolyBench mvt, second half.",
  args = "Line y, const Plane a, const Line x",
  body = [=[ forall (i in y) y[i] += sum(a[j, i] * x[j] for j); ]=],
}

kernel "lower_matvec" {
  doc = "The lower triangle of a matrix times a vector.",
  args = "Line y, const Plane a, const Line x",
  body = [=[ forall (i in y) y[i] = sum(a[i, j] * x[j] for j in 0..i + 1); ]=],
}

kernel "rank_update" {
  doc = "PolyBench syrk: the lower triangle of alpha A A' + beta C.",
  args = "Plane c, const Plane a, f64 alpha, f64 beta",
  body = [=[
    forall (i, j in c)
      if (j <= i) c[i, j] = beta * c[i, j] + alpha * sum(a[i, k] * a[j, k] for k);
  ]=],
}

kernel "field_gather" {
  doc = "Livermore 14, particle in cell: each particle is pushed by the field of its cell.",
  args = "Line v, const Line x, const Places cell, const Line e, const Line slope",
  body = [=[ forall (p in v) v[p] += e[cell[p]] + x[p] * slope[cell[p]]; ]=],
}

kernel "limited_slope" {
  doc = "The minmod limiter of a finite-volume scheme: branches that the data decide.",
  args = "Line s, const Line u",
  body = [=[
    forall (i in u.interior(1)) {
      f64 left = u[i] - u[i - 1], right = u[i + 1] - u[i];
      if (left * right <= 0) s[i] = 0;
      else if (abs(left) < abs(right)) s[i] = left;
      else s[i] = right;
    }
  ]=],
}

kernel "planck" {
  doc = "Livermore 22, the Planck distribution.",
  args = "Line w, const Line x, const Line u, const Line v",
  body = [=[ forall (k in w) w[k] = x[k] / (exp(u[k] / v[k]) - 1); ]=],
}

kernel "box_muller" {
  doc = "Normal deviates from uniform ones, the job of NAS EP, in f32.",
  args = "Line32 g, const Line32 u, const Line32 v",
  body = [=[ forall (i in g) g[i] = sqrt(-2 * log(u[i])) * cos(2 * pi * v[i]); ]=],
}

kernel "block_matvec" {
  doc = "NAS BT: subtracts a 5 x 5 block times a vector, in every cell.",
  args = "Vectors5 b, const Blocks5 a, const Vectors5 x",
  body = [=[ forall (c, i in b) b[c, i] -= sum(a[c, i, j] * x[c, j] for j); ]=],
}

kernel "advance_points" {
  doc = "Moves points whose few coordinates are the fastest dimension, of an extent given at run time.",
  args = "Plane x, const Plane f, const Line weight",
  body = [=[ forall (p, d in x) x[p, d] += weight[p] * f[p, d]; ]=],
}

kernel "nstream" {
  doc = "BabelStream nstream, in f32.",
  args = "Line32 a, const Line32 b, const Line32 c, f32 s",
  body = [=[ forall (i in a) a[i] += b[i] + s * c[i]; ]=],
}

kernel "shortest_paths" {
  doc = "PolyBench floyd-warshall: one step, through node k.",
  args = "Distances next, const Distances d, i64 k",
  body = [=[ forall (i, j in next) next[i, j] = min(d[i, j], d[i, k] + d[k, j]); ]=],
}

kernel "life" {
  doc = "One generation of Conway's game of life, on bytes.",
  args = "Cells next, const Cells c",
  body = [=[
    forall (i, j in c.interior(1)) {
      i32 around = c[i - 1, j - 1] + c[i - 1, j] + c[i - 1, j + 1] + c[i, j - 1] + c[i, j + 1]
                 + c[i + 1, j - 1] + c[i + 1, j] + c[i + 1, j + 1];
      next[i, j] = around == 3 || (around == 2 && c[i, j] == 1) ? 1 : 0;
    }
  ]=],
}
