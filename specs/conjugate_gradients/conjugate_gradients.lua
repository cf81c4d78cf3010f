-- Conjugate gradients on compressed sparse rows. The whole solver is one kernel, and a warp takes each row.
array "Reals" { type = "f64", rank = 1 }
array "Indices" { type = "i32", rank = 1, index = "i32" }
-- Row i holds the entries from start[i] up to start[i + 1].
bundle "SparseMatrix" [=[ Indices start, column; Reals value; ]=]
team "Rows" { size = 128, warp = 8 }

kernel "cg_solve" {
  doc = "Solves A x = b from x = 0, for a symmetric positive definite A.",
  args = "Reals x, const SparseMatrix A, const Reals b, f64 tolerance, i64 limit, out i64 iterations",
  body = [=[
    f64 r[x] = b, p[x] = b, Ap[x];
    forall (i in x) x[i] = 0;
    f64 rr = sum(r[i] * r[i] for i);
    const f64 goal = tolerance * tolerance * rr;

    for (iterations = 0; iterations < limit && rr > goal; iterations++) {
      league (Rows)
        forall (row in x) by warps_in_league
          Ap[row] = sum(A.value[k] * p[A.column[k]] for k in A.start[row]..A.start[row + 1] by threads_in_warp);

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
