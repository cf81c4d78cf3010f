-- One kernel for each kind of argument and statement that `heddle check` must find inputs for.
record "Spot" [=[ f32 at[2]; i8 kind; cf64 charge; ]=]
array "Spots" { type = "Spot", rank = 1 }
array "Line" { type = "f64", rank = 1 }
array "Lines" { type = "Line", rank = 1 }
array "Places" { type = "i32", rank = 1 }
array "Window" { type = "i32", rank = 2, layout = "strided", offset = true }
tile "Pair" { type = "f64", shape = { 2 } }
team "Crew" { size = 4 }

kernel "recharge" {
  args = "Spots spots, Spot like, out cf64 total",
  body = [=[
    total = 0;
    for (i in spots) if (spots[i].kind > like.kind) total += spots[i].charge * spots[i].at[1];
    if (spots.size > 0) spots[0] = like;
  ]=],
  sample = { args = { like = { fields = { kind = 0, at = { 1, 2 } } }, spots = { extents = { 9 } } } },
}

kernel "line_ends" {
  args = "Line last, const Lines lines",
  body = [=[ forall (i in lines) if (lines[i].size > 0) last[i] = lines[i][lines[i].size - 1]; ]=],
}

kernel "shift" {
  args = "Window to, const Window from, i64 gap",
  body = [=[
    require(gap > 4 && from.extent(0) % 2 == 0);
    for (i, j in from) to[i - gap, 2 * j] = from[i, j];
  ]=],
}

kernel "row_sums" {
  args = "Line y, const Places start, const Places column, const Line x",
  body = [=[
    league (Crew, y.size) {
      const i64 r = league_rank();
      y[r] = sum(x[column[k]] for k in start[r]..start[r + 1] by threads_in_team);
    }
  ]=],
}

kernel "pair_up" {
  args = "Places list, const Line x, Pair weights, out Pair first",
  body = [=[
    i32 count = 0;
    forall (i in x) scan(+: count) if (x[i] > 0.5) { list[count] = i; count += 1; }
    first = weights * x[span(0, 2, 2)];
  ]=],
}

kernel "scatter" {
  args = "Line y, const Places order, const Line x",
  body = [=[ forall (i in x) y[order[i]] = x[i]; ]=],
  sample = { args = { order = "permutation", x = "x $<*\".npy" }, sizes = {} },
}

kernel "append" {
  args = "Places list, Places length, const Line x",
  body = [=[ forall (i in x) if (x[i] > 0.5) list[atomic_add(length[0], 1)] = i; ]=],
}

bundle "Mesh" [=[ Places nodes; Lines unused; f64 scale; ]=]
bundle "State" [=[ Line heat, source; Mesh mesh; Spot like; ]=]

kernel "bundled" {
  args = "State s, f64 dt",
  body = [=[
    require(s.mesh.scale == 3);
    forall (i in s.heat) s.heat[i] += dt * s.mesh.scale * s.source[s.mesh.nodes[i]] + s.like.at[1];
  ]=],
  sample = { args = { s = { heat = { extents = { 9 } }, mesh = { scale = 3 } } }, sizes = { 5 } },
}

func "twice" { args = "f64 x", returns = "f64", extern = "law_twice", include = "law.h", host_only = true }

kernel "whole_arrays" {
  args = "Line u, const Places from, i64 steps",
  body = [=[
    f64 v[u];
    i32 order[u];
    forall (i in u) order[i] = from[i];
    sort(order);
    for (t in 0..steps) {
      print("differs\tstep", t);
      forall (i in u) v[i] = twice(u[order[i]]);
      swap(u, v);
    }
  ]=],
}
