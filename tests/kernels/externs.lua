array "Vec" { type = "f64", rank = 1 }
record "State" [=[ f32 rho; i16 flags[2, 2]; cf64 phase; ]=]
team "Crew" { size = 8 }

local function extern(name, args, returns, header)
  func(name) {
    args = args, returns = returns, extern = "law_" .. name, include = header or "externs_laws.h",
    host_only = header ~= nil,
  }
end
extern("pressure", "f64 rho, i32 power", "f64")
extern("turned", "State s, cf32 by", "State")
extern("counted", "f64 x", "f64", "externs_host.h")

kernel "pressures" {
  args = "Vec p, const Vec rho, out f64 first",
  body = [=[
    forall (i in p) p[i] = pressure(rho[i], 2) + sum(pressure(k, 1) for k in 0..3);
    league (Crew, 1) p[0] += pressure(team_size(), 1);
    const f64 law_pressure = 3;
    first = pressure(law_pressure, 2) + pressure(p[0], 1);
  ]=],
}

kernel "turn" {
  args = "Vec y, out State last",
  body = [=[
    forall (i in y) {
      const State s = turned(State(i, {1, 2, 3, 4}, 2i), 1i);
      y[i] = s.rho + 100 * s.flags[0, 1] + 1000 * s.phase.re;
    }
    last = turned(State(f32(y[1]), {5, 6}, 1), 1i);
  ]=],
}

kernel "guarded" { args = "Vec x", body = [=[ forall (i in x) x[i] = x[i] > 0 ? counted(x[i]) : 0; ]=] }

-- Its schedule runs rows in step, which all make the same call.
kernel "in_step" {
  args = "Vec y, const Vec x",
  body = "forall (i in y) for (k in x) if (pressure(x[k], 2) > 2) y[i] += 7 * i;",
}

-- Loops that are compared, to see whether they can share one body.
kernel "on_edges" {
  args = "Vec x, Vec y",
  body = "forall (i in 0..2) x[i] = pressure(x[i], 2); forall (i in 0..2) y[i] = pressure(y[i], 2);",
}
