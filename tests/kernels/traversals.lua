-- Loops that a target may run in quite another way than they are written, and their near misses.
array "Mat" { type = "f64", rank = 2 }
array "Left" { type = "f64", rank = 2, layout = "left" }
array "Vec" { type = "f64", rank = 1 }
array "Box" { type = "f32", rank = 3 }
tile "Acc" { type = "f64", shape = { 4, 8 } }
tile "Piece" { type = "f64", shape = { 4, 2 } }

kernel "lower_product" {
  args = "Mat c, const Mat a, i64 rows, i64 first, i64 depth",
  body = [=[
    forall (i, j in c)
      if (j <= i && i < rows) c[i, j] += sum(a[i, first + k] * a[j, first + k] for k in 0..depth);
  ]=],
}

kernel "staged_tiles" {
  args = "Mat c, const Mat a, const Mat b",
  body = [=[
    forall (i, j in c tile Acc) {
      Acc total = c[i, j];
      for (k in a.axis(1) tile 2) {
        Piece part = a[i, k];
        total += part @ b[k, j];
      }
      c[i, j] = 2 * total;
    }
  ]=],
}

kernel "lanes_apart" {
  args = "Vec y, Vec z, const Vec x",
  body = [=[
    forall (i in y tile 8) {
      auto earlier = x[i];
      y[i] = 1;
      z[i] = earlier * earlier + y[i];
    }
  ]=],
}

kernel "lanes_that_meet" {
  args = "Vec y, const Vec x",
  body = [=[
    forall (i in y tile 4) y[i] = x[i] + i.begin;
    forall (i in y tile 4) y[i] -= sum(x[i]);
  ]=],
}

kernel "running_sums" {
  args = "Mat s, const Mat a",
  body = [=[
    forall (j in s.axis(1)) for (i in 1..s.extent(0)) s[i, j] = s[i - 1, j] + a[i, j];
    forall (i in s.axis(0)) for (j in 2..s.extent(1) step 2) s[i, j] = a[i, j] - s[i, j - 2];
  ]=],
}

kernel "by_cases" {
  args = "Vec y, const Vec x",
  body = [=[
    forall (i in x.interior(1)) {
      if (x[i] < 0) y[i] = x[i - 1];
      else if (x[i] > 4) y[i] = y[i] + x[i + 1];
      else y[i] = 7;
    }
  ]=],
}

kernel "plane_differences" {
  args = "Box v, const Box u",
  body = [=[
    forall (i, j, k in u.interior(1))
      v[i, j, k] = u[i + 1, j, k] - 2 * u[i, j, k] + u[i - 1, j + 1, k] + u[i - 1, j, k];
  ]=],
}

kernel "turned" { args = "Left t, const Mat a", body = [=[ forall (i, j in t) t[i, j] = a[i, j] + 1; ]=] }

array "Octets" { type = "u8", rank = 1 }

kernel "count_neighbours" {
  args = "Octets y, const Octets x",
  body = [=[
    forall (i in y) {
      const i32 around = x[i] + x[i + 1] + x[i + 2];
      y[i] = around == 3 ? 1 : around > 200 ? 2 : 0;
    }
  ]=],
}

kernel "search_each" {
  doc = "The count is the same in all the lanes that still search, and the cost is not.",
  args = "Vec y, const Vec key, const Vec x",
  body = [=[
    forall (i in y) {
      i32 count = 0, cost = 0;
      while (count < x.size && x[count] != key[i]) {
        count++;
        cost++;
        if (key[i] > 0) cost += count;
      }
      y[i] = 1000 * cost + count;
    }
  ]=],
}

kernel "brighten" { args = "Octets y, const Octets x", body = [=[ forall (i in y) y[i] = min(x[i], 200) + 7; ]=] }

kernel "every_few" {
  args = "Vec y, const Vec x, i64 first, i64 a, i64 b",
  body = [=[ forall (i in y) y[i] = sqrt(x[first + i * (a / b)]); ]=],
}
