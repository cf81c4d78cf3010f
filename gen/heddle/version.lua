-- The version of Heddle. The runtime's heddle.h and the rockspec state the same one.
return { major = 0, minor = 1, patch = 0, text = "0.1.0" }
