-- The team and warp collectives, over many team sizes.
array "Table" { type = "i64", rank = 3 }
array "Longs" { type = "i64", rank = 1 }

for _, size in ipairs { 1, 3, 32, 33, 127, 1000, 1024 } do
  kernel("team_of_" .. size) {
    with = { Team = team("Team" .. size) { size = size } },
    args = "Table r, Longs place",
    body = [=[
      league (Team, r.extent(0)) {
        const i64 t = league_rank(), m = team_rank();
        r[t, m, 0] = team_reduce(+, m + 1 + t);
        r[t, m, 1] = team_scan(m + 1);
        r[t, m, 2] = team_broadcast(10 * m + t, (t + 2) % team_size());
        r[t, m, 3] = i64(team_reduce(max, f32(-m - 1)));
        r[t, m, 4] = team_scan(1, place[0]);
      }
    ]=],
  }
end

for _, warp in ipairs { 1, 4, 32 } do
  kernel("warps_of_" .. warp) {
    with = { Team = team("Warps" .. warp) { size = 3 * warp, warp = warp }, W = warp },
    args = "Table r",
    body = [=[
      league (Team, r.extent(0)) {
        scratch i64 shelf[team_size()];
        const i64 t = league_rank(), m = team_rank();
        r[t, m, 0] = warp_reduce(+, m + t);
        r[t, m, 1] = i64(warp_scan(f64(m)));
        r[t, m, 2] = warp_broadcast(m, W - 1);
        shelf[m] = 7 * m;
        warp_barrier();
        r[t, m, 3] = shelf[m ^ (W - 1)];
        forall (w in 0..3) by warps_in_team {
          i64 rounds = 0;
          for (k in 0..w) rounds += warp_reduce(+, 1);
          r[t, w * W + threads_in_warp.idx, 4] = rounds;
        }
      }
    ]=],
  }
end

team "Forty" { size = 40 }

func "mean_of" { args = "f64 v", returns = "f64", body = [=[ return team_reduce(+, v) / team_size(); ]=] }

kernel "every_operator" {
  args = "Longs r",
  body = [=[
    league (Forty, 1) {
      const i32 m = team_rank();
      r[0] = team_reduce(*, m % 8 == 0 ? 2 : 1);
      r[1] = team_reduce(min, m - 5);
      r[2] = team_reduce(&, m | 64);
      r[3] = team_reduce(|, m);
      r[4] = team_reduce(^, m + 1);
      r[5] = team_reduce(&&, m < 39);
      r[6] = team_reduce(||, m == 39);
      r[7] = isnan(team_reduce(min, m == 17 ? nan : 1.0));
      const cf64 z = team_reduce(+, cf64(m, -1));
      r[8] = i64(z.re); r[9] = i64(z.im);
      f64 v = m;
      for (round in 0..3) v += mean_of(v);
      r[10] = i64(team_broadcast(v, 0));
    }
  ]=],
}

team "Four" { size = 4 }

kernel "scan_twice" {
  args = "Table r",
  body = [=[
    league (Four, r.extent(0)) {
      const i64 v = league_rank() + team_rank() + 2;
      r[league_rank(), team_rank(), 0] = team_scan(v);
      r[league_rank(), team_rank(), 1] = team_scan(v);
    }
  ]=],
}

kernel "reserve_runs" {
  args = "Longs owner, Longs place",
  body = [=[
    league (Four, 10) {
      const i64 length = 1 + team_rank() + 4 * league_rank();
      const i64 start = team_scan(length, place[0]);
      for (i in start..start + length) owner[i] += 1;
    }
  ]=],
}
