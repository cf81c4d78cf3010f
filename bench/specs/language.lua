-- What the language's conveniences cost, beside the same kernels without them.
array "Grid" { type = "f64", rank = 2 }
array "Line" { type = "f64", rank = 1 }

-- Implicit diffusion down each column, by the Thomas algorithm. UPPER holds the eliminated superdiagonal.
local SOLVE = [=[
  const i64 n = u.extent(0);
  forall (j in u.axis(1)) {
    DECLARE f64 c = 0, d = 0;
    for (k in 0..n) {
      const f64 before = k > 0 ? kappa[k, j] : 0, after = k < n - 1 ? kappa[k + 1, j] : 0;
      const f64 r = 1 / (1 + before + after + before * c);
      c = -after * r;
      d = (u[k, j] + before * d) * r;
      UPPER = c;
      u[k, j] = d;
    }
    for (k in reverse(0..n - 1)) u[k, j] -= UPPER * u[k + 1, j];
  }
]=]
kernel "solve_with_local" {
  args = "Grid u, const Grid kappa",
  body = (SOLVE:gsub("%u%u+", { DECLARE = "f64 upper[n];", UPPER = "upper[k]" })),
}
kernel "solve_with_work" {
  args = "Grid u, Grid work, const Grid kappa",
  body = (SOLVE:gsub("%u%u+", { DECLARE = "", UPPER = "work[k, j]" })),
}

local members = {}
for number = 1, 60 do members[number] = "f" .. number end
bundle "Sixty" ("Line " .. table.concat(members, ", ") .. ";")

kernel "five_members" {
  args = "Sixty s",
  body = [=[ forall (i in s.f1) s.f1[i] = s.f15[i] * s.f30[i] + s.f45[i] * s.f60[i]; ]=],
}
kernel "five_arguments" {
  args = "Line a, const Line b, const Line c, const Line d, const Line e",
  body = [=[ forall (i in a) a[i] = b[i] * c[i] + d[i] * e[i]; ]=],
}
