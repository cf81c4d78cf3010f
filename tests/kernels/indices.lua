-- Inner loops that a GPU runs in 32 bits when the call's values allow, and whose gathers it checks after the loop.
array "Vec" { type = "f64", rank = 1 }
array "Mat" { type = "f64", rank = 2 }
array "Ints" { type = "i32", rank = 1 }
array "IntMat" { type = "i32", rank = 2 }
array "Longs" { type = "i64", rank = 1 }
array "Shifted" { type = "f64", rank = 1, offset = true }

kernel "squares" {
  args = "Vec y, i64 first, i64 count",
  body = "forall (i in y) for (k in first..first + count) y[i] += f64(k * k + i);",
}

kernel "squares_within" {
  args = "Vec y, i64 radius",
  body = "forall (i in y) for (k in -radius..radius + 1) y[i] += f64(k * k + radius * radius);",
}

kernel "ring_sums" {
  args = "Vec y, const Shifted x, i64 lo, i64 turns",
  body = "forall (i in y) for (k in 0..turns) y[i] += x[lo + mod(i - k, x.size)];",
}

kernel "first_not_less" {
  args = "Longs y, i64 begin, i64 stop, i64 wanted",
  body = [=[
    forall (i in y) {
      i64 lo = begin, hi = stop;
      while (lo < hi) {
        const i64 mid = lo + (hi - lo) / 2;
        if (mid < wanted + i) lo = mid + 1; else hi = mid;
      }
      y[i] = lo;
    }
  ]=],
}

kernel "relax" {
  args = "Ints y, const Ints near, i64 turns",
  body = "forall (i in y) for (k in 0..turns) y[i] = min(y[i], near[i] + (k < i ? 1 : 0));",
}

kernel "rises" {
  args = "Vec y, const Shifted x, const IntMat at",
  body = [=[
    forall (i in y) {
      f64 total = 0;
      for (k in at.axis(1)) total += x[at[i, k] + 1] - x[at[i, k] - 1];
      y[i] = total;
    }
  ]=],
}

kernel "walk" {
  args = "Vec y, const Mat weight, const IntMat next",
  body = [=[
    forall (i in y) {
      i32 node = i32(i);
      f64 total = 0;
      for (k in next.axis(0)) {
        node = next[k, node];
        total += weight[k, node + 1];
      }
      y[i] = total;
    }
  ]=],
}

kernel "run_sums" {
  args = "Vec y, const Vec x, const Ints first, const Ints length",
  body = "forall (i in y) { f64 s = 0; for (k in 0..length[i]) s = 2 * s + x[first[i] + k]; y[i] = s; }",
}

team "Crew" { size = 64 }

kernel "positives" {
  args = "Ints list, Ints count, const Vec x, i64 size",
  body = [=[
    league (Crew, (size + 63) / 64) {
      const i64 i = league_rank() * 64 + team_rank();
      const bool keep = i < size && x[i] > 0;
      const i32 slot = team_scan(i32(keep), count[0]);
      if (keep) list[slot] = 1;
    }
  ]=],
}

array "Bytes" { type = "u8", rank = 2 }

kernel "in_common" {
  args = "Ints found, const Ints x, const Ints ends",
  body = [=[
    forall (i in found) {
      i32 a = ends[0], b = ends[2], count = 0;
      const i32 a_end = ends[1], b_end = ends[3];
      while (a < a_end && b < b_end) {
        if (x[a] < x[b]) a++;
        else if (x[a] > x[b]) b++;
        else { count++; a++; b++; }
      }
      found[i] = count;
    }
  ]=],
}

kernel "window_distances" {
  args = "IntMat y, const Bytes now, const Bytes before",
  body = [=[
    forall (c in y.axis(0))
      for (down in 0..3) {
        i32 apart = 5;
        for (i in 0..12, j in 16 * c..16 * c + 16) apart += abs(now[i, j] - before[i + down, j]);
        y[c, down] = apart;
      }
  ]=],
}

kernel "row_hashes" {
  args = "Ints y, const Bytes text",
  body = "forall (i in y) { i32 hash = 0; for (k in text.axis(1)) hash = 3 * hash + text[i, k] & 65535; y[i] = hash; }",
}
