-- What CUDA kernels and their entries ask of CUDA and of the runtime's device headers.

---@type table<string, Intrinsic>
return {}
