-- Loops as people write them by habit, which the planners first bring into a form that they know.
array "Vec" { type = "f64", rank = 1 }
array "Plane" { type = "f64", rank = 2 }
array "Shifted" { type = "f64", rank = 2, offset = true }
array "Bytes" { type = "u8", rank = 1 }
array "Strided" { type = "f64", rank = 2, layout = "strided" }
array "Floats" { type = "f32", rank = 1, offset = true }
array "Counts" { type = "i32", rank = 2, offset = true, layout = "left" }
array "Stack" { type = "f32", rank = 3 }
array "Filters" { type = "f32", shape = { "*", "*", 3, 3 } }

for name, body in pairs {
  in_place = [=[
    forall (i, j in C) for (k in A.axis(1)) C[i, j] += A[i, k] * B[k, j];
    forall (i, j in C) C[i, j] += 2 * (i - j);
  ]=],
  from_a_value = [=[
    forall (i, j in C) {
      f64 s = 3 * C[i, j];
      for (k in A.axis(1)) s += A[i, k] * B[k, j];
      C[i, j] = s;
    }
  ]=],
  by_rows = [=[
    forall (i in C.axis(0)) {
      for (j in C.axis(1)) C[i, j] *= 3;
      for (k in A.axis(1)) {
        const f64 a = A[i, k];
        for (j in C.axis(1)) C[i, j] += a * B[k, j];
      }
    }
  ]=],
} do
  kernel("add_product_" .. name) { args = "Plane C, const Plane A, const Plane B", body = body }
end

kernel "feedback" {
  doc = "Each step reads an element that may be the one that it updates.",
  args = "Plane x",
  body = [=[ forall (i in x.axis(0)) for (k in x.axis(1)) x[i, 1] += x[i, k]; ]=],
}

kernel "add_to_far_element" {
  args = "Plane x, const Vec v",
  body = [=[ forall (i in x.axis(0)) for (k in v) x[i, 1000000] += v[k]; ]=],
}

kernel "convolve_layers" {
  args = "Stack v, const Stack u, const Filters w",
  body = [=[
    forall (f, i, j in v)
      v[f, i, j] = sum(w[f, c, a, b] * u[c, i + a, j + b] for c in u.axis(0), a in 0..3, b in 0..3);
  ]=],
}

kernel "lower_product" {
  args = "Plane C, const Plane A",
  body = [=[ forall (i, j in C) if (j < i) C[i, j] = sum(A[i, k] * A[j, k] for k); ]=],
}

for name, value in pairs {
  wrapped = "u[i, (j + 1) % m] + 2 * u[i, (j + m - 2) % m] + 4 * u[(i + 1) % n, mod(j - 1, m)]",
  clamped = "u[i, min(j + 2, m - 1)] + 2 * u[i, max(0, j - 1)]",
  walled = "i == 0 || j == 0 || j >= m - 2 ? -1 : u[i - 1, j - 1] + 2 * u[i, j + 2]",
  padded = "sum(j + b >= 0 && j + b < m ? b * u[i, j + b] : 0 for b in -2..3)",
} do
  kernel(name) {
    args = "Plane v, const Plane u, out f64 total",
    body = ([=[
      const i64 n = u.extent(0), m = u.extent(1);
      total = 0;
      forall (i, j in v) reduce(+: total) {
        const f64 value = %s;
        v[i, j] = value;
        total += value;
      }
    ]=]):format(value),
  }
end

kernel "down_and_up" {
  args = "Plane x",
  body = [=[
    forall (j in x.axis(1)) {
      for (i in 1..x.extent(0)) x[i, j] += x[i - 1, j];
      for (i64 i = x.extent(0) - 2; i >= 0; i--) x[i, j] = x[i + 1, j] - x[i, j];
    }
  ]=],
}

kernel "triangles_by_columns" {
  args = "Vec below, Vec above, const Plane a",
  body = [=[
    forall (j in below) below[j] = sum(a[i, j] for i in j..a.extent(0));
    forall (j in above) above[j] = sum(a[i, j] for i in 0..a.extent(0) - j);
  ]=],
}

kernel "colour" {
  args = "Shifted x, i64 c",
  body = [=[
    forall (i, j in x) if ((i + j) % 3 == c) x[i, j] += 1;
    forall (i, j in x) if (c == mod(j - i, 4)) x[i, j] += 10;
    forall (i, j in x) if ((j & 1) == c) x[i, j] += 100;
    forall (i, j in x) x[i, j] += 1000 * ((i + j) / 4) + 0.25 * (j % 2);
  ]=],
}

kernel "byte_filters" {
  args = "Bytes edge, Bytes wide, Bytes scaled, const Bytes a, const Bytes b",
  body = [=[
    forall (i in edge) {
      const i32 slope = 3 * (a[i] - b[i]) / 2 + (a[i] >> 2) % 7;
      edge[i] = slope < -200 ? 1 : min(abs(slope), 255);
    }
    forall (i in wide) wide[i] = a[i] * b[i] / 255;
    forall (i in scaled) scaled[i] = u8(0.75f * a[i]);
  ]=],
}

func "first_above" {
  args = "f64 x, i64 most",
  returns = "i64",
  body = [=[
    for (t in 0..most) {
      if (t % 5 == 3) continue;
      if (x * t > 40) return t;
    }
    return -1;
  ]=],
}

kernel "escape_times" {
  args = "Vec steps, const Vec x, const Vec gains",
  body = [=[
    forall (i in steps) {
      f64 z = x[i], n = 0;
      for (t in 0..1000) {
        if (z * z > 900) break;
        z = gains[t] * z + 1;
        n += 1;
      }
      steps[i] = n + 100 * first_above(x[i], 20);
    }
  ]=],
}

kernel "add_strided" { args = "Strided y, const Strided x", body = [=[ forall (i, j in y) y[i, j] += i * x[i, j]; ]=] }

kernel "from_indices" {
  args = "Floats x, i64 hole, i64 limit",
  body = [=[ forall (i in x) x[i] = i == hole || limit <= i ? -1 : f32(3 * i); ]=],
}

kernel "odd_rows_times" {
  args = "Vec y, const Plane a, const Vec x, i64 first",
  body = [=[ forall (i in y) if (i >= first && i % 2 == 1) y[i] = sum(a[max(i - 1, 0), k] * x[k] for k); ]=],
}

kernel "below_limit" {
  args = "Vec y, i64 limit",
  body = [=[ forall (i in 5..y.size) if (i + 1 < limit) y[i] = 1; ]=],
}

kernel "running_products" {
  args = "Plane C, const Plane A, const Plane B",
  body = [=[
    forall (i, j in C) {
      f64 s = C[i, j], t = 0;
      forall (k in A.axis(1)) scan(+: s) reduce(+: t) {
        s += A[i, k] * B[k, j];
        t += s;
      }
      C[i, j] = t;
    }
  ]=],
}

kernel "write_large" {
  args = "Plane sums, Vec y, const Plane a, i64 none",
  body = [=[
    forall (j in sums.axis(1)) {
      f64 s = 0;
      for (i in sums.axis(0)) {
        s += a[i, j];
        sums[i, j] = s;
      }
    }
    forall (j in y) {
      f64 s = 1;
      for (k in 0..none) s = s / 2 + a[1 / none, j];
      y[j] = s;
    }
  ]=],
}

kernel "count_pairs" {
  args = "Counts counts, const Bytes a",
  body = [=[
    forall (i in a)
      if (a[i] > 0) forall (t in 0..40) atomic_add(counts[(a[i] + 5 * t) % 5 - 2, a[i] / 64 + 7], a[i] % 2 ? 1 : -3);
  ]=],
}

-- The first logarithm is the same in every turn over m that reaches it. The second is not.
kernel "late_logarithms" {
  args = "Vec y, const Vec x, i64 turns, i64 first",
  body = [=[
    forall (i in y) {
      f64 s = 0, scale = 1;
      for (m in 0..turns) {
        for (k in first..m) s = s / 2 + log2(x[i]);
        for (k in first..m) s = s / 2 + log2(scale * x[i]);
        scale *= 2;
      }
      y[i] = s;
    }
  ]=],
}
