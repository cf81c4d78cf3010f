-- Leagues, worker groups and uniformity.
local CREW = 'team "Crew" { size = 12, warp = 4 } '

return {
  { "ranks are linear, with the last dimension fastest", declare = 'team "Grid" { size = { 2, 3 } }', [=[
    i64 wrong = 0, members = 0;
    league (Grid, 4, seven) reduce(+: wrong, +: members) {
      wrong += league_rank() != league_rank(0) * 7 + league_rank(1) || team_rank() != 3 * team_rank(0) + team_rank(1);
      wrong += league_size() != 28 || league_size(1) != 7 || team_size() != 6 || team_size(0) != 2;
      members++;
    }
    require(wrong == 0 && members == 168);
  ]=] },
  { "a team of automatic size, and a league that fills the machine",
    declare = 'team "Any" {} team "Auto" { size = "auto", warp = 32 }', [=[
    league (Any) { scratch f64 own[team_size()]; forall (i in a) by threads_in_league a[i] = i; }
    league (Auto) for (i64 i = threads_in_league.idx; i < a.size; i += threads_in_league.size) b[i] = a[i];
    league (Any, (a.size + team_size() - 1) / team_size()) {
      const i64 i = league_rank() * team_size() + team_rank(); if (i < c.size) c[i] = b[i];
    }
    require(all(c[i] == i for i));
  ]=] },
  { "a league without braces, in a loop, with a count from data", declare = CREW, [=[
    longs[0] = 3; a[0] = 0; a[1] = 0; a[2] = 0;
    for (t in 0..2) league (Crew, longs[0]) a[league_rank()] += t + 1;
    league (Crew, 0) a[0] = 100;
    require(a[0] + a[1] + a[2] == 9);
  ]=] },
  { "collectives stand inside expressions", declare = CREW, [=[
    league (Crew, 2) {
      const i64 t = team_rank();
      const f64 mean = team_reduce(+, f64(t)) / team_size(), spread = team_reduce(max, t) - team_reduce(min, t);
      if (team_reduce(||, t == 3) && !team_reduce(&&, t > 0))
        a[league_rank()] = mean + spread + team_broadcast(t * t, seven);
      b[league_rank()] = team_reduce(+, team_scan(1) + warp_scan(1)) + team_reduce(+, t < 5)
        + team_reduce(*, t % 2 + 1);
      c[league_rank()] = team_reduce(^, t) + team_reduce(|, t) + team_reduce(&, t | 16)
        + team_reduce(+, warp_broadcast(t, 3));
    }
    require(a[1] == 65.5 && b[1] == 153 && c[1] == 115);
  ]=] },
  { "a uniform result steers a loop with barriers", declare = CREW, [=[
    league (Crew, 2) {
      i64 left = team_rank(), rounds = 0;
      while (team_reduce(max, left) > 0) { left /= 2; rounds++; team_barrier(); }
      for (i64 k = 0; k < team_broadcast(team_rank(), 2); k++) { if (k == seven) break; team_barrier(); rounds += 10; }
      for (k in 0..5) { if (team_reduce(+, k) > 20) continue; team_barrier(); rounds += 100; }
      longs[league_rank()] = rounds;
    }
    require(longs[1] == 224);
  ]=] },
  { "collectives and dealt loops stand in funcs", declare = CREW .. [==[
    func "mean" { args = "f64 p", returns = "f64", body = "return team_reduce(+, p) / team_size();" }
    func "stage" { args = "f64 to[4, 4], const Blocks from, i64 e",
      body = "forall (i, j in to) to[i, j] = from[e, i, j];" }
    func "tree" { args = "f64 p", returns = "f64", body = [=[
      scratch f64 part[16];
      forall (i in part) part[i] = 0;
      part[team_rank()] = p;
      team_barrier();
      for (i64 half = 8; half > 0; half >>= 1) {
        if (team_rank() < half) part[team_rank()] += part[team_rank() + half];
        team_barrier();
      }
      return part[0]; ]=] }
  ]==], [=[
    league (Crew, P.extent(0)) {
      scratch f64 own[4, 4];
      const i64 e = league_rank();
      stage(own, P, e);
      a[e] = mean(own[1, 2]) + tree(1) + tree(team_rank());
    }
    require(all(a[e] == P[e, 1, 2] + 78 for e));
  ]=] },
  { "scratch is typed, and sized by constants, the team and arguments", declare = CREW
    .. 'record "Pair" "f32 lo; i64 hi;" constants { K = 2 }', [=[
    const i64 n = seven + 1;
    league (Crew, 2) {
      scratch u8 tiny[3]; scratch f64 row[a.size + 2 * K], grid[team_size(), n];
      scratch cf64 wave[seven]; scratch Pair pairs[K];
      scratch i32 count; scratch bool done[1]; const i64 m = min(n, 4); scratch i64 few[m];
      count = 0; done[0] = true; tiny[2] = 1; wave[6] = 2i; pairs[1] = Pair(1, 2); few[3] = 1;
      forall (i in a) row[i + K] = a[i];
      forall (i, j in grid) { grid[i, j] = j; atomic_add(count, 1); }
      b[league_rank()] = count + done[0] + tiny[2] + wave[6].im + pairs[1].hi
        + grid[11, 7] + row[K + 1] + few[3] + grid.size;
    }
    require(b[1] == 206 + a[1]);
  ]=] },
  { "a scan into a place reserves one run for each team", declare = CREW, [=[
    longs[0] = 0;
    league (Crew, (a.size + 11) / 12) {
      const i64 i = league_rank() * 12 + team_rank();
      const bool keep = i < a.size && a[i] > 0;
      const i64 at = team_scan(keep ? 1 : 0, longs[0]);
      if (keep) marks[at] = 9;
    }
    require(longs[0] == sum(a[i] > 0 for i) && all(marks[k] == 9 for k in 0..longs[0]));
  ]=] },
  { "groups know their index and size", declare = 'team "Grid" { size = { 2, 8 }, warp = 4 }', [=[
    i64 wrong = 0;
    league (Grid, 3, 2) reduce(+: wrong) {
      const i64 t = team_rank(), l = league_rank();
      wrong += teams_in_league.idx != l || teams_in_league.size != 6 || teams_in_league.idx(1) != l % 2
        || teams_in_league.size(0) != 3;
      wrong += warps_in_league.idx != 4 * l + t / 4 || warps_in_league.size != 24 || warps_in_team.idx != t / 4
        || warps_in_team.size != 4;
      wrong += threads_in_league.idx != 16 * l + t || threads_in_league.size != 96 || threads_in_warp.idx != t % 4
        || threads_in_warp.size(0) != 4;
      wrong += threads_in_team.idx(0) != t / 8 || threads_in_team.size(1) != 8 || this_thread.idx != 0
        || this_thread.size != 1;
      wrong += threads_in_league.size(0) != 6 || threads_in_league.idx(1) != 8 * (l % 2) + t % 8
        || threads_in_team.linear.idx != t;
      auto group = workers({1, 2}, {3, 4});
      wrong += group.idx != 6 || group.size != 12 || group.idx(1) != 2 || workers(t, 99).size != 99;
    }
    require(wrong == 0);
  ]=], own = "l" },
  { "strided and contiguous say who gets which index", declare = 'team "Four" { size = 4 }', [=[
    league (Four, 1) {
      forall (i in 0..9) by threads_in_team.strided longs[i] = team_rank();
      forall (i in 0..9) by threads_in_team.contiguous marks[i] = team_rank();
      forall (i in 0..3, j in 0..3) by threads_in_team.contiguous a[3 * i + j] = team_rank();
      forall (i in 0..3, j in 0..3) by workers({team_rank() / 2, team_rank() % 2}, {2, 2}).contiguous
        b[3 * i + j] = team_rank();
      forall (i in 0..3, j in 0..3) by workers({team_rank() / 2, team_rank() % 2}, {2, 2}).linear.strided
        c[3 * i + j] = team_rank();
    }
    i64 blocks[9] = {0, 0, 0, 1, 1, 2, 2, 3, 3}, squares[9] = {0, 0, 1, 0, 0, 1, 2, 2, 3};
    require(all(longs[i] == i % 4 && marks[i] == blocks[i] && a[i] == blocks[i] && b[i] == squares[i] && c[i] == i % 4
      for i in 0..9));
  ]=] },
  { "loops by workers and this_thread are free of the rule of uniformity", declare = CREW, [=[
    league (Crew, 1) {
      if (team_rank() < 3) forall (i in a) by workers(team_rank(), 3) a[i] = i;
      if (team_rank() == 5) { f64 s = 0; forall (i in b) by this_thread reduce(+: s) s += b[i]; c[0] = s; }
      if (team_rank() == 6) c[1] = sum(b[i] for i in b by this_thread) + sum(b[i] for i);
      if (team_rank() == 7) { i64 n = 0; forall (i in longs) by this_thread scan(+: n) { longs[i] = n; n += 2; } }
    }
    require(a[8] == 8 && c[0] == sum(b[i] for i) && c[1] == 2 * c[0] && longs[8] == 16);
  ]=] },
  { "teams, then warps, then threads", declare = CREW, [=[
    league (Crew, 2) forall (e in P.axis(0)) by teams_in_league {
      f64 total = 0;
      forall (i in 0..4) by warps_in_team reduce(+: total) {
        f64 row = 0;
        forall (j in 0..4) by threads_in_warp reduce(+: row) row += P[e, i, j];
        Q[e, i, 0] = row;
        total += row;
      }
      a[e] = total;
      longs[e] = argmax(Q[e, i, 0] for i by threads_in_team) + any(Q[e, i, 0] > 99 for i by warps_in_team);
    }
    require(all(a[e] == sum(P[e, i, j] for i, j) && longs[e] == argmax(sum(P[e, i, j] for j) for i in 0..4)
      for e in a));
  ]=] },
  { "a league's reduce variable takes updates from dealt loops and uniform code", declare = CREW, [=[
    f64 total = 0, peak = -inf; i64 per_warp = 0, per_team = 0;
    league (Crew, 3) reduce(+: total, max: peak, +: per_warp, +: per_team) {
      forall (i in a) by threads_in_league { total += a[i]; peak = max(peak, a[i]); }
      forall (i in 0..5) by warps_in_league per_warp += 1;
      const f64 all = sum(1.0 for i in 0..4 by threads_in_team);
      if (team_rank() == 0) per_team += i64(all);
    }
    require(total == sum(a[i] for i) && peak == max(a[i] for i) && per_warp == 20 && per_team == 12);
  ]=] },
  { "a reduce variable may have no live update", declare = CREW, [=[
    i64 counts[3] = 1;
    league (Crew, 2) reduce(+: counts) { a[league_rank()] = 0; if (false) counts[2] += 1; }
    require(counts[2] == 1);
  ]=] },
  { "uniform stores and dealt loops run as if in one thread", declare = CREW, [=[
    league (Crew, y.size) {
      const i64 r = league_rank();
      y[r] = 0;
      for (k in 0..3) { y[r] += 1; forall (j in x) A[r, j] = y[r] + j; y[r] += A[r, x.size - 1] - x.size; }
      if (y[r] == 0) team_barrier();
      S[r, 0] = 0; team_barrier(); atomic_add(S[r, 0], 1);
    }
    require(all(y[r] == 7 && S[r, 0] == 12 for r in y));
  ]=] },
  { "loads from a uniform place steer dealt loops", declare = CREW, [=[
    league (Crew, y.size) {
      scratch i64 n[1];
      const i64 r = league_rank();
      n[0] = min(abs(ints[r % 9]), x.size);
      if (n[0] > 1) forall (j in 0..n[0]) A[r, j] = 9;
      while (n[0] > 0) { forall (j in x) C[r, j] += 1; n[0] -= 1; }
      forall (k in 0..3) by warps_in_team if (x[k] > 0) B[k, r] = warp_reduce(+, 1);
    }
    require(all(x[k] <= 0 || B[k, 0] == 4 for k in 0..3));
  ]=] },
  { "a flag that one member sets steers the team after a barrier", declare = CREW, [=[
    league (Crew, 2) {
      scratch i64 again[1];
      i64 rounds = 0;
      while (true) {
        if (team_rank() == 0) again[0] = rounds < 3;
        team_barrier();
        if (!again[0]) break;
        rounds++;
        team_barrier();
      }
      longs[league_rank()] = rounds;
    }
    require(longs[1] == 3);
  ]=] },
  { "a bitonic sort in scratch", declare = 'team "Eight" { size = 8 }', [=[
    league (Eight, 1) {
      scratch f64 s[8];
      const i64 t = team_rank();
      s[t] = a[t];
      team_barrier();
      for (i64 k = 2; k <= 8; k *= 2) for (i64 j = k / 2; j > 0; j /= 2) {
        const i64 other = t ^ j;
        if (other > t && (s[t] > s[other]) == ((t & k) == 0)) {
          const f64 held = s[t]; s[t] = s[other]; s[other] = held;
        }
        team_barrier();
      }
      b[t] = s[t];
    }
    require(all(b[i] <= b[i + 1] for i in 0..7) && sum(b[i] - a[i] for i in 0..8) == 0);
  ]=] },
  { "a product through tiles of scratch", declare = 'team "Square" { size = { 4, 4 } }', [=[
    const i64 n = y.size, depth = x.size;
    league (Square, (n + 3) / 4, (n + 3) / 4) {
      scratch f64 left[4, 4], right[4, 4];
      const i64 r = team_rank(0), s = team_rank(1), i = 4 * league_rank(0) + r, j = 4 * league_rank(1) + s;
      f64 total = 0;
      for (k in 0..depth step 4) {
        left[r, s] = i < n && k + s < depth ? A[i, k + s] : 0;
        right[r, s] = j < n && k + r < depth ? B[k + r, j] : 0;
        team_barrier();
        total += sum(left[r, m] * right[m, s] for m);
        team_barrier();
      }
      if (i < n && j < n) S[i, j] = total;
    }
    require(all(S[i, j] == sum(A[i, k] * B[k, j] for k) for i, j in S));
  ]=] },
  { "a histogram in scratch", declare = CREW, [=[
    forall (k in 0..5) longs[k] = 0;
    league (Crew, 3) {
      scratch i32 bins[5];
      forall (k in bins) bins[k] = 0;
      forall (i in ints) by threads_in_league atomic_add(bins[mod(ints[i], 5)], 1);
      forall (k in bins) atomic_add(longs[k], bins[k]);
    }
    require(all(longs[k] == sum(mod(ints[i], 5) == k for i) for k in 0..5));
  ]=] },
  { "a scan carries on from one dealt loop to the next", declare = CREW, [=[
    league (Crew, y.size) {
      const i64 r = league_rank();
      f64 run = 0;
      for (first in 0..x.size step 5) forall (j in first..min(first + 5, x.size)) scan(+: run) {
        run += A[r, j]; C[r, j] = run;
      }
      y[r] = run;
    }
    require(all(C[r, j] == sum(A[r, k] for k in 0..j + 1) for r, j in C) && y[1] == sum(A[1, j] for j));
  ]=] },
  { "tiles inside a league", declare = CREW .. 'tile "Acc" { type = "f64", shape = { 2, 4 } }', [=[
    league (Crew, 2) forall (i, j in S tile Acc) by threads_in_league {
      Acc t = 0;
      for (k in x tile 4) t += A[i, k] @ B[k, j];
      S[i, j] = t;
    }
    league (Crew, P.extent(0)) {
      scratch f64 own[4, 4];
      const i64 e = league_rank();
      own[:, :] = P[e, :, :];
      Q[e, :, :] = own[:, :] @ transpose(own[:, :]);
      Q[e, :, :] += 1;
      forall (i in 0..4 tile 2) by warps_in_team P[e, i, :] += 1;
    }
    require(all(S[i, j] == sum(A[i, k] * B[k, j] for k) for i, j in S));
    require(all(Q[e, i, j] == 1 + sum((P[e, i, k] - 1) * (P[e, j, k] - 1) for k) for e, i, j in Q));
  ]=] },
  { "members may return from a league that ends a kernel or a func", declare = CREW .. [==[
    func "mark" { args = "Vec p", body = [=[
      league (Crew, 5) {
        scratch f64 own[3];
        if (league_rank() >= 3) return;
        forall (k in own) own[k] = k;
        if (team_rank() >= 3) return;
        p[3 * league_rank() + team_rank()] = own[team_rank()];
      } ]=] }
  ]==], [=[
    mark(a);
    require(all(a[i] == i % 3 for i in 0..9));
    league (Crew, 2) { const i64 i = threads_in_league.idx; if (i >= 9) return; b[i] = 1; }
  ]=] },
  { "scans of every kind of number", declare = CREW, [=[
    league (Crew, 1) {
      const auto real = team_scan(1.5), byte = team_scan(u8(200)), wave = team_scan(1i),
        flag = team_scan(team_rank() > 1);
      if (team_rank() == 3) { a[0] = real; a[1] = byte; z[0] = wave; a[2] = flag; }
    }
    require(a[0] == 4.5 && a[1] == 600 && z[0] == 3i && a[2] == 1);
  ]=] },
  { "a barrier after some members return is refused", declare = CREW, refused = "not uniform",
    "league (Crew, 1) { if (team_rank() > 3) return; team_barrier(); }" },
  { "a barrier under a rank is refused", declare = CREW, refused = "not uniform",
    "league (Crew, 1) if (team_rank() < 99) team_barrier();" },
  { "uniformity goes by rule", declare = CREW, refused = "not uniform",
    "league (Crew, 1) if (team_rank() * 0 == 0) team_barrier();" },
  { "a local assigned under a rank is not uniform", declare = CREW, refused = "not uniform",
    "league (Crew, 1) { i64 n = 1; if (team_rank() == 0) n = 1; for (k in 0..n) forall (i in a) a[i] = 0; }" },
  { "a place that is updated atomically is not uniform", declare = CREW, refused = "not uniform",
    "league (Crew, 1) { atomic_add(longs[0], 1); if (longs[0] > 0) team_barrier(); }" },
  { "a team's collective cannot stand in a warp's iteration", declare = CREW, refused = "not uniform",
    "league (Crew, 1) forall (i in a) by warps_in_team a[i] = team_reduce(+, 1);" },
  { "a reduction needs a group within a team", declare = CREW, refused = "within a team",
    "league (Crew, 1) b[0] = sum(a[i] for i by threads_in_league);" },
  { "a warp group needs a warp", declare = 'team "Plain" { size = 8 }', refused = "warp",
    "league (Plain, 1) warp_barrier();" },
  { "a collective needs a league", refused = "inside a league", "forall (i in a) a[i] = team_scan(1);" },
}
