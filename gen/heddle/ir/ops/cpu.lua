-- What workers and their entries ask of hd_cpu.h.

---@type table<string, Intrinsic>
return {}
