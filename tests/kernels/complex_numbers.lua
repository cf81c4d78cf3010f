-- Complex arithmetic and functions, in both precisions.
for complex, real in pairs { cf32 = "f32", cf64 = "f64" } do
  local with = {
    complex = complex,
    real = real,
    List = array("List_" .. complex) { type = complex, rank = 1 },
    Table = array("Table_" .. complex) { type = complex, shape = { 14, "*" } },
  }

  kernel("formulas_" .. complex) {
    with = with,
    args = "Table r, const List x, const List y, complex scale",
    body = [=[
      forall (i in x) {
        const complex a = x[i], b = y[i];
        r[0, i] = a + b - 1;
        r[1, i] = -a * b;
        r[2, i] = a / b;
        r[3, i] = scale * conj(a) + 2i;
        r[4, i] = complex(abs(a), norm(a));
        r[5, i] = arg(a);
        r[6, i] = exp(a);
        r[7, i] = log(a);
        r[8, i] = sqrt(a);
        r[9, i] = pow(a, b);
        r[10, i] = 2 / a + a / 4 + a.re * b;
        complex c = a;
        c.im = b.re;
        c *= c;
        r[11, i] = c;
        r[12, i].re = a == b;
        r[12, i].im = a != conj(a);
        r[13, i] = a.re > 0 ? a : 0.5i * b;
      }
    ]=],
  }

  kernel("unit_" .. complex) {
    with = with,
    args = "List z, const List w",
    body = [=[ forall (i in z) z[i] = z[i] / abs(z[i]) * (w[i] / conj(w[i])); ]=],
  }

  kernel("rotate_and_dot_" .. complex) {
    with = with,
    args = "List x, const List y, out complex result",
    body = [=[
      forall (i in x) x[i] *= y[i];
      result = sum(conj(y[i]) * x[i] for i);
    ]=],
  }
end

kernel "widen_and_multiply" {
  args = "List_cf64 wide, const List_cf32 narrow, out cf64 multiplied",
  body = [=[
    multiplied = 2;
    forall (i in wide) reduce(*: multiplied) {
      wide[i] = narrow[i];
      multiplied *= narrow[i];
    }
  ]=],
}

array "Sheet" { type = "cf64", rank = 2, layout = "strided" }
kernel "conjugate" { args = "Sheet z", body = [=[ forall (i, j in z) z[i, j] = conj(z[i, j]); ]=] }
