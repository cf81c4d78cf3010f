-- Serial loops whose launches the host queues ahead of the GPU. queued.schedule keeps small calls from residing.
array "Vec" { type = "f64", rank = 1 }
array "Ints" { type = "i64", rank = 1 }

-- The host has swapped and counted on when the GPU leaves the loop, and may have found a subscript out of bounds.
kernel "halve" { args = "Vec u, const Vec table, f64 goal, i64 most, out i64 turns, out f64 peak", body = [=[
  f64 v[u];
  peak = -1;
  turns = 0;
  for (t in 0..most) {
    forall (i in u) v[i] = u[u.size - 1 - i] * table[t];
    swap(u, v);
    peak = max(u[i] for i);
    if (peak < 0) return;
    if (peak <= goal) break;
    turns++;
  }
  turns += 1000;
]=] }

-- queued.c expects the subscript on line 25, and the `require` on line 27.
kernel "count_up" { args = "Ints counts, const Ints next, i64 most, out i64 total", body = [=[
  total = 0;
  while (total != 100 * most) {
    forall (i in counts) counts[i] = next[counts[i]];
    total = sum(counts[i] for i);
    require(total < 5000 * counts.size);
  }
]=] }
