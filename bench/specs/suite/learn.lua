-- Kernels of machine learning.
use "types.lua"
array "Images" { type = "f32", rank = 4 }
array "Filters" { type = "f32", shape = { "*", "*", 3, 3 } }

kernel "conv2d" {
  args = "Images y, const Images x, const Filters w",
  body = [=[ forall (n, o, i, j in y) y[n, o, i, j] = sum(w[o, c, r, s] * x[n, c, i + r, j + s] for c in x.axis(1),
    r in 0..3, s in 0..3); ]=],
}

kernel "softmax" {
  args = "Mat32 y, const Mat32 x",
  body = [=[
    forall (i in x.axis(0)) {
      const f32 top = max(x[i, j] for j);
      const f32 scale = 1 / sum(exp(x[i, j] - top) for j);
      forall (j in x.axis(1)) y[i, j] = exp(x[i, j] - top) * scale;
    }
  ]=],
}

kernel "layer_norm" {
  args = "Mat32 y, const Mat32 x, const Vec32 gain, const Vec32 bias",
  body = [=[
    const f32 n = f32(x.extent(1));
    forall (i in x.axis(0)) {
      const f32 mean = sum(x[i, j] for j) / n;
      const f32 scale = rsqrt(sum((x[i, j] - mean) * (x[i, j] - mean) for j) / n + 1e-5);
      forall (j in x.axis(1)) y[i, j] = (x[i, j] - mean) * scale * gain[j] + bias[j];
    }
  ]=],
}

kernel "kmeans_assign" {
  args = "Ints label, const Mat32 x, const Mat32 centre",
  body = [=[
    forall (i in label)
      label[i] = i32(argmin(sum((x[i, d] - centre[c, d]) * (x[i, d] - centre[c, d]) for d) for c in centre.axis(0)));
  ]=],
}
