-- Tiles and spans.
local TILES = [[
  tile "Four" { type = "f64", shape = { 4 } } tile "Square" { type = "f64", shape = { 4, 4 } }
  tile "Wide" { type = "f64", shape = { 2, 4 }, layout = "left" } tile "Places" { type = "i32", shape = { 4 } }
]]

return {
  { "spans have a begin and a size, and can be shifted", [=[
    i64 covered = 0;
    forall (i in 1..a.size - 1 tile 8) reduce(+: covered) { b[i] = a[i - 1] + a[1 + i] + i.begin; covered += i.size; }
    require(covered == a.size - 2 && all(b[i] == a[i - 1] + a[i + 1] + (i - 1) / 8 * 8 + 1 for i in a.interior(1)));
    auto s = span(2, seven - 4, 4); c[s + 1] = 9; c[span(0, 0, 4)] = 1;
    require(s.begin == 2 && s.size == 3 && sum(c[s + 1]) == 27);
  ]=] },
  { "widths for ranges of their own", declare = TILES, [=[
    forall (i in 0..y.size, j in 0..x.size tile Wide) { Wide t = A[i, j]; C[i, j] = 2 * t; }
    forall (i in y tile 2, j in x tile 4) { Wide t = A[i, j]; L[i, j] = t; }
    forall (e, i, j in P tile Wide) Q[e, i, j] = P[e, i, j];
    forall (i, j in u.interior(1) tile 4) v[i, j] = u[i - 1, j] + u[i, j + 1];
    forall (i in y, j in x tile Four) A[i, j] += x[j] * y[i];
    require(all(C[i, j] == 2 * L[i, j] && A[i, j] == L[i, j] + x[j] * y[i] for i, j) && Q[1, 3, 3] == P[1, 3, 3]);
  ]=] },
  { "a declared tile has every lane active", declare = TILES, [=[
    forall (i in a) a[i] = -1 - i;
    auto part = a[span(0, 3, 4)]; Four full = part; Four ones = 1;
    require(max(part) == -1 && max(full) == 0 && full[3] == 0);
    require(sum(part + 1) == -3 && sum(full + 1) == -2 && min(-part) == 1);
    ones = part; require(ones[2] == -3 && ones[3] == 1);
    ones += part * 2; require(ones[0] == -3 && ones[3] == 1 && dot(ones, part) == 42);
    part = ones; b[span(0, 4, 4)] = 7; b[span(0, 4, 4)] = part; require(b[2] == -9 && b[3] == 7);
  ]=] },
  { "an assignment reads its right side whole", declare = TILES, [=[
    forall (i in a) a[i] = i;
    auto s = span(0, 4, 4); a[s + 1] = a[s]; require(a[4] == 3 && a[2] == 1);
    Square t; for (i in 0..4, j in 0..4) t[i, j] = 1 + 4 * i + j;
    t = transpose(t); require(t[0, 1] == 5); t = t @ t;
    require(t[0, 0] == 90); t -= t[0, 0]; require(t[0, 0] == 0 && t[3, 3] == 510);
    Four w = a[s]; w = t @ w; w /= w[0]; require(w[0] == 1);
    forall (e in P.axis(0)) { Q[e, :, :] = P[e, :, :]; P[e, :, :] = transpose(P[e, :, :]); }
    require(P[2, 0, 3] == Q[2, 3, 0]);
  ]=] },
  { "operations work lane by lane", declare = TILES
    .. [[func "cube" { args = "f64 p", returns = "f64", body = "return p * p * p;" }]], [=[
    forall (i in a tile 4) {
      auto positive = a[i] > 0 && !(b[i] == 2);
      c[i] = positive ? sqrt(a[i] * a[i]) : max(cube(b[i]), 1) + clamp(-a[i], 0, 2);
      longs[i] = i64(a[i]) % 3 + (ints[i] << 1 & 6);
      flags[i] = positive; f[i] = f32(a[i]) * 0.5; z[i] = cf64(a[i], b[i]) * 1i;
    }
    require(all(c[i] == (flags[i] ? a[i] : max(cube(b[i]), 1) + clamp(-a[i], 0, 2)) && z[i].im == 2 * f[i] for i));
  ]=] },
  { "products of matrices and vectors", declare = TILES, [=[
    forall (e in P.axis(0)) {
      Square m = P[e, :, :]; Four w = P[e, 0, :], column = P[e, :, 1];
      Q[e, 0, :] = m @ w; Q[e, 1, :] = w @ m; Q[e, 2, :] = sum(m, 0); Q[e, 3, :] = sum(outer(w, column), 1);
      a[e] = w @ m @ column + 2 * w @ w; b[e] = dot(w, m @ column) + 2 * dot(w, w); c[e] = sum(-m @ m * 2 + 1);
    }
    require(all(Q[e, 0, i] == sum(P[e, i, k] * P[e, 0, k] for k) && Q[e, 1, i] == sum(P[e, 0, k] * P[e, k, i] for k)
      for e in a, i in 0..4));
    require(all(Q[e, 2, i] == sum(P[e, k, i] for k) && Q[e, 3, i] == P[e, 0, i] * sum(P[e, k, 1] for k) for e in a,
      i in 0..4));
    require(all(a[e] == b[e] && c[e] == 16 - 2 * sum(P[e, i, k] * P[e, k, j] for i, j, k) for e in a));
  ]=] },
  { "a product contracts over the indices that are active in both", declare = TILES, [=[
    forall (i, j in A) A[i, j] = j < 2 ? 1 : nan;
    Wide t = A[span(0, 2, 2), span(0, 2, 4)]; Square ones = 1;
    auto m = A[span(0, 1, 2), span(0, 3, 4)] @ P[0, span(0, 2, 4), :];
    require(sum(t @ ones) == 16 && sum(m) == sum(P[0, k, j] for k in 0..2, j) && max(m * 0 - 1) == -1);
    forall (i, j in A) A[i, j] = 0;
  ]=] },
  { "a tile of integers gathers and scatters", declare = TILES, [=[
    forall (i in ints) ints[i] = i32(ints.size - 1 - i);
    forall (i in a tile 4) { b[i] = a[ints[i]]; c[ints[i]] = a[i]; }
    Places at; for (k in 0..4) at[k] = i32(2 * k);
    require(all(b[i] == c[i] for i) && sum(a[at + 1]) == a[1] + a[3] + a[5] + a[7]);
    require(sum(P[0, 1, at / 2]) == sum(P[0, 1, :]));
    a[at] = 0; a[at] += 2; require(a[6] == 2);
  ]=] },
  { "an atomic works lane by lane", [=[
    forall (i in b) b[i] = 0;
    forall (i in a tile 4) { atomic_add(b[ints[i] & 1], a[i]); atomic_max(b[span(2, 3, 4)], 1); }
    require(b[1] == sum(a[i] * (ints[i] & 1) for i) && b[4] == 1 && b[5] == 0);
  ]=] },
  { "a tile or a table serves as a const fixed array", declare = [==[
    constants { w = { 1, -2, 1, 0 } }
    func "second" { args = "const f64 m[4]", returns = "f64", body = "return m[1] / 4;" }
  ]==], [=[
    require(second(w) == -0.5 && second(P[0, :, 2]) == P[0, 1, 2] / 4 && second(a[span(0, 1, 4)]) == 0);
  ]=] },
  { "a gather beside a span", declare = TILES, [=[
    Places at; for (k in 0..4) at[k] = i32(3 - k);
    Square t = P[1, at, :]; require(t[0, 2] == P[1, 3, 2]);
  ]=] },
  { "fixed arrays, fields and tables are tiles too", declare = TILES
    .. 'constants { w = { 1, 2, 3, 4 } } record "Cell" "f64 m[4, 4];"', [=[
    f64 m[4, 4] = 1, r[2, 3, 4] = 0; Cell cell;
    m[:, 0] = w[:]; cell.m[:, :] = m[:, :] @ m[:, :]; r[1, 2, :] = cell.m[0, :]; r[:, 0, :] = 5;
    require(cell.m[0, 0] == 10 && sum(r[1, :, :]) == 42 && dot(w[:], m[:, 0]) == 30);
  ]=] },
  { "funcs take and give tiles", declare = TILES .. [==[
    func "commutator" { args = "Square p, Square q", returns = "Square", body = "return p @ q - q @ p;" }
    func "trace" { args = "const Square p", returns = "f64", body = "return sum(p[k, k] for k in 0..4);" }
    func "bump" { args = "out Square p", body = "p += 1;" }
  ]==], [=[
    forall (e in a) { Square t = commutator(P[e, :, :], Q[e, :, :]); bump(t); a[e] = trace(t); }
    require(all(a[e] == 4 for e));
  ]=] },
  { "tiles reduce in clauses and in reduction expressions", declare = TILES, [=[
    Square total = 0; forall (e in a) reduce(+: total) total += P[e, :, :];
    Four lanes = 0; forall (i in a tile 4) reduce(+: lanes) lanes += a[i];
    Four peaks = -inf; forall (i in a tile 4) reduce(max: peaks) peaks = max(peaks, a[i]);
    require(total[1, 2] == sum(P[e, 1, 2] for e) && sum(lanes) == sum(a[i] for i) && max(peaks) == max(a[i] for i));
    require(sum(dot(a[i], b[i]) for i in a tile 8) == sum(a[i] * b[i] for i));
  ]=] },
  { "a sum of tiles", declare = TILES, [=[
    forall (i, j in S tile Square) S[i, j] = sum(A[i, k] @ B[k, j] for k in x tile 4);
    require(all(S[i, j] == sum(A[i, k] * B[k, j] for k) for i, j in S));
    forall (i in y tile 4) y[i] = sum(A[i, k] * x[k] for k);
    require(all(y[i] == sum(A[i, k] * x[k] for k) for i in y));
    require(max(sum(a[span(k, 3, 4)] * 0 - 1 for k in 0..2)) == -2);
    require(min(min(a[i] for i in a tile 4)) == min(a[i] for i));
    forall (e in a) {
      Square t = 1; t += sum(outer(P[e, :, k], Q[e, k, :]) for k); a[e] = sum(t - P[e, :, :] @ Q[e, :, :]);
    }
    require(all(a[e] == 16 for e) && all(any(P[e, 0, :] < 9 for e)));
  ]=] },
  { "rank-one updates and whole rows", declare = TILES, [=[
    forall (i, j in S tile Square) { Square t = 0; for (k in x) t += outer(A[i, k], B[k, j]); S[i, j] = t; }
    forall (i in y tile 4) { Four t = 0; for (k in x tile 4) t += A[i, k] @ x[k]; y[i] = t; }
    forall (i, j in A tile Wide) B[j, i] = transpose(A[i, j]);
    require(all(y[i] == sum(B[k, i] * x[k] for k) for i in y));
  ]=] },
  { "a tile starts from a list", declare = TILES, [=[
    Four t = {1, 2, 3, 4}; Wide m = {{1, 0, 0, 0}, {0, 0, 0, 1}};
    require(sum(m @ t) == 5 && m[1, 3] == 1);
  ]=] },
  { "an inactive lane never traps", [=[
    forall (i in ints) ints[i] = 2;
    forall (i in ints tile 16) { auto d = ints[i]; longs[i] = 100 / d + 7 % d + floordiv(-1, d); }
    require(all(longs[i] == 50 for i));
  ]=] },
}
