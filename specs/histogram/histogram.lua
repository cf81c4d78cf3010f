-- A histogram that each team counts in scratch, so that the shared counters get one update per team and bin.
array "Samples" { type = "f32", rank = 1 }
array "Counts" { type = "i64", rank = 1 }
team "Counters" { size = 256 }

kernel "count_samples" {
  doc = "Adds to equal bins between lo and hi. Samples outside them, and NaN, are left out.",
  args = "Counts bins, const Samples x, f32 lo, f32 hi",
  body = [=[
    require(lo < hi && bins.size > 0);
    const f32 scale = bins.size / (hi - lo);
    league (Counters) {
      scratch i32 own[bins.size];
      forall (b in own) own[b] = 0;
      forall (i in x) by threads_in_league
        if (x[i] >= lo && x[i] < hi) atomic_add(own[min(i64((x[i] - lo) * scale), bins.size - 1)], 1);
      forall (b in own) if (own[b] > 0) atomic_add(bins[b], own[b]);
    }
  ]=],
}
