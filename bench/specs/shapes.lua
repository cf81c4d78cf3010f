-- The matrix product of contract.lua in two precisions, with either operand transposed ("t") or not ("n").
for _, real in ipairs { "f32", "f64" } do
  local with = { Dense = array("Dense_" .. real) { type = real, rank = 2 } }

  for form_a, a in pairs { n = "A[i, k]", t = "A[k, i]" } do
    for form_b, b in pairs { n = "B[k, j]", t = "B[j, k]" } do
      kernel(("gemm_%s%s_%s"):format(form_a, form_b, real)) {
        with = with,
        args = "Dense C, const Dense A, const Dense B",
        body = ("forall (i, j in C) C[i, j] = sum(%s * %s for k);"):format(a, b),
      }
    end
  end
end
