-- Leagues, ranks, scratch, barriers and uniformity.
array "Vec" { type = "f64", rank = 1 }
array "Longs" { type = "i64", rank = 1 }
array "Table" { type = "i64", rank = 3 }
array "Mat" { type = "f64", rank = 2 }

team "One" { size = 1 }
team "Four" { size = 4 }
team "Eight" { size = 8 }
team "Odd" { size = 37 }
team "Any" {}
team "Brick" { size = { 2, 3, 5 } }
team "Square" { size = { 8, 8 } }

kernel "sum_ranks" {
  args = "i64 n, out i64 total",
  body = [=[
    total = 0;
    league (Four, n) reduce(+: total) {
      scratch i64 mine[team_size()];
      mine[team_rank()] = team_rank() + 4 * league_rank();
      total += mine[team_rank()];
    }
  ]=],
}

kernel "count_teams" {
  args = "i64 n, out i64 count, out i64 last",
  body = [=[
    count = 0;
    last = -1;
    league (One, n) reduce(+: count, max: last) { count += 1; last = max(last, league_rank()); }
  ]=],
}

kernel "fill_the_machine" {
  args = "out i64 members, out i64 claimed",
  body = [=[
    members = 0;
    claimed = 0;
    league (Any) reduce(+: members, max: claimed) {
      members += 1;
      claimed = max(claimed, league_size() * team_size());
    }
  ]=],
}

kernel "ranks_in_3d" {
  args = "Table r, i64 nx, i64 ny, i64 nz",
  body = [=[
    league (Brick, nx, ny, nz) {
      const i64 t = league_rank(), m = team_rank();
      r[t, m, 0] = 100 * league_rank(0) + 10 * league_rank(1) + league_rank(2);
      r[t, m, 1] = 100 * team_rank(0) + 10 * team_rank(1) + team_rank(2);
      r[t, m, 2] = 1000 * league_size() + 100 * league_size(0) + 10 * league_size(1) + league_size(2);
      r[t, m, 3] = 1000 * team_size() + 100 * team_size(0) + 10 * team_size(1) + team_size(2);
    }
  ]=],
}

kernel "halving_sum" {
  args = "Vec totals",
  body = [=[
    league (Eight, totals.size) {
      scratch f64 held[8];
      const i64 m = team_rank();
      held[m] = m + 1 + league_rank();
      i64 stride = 4;
      while (stride > 0) {
        team_barrier();
        if (m < stride) held[m] += held[m + stride];
        stride /= 2;
      }
      if (m == 0) totals[league_rank()] = held[0];
    }
  ]=],
}

for _, count in ipairs { 6144, 40000 } do
  kernel("fixed_scratch_" .. count) {
    with = { N = count },
    args = "Vec totals",
    body = [=[
      league (Any, totals.size) {
        scratch f64 values[N];
        forall (i in values) values[i] = league_rank() + 1;
        totals[league_rank()] = sum(values[N - 1 - i] for i in 0..N by threads_in_team);
      }
    ]=],
  }
end

kernel "sized_scratch" {
  args = "Vec totals, i64 rows, i64 columns",
  body = [=[
    league (Odd, totals.size) {
      scratch u8 flags[3];
      scratch f64 values[rows, columns];
      forall (i in flags) flags[i] = 1;
      forall (i, j in values) values[i, j] = league_rank() + 1;
      totals[league_rank()] = sum(values[i, j] * flags[j % 3] for i, j in values by threads_in_team);
    }
  ]=],
}

kernel "uniform_stores" {
  args = "Vec y, const Vec x",
  body = [=[
    league (Odd, y.size) {
      const i64 r = league_rank();
      const f64 before = y[r];
      y[r] += x[r];
      y[r] *= 2;
      if (y[r] > 0) y[r] += team_reduce(+, before + team_rank());
    }
  ]=],
}

kernel "rotate_rows" {
  args = "Mat m, i64 turns",
  body = [=[
    league (Odd, m.extent(0)) {
      scratch f64 copy[m.extent(1)];
      const i64 r = league_rank(), n = m.extent(1);
      for (turn in 0..turns + r % 2) {
        forall (j in copy) copy[j] = m[r, j];
        forall (j in copy) m[r, (j + 1) % n] = copy[j];
      }
    }
  ]=],
}

func "pass_left" {
  args = "f64 ring[37], f64 v",
  returns = "f64",
  body = [=[
    ring[team_rank()] = v;
    team_barrier();
    const f64 taken = ring[(team_rank() + 1) % 37];
    team_barrier();
    return taken;
  ]=],
}

kernel "locals_cross_barriers" {
  args = "Mat m",
  body = [=[
    league (Odd, m.extent(0)) {
      scratch f64 ring[37];
      f64 history[3] = 0;
      f64 v = team_rank();
      for (i32 round = 0; round < 10; ++round) {
        if (round == league_rank() % 4) break;
        v = pass_left(ring, v);
        history[round] = v;
      }
      m[league_rank(), team_rank()] = history[0] + 100 * history[1] + 10000 * history[2];
    }
  ]=],
}

kernel "transpose_in_scratch" {
  args = "Mat b, const Mat a",
  body = [=[
    league (Square, (a.extent(0) + 7) / 8, (a.extent(1) + 7) / 8) {
      scratch f64 block[8, 9];
      const i64 i0 = 8 * league_rank(0), j0 = 8 * league_rank(1), y = team_rank(0), x = team_rank(1);
      if (i0 + y < a.extent(0) && j0 + x < a.extent(1)) block[y, x] = a[i0 + y, j0 + x];
      team_barrier();
      if (j0 + y < b.extent(0) && i0 + x < b.extent(1)) b[j0 + y, i0 + x] = block[x, y];
    }
  ]=],
}

kernel "sum_by_teams" {
  args = "const Vec x, out f64 total",
  body = [=[
    total = 0;
    league (Any) reduce(+: total) forall (i in x) by threads_in_league total += x[i];
  ]=],
}
