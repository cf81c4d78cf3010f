-- What drivers ask of the runtime.

---@type table<string, Intrinsic>
return {}
