-- The seams between a driver and its launches, and between the phases of a team.
array "Vec" { type = "f64", rank = 1 }
array "Longs" { type = "i64", rank = 1 }
array "Mat" { type = "f64", rank = 2 }
array "Rows" { type = "Vec", rank = 1 }
constants { primes = { 2, 3, 5, 7 } }
team "Crew" { size = 12, warp = 4 }
team "Crowd" { size = 1024 }

kernel "own_words" {
  args = "Vec operands, f64 q, i64 call, f64 args, out f64 fault",
  body = [=[ forall (league in operands) operands[league] = q + call + args; fault = operands[0]; ]=],
}

kernel "look_up" {
  args = "Vec x, i64 which, out f64 found",
  body = [=[ found = primes[which]; forall (i in x) x[i] = found; ]=],
}

kernel "clear_unless_negative" {
  args = "Vec x, out i64 seen",
  body = [=[
    seen = 0;
    for (i in x) {
      if (x[i] < 0) return;
      if (x[i] > 100) break;
      seen += 1;
    }
    forall (i in x) x[i] = 0;
  ]=],
}

kernel "gather_valid" {
  args = "Vec y, const Vec x, const Longs from",
  body = [=[
    for (i in from) require(from[i] >= 0 && from[i] < x.size);
    forall (i in y) y[i] = x[from[i]];
  ]=],
}

kernel "take_ticket" {
  args = "Longs next, Vec x",
  body = [=[
    const i64 ticket = atomic_add(next[0], 2);
    f64 pair[2] = { x[0], x[1] };
    forall (i in ticket..ticket + 2) x[i] = pair[i - ticket];
  ]=],
}

kernel "number_flat" {
  args = "Mat m",
  body = [=[ forall (p in 0..m.size) m.flat[p] = p; ]=],
}

kernel "swap_heads" {
  doc = "Each member keeps its own inner array across a barrier.",
  args = "Rows rows",
  body = [=[
    league (Crew, 1) {
      scratch f64 head[team_size()];
      const i64 me = team_rank();
      head[me] = rows[me][0];
      team_barrier();
      rows[me][0] = head[team_size() - 1 - me] + rows[me].size;
    }
  ]=],
}

kernel "keep_much" {
  doc = "The members' locals are too large for a thread's stack.",
  args = "Vec x, i64 which",
  body = [=[
    league (Crowd, 2) {
      scratch f64 shared[team_size()];
      f64 own[1500];
      for (k in 0..1500) own[k] = k + team_rank();
      shared[team_rank()] = own[which];
      team_barrier();
      x[threads_in_league.idx] = shared[1023 - team_rank()] + own[1499 - which];
    }
  ]=],
}

kernel "own_share_twice" {
  doc = "With a fixed order, a member reads back what it wrote in another loop across the league.",
  args = "Vec x, Vec y",
  body = [=[
    league (Crew, 5) {
      forall (i in x) by threads_in_league.strided x[i] = i;
      forall (i in x) by threads_in_league.strided y[i] = x[i] + 1000 * threads_in_league.idx;
    }
  ]=],
}

kernel "pass_along" {
  doc = "A team takes its items in turn through scratch, and some members skip the end of each.",
  args = "Mat m",
  body = [=[
    league (Crew, 3) {
      scratch f64 row[team_size()];
      forall (r in m.axis(0)) by teams_in_league {
        forall (j in row) row[j] = m[r, j];
        if (team_rank() % 2 == 1) {
          if (r % 2 == 1) continue;
        }
        m[r, team_rank()] = row[team_size() - 1 - team_rank()];
      }
    }
  ]=],
}
