-- "strided" takes whatever NumPy makes: slices, transposes, reversed axes.
array "Image" { type = "f64", rank = 2, layout = "strided" }

kernel "smooth" {
  doc = "Sets each inner cell of v to the mean of its four neighbours in u, and returns the largest change.",
  args = "Image v, const Image u, out f64 change",
  body = [=[
    forall (i, j in u.interior(1)) v[i, j] = (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]) / 4;
    change = max(abs(v[i, j] - u[i, j]) for i, j in u.interior(1));
  ]=],
}
