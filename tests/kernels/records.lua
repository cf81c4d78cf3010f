-- Records as elements, arguments, locals and results, and reducers over them.
record "Range" [=[ f64 lo, hi; ]=]
record "Particle" [=[ u8 kind; f64 x[3]; i32 id; Range seen; f32 m[2, 2]; bool alive; ]=]
array "Particles" { type = "Particle", rank = 1 }
array "Ranges" { type = "Range", rank = 2, layout = "left" }
array "Vec" { type = "f64", rank = 1 }

func "join_ranges" {
  args = "Range a, Range b",
  returns = "Range",
  body = [=[ return Range(min(a.lo, b.lo), max(a.hi, b.hi)); ]=],
}
reducer "widen" { type = "Range", identity = "Range(inf, -inf)", join = "join_ranges" }

func "common_divisor" {
  args = "i64 a, i64 b",
  returns = "i64",
  body = [=[ while (b != 0) { const i64 rest = a % b; a = b; b = rest; } return a; ]=],
}
reducer "divisor" { type = "i64", identity = "0", join = "common_divisor" }

func "moved" { args = "Particle p, f64 by", returns = "Particle", body = [=[ p.x[0] += by; return p; ]=] }

kernel "update_fields" {
  args = "Particles ps, Range limits",
  body = [=[
    forall (i in ps) {
      for (d in 0..3) ps[i].x[d] = clamp(ps[i].x[d] + d, limits.lo, limits.hi);
      ps[i].seen = Range(ps[i].id, limits.hi);
      ps[i].m[1, i % 2] += 1;
      ps[i].alive = ps[i].kind > 1;
    }
  ]=],
}

kernel "copy_reversed" {
  args = "Particles to, const Particles from",
  body = [=[
    forall (i in to) {
      Particle p = from[from.size - 1 - i];
      const Particle q = moved(p, 100);
      p.seen = i % 2 == 0 ? Range(p.x[0], q.x[0]) : Range(p.seen.hi, p.seen.lo);
      to[i] = p;
    }
  ]=],
}

kernel "swap_ends" { args = "Ranges r", body = [=[ forall (i, j in r) r[i, j] = Range(r[i, j].hi, r[i, j].lo); ]=] }

kernel "pick" {
  args = "Particles ps, i64 at, Particle replacement, out Particle old",
  body = [=[ old = ps[at]; ps[at] = replacement; ]=],
}

kernel "bounds_of" {
  args = "const Vec x, Range start, out Range all, out i64 common",
  body = [=[
    all = start;
    common = 0;
    forall (i in x) reduce(widen: all, divisor: common) {
      all = join_ranges(all, Range(x[i], x[i]));
      common = common_divisor(common, i64(abs(x[i])));
    }
  ]=],
}

kernel "running_bounds" {
  args = "Vec width, const Vec x",
  body = [=[
    Range seen = Range(0, 0);
    forall (i in x) scan(widen: seen) {
      seen = join_ranges(seen, Range(x[i], x[i]));
      width[i] = seen.hi - seen.lo;
    }
  ]=],
}

team "Crew" { size = 48 }

kernel "team_bounds" {
  args = "Ranges r, out Range all",
  body = [=[
    all = Range(inf, -inf);
    league (Crew, r.extent(0)) reduce(widen: all) {
      const Range mine = Range(team_rank() + league_rank(), 2 * team_rank());
      r[league_rank(), 0] = team_reduce(widen, mine);
      r[league_rank(), 1] = team_broadcast(mine, 5);
      all = join_ranges(all, mine);
    }
  ]=],
}
