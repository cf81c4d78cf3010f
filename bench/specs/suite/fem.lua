-- Finite elements, applied in factors and assembled.
local D, Q = 3, 4
constants { D = D, Q = Q }
array "Basis" { type = "f64", shape = { Q, D } }
array "Nodal" { type = "f64", shape = { "*", D, D, D } }
array "Metric" { type = "f64", shape = { "*", 6, Q, Q, Q } }
array "Velocity" { type = "f64", shape = { "*", 3, Q, Q, Q } }
team "Element" { size = { Q, Q, Q } }

kernel "diffusion3dpa" {
  args = "Nodal y, const Nodal x, const Basis B, const Basis G, const Metric w",
  body = [=[
    league (Element, y.extent(0)) {
      const i64 e = league_rank();
      scratch f64 a0[D, D, Q], a1[D, D, Q], b0[D, Q, Q], b1[D, Q, Q], b2[D, Q, Q], c0[Q, Q, Q], c1[Q, Q, Q],
        c2[Q, Q, Q];
      forall (k, j, p in a0) {
        a0[k, j, p] = sum(G[p, i] * x[e, k, j, i] for i);
        a1[k, j, p] = sum(B[p, i] * x[e, k, j, i] for i);
      }
      forall (k, q, p in b0) {
        b0[k, q, p] = sum(B[q, j] * a0[k, j, p] for j);
        b1[k, q, p] = sum(G[q, j] * a1[k, j, p] for j);
        b2[k, q, p] = sum(B[q, j] * a1[k, j, p] for j);
      }
      forall (r, q, p in c0) {
        const f64 gx = sum(B[r, k] * b0[k, q, p] for k), gy = sum(B[r, k] * b1[k, q, p] for k),
          gz = sum(G[r, k] * b2[k, q, p] for k);
        c0[r, q, p] = w[e, 0, r, q, p] * gx + w[e, 1, r, q, p] * gy + w[e, 2, r, q, p] * gz;
        c1[r, q, p] = w[e, 1, r, q, p] * gx + w[e, 3, r, q, p] * gy + w[e, 4, r, q, p] * gz;
        c2[r, q, p] = w[e, 2, r, q, p] * gx + w[e, 4, r, q, p] * gy + w[e, 5, r, q, p] * gz;
      }
      forall (k, q, p in b0) {
        b0[k, q, p] = sum(B[r, k] * c0[r, q, p] for r);
        b1[k, q, p] = sum(B[r, k] * c1[r, q, p] for r);
        b2[k, q, p] = sum(G[r, k] * c2[r, q, p] for r);
      }
      forall (k, j, p in a0) {
        a0[k, j, p] = sum(B[q, j] * b0[k, q, p] for q);
        a1[k, j, p] = sum(G[q, j] * b1[k, q, p] + B[q, j] * b2[k, q, p] for q);
      }
      forall (k in 0..D, j in 0..D, i in 0..D) y[e, k, j, i] += sum(G[p, i] * a0[k, j, p] + B[p, i] * a1[k, j, p]
        for p);
    }
  ]=],
}

kernel "convection3dpa" {
  args = "Nodal y, const Nodal x, const Basis B, const Basis G, const Velocity w",
  body = [=[
    league (Element, y.extent(0)) {
      const i64 e = league_rank();
      scratch f64 a0[D, D, Q], a1[D, D, Q], b0[D, Q, Q], b1[D, Q, Q], b2[D, Q, Q], c0[Q, Q, Q];
      forall (k, j, p in a0) {
        a0[k, j, p] = sum(G[p, i] * x[e, k, j, i] for i);
        a1[k, j, p] = sum(B[p, i] * x[e, k, j, i] for i);
      }
      forall (k, q, p in b0) {
        b0[k, q, p] = sum(B[q, j] * a0[k, j, p] for j);
        b1[k, q, p] = sum(G[q, j] * a1[k, j, p] for j);
        b2[k, q, p] = sum(B[q, j] * a1[k, j, p] for j);
      }
      forall (r, q, p in c0)
        c0[r, q, p] = w[e, 0, r, q, p] * sum(B[r, k] * b0[k, q, p] for k)
          + w[e, 1, r, q, p] * sum(B[r, k] * b1[k, q, p] for k)
                    + w[e, 2, r, q, p] * sum(G[r, k] * b2[k, q, p] for k);
      forall (k, q, p in b0) b0[k, q, p] = sum(B[r, k] * c0[r, q, p] for r);
      forall (k, j, p in a0) a0[k, j, p] = sum(B[q, j] * b0[k, q, p] for q);
      forall (k in 0..D, j in 0..D, i in 0..D) y[e, k, j, i] += sum(B[p, i] * a0[k, j, p] for p);
    }
  ]=],
}

array "Basis54" { type = "f64", shape = { 5, 4 } }
array "Weights5" { type = "f64", shape = { "*", 5, 5, 5 } }
array "Assembled" { type = "f64", shape = { "*", 4, 4, 4, 4, 4, 4 } }
kernel "mass3dea" {
  args = "Assembled M, const Basis54 B, const Weights5 w",
  body = [=[
    forall (e, c, b, a, k, j, i in M)
      M[e, c, b, a, k, j, i] = sum(B[r, c] * B[r, k] * B[q, b] * B[q, j] * B[p, a] * B[p, i] * w[e, r, q, p] for r, q,
        p);
  ]=],
}
