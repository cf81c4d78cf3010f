-- Features that meet: local arrays with teams and reductions, funcs in joins, and ranges that are data.
local CREW = 'team "Crew" { size = 8, warp = 4 }'
local HUGE = "forall (i in longs) longs[i] = 9223372036854775807;\n"

return {
  { "a member's local arrays keep their bounds across a barrier", declare = CREW, [=[
    league (Crew, 3) {
      i64 any_size[1..seven] = team_rank(), fixed[5..8] = 1;
      team_barrier();
      fixed[5 + team_rank() % 3] += 1;
      longs[league_rank()] = team_reduce(+, sum(any_size[k] for k) + sum(fixed[k] for k));
    }
    require(longs[2] == 28 * 6 + 8 * 4);
  ]=] },
  { "a league's sums into a local array do not show their order", declare = CREW, [=[
    f64 sums[1..seven] = 1; f32 ones[seven] = 16777216;
    league (Crew, 50) reduce(+: sums, +: ones) {
      sums[2] += team_rank() > 0 ? 1 : league_rank() % 2 == 0 ? 1e20 : -1e20;
      sums[3] += inf;
      ones[1] += 1;
    }
    require(sums[1] == 1 && sums[2] == 351 && sums[3] == inf && ones[1] == 16777616);
  ]=] },
  { "a league joins into a local array with any operator", declare = CREW, [=[
    f64 powers[seven] = 1; bool seen[seven];
    league (Crew, 2) reduce(*: powers, ||: seen) {
      powers[team_rank() % 2] *= 2;
      seen[1] = seen[1] || team_rank() == 3;
    }
    require(powers[1] == 256 && powers[2] == 1 && seen[1] && !seen[0]);
  ]=] },
  { "sums into large f32 arrays go on growing", [=[
    f32 shared[seven];
    forall (i in 0..seven * 100) reduce(+: shared) shared[i % 2] += i < 2 ? 16777216 : 1;
    require(shared[0] > 16777216 + 346);
    forall (j in 0..2) {
      f32 own[100];
      forall (i in 0..seven * 143) reduce(+: own) own[j] += i < 1 ? 16777216 : 1;
      f[j] = own[j];
    }
    require(f[1] == 16777216 + 1000);
    f32 bins[100], total = 0;
    forall (j in 6..seven) reduce(+: bins, +: total)
      for (k in 0..seven * 200) {
        if (k > 1000) break;
        bins[j] += k < 1 ? 16777216 : 1;
        total += k < 1 ? 16777216 : 1;
      }
    require(bins[6] == 16777216 + 1000 && total == bins[6]);
  ]=] },
  { "a reducer's join may require and print", declare = [==[
    func "larger" { args = "i64 p, i64 q", returns = "i64", body = [=[
      if (p < 0) print("negative", p);
      require(p >= 0 && q >= 0);
      return max(p, q);
    ]=] }
    reducer "largest" { type = "i64", identity = "0", join = "larger" }
  ]==], [=[
    i64 most = 0;
    forall (i in longs) reduce(largest: most) most = larger(most, i + abs(longs[i]) / 9);
    require(most == longs.size - 1);
  ]=] },
  { "a loop with no iterations declares no local array", [=[
    forall (i in 7..seven) { f64 w[seven - 9] = 1; a[i] = w[i]; }
  ]=] },
  { "lanes call an extern func", declare = [[
    func "pick" { args = "i64 k, f64 x", returns = "i32", extern = "fuzz_pick", include = "externs.h" }
  ]], [=[
    forall (i in a) b[i] = a[i] != 2 ? sqrt(sqrt(pick(i, a[i]))) + pick(seven + 1, 2) : -1;
    require(all(b[i] == (a[i] == 2 ? -1 : sqrt(sqrt(a[i] > 1 ? i % 7 : 3)) + 1) for i));
  ]=] },
  { "a reversed range may reach both limits", [=[
    const i64 most = (1 << 62) + seven - 7;
    i64 seen = 0;
    for (k in reverse(-most..most step most)) seen = 10 * seen + 2 + (k >> 62);
    for (k in reverse(-most..most)) { longs[0] = k; break; }
    require(seen == 21 && longs[0] == most - 1);
  ]=] },
  { "a row is swapped with the column of another matrix", [=[
    const f64 corner = P[seven, 3, 1];
    swap(P[0, 1, :], P[seven, :, 1]);
    require(P[0, 1, 3] == corner);
  ]=] },
  { "a row is not swapped with a column", fails = "HD_ERR_OVERLAP", [=[
    swap(S[0, :], S[:, 1]);
    require(false);
  ]=] },
  { "a loaded bound is held to the limit", fails = "HD_ERR_ARGUMENT", HUGE .. [=[
    forall (i in longs) for (k in longs[i] - 5..longs[i] step 3) a[i] += 1;
    a[longs[0]] = 1; // another failure, if the call gets here
  ]=] },
  { "a loaded step is held to the limit", fails = "HD_ERR_ARGUMENT", HUGE .. [=[
    forall (i in longs) a[i] = sum(1 for k in 5..seven step longs[i]);
    a[longs[0]] = 1;
  ]=] },
  { "what Lua computes from a wrapped hexadecimal number is not taken for negative", "require(DERIVED > 0);",
    declare = "local derived = 0xF0F0F0F012345678 ~ 5", with = "DERIVED = derived", refused = "cannot tell" },
}
