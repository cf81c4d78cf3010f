array "Vec" { type = "f64", rank = 1 }
exports { CELLS = 4, GAMMA = 1.4, ON = true, ALL_BITS = 0xffffffffffffffff, ENDLESS = math.huge }

kernel "axpy" {
  doc = [[
    Adds a * x to y.
    Its """doc""" may hold */ or \012 ??/ or é \]],
  args = "Vec y, const Vec x, f64 a",
  body = [=[ forall (i in y) y[i] += a * x[i]; ]=],
}
