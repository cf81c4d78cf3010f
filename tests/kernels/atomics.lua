-- Every atomic, on arrays and on scratch.
array "Longs" { type = "i64", rank = 1 }
team "Crew" { size = 96 }

for _, type in ipairs { "u8", "i16", "i32", "u32", "i64", "u64", "f32", "f64" } do
  local with = { T = type, List = array("List_" .. type) { type = type, rank = 1 } }
  kernel("contend_" .. type) {
    with = with,
    args = "List places, i64 n",
    body = [=[
      forall (i in 0..n) {
        atomic_add(places[i % 2], 1);
        atomic_min(places[2], T(100 - i % 90));
        atomic_max(places[3], T(i % 90));
      }
    ]=],
  }
end

kernel "bit_masks" {
  args = "List_u64 places",
  body = [=[
    forall (i in 1..64 step 2) { atomic_or(places[0], u64(1) << i); atomic_and(places[1], ~(u64(1) << i)); }
  ]=],
}

kernel "take_tickets" {
  args = "Longs owner, Longs next",
  body = [=[ forall (i in owner) owner[atomic_add(next[0], 1)] = i + 1; ]=],
}

kernel "pass_along" {
  args = "List_f64 place, i64 n, out f64 received",
  body = [=[
    received = 0;
    forall (i in 1..n + 1) reduce(+: received) received += atomic_exchange(place[0], i);
  ]=],
}

kernel "claim" {
  args = "List_i32 slots, List_f32 counter, i64 n, out i64 winners",
  body = [=[
    winners = 0;
    forall (i in 0..n) reduce(+: winners) {
      if (atomic_cas(slots[i % slots.size], -1, i32(i)) == -1) winners += 1;
      f32 guess = 0;
      while (i < 500) {
        const f32 found = atomic_cas(counter[0], guess, guess + 2);
        if (found == guess) break;
        guess = found;
      }
    }
  ]=],
}

kernel "extremes_with_nan" {
  args = "List_f64 places, const List_f64 x",
  body = [=[ forall (i in x) { atomic_min(places[0], x[i]); atomic_max(places[1], x[i]); } ]=],
}

kernel "one_atomic" { args = "Longs place, out i64 old", body = [=[ old = atomic_add(place[0], 5); ]=] }

kernel "count_in_scratch" {
  args = "Longs bins, const Longs x, i64 teams",
  body = [=[
    league (Crew, teams) {
      scratch i32 counts[17];
      scratch f64 peak[1];
      forall (b in counts) counts[b] = 0;
      peak[0] = -inf;
      forall (i in x) by threads_in_league {
        atomic_add(counts[x[i] + 8], 1);
        atomic_max(peak[0], x[i]);
      }
      forall (b in counts) atomic_add(bins[b], counts[b]);
      if (team_rank() == 0 && peak[0] > 0) atomic_max(bins[17], i64(peak[0]));
      atomic_add(bins[18], 1);
    }
  ]=],
}

kernel "assemble" {
  args = "List_f64 load, List_i32 touches, const Longs corner, i64 row",
  body = [=[
    forall (e in corner)
      for (a in 0..2, b in 0..2) {
        atomic_add(load[corner[e] + a * row + b], f64(e % 5));
        atomic_add(touches[corner[e] + a * row + b], -1);
      }
  ]=],
}
