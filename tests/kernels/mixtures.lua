-- Features in combination, and the less usual forms of each.
array "Vec" { type = "f64", rank = 1, offset = true }
array "Longs" { type = "i64", rank = 1 }
array "Narrow" { type = "f32", rank = 2, index = "u32", offset = true }
array "Signed" { type = "f32", rank = 2, index = "i32", offset = true, layout = "left" }
array "Any" { type = "f64", rank = 2, layout = "strided" }
array "Mat" { type = "f64", rank = 2, offset = true }
array "Z" { type = "cf64", rank = 1 }
array "ZMat" { type = "cf32", rank = 2 }
array "Ragged" { type = "Vec", rank = 1 }
record "Pair" [=[ i16 key; f64 value; ]=]
team "Crew" { size = 24, warp = 8 }
team "Sheet" { size = { 3, 4 } }
tile "Corner" { type = "f64", shape = { 2, 3 }, layout = "left" }

kernel "every_scalar" {
  args = [[bool a, i8 b, u16 c, u64 d, f32 e, cf32 f, Vec x,
           out bool na, out i8 nb, out u16 nc, out u64 nd, out f32 ne, out cf32 nf]],
  body = [=[
    forall (i in x) x[i] = a + b + c + f64(d >> 60) + e + f.im;
    na = !a; nb = b - 1; nc = c + 1; nd = d + 1; ne = e / 3; nf = f * f;
  ]=],
}

kernel "narrow_offsets" {
  args = "Signed v, const Narrow u",
  body = [=[ forall (i, j in u.interior(1)) v[i, j] = u[i - 1, j] - 2 * u[i, j - 1] + u[i + 1, j + 1]; ]=],
}

kernel "add_any" { args = "Any y, const Any x", body = [=[ forall (i, j in y) y[i, j] += x[i, j]; ]=] }

kernel "red_black" {
  args = "Mat u",
  body = [=[
    for (colour in 0..2)
      forall (i in u.lo(0) + 1..u.hi(0) - 1)
        forall (j in u.lo(1) + 1 + mod(i + colour, 2)..u.hi(1) - 1 step 2)
          u[i, j] = u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1];
  ]=],
}

kernel "row_recurrence_outside" {
  args = "Mat u",
  body = [=[
    for (i in 1..u.extent(0))
      forall (j in 1..u.extent(1)) u[i, j] = max(u[i - 1, j], u[i - 1, j - 1]) + 1;
  ]=],
}

kernel "pivot_row" {
  args = "Mat u, i64 row",
  body = [=[ forall (i in row + 1..u.hi(0), j in u.axis(1)) u[i, j] -= u[row, j]; ]=],
}

kernel "softmax_rows" {
  args = "Mat m",
  body = [=[
    forall (i in m.axis(0)) {
      const f64 peak = max(m[i, j] for j);
      const f64 total = sum(exp(m[i, j] - peak) for j);
      forall (j in m.axis(1)) m[i, j] = exp(m[i, j] - peak) / total;
    }
  ]=],
}

kernel "complex_product" {
  args = "ZMat C, const ZMat A, const ZMat B",
  body = [=[ forall (i, j in C) C[i, j] = sum(A[i, k] * conj(B[j, k]) for k); ]=],
}

kernel "complex_scan" {
  args = "Z z",
  body = [=[ cf64 s = 1; forall (i in z) scan(*: s) { z[i] = s; s *= 1i; } ]=],
}

kernel "tiles_with_lower_bounds" {
  args = "Mat m, Corner weights, out f64 total",
  body = [=[
    total = 0;
    forall (i, j in m.interior(1) tile Corner) reduce(+: total) {
      Corner t = m[i, j] * weights;
      t[0, 0] += 1000;
      m[i, j] = t;
      total += sum(m[i, j] > 500 ? 1 : m[i, j] * 0 + 1);
    }
  ]=],
}

kernel "ragged_by_warps" {
  args = "Vec totals, Ragged rows",
  body = [=[
    league (Crew)
      forall (r in rows) by warps_in_league {
        forall (i in rows[r]) by threads_in_warp rows[r][i] += 1;
        totals[r] = sum(rows[r][i] for i in rows[r] by threads_in_warp);
      }
  ]=],
}

kernel "scratch_of_records" {
  args = "Longs r, out cf64 total",
  body = [=[
    i64 counts[3] = 0;
    total = 0;
    league (Crew, 5) reduce(+: counts, +: total) {
      scratch Pair pairs[team_size()];
      scratch cf64 z[team_size()];
      forall (i in pairs) { pairs[i] = Pair(i % 3, i); z[i] = cf64(i, 1); }
      const Pair other = pairs[23 - team_rank()];
      counts[other.key] += i64(other.value);
      total += z[other.key];
    }
    for (k in 0..3) r[k] = counts[k];
  ]=],
}

kernel "leagues_in_a_loop" {
  args = "Mat m, i64 rounds",
  body = [=[
    for (round in 0..rounds)
      league (Sheet, 2, 3)
        forall (i, j in m) by threads_in_league.strided
          m[i, j] += round + 100 * threads_in_league.idx(0) + threads_in_league.idx(1);
  ]=],
}

kernel "uniform_branches" {
  args = "Vec y, const Longs kind",
  body = [=[
    league (Crew, 3) {
      scratch f64 shelf[24];
      forall (r in y) by teams_in_league {
        if (kind[r] == 0) continue;
        forall (i in shelf) shelf[i] = i + r;
        if (kind[r] == 1) {
          y[r] = team_reduce(max, shelf[team_rank()]);
        } else {
          f64 left = 100;
          while (left > 0) left -= team_reduce(+, 1);
          y[r] = left + shelf[5];
        }
      }
    }
  ]=],
}
