-- Operations on vectors, in the vocabulary of hd_simd.h.

---@type table<string, Intrinsic>
return {}
