array "Deep" { type = "bool", rank = 8 }
array "Masses" { type = "f64", rank = 1 }
bundle "Gas" [=[ Masses rho, energy; bool ideal; f64 gamma; cf32 phase; ]=]
bundle "Dial" [=[ i8 _turns; ]=]

-- Some have the names of Fortran's intrinsics.
exports { CELLS = 3, LEAST = -2147483648, MIN = math.mininteger, MERGE = 1 << 40, MASK = 0xF0F0F0F0, ON = true }
exports { THIRD = 1 / 3, SMALL = -1e-300, TINY = 5e-324, FAR = -math.huge, NOTHING = 0 / 0 }
exports { REPEAT = 1, TRIM = 2, PRESENT = 3, K = 4, STATUS = 5 }
