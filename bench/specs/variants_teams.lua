-- The team and scan kernels of the benchmark, each under other names, with its operands in another order, and with a
-- term added; and the mass operator with one more quadrature point.
use "sparse.lua"
use "mass.lua"

kernel "spread_rank" {
  args = "Reals score, const Indices first, const Indices page, const Reals share, const Reals old",
  body = [=[
    league (Rows)
      forall (p in score) by warps_in_league
        score[p] = sum(share[link] * old[page[link]] for link in first[p]..first[p + 1] by threads_in_warp);
  ]=],
}

kernel "spmv_reordered" {
  args = "Reals y, const Indices start, const Indices col, const Reals val, const Reals x",
  body = [=[
    league (Rows)
      forall (r in y) by warps_in_league
        y[r] = sum(x[col[k]] * val[k] for k in start[r]..start[1 + r] by threads_in_warp);
  ]=],
}

kernel "spmv_added" {
  args = "Reals y, const Indices start, const Indices col, const Reals val, const Reals x, const Reals d",
  body = [=[
    league (Rows)
      forall (r in y) by warps_in_league
        y[r] = d[r] + sum(val[k] * x[col[k]] for k in start[r]..start[r + 1] by threads_in_warp);
  ]=],
}

kernel "ledger" {
  args = "Reals opening, const Reals income",
  body = [=[
    f64 balance = 0;
    forall (day in income) scan(+: balance) {
      opening[day] = balance;
      balance += income[day];
    }
  ]=],
}

kernel "scan_reordered" {
  args = "Reals y, const Reals x",
  body = [=[
    f64 through = 0;
    forall (i in y) scan(+: through) {
      const f64 before = through;
      through += x[i];
      y[i] = before;
    }
  ]=],
}

kernel "scan_added" {
  args = "Reals y, const Reals x, const Reals d",
  body = [=[
    f64 before = 0;
    forall (i in x) scan(+: before) {
      y[i] = before + d[i];
      before += x[i];
    }
  ]=],
}

kernel "filter_cubes" {
  args = "Nodal result, const Nodal cube, const Basis T, const Weights mask",
  body = [=[
    league (Element, result.extent(0)) {
      const i64 n = league_rank();
      scratch f64 one[D, D, Q], two[D, Q, Q], three[Q, Q, Q];

      forall (z, y, a in one) one[z, y, a] = sum(T[a, x] * cube[n, z, y, x] for x);
      forall (z, b, a in two) two[z, b, a] = sum(T[b, y] * one[z, y, a] for y);
      forall (c, b, a in three) three[c, b, a] = mask[n, c, b, a] * sum(T[c, z] * two[z, b, a] for z);

      forall (z, b, a in two) two[z, b, a] = sum(T[c, z] * three[c, b, a] for c);
      forall (z, y, a in one) one[z, y, a] = sum(T[b, y] * two[z, b, a] for b);
      forall (z in 0..D, y in 0..D, x in 0..D) result[n, z, y, x] += sum(T[a, x] * one[z, y, a] for a);
    }
  ]=],
}

kernel "mass_reordered" {
  args = "Nodal y, const Nodal x, const Basis B, const Weights w",
  body = [=[
    league (Element, x.extent(0)) {
      scratch f64 qqq[Q, Q, Q], dqq[D, Q, Q], ddq[D, D, Q];
      const i64 e = league_rank();

      forall (k, j, p in ddq) ddq[k, j, p] = sum(x[e, k, j, i] * B[p, i] for i);
      forall (k, q, p in dqq) dqq[k, q, p] = sum(ddq[k, j, p] * B[q, j] for j);
      forall (r, q, p in qqq) qqq[r, q, p] = sum(dqq[k, q, p] * B[r, k] for k) * w[e, r, q, p];

      forall (k, q, p in dqq) dqq[k, q, p] = sum(qqq[r, q, p] * B[r, k] for r);
      forall (k, j, p in ddq) ddq[k, j, p] = sum(dqq[k, q, p] * B[q, j] for q);
      forall (i in 0..D, j in 0..D, k in 0..D) y[e, k, j, i] += sum(ddq[k, j, p] * B[p, i] for p);
    }
  ]=],
}

-- The body of mass_apply, with a place for one more term.
local mass_body = [=[
  league (Crew, y.extent(0)) {
    const i64 e = league_rank();
    scratch f64 ddq[D, D, P], dqq[D, P, P], qqq[P, P, P];

    forall (k, j, p in ddq) ddq[k, j, p] = sum(B[p, i] * x[e, k, j, i] for i);
    forall (k, q, p in dqq) dqq[k, q, p] = sum(B[q, j] * ddq[k, j, p] for j);
    forall (r, q, p in qqq) qqq[r, q, p] = w[e, r, q, p] * sum(B[r, k] * dqq[k, q, p] for k);

    forall (k, q, p in dqq) dqq[k, q, p] = sum(B[r, k] * qqq[r, q, p] for r);
    forall (k, j, p in ddq) ddq[k, j, p] = sum(B[q, j] * dqq[k, q, p] for q);
    forall (k in 0..D, j in 0..D, i in 0..D) y[e, k, j, i] += sum(B[p, i] * ddq[k, j, p] for p)%s;
  }
]=]

kernel "mass_added" {
  with = { P = 5, Crew = "Element" },
  args = "Nodal y, const Nodal x, const Basis B, const Weights w, const Nodal d",
  body = mass_body:format(" + d[e, k, j, i]"),
}

array "Basis6" { type = "f64", shape = { 6, 4 } }
array "Weights6" { type = "f64", shape = { "*", 6, 6, 6 } }

kernel "mass_apply6" {
  with = { P = 6, Crew = team "Element6" { size = { 6, 6 } } },
  args = "Nodal y, const Nodal x, const Basis6 B, const Weights6 w",
  body = mass_body:format(""),
}
