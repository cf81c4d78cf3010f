-- Plain updates through indices that are data.
for name, type in pairs { Vec = "f64", Floats = "f32", Ints = "i32", Longs = "i64", Bytes = "u8", Waves = "cf64" } do
  array(name) { type = type, rank = 1 }
end
array "Flags" { type = "bool", rank = 1 }
record "Zone" [=[ f32 mass; i16 count; ]=]
array "Cells" { type = "Zone", rank = 1 }
array "Ragged" { type = "Vec", rank = 1 }
team "Crew" { size = 32, warp = 8 }

kernel "every_form" {
  args = "Vec sum, Floats less, Longs product, Ints bits, Longs least, Vec most, const Ints key",
  body = [=[
    forall (i in key) {
      const i32 p = key[i];
      sum[key[i]] = sum[key[i]] + 3 - 1;
      less[p] -= 1.0;
      product[p] *= i % 1000 < 3 ? 3 : 1;
      bits[p] ^= 1 << (i % 7);
      least[p] = min(least[p], -i);
      most[p] = max(f64(i), most[p]);
    }
  ]=],
}
kernel "every_type" {
  args = "Bytes count, Bytes most, Flags seen, Waves total, Waves turned, Cells cells, const Ints key",
  body = [=[
    forall (i in key) {
      const i32 p = key[i];
      count[p]++;
      most[p] = max(most[p], i % 200);
      seen[p] |= i == 7;
      total[p] = total[p] + cf64(1, 2);
      turned[p] *= cf64(0, i % 1 + 1);
      cells[p].mass += 1;
      cells[p].count--;
    }
  ]=],
}

func "bin" { args = "i32 k", returns = "i32", body = "for (p in 0..2) if (k == p) return p; return 2;" }

-- Each adds 1 to y[key[i]] for every i, where key[i] is i % 3.
for _, loop in ipairs {
  { "by_remainder", "forall (i in key) y[i % 3] += 1;" },
  { "by_choice", "forall (i in key) { i64 p = 0; if (key[i] > 0) p = 1; if (key[i] > 1) p = 2; y[p] += 1; }" },
  { "by_search", "forall (i in key) for (p in 0..3) if (key[i] == p) { y[p] += 1; break; }" },
  { "by_a_func", "forall (i in key) y[bin(key[i])] = y[bin(key[i])] + 1;" },
  { "beside_a_plain_one", "forall (i in key) if (i < 3) y[i] += 1; else y[key[i]] += 1;" },
  { "in_tiles", "forall (i in key tile 8) y[key[i]] += 1;" },
  { "in_a_fixed_array", "f64 own[3]; forall (i in key) own[key[i]] += 1; for (p in 0..3) y[p] = own[p];" },
  { "once_for_each_team", "league (Crew, key.size) y[key[league_rank()]] += 1;" },
  { "once_for_each_warp", "league (Crew) forall (i in key) by warps_in_league y[key[i]] += 1;" },
  { "through_scratch", [=[
    league (Crew, 5) {
      scratch f64 own[3];
      forall (i in league_rank()..key.size step 5) own[key[i]] += 1;
      for (p in 0..3) y[mod(p, y.size)] += own[p];
    }
  ]=] },
} do
  kernel(loop[1]) { args = "Vec y, const Ints key", body = loop[2] }
end

kernel "in_inner_arrays" { args = "Ragged rows, const Ints key", body = "forall (i in key) rows[key[i]][0] += 1;" }
kernel "for_each_member" {
  args = "Vec y",
  body = "league (Crew, 3) { const i64 rank = team_rank(); y[rank / 8] += 1; }",
}
kernel "promised" { args = "Vec y, const Ints key", body = "forall (i in key) y[unique(key[i])] += i;" }
kernel "turned_and_scaled" {
  args = "Waves z, const Ints key",
  body = [=[
    forall (i in key) {
      z[key[i]] *= cf64(0, i % 1 + 1);
      z[key[i]] *= -1.0;
      z[key[i] + 3] *= cf64(1, key[i] / 3);
      z[key[i] + 3] += cf64(0, 2);
      atomic_add(z[key[i] + 3].re, 1.0);
      z[key[i] + 6] *= cf64(1, key[i] / 3);
      z[key[i] + 6].re = max(z[key[i] + 6].re, f64(i / 3));
      atomic_min(z[key[i] + 6].im, -f64(i / 3));
    }
  ]=],
}
