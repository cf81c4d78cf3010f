-- What a call checks: requirements, bounds and overlap.
array "Vec" { type = "f64", rank = 1, offset = true }
array "Ints" { type = "i32", rank = 1 }
array "Mat" { type = "f64", rank = 2 }
array "Any" { type = "f64", rank = 1, layout = "strided" }

-- calls.c expects this kernel's access on line 10.
kernel "look_up" {
  args = "Vec y, const Vec table, const Ints at",
  body = [=[ forall (i in y) y[i] = table[at[i]]; ]=],
}

kernel "add_into" {
  args = "Vec target, const Vec first, const Vec second",
  body = [=[ forall (i in target) target[i] = first[i] + second[i]; ]=],
}

kernel "shifted_copy" {
  args = "Vec y, const Vec x, i64 lo, i64 hi, i64 shift",
  body = [=[ forall (i in lo..hi) y[i] = x[i + shift]; ]=],
}

kernel "stepped_copy" {
  args = "Vec y, const Vec x, i64 hi, i64 stride",
  body = [=[ forall (i in 0..hi step stride) y[i] = x[2 * i]; ]=],
}

kernel "lower_triangle" {
  args = "Vec y, const Vec x",
  body = [=[ forall (i in y) for (j in 0..i) y[i] += x[i - j - 1]; ]=],
}

kernel "empty_inner" {
  args = "Vec y, const Vec x, i64 count",
  body = [=[ forall (i in y) for (j in 0..count) y[i] += x[i + 1000]; ]=],
}

kernel "conditional_accesses" {
  args = "Vec y, const Vec x, bool far",
  body = [=[
    forall (i in y) {
      y[i] = i + 1 < x.size ? x[i + 1] : -1;
      if (i > 0) y[i] += x[i - 1];
      if (i < 2 || x[i - 2] < 0) y[i] += 100;
      if (i + 2 < x.size && x[i + 2] < 0) y[i] += 1000;
      if (far) y[i] = x[i + 1000];
      for (k in 0..1000) {
        if (i + k >= x.size) break;
        y[i] += 0 * x[i + k];
      }
    }
    if (!far) return;
    y[1000] = 1;
  ]=],
}

kernel "scale_positive" {
  args = "Vec y, f64 factor, out i64 count",
  body = [=[
    require(factor > 0 && y.size % 2 == 0);
    forall (i in y) y[i] *= factor;
    count = y.size;
  ]=],
}

kernel "require_of_data" {
  args = "Vec y",
  body = [=[
    const f64 total = sum(y[i] for i);
    require(total != 0);
    forall (i in y) y[i] /= total;
  ]=],
}

kernel "two_loops" {
  args = "Vec a, Vec b",
  body = [=[
    forall (i in a) a[i] = 1;
    forall (i in a) b[i] = 2;
  ]=],
}

kernel "counted_prefix" {
  args = "Vec y, const Ints n",
  body = [=[
    const i64 count = sum(n[i] for i);
    forall (i in 0..count) y[i] = 1;
  ]=],
}

kernel "single_element" { args = "Vec y, i64 at", body = [=[ y[at] = 5; ]=] }

kernel "copy_mat" { args = "Mat b, const Mat a", body = [=[ forall (i, j in b) b[i, j] = a[i, j] + 1; ]=] }
kernel "flip_mat" { args = "Mat b, const Mat a", body = [=[ forall (i, j in b) b[i, j] = a[j, i]; ]=] }
kernel "copy_any" { args = "Any y, const Vec x", body = [=[ forall (i in y) y[i] = x[i] + 1; ]=] }

kernel "write_then_read" {
  args = "Vec y, Vec z, const Vec x",
  body = [=[ forall (i in y) { y[i] = x[i] + 1; z[i] = 2 * x[i]; } ]=],
}

kernel "guarded_store" {
  args = "Mat m, i64 column",
  body = [=[ forall (i in m.axis(0)) if (m[i, 0] == 0) m[i, column] = 1; ]=],
}

-- Like inner loops count as one subscript list, so the two may be one view.
array "Eights" { type = "f64", shape = { "*", 8 } }
kernel "add_then_double" {
  args = "Eights a, Eights b",
  body = [=[
    forall (e in a.axis(0)) {
      for (k in 0..8) a[e, k] += 1;
      for (k in 0..8) b[e, k] *= 2;
    }
  ]=],
}
