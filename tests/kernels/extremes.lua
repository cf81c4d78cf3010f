-- Bounds, steps and guards at the limits of 64 bits, where the arithmetic that splits a loop could overflow.
array "Counts" { type = "i64", rank = 1 }
team "Crew" { size = 8 }

kernel "count" {
  args = "i64 lo, i64 hi, i64 s, out i64 total",
  body = [=[ total = sum(1 for i in lo..hi step s); ]=],
}

kernel "count_fixed" {
  args = "i64 hi, out i64 total",
  body = [=[ total = sum(1 for i in 0..hi step 1 << 61); ]=],
}

kernel "count_inside" {
  args = "Counts y, i64 lo, i64 hi, i64 s",
  body = [=[ forall (k in y) y[k] = sum(k for i in lo..hi step s); ]=],
}

kernel "count_dealt" {
  args = "i64 lo, i64 hi, i64 s, out i64 total",
  body = [=[
    total = 0;
    league (Crew, 2) reduce (+: total) {
      forall (i in lo..hi step s) by threads_in_league total += 1;
    }
  ]=],
}

kernel "below" {
  args = "Counts y, i64 shift, i64 limit",
  body = [=[ forall (i in y) if (i + shift < limit && i - shift >= -limit) y[i] += 1; ]=],
}
