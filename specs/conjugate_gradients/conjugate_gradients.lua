-- Conjugate gradients on compressed sparse rows. The whole solver is one kernel, and a warp takes each row.
array "Reals" { type = "f64", rank = 1 }
array "Indices" { type = "i32", rank = 1, index = "i32" }
team "Rows" { size = 128, warp = 8 }

kernel "cg_solve" {
  doc = "Solves A x = b from x = 0, for a symmetric positive definite A. r, p and Ap are work space.",
  args = [[Reals x, const Indices start, const Indices column, const Reals value, const Reals b,
           Reals r, Reals p, Reals Ap, f64 tolerance, i64 limit, out i64 iterations]],
  body = [=[
    forall (i in x) { x[i] = 0; r[i] = b[i]; p[i] = b[i]; }
    f64 rr = sum(r[i] * r[i] for i);
    const f64 goal = tolerance * tolerance * rr;

    for (iterations = 0; iterations < limit && rr > goal; iterations++) {
      league (Rows)
        forall (row in x) by warps_in_league
          Ap[row] = sum(value[k] * p[column[k]] for k in start[row]..start[row + 1] by threads_in_warp);

      const f64 alpha = rr / sum(p[i] * Ap[i] for i), previous = rr;
      rr = 0;
      forall (i in x) reduce(+: rr) {
        x[i] += alpha * p[i];
        r[i] -= alpha * Ap[i];
        rr += r[i] * r[i];
      }
      forall (i in x) p[i] = r[i] + rr / previous * p[i];
    }
  ]=],
}
