-- Kernels whose subscripts must be checked as they run, each beside a twin with `checked = false`.
array "Reals" { type = "f64", rank = 1 }
array "Floats" { type = "f32", rank = 1 }
array "Plane" { type = "f64", rank = 2 }
array "Indices" { type = "i32", rank = 1 }
array "Bytes" { type = "u8", rank = 1 }
array "Mask" { type = "u8", rank = 2 }

local function twins(name, args, body)
  kernel(name) { args = args, body = body }
  kernel(name .. "_unchecked") { args = args, body = body, checked = false }
end

twins("gather", "Reals y, const Reals x, const Indices at", "forall (i in y) y[i] = x[at[i]];")
twins("scatter", "Reals y, const Reals x, const Indices at", "forall (i in x) y[at[i]] = x[i];")
twins("look_up", "Floats y, const Floats table, const Bytes code", "forall (i in y) y[i] = table[code[i]];")

twins("interpolate", "Floats y, const Floats table, const Floats x", [=[
  forall (i in y) {
    const i32 k = i32(x[i]);
    y[i] = table[k] + (x[i] - k) * (table[k + 1] - table[k]);
  }
]=])

twins("sparse_product", "Reals y, const Indices start, const Indices column, const Reals value, const Reals x", [=[
  forall (r in y) y[r] = sum(value[k] * x[column[k]] for k in start[r]..start[r + 1]);
]=])

twins("edge_stencil", "Plane v, const Plane u", [=[
  forall (i, j in v) {
    f64 around = 0;
    if (i > 0) around += u[i - 1, j];
    if (j > 0) around += u[i, j - 1];
    if (j < v.extent(1) - 1) around += u[i, j + 1];
    if (i < v.extent(0) - 1) around += u[i + 1, j];
    v[i, j] = 0.25 * around;
  }
]=])

-- Only the mask keeps this one off the edges.
twins("masked_stencil", "Plane v, const Plane u, const Mask inside", [=[
  forall (i, j in v)
    if (inside[i, j] != 0) v[i, j] = 0.25 * (u[i - 1, j] + u[i, j - 1] + u[i, j + 1] + u[i + 1, j]);
]=])

kernel "permute" {
  doc = "The size must be a power of two. Neighbours go a few cache lines apart.",
  args = "Indices at",
  body = "forall (i in at) at[i] = (i & ~1023 | i * 37 & 1023) % at.size;",
}

kernel "band" {
  args = "Indices start, Indices column, i64 width",
  body = [=[
    const i64 rows = start.size - 1;
    forall (r in start) start[r] = r * width;
    forall (r in 0..rows, k in 0..width) column[r * width + k] = mod(r + (k / 3 - width / 6) * 64 + k % 3, rows);
  ]=],
}

kernel "mark_inside" {
  args = "Mask inside",
  body = [=[
    forall (i, j in inside) inside[i, j] = i > 0 && j > 0 && i < inside.extent(0) - 1 && j < inside.extent(1) - 1;
  ]=],
}
