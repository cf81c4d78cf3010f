-- Local arrays, sections and swap.
local THOMAS = [==[
  func "running_sum" { args = "f64 to[*], const Vec from", body = [=[
    f64 total = 0;
    for (k in from) { total += from[k]; to[k] = total; }
  ]=] }
]==]

return {
  { "fixed arrays start as zeros each time, with any bounds", [=[
    forall (i in longs) {
      i64 marks_seen[40], w[-1..2] = {1, 2}; cf64 q[2..4] = 1i;
      marks_seen[i % 40] += 1;
      for (k in w) w[k] += k;
      longs[i] = sum(marks_seen[k] for k) + 10 * w[-1] + 100 * w[0] + 1000 * w[1] + i64(q[3].im) * w.lo(0);
    }
    require(all(longs[i] == 1200 for i));
    for (turn in 0..2) { f64 m[1..3, 2]; require(m[2, 1] == 0 && m.size == 4 && m.hi(0) == 3); m[2, 1] = seven; }
  ]=] },
  { "scratch starts as zeros each time, with any bounds", declare = 'team "Crew" { size = 8 }', [=[
    league (Crew, 3) {
      scratch i64 once, counts[-2..3];
      atomic_add(once, 1);
      atomic_add(counts[team_rank() % 4 - 2], 1);
      for (turn in 0..2) {
        scratch i64 again[2];
        atomic_add(again[turn], 1);
        team_barrier();
        if (team_rank() == 7) longs[3 * turn + league_rank()] = once + 10 * (counts[-2] + counts[2]) + 100 * again[0];
      }
    }
    require(all(longs[i] == (i < 3 ? 828 : 28) for i in 0..6));
  ]=] },
  { "parallel statements share the local arrays of serial code", declare = 'team "Crew" { size = 8 }', [=[
    i64 few[3], counts[-1..seven], total = 0;
    league (Crew, 3) few[league_rank()] = team_reduce(+, 1) + league_rank();
    forall (i in 0..70) atomic_add(counts[i % seven], few[2]);
    require(counts[-1] == 0 && counts[6] == 100 && atomic_add(few[0], 1) == 8 && few[0] == 9);
    forall (i in counts) scan(+: total) { total += counts[i]; counts[i] = total; }
    require(counts[6] == 700);
  ]=] },
  { "each iteration has its own local arrays of any size", declare = THOMAS .. [==[
    record "Flux" [=[ f64 up; i32 tags[2]; ]=] team "Crew" { size = 8 }
  ]==], [=[
    forall (j in u.axis(1)) {
      f64 column[u.axis(0)] = 1, sums[column], none[seven..3];
      running_sum(sums, column);
      for (k in reverse(sums)) u[k, j] = sums[k] + none.size;
    }
    require(all(u[i, j] == i - u.lo(0) + 1 for i, j));
    forall (i in longs) {
      Flux flux[-1..seven, 2]; i64 counts[seven];
      flux[i % seven, 1].tags[1] = 5;
      forall (k in 0..70) reduce(+: counts) counts[k % seven] += 1;
      if (i % 2 == 0) { i64 copy[seven] = counts; counts[0] += copy[6]; }
      longs[i] = sum(flux[k, 1].tags[1] + i64(flux[k, 0].up) for k) + counts[0];
    }
    require(all(longs[i] == (i % 2 ? 15 : 25) for i));
    forall (i in 0..2) if (seven < 0) { f64 never[-seven]; a[i] = never[0]; }
    league (Crew, 2) {
      i64 own[seven];
      own[team_rank() % seven] = team_rank();
      const i64 total = team_reduce(+, sum(own[k] for k));
      marks[league_rank()] = total;
    }
    require(marks[1] == 28);
  ]=] },
  { "local arrays of serial code follow their blocks", declare = [==[
    func "tail_sum" { args = "const Vec x, i64 n", returns = "f64", body = [=[
      f64 t[n];
      forall (k in t) t[k] = x[k];
      if (n == 2) return -1;
      return sum(t[k] for k);
    ]=] }
  ]==], [=[
    forall (i in a) a[i] = 1;
    f64 total = 0, outer[seven] = 2;
    for (n in 0..seven) { f64 t[n..2 * n] = outer[n]; total += tail_sum(a, n) + sum(t[k] for k); if (n == 5) break; }
    require(total == 42);
    cf64 w[z] = z;
    for (t in 0..3) { forall (i in z) w[i] = z[i] * 1i; swap(z, w); }
    require(all(w[i] * 1i == z[i] for i));
    f64 like[L] = L;
    require(like.flat[1] == L[1, 0]);
  ]=] },
  { "a section is an array with its own bounds", declare = THOMAS, [=[
    forall (i in u.axis(0)) { auto row = u[i, :]; for (j in row) row[j] = j + row.lo(0); }
    require(all(u[i, j] == j + u.lo(1) for i, j));
    forall (i, j in u) u[i, j] = 1;
    forall (j in u.axis(1)) running_sum(v[:, j], u[:, j]);
    require(all(v[i, j] == i - v.lo(0) + 1 for i, j) && sum(u[u.lo(0), :][j] for j) == u.extent(1));
    forall (e in P.axis(0)) { P[e, 1, :] = 2; running_sum(Q[e, :, 0], P[e, 1, :]); }
    require(sum(k for k in P[0, 0, :]) == 6 && Q[0, 3, 0] == 8);
    i64 top = 0; auto first = A[top, :]; top++; first[0] = 99; require(A[0, 0] == 99);
  ]=] },
  { "swap exchanges arguments, sections and fixed arrays", [=[
    forall (i, j in A) { A[i, j] = i; L[i, j] = j; }
    swap(A, L); swap(A, A);
    require(all(A[i, j] == j && L[i, j] == i for i, j));
    swap(L[0, :], L[1, :]); swap(L[0, :], L[0, :]);
    require(all(L[0, j] == 1 && L[1, j] == 0 for j));
    f64 p[2] = {1, 2}, q[2]; swap(p, q); require(p[1] == 0 && q[1] == 2);
  ]=] },
}
