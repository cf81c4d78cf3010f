-- Declarations and values. See run.lua for the arguments that a program may name; `own` lists those that it declares.
return {
  { "C's type names and casts", [=[
    double d = seven; float s = 2.5f; int k = 3; const double half = 0.5;
    require(int(d * half) == 3 && double(k) / 2 == 1.5 && float(k) + s == 5.5 && i64(-2.9) == -2 && i32(-d / 2) == -3);
    require(bool(seven) && !bool(seven - 7) && i32(true) + 1 == 2 && u8(seven * 40) == 24 && i8(seven * 20) == -116);
  ]=] },
  { "mixed types convert as in C", [=[
    u32 one = u32(seven) - 6; i32 minus = -1; u8 top = 255; i64 wide = -1; u64 all = 0; all--;
    require(!(minus < one) && wide < one && top + 1 == 256 && one - 2 == 4294967295 && all == 0xFFFFFFFFFFFFFFFF);
    require(-top == -255 && ~top == -256 && (top << 4) == 4080 && (minus >> 1) == -1 && all >> 63 == 1 && all + 2 == 1);
    top += 3; require(top == 2); top -= 5; require(top == 253); top /= 2; top <<= 2; require(top == 248);
    bool set = seven; set += 1; require(set == 1 && set + set == 2 && (seven > 3) * 5 == 5 && (set & true));
  ]=] },
  { "constants and 32-bit integers meet as in C", [=[
    u32 ones = u32(seven) - 8; i32 s = 2 - i32(seven);
    require(ones == -1 && !(ones != ~0) && (ones & ~0xff) * 1000003 >> 9 == 7888606 && ones / -2 == 1);
    require(s * 0x80000005 >> 20 == 2047 && s == 0xfffffffb && s > 0x80000000 && s * GOLDEN >> 28 == 14);
    require((ones & ~0xffff0000) * 0x10001 + 1 == 0 && (ones & ~0xf0000000 >> 4) == 0xffffff);
    require((seven > 3 ? -1 : ones) == 0xffffffff && s > -0x80000000 && s < 4294967291);
    require(max(ones - 1, -1) == ones - 1);
  ]=], with = "GOLDEN = 0x9e3779b9" },
  { "hexadecimal means the same in Lua as in a body", [=[
    require(MASK >> 32 == 0xf0f0f0f0 && FULL >> 63 == 1 && LESS >> 63 == -1 && BY_NAME >> 60 == 15 && MIXED > 0);
    require(KEYS[1] >> 60 == 9 && KEYS[seven - 6] >> 60 == 9 && STEPS[seven - 7] < 0);
  ]=], declare = [=[
    local mask = 0xF0F0F0F012345678
    constants { MASK = 0xF0F0F0F012345678, BY_NAME = mask, KEYS = { 1, 0x9e3779b97f4a7c15 }, STEPS = { -1, 1 } }
  ]=], with = "FULL = 0xFFFFFFFFFFFFFFFF, LESS = -1, MIXED = 0xF0F0F0F012345678 ~ 1" },
  { "a sum is added as a whole", [=[
    forall (i in f) { f[i] = 0x1p24; f[i] += sum(f32(1) for k in 0..seven + 1); }
    f32 total = 0x1p24; total += sum(f32(1) for k in 0..seven + 1);
    f32 m[4, 2] = 1, v[2] = 0x1p24; v[:] += sum(m[:, :], 0);
    require(all(f[i] == 0x1p24 + 8 for i) && total == 0x1p24 + 8 && v[1] == 0x1p24 + 4);
  ]=] },
  { "precedence is C's", [=[
    require((1 << seven - 5) == 4 && (seven & 3 == 3) == 1 && (seven | 8 ^ 1 & 1) == 15 && -seven % 4 == -3);
    require((seven > 3 ? 1 : seven > 1 ? 2 : 3) == 1 && (1 < seven < 2) && !seven + 1 == 1 && - -seven == +7);
    require(sum(1 for i in seven > 3 ? 1 : 0..seven - 1 << 1) == 11 && sum(i for i in 1..3) == 3);
  ]=] },
  { "every compound assignment and step", [=[
    i64 n = seven; n += 3; n -= 1; n *= 4; n /= 5; n %= 4;
    n <<= 4; n >>= 1; n |= 5; n &= 15; n ^= 1; n++; ++n; n--; --n;
    require(n == 12);
    f64 s = 1.5; s++; s /= 2; require(s == 1.25);
    forall (i in longs) { longs[i] = i; longs[i]++; longs[i] <<= 1; --longs[i]; }
    require(all(longs[i] == 2 * i + 1 for i));
  ]=] },
  { "comments are C's", [=[
    /* a block, // with this */ i64 n = /* inside */ 3; // to the end, /* of the line
    // a backslash at the end \
    ;
    /** two
     * lines ??/ */
    forall (i in a) // here
      a[i] = n; /* and here */
    require(a[1] == 3);
  ]=] },
  { "keywords are names outside their place", [=[
    i64 in = 1, by = 2, step = 3, tile = 4, reduce = 5, scan = 6, out = 7, scratch = 8, league = 9, forall = 10,
      team = 1;
    i64 sum = 0, span = 2, size = 3, lo = 0, hi = 4, require_ = 1, workers = 2, func = 3, kernel = 4, array = 5;
    for (i in in..tile step by) sum += i * step;
    forall (step in lo..hi step span) reduce(+: reduce) reduce += step;
    forall (in in 0..by) scan(+: scan) scan += in + 1;
    out = scratch + league + forall; scratch++; league = 2; forall = 3;
    require(sum == 12 && reduce == 7 && scan == 9 && out == 27 && scratch + league + forall == 14);
  ]=] },
  { "any name serves for a local or an index", [=[
    i64 I = 1, class = 2, threadIdx = 3, new = 4, this = 5, NULL = 6, errno = 7, int64_t = 8, main = 9, hd_call = 10;
    i64 args = 1, task = 2, call = 3, q = 4, linux = 5, unix = 6, NAN = 7, complex = 8, fmax = 9, _Bool = 1, __x = 2;
    forall (template in longs) for (blockDim in 0..1)
      longs[template] = I + class + threadIdx + new + this + NULL + errno + int64_t + main + hd_call + blockDim
        + args + task + call + q + linux + unix + NAN + complex + fmax + _Bool + __x;
    require(longs[3] == 103);
  ]=] },
  { "words that C reserves may be names too", [=[
    i64 long = 1, short = 2, register = 3, signed = 4, static = 5, default = 6, case = 7, void = 8, char = 9;
    require(long + short + register + signed + static + default + case + void + char == 45);
  ]=] },
  { "a user's name hides a predefined one", declare = [==[
    constants { pi = 3, inf = 4 }
    func "norm" { args = "f64 p, f64 q", returns = "f64", body = "return p + q;" }
    func "sqrt" { args = "i64 n", returns = "i64", body = "return n / 2;" }
    func "dot" { args = "const Vec p, const Vec q", returns = "f64", body = "return sum(p[i] * q[i] for i) + 1;" }
    func "clamp" { args = "f64 p", returns = "f64", body = "return min(max(p, 0), 1);" }
  ]==], [=[
    f64 exp = 2, min = 3, nan = 1, abs = 4;
    require(pi + inf == 7 && norm(1, 2) == 3 && sqrt(seven) == 3 && exp * min * nan * abs == 24 && clamp(5) == 1);
    require(dot(a, a) == sum(a[i] * a[i] for i) + 1);
  ]=] },
  { "untyped constants take the other operand's type",
    declare = "constants { tenth = 0.1, big = 1 << 40, w = { 0.1, 0.2 } }", [=[
    f32 s = f32(seven) / 3; i32 k = i32(seven); u32 n = u32(seven);
    require(0.1 * s == f32(0.1) * s && tenth * s == 0.1f * s && (1.0 / 10) * s == 0.1f * s && w[k - 7] * s == 0.1f * s);
    require(k * big == 7 * big && n - 8 == 4294967295 && n + -8 == -1 && k * 0.5 == 3.5 && 1e300 * s > 1e299);
    require(pi * s == f32(pi) * s && 1 / 2 == 0 && 1 / 2.0 == 0.5 && 3000000000 + k == 3000000007 && 1 << 40 == big);
    require(max(s, 0.1) == s && (k > 0 ? s : 0.1) == s && pow(s, 2) == s * s);
  ]=] },
  { "forms of numbers", [=[
    require(.5 == 0.5 && 5. == 5 && 1e3 == 1000 && 1E-2 == 0.01 && 0x10 == 16 && 1.5F == 1.5 && 1.f == 1 && 0 == 0.0);
    require(1u - 2 > 0 && 1ULL << 63 > 0 && 10L == 10 && 0x1p-1074 > 0 && 1e-320 > 0 && -9223372036854775807 - 1 < 0);
    require(inf > 1e308 && nan != nan && -inf < 0 && isnan(nan));
    require(1 / -0.0 == -inf && abs(pi - 3.141592653589793) == 0);
  ]=] },
  { "division truncates, floordiv and mod round down", [=[
    const i64 n = -seven;
    require(-7 / 2 == -3 && floordiv(-7, 2) == -4 && -5 % 3 == -2 && mod(-5, 3) == 1 && mod(5, -3) == -1);
    require(n / 2 == -3 && floordiv(n, 2) == -4 && (n + 2) % 3 == -2);
    require(mod(n + 2, 3) == 1 && floordiv(seven, -2) == -4);
    require(mod(-0.5, 2) == 1.5 && mod(f64(n), 2) == 1 && floordiv(f64(n), 2) == -4 && fmod(f64(n), 2) == -1);
  ]=] },
  { "min and max keep NaN", [=[
    const f64 no = nan * seven;
    require(isnan(min(no, 1)) && isnan(min(1, no)) && isnan(max(no, 1)));
    require(isnan(max(1, nan)) && isnan(clamp(no, 0, 1)));
    require(fmin(no, 1) == 1 && fmax(2, no) == 2 && fmin(nan, 1) == 1);
    require(min(seven, 2.5) == 2.5 && max(1, seven, 3) == 7);
    a[a.size - 2] = nan;
    require(isnan(min(a[i] for i)) && isnan(max(a[i] for i)) && argmin(a[i] for i) == a.size - 2);
    f64 low = 0, high = 0;
    forall (i in a) reduce(min: low, max: high) { low = min(low, a[i]); high = max(a[i], high); }
    require(isnan(low) && isnan(high));
    forall (i in a) a[i] = isnan(max(a[i], 0)) + isnan(min(0, a[i]));
    require(sum(a[i] for i) == 2);
  ]=] },
  { "fmin and fmax skip NaN in a reduce clause", [=[
    a[a.size - 2] = nan;
    f64 low = 9;
    forall (i in a) reduce(min: low) low = fmin(low, a[i]);
    require(low == min(isnan(a[i]) ? 9 : a[i] for i));
    a[a.size - 2] = 0;
  ]=] },
  { "functions of integers and constants", [=[
    require(sqrt(seven + 2) == 3 && pow(2, seven) == 128);
    require(pow(seven, 2) == 49 && abs(-seven) == 7 && floor(seven) == 7);
    require(popcount(seven) == 3 && popcount(-seven) == 62 && popcount(i32(-1)) == 32 && popcount(255) == 8);
    require(hypot(3, 4) == 5 && abs(cbrt(27) - 3) < 1e-15 && rsqrt(4) == 0.5);
    require(exp2(seven) == 128 && log2(8) == 3 && erf(0) == 0);
    require(round(-2.5) == -3 && trunc(-2.5) == -2 && ceil(-0.5) == 0);
    require(copysign(1, ceil(-0.5)) == -1 && fma(2, 3, 4) == 10);
    require(clamp(seven, 0, 5) == 5 && clamp(-1, 0, 5) == 0);
    require(!isinf(seven) && isfinite(seven) && copysign(2, -0.0) == -2);
    require(floor(inf) == inf && ceil(-inf) == -inf && round(inf) == inf && trunc(1e300) == 1e300 && log(0) == -inf);
  ]=] },
  { "constant expressions size things", declare = "constants { N = 4, sizes = { 2, 3 }, real_two = 2.0 }", [=[
    const i64 twice = 2 * N; const int less = N - 1;
    f64 m[twice, less] = 1, n[max(N, 5)] = 0, o[sizes[1]] = 0, p[P.extent(1) + 1] = 0, r[N > 2 ? 1 : 2] = 0;
    f64 s[i64(real_two)] = 0, t[sizes.size] = 0, w[1 << N] = 0, h[m.extent(0)] = 0, e[floordiv(N, 3)] = 0;
    require(m.size == 24 && n.size + o.size + p.size + r.size + s.size + t.size + w.size + h.size + e.size == 43);
  ]=] },
  { "tables take any integer", declare = [==[
    constants { w = { 1, -2, 1 }, m = { { 1, 2, 3 }, { 4, 5.5, 6 } },
      cube = { { { 1, 2 }, { 3, 4 } }, { { 5, 6 }, { 7, 8 } } } }
  ]==], [=[
    u8 one = u8(seven - 6);
    require(w[one] == -2 && m[one, one] == 5.5 && cube[1, one, 0] == 7 && w[true] == -2 && w[1] / 4 == 0);
    require(sum(w[k] for k) == 0 && sum(m[i, j] for i, j in m) == 21.5 && m.extent(1) == 3 && m.flat[3] == 4);
    forall (i in longs) longs[i] = w[i % 3] + cube[i & 1, 0, w[0]];
    require(longs[4] == 0 && longs[5] == 7);
  ]=] },
  { "an if on a constant keeps its live branch", declare = "constants { rank = 1, debug = false, on = true }", [=[
    if (rank == 2) a[0, 0] = 1; else if (rank == 1 && on) a[0] = 2; else missing();
    if (debug) { a[-1] = 1 / 0; }
    if (!on || rank > 1) a[0] = 3;
    require(a[0] == 2 && (rank == 1 ? a[0] : a[0, 0]) == 2);
  ]=] },
  { "with binds numbers, types, tables, teams, tiles and funcs", declare = [==[
    local crew = team "Crew" { size = 8 }
    local lanes = tile "Lanes" { type = "f64", shape = { 4 } }
    local pair = record "Pair" "f64 lo, hi;"
    local twice = func "twice" { with = { real = "f64", K = 2 }, args = "real p", returns = "real",
      body = "return K * p;" }
    local add = func "add" { args = "f64 p, f64 q", returns = "f64", body = "return p + q;" }
    local plus = reducer "plus" { type = "f64", identity = "0", join = "add" }
    bound = { crew, lanes, pair, twice, plus, add }
  ]==], with = "T = bound[1], W = bound[2], R = bound[3], op = bound[4], how = bound[5], join = bound[6], "
    .. "real = 'f32', w = { 1, 2 }, fast = true, named = 'twice', squad = 'Crew'", [=[
    real s = real(1) / 3; R r = R(1, 2); f64 total = 0;
    league (T, 2) reduce(how: total) total = join(total, op(w[1]));
    league (squad, 1) reduce(+: total) total += named(1);
    forall (i in a tile W) { W t = a[i]; a[i] = op(t); }
    require(s == 1.0f / 3 && r.hi == 2 && total == 80 && fast);
  ]=] },
  { "complex numbers", own = "z", [=[
    cf64 z = cf64(seven, -1), w = 2 + 0.5i, zero; cf32 small = 1i;
    z.re = 3; z.im += 5; require(abs(z) == 5 && norm(z) == 25 && conj(z) == 3 - 4i && z != w && -z == cf64(-3, -4));
    require(z * z == -7 + 24i && abs(z / z - 1) < 1e-15 && z / 2 == 1.5 + 2i);
    require(abs(25 / z - conj(z)) < 1e-14 && zero == 0);
    require(abs(exp(1i * pi) + 1) < 1e-15 && abs(sqrt(z) - (2 + 1i)) < 1e-15 && abs(log(z).im - arg(z)) < 1e-15);
    require(abs(pow(z, 2) - z * z) < 1e-13 && abs(pow(z, 0.5) - sqrt(z)) < 1e-14 && abs(pow(2, zero) - 1) < 1e-15);
    z *= small; z /= 2; z -= 1; z += w; require(z == -1 + 2i && f64(z) == -1 && cf32(z).im == 2 && cf64(seven) == 7);
    require(abs(cf64(1e300, 1e300)) < inf && abs(cf64(1e300 * seven, 1e300) / cf64(7e300, 1e300) - 1) < 1e-15);
    require((2i * 2i).re == -4 && (seven > 0 ? z : 0) == z);
    require(sqrt(cf64(-4, 0)) == 2i && i64(z.im) == 2 && (z + 1).re == 0);
  ]=] },
  { "complex elements", [=[
    forall (i in z) { z[i].re = i; z[i].im = -z[i].re; zs[i] = conj(z[i]) * 2i; zs[i] *= z[i]; }
    require(zs[2] == 16i && sum(z[i] for i in 0..4) == 6 - 6i && product(z[i] for i in 1..3) == -4i);
    cf64 total = 1i; forall (i in 0..3) reduce(+: total) total += z[i];
    cf64 m[2] = {1, 2i}; m[0].im = 3;
    require(total == 3 - 2i && m[0] + m[1] == 1 + 5i && argmax(abs(z[i]) for i) == z.size - 1);
  ]=] },
  { "locals and their initialisers", [=[
    f64 s = 0, t = s + 1; const i64 n = seven; auto half = n / 2.0; const auto same = half; auto one = 1;
    f64 m[3, 3] = 0, w[3] = {1, 2, 1}, flat[2, 2] = {1, 2, 3, 4}, nested[2, 2] = {{1, 2}, {3, t + 3}}, few[4] = {0};
    const f64 fixed[2] = {half, -half}; i32 counts[4] = 0; bool seen[2] = false;
    m[1, 2] = w[1]; one += 1 << 40; counts[n - 5]++;
    require(t == 1 && same == 3.5 && sum(m[i, j] for i, j) == 2);
    require(all(flat[i, j] == nested[i, j] for i, j) && few[3] == 0);
    { f64 s = 5; { f64 t = s; require(t == 5); } } require(s == 0 && fixed[1] == -3.5 && counts[2] == 1 && !seen[1]);
  ]=] },
  { "records", declare = [==[
    record "Point" [=[ f64 x[3]; i32 id; ]=]
    record "Body" [=[ Point at, to; u8 tag; cf32 phase; f32 m[2, 2]; Point trail[2]; bool on; ]=]
    record "Range" [=[ double lo; double hi; // bounds
    ]=]
    func "moved" { args = "Point p, f64 by", returns = "Point", body = "p.x[0] += by; return p;" }
    func "grow" { args = "out Range r", body = "r.hi *= 2;" }
  ]==], own = "b x", [=[
    f64 start[3] = {1, 2, 3};
    Point p = Point(start, 4), q = p, r = Point({7, 8, 9}, 1); Body b; Range span = Range(1, seven), list[2];
    q.x[1] = 9; b.at = p; b.to = moved(q, 2); b.trail[seven - 6] = b.to; b.m[1, 0] = 2; b.phase.im = 1; b.on = true;
    list[0] = span; list[1] = Range(span.hi, span.lo); grow(list[1]); span = Range(span.hi, span.lo);
    require(p.x[1] == 2 && q.x[0] == 1 && b.trail[1].x[0] == 3);
    require(b.trail[1].id == 4 && b.m[1, 0] == 2 && b.phase == 1i);
    require(list[1].hi == 2 && span.lo == 7 && span.hi == 1 && moved(r, 1).x[0] == 8 && (seven > 1 ? p : r).id == 4);
    forall (i in a) { Point own = i % 2 == 0 ? p : r; own.x[i % 3] = 0; a[i] = sum(own.x[d] for d); }
    require(a[0] == 5 && a[1] == 16);
  ]=] },
  { "arrays describe themselves", [=[
    require(A.size == A.extent(0) * A.extent(1) && u.hi(1) - u.lo(1) == u.extent(1));
    require(A.lo(0) == 0 && P.extent(2) == 4);
    i64 cells = 1; for (d in 0..2) cells *= A.extent(d); require(cells == A.size && u.lo(seven - 7) == u.lo(0));
    a.flat[1] = 5; require(a[1] == 5);
    f64 m[2, 3] = 0; m.flat[4] = 1; require(m[1, 1] == 1 && m.hi(1) == 3 && m.lo(0) == 0);
  ]=] },
  { "funcs take scalars, fixed arrays, arrays and out scalars", declare = [==[
    func "swap" { args = "out f64 p, out f64 q", body = "const f64 t = p; p = q; q = t;" }
    func "trace" { args = "const f64 m[3, 3]", returns = "f64", body = "return sum(m[i, i] for i);" }
    func "unit" { args = "f64 m[3, 3]", body = "for (i, j in m) m[i, j] = i == j;" }
    func "fill" { args = "Vec p, f64 value", body = "forall (i in p) p[i] = value;" }
    func "find" { args = "const Vec p, f64 value", returns = "i64",
      body = "for (i in p) if (p[i] == value) return i; return -1;" }
    func "answer" { returns = "int", body = "return 42;" }
    func "nothing" { args = "", body = "" }
    func "gcd" { args = "i64 p, i64 q", returns = "i64",
      body = "while (q != 0) { i64 t = p % q; p = q; q = t; } return p;" }
    func "sign" { args = "f64 p", returns = "int",
      body = "if (p > 0) return 1; else if (p < 0) return -1; else return 0;" }
    func "root" { args = "i64 n", returns = "i64", body = "for (i64 k = 0;; k++) if (k * k >= n) return k;" }
    func "once" { args = "out i64 n", body = "if (n > 0) return; n = 5;" }
  ]==], [=[
    f64 m[3, 3], one = 1; unit(m); swap(m[0, 0], m[0, 1]); fill(a, 2); a[4] = 3; swap(a[4], one); nothing();
    i64 n = 0; once(n); once(n); answer();
    require(trace(m) == 2 && find(a, 1) == 4 && find(a, 9) == -1 && one == 3 && answer() == 42 && n == 5);
    forall (i in longs) { longs[i] = gcd(i, 12) * sign(i - 4) + root(i); swap(a[i], b[i]); }
    require(longs[8] == 7 && longs[3] == -1 && b[4] == 1);
  ]=] },
  { "side effects of an expression happen left to right, and only where reached", declare = [==[
    func "next" { args = "out i64 n", returns = "i64", body = "n++; return n;" }
  ]==], [=[
    i64 n = 0;
    if (seven < 0 && next(n) > 0) n = 100;
    i64 picked = seven > 0 ? next(n) : next(n) + next(n);
    while (next(n) < 5) continue;
    longs[next(n)] += 0;
    for (i64 k = next(n); k < 8; k += next(picked)) n += 10;
    require(n == 17 && picked == 2);
  ]=] },
  { "an argument that only a comment or a message names is unused", [=[
    // seven
    forall (i in a) a[i] = b[i + (false ? seven : 0)];
  ]=] },
  { "comparisons whose result is known give no warning", [=[
    forall (i in bytes) {
      const u32 n = bytes[i]; flags[i] = n >= 0 && bytes[i] < 256 && i == i && u8(i) != -1 && (i > 0) < 2;
    }
    forall (i in bytes) if (u64(i) < 0 || ints[i] > 1 << 40 || (i & 1) == 2) flags[i] = false;
    require(all(flags[i] for i));
  ]=] },
  { "a func cannot call itself", refused = "recurs", declare = [[func "f" { args = "i64 n", body = "f(n);" }]],
    own = "f", "f(1);" },
  { "float to integer needs a cast", refused = "i64%(", "i64 n = 2.5 * seven;" },
  { "float to integer needs a cast in an update", refused = "i64%(", "i64 n = 1; n += 0.5;" },
  { "complex to real needs a cast", refused = "%.re", "a[0] = z[0];" },
  { "a cast is written like a call", refused = "f64%(", "a[0] = (double)seven;" },
  { "extents share one pair of brackets", refused = "m%[3, 3%]", "f64 m[3][3];" },
  { "there is no switch", refused = "else if", "switch (seven) { case 1: break; }" },
  { "there is no octal", refused = "octal", "a[0] = 010;" },
  { "assignment is a statement", refused = "statement", "i64 n = 0; a[n++] = 1;" },
}
