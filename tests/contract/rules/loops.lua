-- Serial code, ranges, reductions, scans and atomics.
return {
  { "reverse visits a range last first", [=[
    i64 n = seven, digits = 0;
    for (k in reverse(1..n)) { digits = digits * 10 + k; n--; }
    require(digits == 654321);
    auto thirds = reverse(-1..seven step 3);
    digits = 0; for (k in thirds) digits = digits * 10 + k + 1; require(digits == 630);
    digits = 0; for (i in 0..2, k in reverse(i..2), j in reverse(reverse(0..1))) digits = digits * 10 + k + 1;
    require(digits == 212);
    for (k in reverse(seven..seven step 3)) require(false);
    digits = 0; for (int k = i32(seven); k > 1; k -= 2) digits = digits * 10 + k; require(digits == 753);
    forall (i in u.axis(0)) { f64 turn = 0; for (j in reverse(u.axis(1))) { u[i, j] = turn; turn++; } }
    require(all(u[i, j] == u.hi(1) - 1 - j for i, j) && argmax(k % 2 for k in reverse(0..seven)) == 1);
    i64 after = 0;
    forall (i in reverse(longs)) scan(+: after) { longs[i] = after; after++; }
    require(all(longs[i] == longs.size - 1 - i for i));
  ]=] },
  { "a load sees the store before it, however their neighbours are grouped", [=[
    forall (e in P.axis(0)) { P[e, 1, :] = 2; f64 t = 0; for (k in 0..4) { t += P[e, 1, k]; P[e, k, 0] = t; } }
    require(all(P[e, 3, 0] == 8 for e));
  ]=] },
  { "a for sees its bound change under any name", [=[
    i64 left = seven + 3, ends[2] = {10, 10};
    require(turns_to_meet(left, left) == 5 && turns_to_meet(ends[0], ends[0]) == 5);
    require(turns_to_meet(ends[1], left) == 10);
    longs[0] = 10;
    require(turns_in(longs, longs) == 5);
    forall (i in longs) { longs[i] = 10; i64 turns = turns_to_meet(longs[i], longs[i]); longs[i] = turns; }
    require(all(longs[i] == 5 for i));
  ]=], declare = [=[
    func "turns_to_meet" { args = "out i64 bound, out i64 same", returns = "i64",
      body = "i64 turns = 0; for (i64 i = 0; i < bound; i++) { same--; turns++; } return turns;" }
    func "turns_in" { args = "const Longs bound, Longs same", returns = "i64",
      body = "i64 turns = 0; for (int i = 1; i <= bound[0]; i++) { same[0]--; turns++; } return turns;" }
  ]=] },
  { "serial code holds C's loops and jumps", [=[
    i64 n = 0, k;
    for (k = 0; k < 10; k++) { if (k % 2) continue; if (k > 6) break; n += k; }
    for (i64 lo = 0, hi = 9; lo < hi; lo++, hi--) n++;
    for (;;) { if (n >= 20) break; n += 2; }
    for (int down = 3; down >= 0; --down) n += down;
    for (f64 t = 0; t < 1; t += 0.25) n++;
    for (u32 bit = 1; bit != 0; bit <<= 1) n++;
    for (u8 round = 250; round != 4; round++) n++;
    while (1) { n--; if (n % 10 == 0) break; }
    require(k == 8 && n == 70);
    if (n == 70) return;
    require(false);
  ]=] },
  { "ranges", [=[
    require(sum(1 for i in 5..5) == 0 && sum(1 for i in 9..seven) == 0 && sum(i for i in -3..seven step 4) == 3);
    require(sum(1 for i, j in u.interior(1)) == (u.extent(0) - 2) * (u.extent(1) - 2));
    require(min(j for j in u.axis(1)) == u.lo(1));
    require(sum(1 for n in 0..3, i, j in A) == 3 * A.size && sum(1 for i, j in A.interior(seven * 3)) == 0);
    require(sum(1 for i in 0..10 step seven) == 2);
    require(sum(1 for i, j in u step 2) == (u.extent(0) + 1) / 2 * ((u.extent(1) + 1) / 2));
    i64 order = 0; for (i in 0..2, j in i..3) order = 10 * order + j; require(order == 1212);
    i32 small = 3; u64 big = 5; u8 tiny = 1;
    require(sum(i - 4 for i in small..big) == -1 && sum(i for i in tiny..small) == 3);
    require(sum(1 for i in a.interior(2)) == a.size - 4 && sum(1 for i in a.axis(0) step 2) == (a.size + 1) / 2);
  ]=] },
  { "a range of one dimension of an interior", [=[
    require(sum(1 for j in u.interior(1).axis(1)) == u.extent(1) - 2);
  ]=] },
  { "a for keeps the bounds that it started with", [=[
    i64 n = 3, turns = 0; for (i in 0..n) { n++; turns++; } require(turns == 3);
    longs[0] = 4; for (i in 0..longs[0]) longs[0] += 1; require(longs[0] == 8);
    longs[0] = 4; forall (i in 1..longs[0]) longs[i] = i; require(longs[3] == 3);
  ]=] },
  { "a whole solver is one kernel", [=[
    forall (i in a) { b[i] = 1; a[i] = 0; }
    i64 rounds = 0;
    while (max(abs(b[i] - 4 * a[i]) for i) > 0.01 && rounds < 100) {
      forall (i in a) c[i] = (b[i] - 4 * a[i]) / 8;
      forall (i in a) a[i] += c[i];
      if (sum(a[i] for i) < 0) break;
      rounds++;
    }
    require(rounds == 7);
  ]=] },
  { "loops whose iterations do not conflict are accepted", [=[
    const i64 n = a.size;
    forall (i in 0..n / 2) { const f64 t = a[i]; a[i] = a[n - 1 - i]; a[n - 1 - i] = t; }
    forall (i in 1..n - 1 step 2) a[i] = a[i - 1] + a[i + 1];
    forall (i in 0..n / 2) a[2 * i] = a[2 * i + 1];
    forall (i in 0..n / 2) a[i] += a[i + n / 2];
    forall (i in 1..n) a[i] -= a[0];
    forall (i in a) if (i == 3) b[0] = a[i];
    forall (i, j in S) if (i < j) S[i, j] = S[j, i];
    forall (i in y) for (j in 0..i) S[j, i] = S[i, j];
    forall (i, j in u.interior(1)) if ((i + j) % 2 == 0) u[i, j] = u[i - 1, j] + u[i, j + 1];
    forall (i in 0..1) a[i] = a[i + 1];
    forall (i in 0..3, j in 0..3) a[3 * i + j] = i;
    for (k in 0..y.size) forall (i in k + 1..y.size, j in k + 1..y.size) S[i, j] = fmod(S[i, j] - S[i, k] * S[k, j], 5);
    require(a[8] == 2);
  ]=] },
  { "a loop updates one array across the rows of another", [=[
    forall (i, j in A) L[i, j] = A[i, j];
    forall (i, j in A) { C[i, j] = i; L[i, j] += 1; }
    require(all(L[i, j] == A[i, j] + 1 for i, j));
  ]=] },
  { "rows that run in step keep their own neighbours", [=[
    forall (i in 1..y.size) y[i] = sum(A[i - 1, j] for j in x);
    for (i in 1..y.size) { f64 s = 0; for (j in x) s += A[i - 1, j]; require(y[i] == s); }
  ]=] },
  { "one iteration may store to a fixed place", [=[
    forall (i in a) a[i] = i;
    forall (i in a) if (a[i] == 5) b[seven] = 1;
    forall (i in a) if (a[i] < 0) b[seven + 100000] = 1;
    require(b[7] == 1);
  ]=] },
  { "a subscript that an iteration assigns", [=[
    forall (j in x) { i64 r = 0; if (j > 99) r = 1; A[r, j] = 9; }
    require(A[0, 2] == 9);
  ]=] },
  { "iterations may fill their own elements of an outer fixed array", [=[
    f64 totals[4], m[4, 4];
    forall (k in 0..4) totals[k] = sum(P[e, k, 0] for e);
    forall (i, j in m) m[i, j] = P[0, i, j] + totals[j];
    require(sum(totals[k] for k) == sum(P[e, k, 0] for e, k) && m[1, 2] == P[0, 1, 2] + totals[2]);
  ]=] },
  { "a forall that reads its neighbour is refused", refused = "a%[i %- 1%]",
    "forall (i in 1..a.size) a[i] = a[i - 1];" },
  { "a forall that assigns an outer scalar is refused", refused = "conflict", "f64 s = 0; forall (i in a) s += a[i];" },
  { "a forall that adds into one element is refused", refused = "conflict", "forall (i, j in A) y[i] += A[i, j];" },
  { "the bounds of a forall are free of its indices", refused = "own index",
    "forall (i in y, j in 0..i) S[i, j] = 0;" },
  { "reduction expressions stand anywhere", [=[
    forall (i in a) a[i] = i % 5;
    forall (i in 0..i64(max(a[k] for k))) b[i] = sum(a[k] for k in 0..i) / max(1, sum(1 for k in 0..i));
    a[argmax(a[k] for k)] = -1;
    require(b[3] == 1 && a[4] == -1);
    require(max(sum(A[i, j] for j) for i in A.axis(0)) >= min(sum(A[i, j] for j) for i in y));
    require(sum(sum(1 for j in 0..i) for i in 0..5) == 10 && sum(i * j for i in 0..3, j in 0..i) == 2);
    require(sum(A[i, j] * x[j] * y[i] for i, j) == sum(y[i] * A[i, j] * x[j] for i in y, j));
    require(sum(a[i] > 2 for i) == sum(a[i] > 2 ? 1 : 0 for i));
    require(any(a[i] < 0 for i) && !all(flags[i] && false for i in flags));
  ]=] },
  { "an index takes its range from a nested reduction or a func's argument", declare = [==[
    func "square" { args = "f64 p", returns = "f64", body = "return p * p;" }
  ]==], [=[
    require(max(sum(abs(A[i, j]) for j) for i) == max(sum(abs(A[i, j]) for j in x) for i in y));
    require(sum(square(a[i]) for i) == sum(a[i] * a[i] for i in a) && sum(S[i, i] for i) == sum(S[i, i] for i in y));
    require(sum(u[i, j] for i, j) == sum(u[i, j] for i, j in u) && sum(a[i] * b[abs(ints[i])] * i for i) < inf);
    require(sum(i > 0 ? a[i] - a[i - 1] : 0 for i) == a[a.size - 1] - a[0]);
  ]=] },
  { "integer sums accumulate in 64 bits", [=[
    forall (i in ints) { ints[i] = 2000000000; bytes[i] = 255; flags[i] = true; }
    require(sum(ints[i] for i) == 2000000000 * ints.size && sum(bytes[i] for i) == 255 * ints.size);
    require(sum(flags[i] for i) == ints.size && product(bytes[i] for i in 0..5) == 1078203909375);
    require(sum(bytes[i] for i) - 1000000 < 0);
  ]=] },
  { "an empty reduction gives its identity", [=[
    const i64 none = seven - 7;
    require(sum(a[i] for i in 0..none) == 0 && product(a[i] for i in 0..none) == 1);
    require(min(f[i] for i in 0..none) == inf);
    require(max(a[i] for i in 0..none) == -inf && !any(true for i in 0..none) && all(false for i in 0..none));
    require(min(ints[i] for i in 0..none) == 2147483647 && max(bytes[i] for i in 0..none) == 0);
    require(argmin(a[i] for i in 3..3) == 3 && argmax(a[i] for i in 5..none) == 0 && argmin(1.0 for i in 0..1000) == 0);
    require(argmax(-inf for i in 2..seven) == 2 && argmin(inf for i in 2..seven step 2) == 2);
    require(argmax(flags[i] && false for i in flags) == 0);
  ]=] },
  { "a reduce clause takes every operator, and joins the earlier value", [=[
    forall (i in longs) longs[i] = i % 8;
    i64 total = 100, factor = 3, least = -1, most = 2, both = 7, either = 64, odd = 1, count = 0;
    bool every = true, some = false;
    forall (i in 1..8) reduce(+: total, *: factor, min: least, max: most, &: both, |: either, ^: odd, &&: every,
      ||: some, +: count) {
      total -= longs[i]; factor *= longs[i]; least = min(least, longs[i]);
      most = max(longs[i], most); both &= longs[i] | 4;
      either |= longs[i]; odd ^= longs[i]; every = every && longs[i] > 0; some = some || longs[i] == 7; count++;
    }
    require(total == 72 && factor == 15120 && least == -1 && most == 7 && both == 4 && either == 71 && odd == 1);
    require(every && some && count == 7);
  ]=] },
  { "a reduce variable may be updated in many places", declare = [==[
    func "twice" { args = "f64 p", returns = "f64", body = "return 2 * p;" }
  ]==], [=[
    f64 s = 0, t = 0; i32 all_small = 1, narrow = 0; f32 single = 0;
    forall (i in y) reduce(+: s, +: t, &&: all_small) reduce(+: narrow, single) {
      if (y[i] > 100) continue;
      for (j in x) s += A[i, j];
      forall (j in x) reduce(+: t) t = t + A[i, j] + 1;
      s = twice(y[i]) + s; s += sum(A[i, j] for j); t = fma(y[i], 0, t);
      all_small = all_small && y[i] < 6; narrow += i; single += y[i];
    }
    require(s == 2 * sum(A[i, j] for i, j) + 2 * single && t == sum(A[i, j] + 1 for i, j) && all_small == 1);
    require(narrow == y.size * (y.size - 1) / 2);
  ]=] },
  { "records and fixed arrays reduce", declare = [==[
    record "Moments" [=[ f64 mass, centre[2]; i64 count; ]=]
    record "Best" [=[ f64 value; i64 at; ]=]
    func "better" { args = "Best p, Best q", returns = "Best", body = [=[
      if (q.value > p.value || q.value == p.value && q.at < p.at) return q;
      return p; ]=] }
    reducer "best" { type = "Best", identity = "Best(-inf, -1)", join = "better" }
    func "larger" { args = "f64 p, f64 q", returns = "f64", body = "return abs(p) > abs(q) ? abs(p) : abs(q);" }
    reducer "largest" { type = "f64", identity = "0", join = "larger" }
  ]==], [=[
    Moments m; Best top = Best(-inf, -1); i64 bins[10] = 0; f64 peaks[2, 2] = -inf, sizes[2] = 0;
    forall (i in a) reduce(+: m, best: top, +: bins, max: peaks, largest: sizes) {
      m.mass += a[i]; m.centre[i % 2] += 1; m.count++; top = better(top, Best(a[i], i)); bins[i64(a[i]) + 4]++;
      for (r in 0..2) peaks[r, i % 2] = max(peaks[r, i % 2], a[i] + r);
      sizes[i % 2] = larger(sizes[i % 2], a[i]);
    }
    require(m.mass == sum(a[i] for i) && m.count == a.size);
    require(m.centre[1] == a.size / 2 && top.at == argmax(a[i] for i));
    require(sum(bins[k] for k) == a.size && max(peaks[1, 0], peaks[1, 1]) == top.value + 1);
    require(max(sizes[0], sizes[1]) == max(abs(a[i]) for i));
  ]=] },
  { "a reduce variable cannot be read", refused = "own update",
    "f64 s = 0; forall (i in a) reduce(+: s) { s += a[i]; b[i] = s; }" },
  { "a scan reads what the serial loop would", [=[
    f64 s = 10, peak = -inf; i64 n = 0, rest = 0;
    forall (i in a) scan(+: s, max: peak) { b[i] = s; s += a[i]; peak = max(peak, a[i]); c[i] = s + peak; s += 1; }
    require(all(b[i] == 10 + i + sum(a[k] for k in 0..i) for i in a) && c[2] == b[3] - 1 + max(a[k] for k in 0..3));
    forall (i in a) scan(+: n, +: rest) if (a[i] < 0) { longs[n] = i; n += 1; } else { marks[rest] = i; rest++; }
    require(n + rest == a.size && all(a[longs[k]] < 0 for k in 0..n) && all(marks[k - 1] < marks[k] for k in 1..rest));
    f64 run = 0; forall (i in a) scan(+: run) { const f64 own = a[i]; a[i] = run; run += own; } require(a[0] == 0);
    run = 0; forall (i in 2..a.size step 3) scan(+: run) { run += b[i]; b[i] = run; }
  ]=] },
  { "a scan with an inner loop, a continue and a test of its variable", [=[
    i64 n = 0;
    forall (i in ints) scan(+: n) {
      if (ints[i] <= 0) continue;
      for (k in 0..ints[i]) { if (n < longs.size) longs[n] = i; n++; }
    }
    require(n == sum(max(ints[i], 0) for i) && all(ints[longs[k]] > 0 for k in 0..min(n, longs.size)));
  ]=] },
  { "a scan cannot join what depends on its variable", refused = "scan",
    "f64 s = 1; forall (i in a) scan(+: s) if (s < 5) s += a[i];" },
  { "atomics return the old value", [=[
    forall (i in longs) { longs[i] = 0; ints[i] = 0; f[i] = 0; }
    forall (i in marks) {
      marks[atomic_add(longs[0], 1)] = 1; atomic_max(ints[1], i32(i));
      atomic_min(f[0], -f32(i)); atomic_or(longs[1], 1 << i % 4);
    }
    require(sum(marks[i] for i) == marks.size && ints[1] == marks.size - 1 && f[0] == 1 - marks.size && longs[1] == 15);
    i64 winners = 0; forall (i in marks) reduce(+: winners) if (atomic_cas(longs[2], 0, 5) == 0) winners++;
    require(winners == 1 && atomic_exchange(longs[2], 6) == 5 && atomic_and(longs[2], 3) == 6 && longs[2] == 2);
    forall (i in marks) {
      i64 seen = atomic_add(longs[3], 0);
      while (true) { const i64 old = atomic_cas(longs[3], seen, seen + 2); if (old == seen) break; seen = old; }
    }
    require(longs[3] == 2 * marks.size);
  ]=] },
  { "atomics on narrow integers, flags and parts of complex numbers", [=[
    bytes[0] = 0; bytes[1] = 9; bytes[2] = 0; z[0] = 0; z[1] = 0; flags[0] = false; a[0] = 1;
    forall (i in 0..300) {
      atomic_add(bytes[0], 1); atomic_max(bytes[2], u8(i % 200));
      atomic_add(z[0], 1 + 2i); atomic_add(z[1].im, 1); atomic_or(flags[0], i == 5);
    }
    require(bytes[0] == 44 && bytes[1] == 9 && bytes[2] == 199 && z[0] == 300 + 600i && z[1] == 300i && flags[0]);
    require(atomic_cas(a[0], 1, 2.5) == 1 && atomic_exchange(a[0], 3) == 2.5);
  ]=] },
  { "a check that stays inside a stepped loop", [=[
    for (r in 1..y.size + 2 step 2) for (s in r..r + 6 step 3) if (s < y.size) {
      y[0] = 1;
      forall (j in x) A[s, j] = 9;
      require(s >= r);
    }
    require(A[1, 2] == 9 && A[0, 2] < 9);
  ]=] },
  { "a conditional access is never held against a call", [=[
    const i64 n = a.size;
    forall (i in a) b[i] = (i > 0 ? a[i - 1] : 0) + (i + 1 < n && a[i + 1] > 0) + (i == 0 || a[i - 1] > 0);
    forall (i in 0..n + 5) { if (i >= n) continue; c[i] = 1; }
    for (i in 0..n + 5) { if (i == n) break; c[i] += 1; }
    forall (i in a) for (k in 0..seven - 7) b[i + n] = 0;
    for (i64 i = 0; i < n + 5 && c[min(i, n - 1)] < 0; i++) b[i + n] = 0;
    if (seven < 0) forall (i in 0..n + 1) b[i] = 0;
    require(!any(i < n && c[i] != 2 for i in 0..n + 5));
    if (seven > 0) return;
    a[n] = 1;
  ]=] },
}
