-- Spans, tile arithmetic and products, with full and partial tiles.
array "Vec" { type = "f64", rank = 1 }
array "Spaced" { type = "f64", rank = 1, layout = "strided" }
array "Ints" { type = "i32", rank = 1 }
array "Mat" { type = "f64", rank = 2 }
array "Left" { type = "f64", rank = 2, layout = "left" }
array "Cube" { type = "f32", rank = 3, layout = "left" }

tile "Four" { type = "f64", shape = { 4 } }
tile "FourInts" { type = "i32", shape = { 4 } }
tile "Square" { type = "f64", shape = { 4, 4 } }
tile "Wide" { type = "f64", shape = { 3, 5 } }

kernel "load_three" {
  args = "const Spaced x, const Vec memory, const Ints at, out Four loaded, out Four gathered",
  body = [=[
    Four a = x[span(0, 3, 4)];
    Four b = memory[at[span(0, 3, 4)]];
    loaded = a;
    gathered = b;
  ]=],
}

kernel "move_four" { args = "Vec z, const Vec x", body = [=[ z[span(0, 4, 4)] = x[span(4, 4, 4)]; ]=] }

kernel "active_lanes" {
  args = "Vec r, const Vec x, i64 n",
  body = [=[
    auto part = x[span(0, n, 4)];
    Four copy = part;
    Four kept = 9;
    kept = part + 1;
    r[0] = sum(part * 0 + 1);
    r[1] = max(part);
    r[2] = max(copy);
    r[3] = sum(kept);
    r[4] = dot(part, x[span(1, 2, 4)]);
    r[5] = min(-part) + copy[1];
    r[span(6, 4, 4)] = part;
  ]=],
}

kernel "divide_lanes" {
  args = "Ints q, const Ints d",
  body = [=[ forall (i in q tile 8) q[i] = 1000 / d[i] + 1000 % d[i]; ]=],
}

kernel "lane_by_lane" {
  args = "Vec y, Ints spans, const Vec x",
  body = [=[
    forall (i in 0..x.size - 1 tile 7) {
      auto v = x[i];
      y[i] = (v > 0 ? sqrt(v * v) : min(v, -2)) + 2 * x[i + 1];
      spans[i.begin / 7] = i.size;
    }
  ]=],
}

kernel "scatter_lanes" {
  args = "Vec y, const Vec x, const Ints at",
  body = [=[ forall (i in x tile FourInts) y[at[i]] = x[i]; ]=],
}

kernel "shift_in_place" { args = "Vec x", body = [=[ x[span(1, 4, 4)] = x[span(0, 4, 4)]; ]=] }

kernel "transpose_tiles" {
  args = "Mat b, Left c, const Mat a",
  body = [=[
    forall (i, j in a tile Wide) {
      b[j, i] = transpose(a[i, j]);
      c[i, j] = a[i, j];
    }
  ]=],
}

kernel "slices_of_a_cube" {
  args = "Cube c",
  body = [=[ forall (j in c.axis(1)) for (i in c.axis(0) tile 3) for (k in c.axis(2) tile 8) c[i, j, k] += j; ]=],
}

func "squared" { args = "Square m", returns = "Square", body = [=[ return m @ m; ]=] }

kernel "square_products" {
  args = "Square a, Square b, out Square ab, out Square in_place, out Square bb",
  body = [=[
    ab = a @ b;
    a = a @ b;
    in_place = a;
    bb = squared(b);
  ]=],
}

kernel "vector_products" {
  args = "Mat r, const Mat a, const Vec x, i64 m, i64 n",
  body = [=[
    auto rows = span(0, m, 8);
    auto columns = span(0, n, 8);
    r[0, rows] = a[rows, columns] @ x[columns];
    r[1, columns] = x[rows] @ a[rows, columns];
    r[2, columns] = sum(a[rows, columns], 0);
    r[3, rows] = sum(outer(x[rows], x[columns]), 1);
    r[4, rows] = a[rows, span(0, 8, 8)] @ x[columns];
  ]=],
}

for _, case in ipairs {
  { name = "f64", type = "f64", shape = { 4, 8 }, depth = 4, layout = "right" },
  { name = "f32", type = "f32", shape = { 5, 3 }, depth = 2, layout = "left" },
  { name = "i32", type = "i32", shape = { 2, 16 }, depth = 1, layout = "right" },
} do
  kernel("tiled_product_" .. case.name) {
    with = {
      M = array("Mat_" .. case.name) { type = case.type, rank = 2, layout = case.layout },
      Acc = tile("Acc_" .. case.name) { type = case.type, shape = case.shape, layout = case.layout },
      DEPTH = case.depth,
    },
    args = "M C, const M A, const M B",
    body = [=[
      forall (i, j in C tile Acc) {
        Acc c = 0;
        for (k in A.axis(1) tile DEPTH) c += A[i, k] @ B[k, j];
        C[i, j] = c;
      }
    ]=],
  }
end

array "Links" { type = "cf64", shape = { "*", 3, 3 } }

kernel "link_products" {
  args = "Links C, const Links A, const Links B",
  body = [=[ forall (s in C.axis(0)) C[s, :, :] = A[s, :, :] @ conj(transpose(B[s, :, :])); ]=],
}

array "Blocks" { type = "f64", shape = { "*", 4, 4 } }
team "Crew" { size = 5 }

kernel "tiles_of_scratch_and_locals" {
  args = "Blocks b",
  body = [=[
    league (Crew, b.extent(0)) {
      scratch f64 staged[4, 4];
      forall (i in 0..4) staged[i, :] = b[league_rank(), i, :];
      forall (j in 0..4) {
        f64 unit[4] = 0;
        unit[3 - j] = 2;
        b[league_rank(), :, j] = staged[:, :] @ unit[:];
      }
    }
  ]=],
}
