-- Worker groups: who gets which index, nesting, and reductions and scans over a group.
array "Longs" { type = "i64", rank = 1 }
array "Grid" { type = "i64", rank = 2 }
array "Vec" { type = "f64", rank = 1 }

team "Crew" { size = 12, warp = 4 }
team "Pair" { size = 64, warp = 32 }
team "Sheet" { size = { 2, 13 } }

-- Each dealing has a row of `owner` and of `visits`. Atomics count every member that runs an iteration.
local groups = {
  "teams_in_league", "warps_in_league", "threads_in_league", "warps_in_team", "threads_in_team", "threads_in_warp",
  "this_thread", "workers(team_rank() / 6, 2)",
}
for _, order in ipairs { "free", "strided", "contiguous" } do
  local loops = {}
  for row, group in ipairs(groups) do
    loops[row] = ([[
      forall (i in owner.axis(1)) by %s {
        atomic_add(visits[%d, i], 1);
        atomic_max(owner[%d, i], %s.idx);
      }]]):format(order == "free" and group or group .. "." .. order, row - 1, row - 1, group)
  end
  kernel("deal_" .. order) {
    args = "Grid owner, Grid visits",
    body = ("league (Crew, 3) {\n%s\n}"):format(table.concat(loops, "\n")),
  }
end

for name, group in pairs {
  strided = "threads_in_team.strided",
  contiguous = "threads_in_team.contiguous",
  linear = "threads_in_team.linear.contiguous",
  explicit = "workers({team_rank(0), team_rank(1)}, {2, 13}).strided",
} do
  kernel("deal_sheet_" .. name) {
    args = "Grid owner",
    body = ("league (Sheet, 1) forall (i, j in owner) by %s owner[i, j] += 1 + team_rank();"):format(group),
  }
end

kernel "group_facts" {
  args = "Grid r",
  body = [=[
    league (Pair, 2) {
      const i64 me = threads_in_league.idx;
      r[me, 0] = warps_in_league.idx;
      r[me, 1] = 1000 * teams_in_league.idx + 100 * warps_in_team.idx + threads_in_warp.idx;
      r[me, 2] = threads_in_team.idx(0) + this_thread.idx;
      r[me, 3] = teams_in_league.size + warps_in_league.size + threads_in_league.size + warps_in_team.size
               + threads_in_team.size(0) + threads_in_warp.size + this_thread.size;
    }
  ]=],
}

kernel "deal_steps" {
  args = "Grid seen, out i64 count",
  body = [=[
    count = 0;
    league (Crew, 1) reduce(+: count)
      forall (i in 2..15 step 4, j in 0..12 step 3) by threads_in_team.strided {
        seen[i, j] += 1 + team_rank();
        count += 1;
      }
  ]=],
}

kernel "three_levels" {
  args = "Grid sums, Longs totals, i64 depth",
  body = [=[
    league (Crew, 2)
      forall (i in totals) by teams_in_league {
        forall (j in sums.axis(1)) by warps_in_team
          sums[i, j] += sum(i + j + k for k in 0..depth + j by threads_in_warp);
        i64 total = 5;
        forall (j in sums.axis(1)) by warps_in_team reduce(+: total) total += sums[i, j];
        totals[i] += total;
      }
  ]=],
}

kernel "scans_in_groups" {
  args = "Grid by_warp, Grid by_team, i64 end",
  body = [=[
    league (Crew, by_team.extent(0)) {
      i64 s = 0, t = 100;
      forall (i in 4..end) by threads_in_warp scan(+: s) { by_warp[warps_in_league.idx, i] = s; s += i; }
      forall (i in 4..end) scan(+: t) { t += i; by_team[league_rank(), i] = t; }
      by_warp[warps_in_league.idx, 0] = s;
      by_team[league_rank(), 0] = t;
    }
  ]=],
}

kernel "results_reach_all_members" {
  args = "Grid r, const Longs x",
  body = [=[
    league (Crew, 1) {
      const i64 m = team_rank();
      i64 peak = -100;
      forall (i in x) reduce(max: peak) peak = max(peak, x[i]);
      r[m, 0] = peak;
      r[m, 1] = argmin(x[i] for i in x by threads_in_team);
      r[m, 2] = sum(x[i] for i in 0..m);
      r[m, 3] = any(x[i] == 50 + warps_in_team.idx for i in x by threads_in_warp);
      i64 own = 0;
      if (m % 2 == 0) forall (i in 0..m) by this_thread reduce(+: own) own += 1;
      r[m, 4] = own;
    }
  ]=],
}

team "Rows" { size = 128, warp = 8 }

kernel "sparse_product" {
  args = "Vec y, const Longs start, const Longs col, const Vec x",
  body = [=[
    league (Rows)
      forall (r in y) by warps_in_league
        y[r] += sum(x[col[k]] for k in start[r]..start[r + 1] by threads_in_warp);
  ]=],
}
