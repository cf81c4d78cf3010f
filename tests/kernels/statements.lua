-- sort and print.
array "Vec" { type = "f64", rank = 1 }
array "Ints" { type = "i32", rank = 1 }
array "Mat" { type = "f64", rank = 2 }
record "Item" [=[ i32 id; f64 x[2]; ]=]
array "Items" { type = "Item", rank = 1 }
team "Crew" { size = 4 }

kernel "sort_with_places" {
  args = "Vec keys, Ints from",
  body = [=[ forall (i in from) from[i] = i32(i); sort(keys, from); ]=],
}

kernel "sort_items" {
  args = "Items items",
  body = [=[
    i32 key[1..items.size + 1];
    forall (i in items) key[i + 1] = items[i].id % 3;
    sort(key, items);
  ]=],
}

kernel "sort_columns" {
  args = "Mat m, out Item few",
  body = [=[ for (j in m.axis(1)) sort(m[:, j]); sort(few.x); ]=],
}

kernel "report" {
  args = "const Vec v, u64 big",
  body = [=[
    print("100% \"sure\":", v.size, big, v[0] > 0, f32(0.1), 1 - 2i);
    forall (z in v) if (v[z] < 0) print("zone", z, "has volume", v[z]);
    print("then");
    i64 seen = 0;
    forall (z in v) scan(+: seen) if (v[z] < -1) { seen++; print("number", seen); }
    league (Crew, 1) { print("team"); if (team_rank() == 2) print("member", team_rank()); }
    league (Crew, 1) {
      i64 before = 0;
      forall (k in 0..5) scan(+: before) { before += 2; if (k == 3) print("prefix", before); }
    }
    forall (z in 0..1) print("total", sum(v[k] > 0 for k));
    print();
    require(v.size < 0);
  ]=],
}
