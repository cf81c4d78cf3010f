array "Flags" { type = "bool", rank = 1 }
array "Counts" { type = "i32", rank = 1 }
record "Zone" [=[ u8 kind; bool wet; ]=]
array "Zones" { type = "Zone", rank = 1 }

kernel "count_true" { args = "const Flags a, out i64 count", body = [=[ count = sum(a[i] for i); ]=] }

kernel "combine" { args = "Counts y, Flags a, const Flags b, const Zones zones", body = [=[
  forall (i in y) {
    y[i] = a[i] + 2 * !a[i] + 4 * (a[i] == b[i]) + 8 * zones[i].wet;
    a[i] &= b[i];
  }
]=] }

kernel "claim" { args = "Counts y, Flags a, Flags b", body = [=[
  forall (i in y) y[i] = atomic_and(a[i], true) + 2 * atomic_cas(b[i], true, false);
]=] }
