-- What to write in place of each habit from C, CUDA, Fortran or Lua that the language lacks.
local habits = {}

local NO_POINTERS = "there are no pointers; pass an array, or return a value through an 'out' argument"
local NO_SWITCH = "there is no 'switch'; write a chain of 'if' and 'else if'"
local NO_PRINTING = "there is no 'printf'; write print(\"x is\", x);"
local NO_TEXT = "a string belongs in print(...), in double quotes on one line; write a character as its number"

---Words that start a statement.
habits.statements = {
  switch = NO_SWITCH,
  case = NO_SWITCH,
  default = NO_SWITCH,
  ["do"] = "there is no 'do ... while'; write 'while (true) { ...; if (!condition) break; }', or "
    .. "'for (i in 1..n + 1)' for Fortran's 'do i = 1, n'",
  ["goto"] = "there is no 'goto'; write 'break', 'continue' or 'return'",
  struct = "there is no 'struct'; declare a record in the spec, as in record \"Pair\" [=[ f64 a, b; ]=], and use its "
    .. "name alone",
  union = "there is no 'union'; declare a record with a field for each use",
  enum = "there is no 'enum'; declare the names in the spec with constants { ... }",
  typedef = "there is no 'typedef'; name a type with the field with = { real = \"f32\" }",
  static = "there is no 'static'; declare a table in the spec with constants { ... }, or leave the word out",
  extern = "declare a C function in the spec, as a func with the field 'extern'; pass a variable as an argument",
  register = "there is no 'register'; leave the word out",
  volatile = "there is no 'volatile'; use the atomic functions or a barrier",
  inline = "a body cannot define a function; declare a func in the spec",
  __shared__ = "write 'scratch' for '__shared__', inside a league",
  printf = NO_PRINTING,
  ["local"] = "a local is declared with its type, as in 'f64 x = 0;', or with 'auto'",
}

---Symbols and stray characters, wherever the parser did not expect them.
habits.symbols = {
  ["->"] = "there are no pointers; write '.' for '->'",
  ["**"] = "there is no '**'; write pow(x, y)",
  ["~="] = "write '!=' for '~='",
  ["::"] = "there are no namespaces; write the function's name alone, as in sqrt(x)",
  ["++"] = "'++' is a statement, not part of an expression; write it on its own, as in 'i++;'",
  ["--"] = "'--' is a statement, not part of an expression; write it on its own, as in 'i--;' (comments start "
    .. "with '//')",
  ["="] = "assignment is a statement, not part of an expression; write it on its own, or '==' to compare",
  [".."] = "'lo..hi' is a range, as in 'for (i in lo..hi)' or 'f64 t[lo..hi];'; for a run of elements write "
    .. "span(begin, size, W)",
  ["#"] = "there is no preprocessor; use constants { ... }, 'with' and the spec's Lua",
  ['"'] = NO_TEXT,
  ["'"] = NO_TEXT,
  ["and"] = "write '&&' for 'and'",
  ["or"] = "write '||' for 'or'",
}
for operator in ("+= -= *= /= %= &= |= ^= <<= >>="):gmatch("%S+") do
  habits.symbols[operator] = ("'%s' is a statement, not part of an expression; write it on its own"):format(operator)
end

habits.symbols["/="] = habits.symbols["/="] .. ", or '!=' to compare"

habits.pointers, habits.text = NO_POINTERS, NO_TEXT

---How a cast to one of C's types is written.
habits.casts = { double = "f64", float = "f32", int = "i32" }

---Names that are not declared.
habits.names = {
  sizeof = "there is no 'sizeof'; write a.size for the number of elements of an array",
  printf = NO_PRINTING,
  assert = "write require(condition); for 'assert'",
  malloc = "declare a local array, as in 'f64 t[n];'",
  void = "there is no 'void'; a func that gives no value leaves out 'returns'",
  NULL = NO_POINTERS,
  nullptr = NO_POINTERS,
  memcpy = "there is no 'memcpy'; write a forall over the elements",
  memset = "there is no 'memset'; write a forall over the elements",
  rand = "there is no 'rand'; pass an array of random numbers, or hash the index in a func",
  exit = "a kernel cannot end the program; write 'return;', or require(condition); to refuse the call",
  abort = "a kernel cannot end the program; write 'return;', or require(condition); to refuse the call",
  static_cast = "a cast is written like a call, as in f64(...)",
  allocate = "declare a local array, as in 'f64 t[n];'",
  cycle = "write 'continue;' for 'cycle'",
  ["not"] = "write '!' for 'not'",
}

local replacements = {
  char = "i8", short = "i16", long = "i64", signed = "i32", unsigned = "u32", size_t = "i64", ptrdiff_t = "i64",
  _Bool = "bool", complex = "cf64", _Complex = "cf64", I = "1i", M_PI = "pi", INFINITY = "inf", NAN = "nan",
  HUGE_VAL = "inf", fabs = "abs", fabsf = "abs", labs = "abs", llabs = "abs", cabs = "abs", carg = "arg", cexp = "exp",
  clog = "log", csqrt = "sqrt", cpow = "pow", creal = "z.re", cimag = "z.im", threadIdx = "team_rank()",
  blockIdx = "league_rank()", blockDim = "team_size()", gridDim = "league_size()", __syncthreads = "team_barrier()",
  __syncwarp = "warp_barrier()", atomicAdd = "atomic_add", atomicMin = "atomic_min", atomicMax = "atomic_max",
  atomicCAS = "atomic_cas", atomicExch = "atomic_exchange", ["elseif"] = "else if",
  DBL_MAX = "0x1.fffffffffffffp1023, or inf", FLT_MAX = "0x1.fffffep127f, or inf", DBL_MIN = "0x1p-1022",
  FLT_MIN = "0x1p-126f", DBL_EPSILON = "0x1p-52", FLT_EPSILON = "0x1p-23f", INT_MAX = "0x7fffffff",
  INT32_MAX = "0x7fffffff", INT_MIN = "-0x80000000", INT32_MIN = "-0x80000000", UINT32_MAX = "0xffffffffu",
  INT64_MAX = "0x7fffffffffffffff", INT64_MIN = "-0x7fffffffffffffff - 1", UINT64_MAX = "0xffffffffffffffff",
}
-- Fortran's and NumPy's.
for name, replacement in pairs {
  sign = "copysign(a, b)", nint = "i64(round(x))", anint = "round", aint = "trunc", ceiling = "ceil", modulo = "mod",
  merge = "mask ? yes : no", real = "f64(x), or z.re", dble = "f64", cmplx = "cf64(re, im)", aimag = "z.im",
  conjg = "conj", dim = "max(x - y, 0)", size = "a.size, or a.extent(d) with d from 0", len = "a.size",
  lbound = "a.lo(d) with d from 0", ubound = "a.hi(d) - 1 with d from 0", maxval = "max(a[i] for i)",
  minval = "min(a[i] for i)", maxloc = "argmax(a[i] for i)", minloc = "argmin(a[i] for i)",
  dot_product = "sum(x[i] * y[i] for i)", matmul = "sum(a[i, k] * b[k, j] for k) in a forall",
  norm2 = "sqrt(sum(x[i] * x[i] for i))", iand = "a & b", ior = "a | b", ieor = "a ^ b", ishft = "a << n or a >> n",
  popcnt = "popcount", huge = "inf, or the greatest integer", tiny = "0x1p-1022, or 0x1p-126f",
  epsilon = "0x1p-52, or 0x1p-23f", dsqrt = "sqrt", dabs = "abs", dexp = "exp", dlog = "log", alog = "log",
  integer = "i32 or i64", logical = "bool",
} do
  replacements[name] = replacement
end
for _, bits in ipairs { 8, 16, 32, 64 } do
  replacements[("int%d_t"):format(bits)], replacements[("uint%d_t"):format(bits)] = "i" .. bits, "u" .. bits
end
for name in ("sqrt exp log pow sin cos tan tanh atan2 floor ceil fmin fmax fma fmod"):gmatch("%S+") do
  replacements[name .. "f"] = name
end
for name, replacement in pairs(replacements) do
  habits.names[name] = ("'%s' is not defined; write %s"):format(name, replacement)
end
for _, name in ipairs { "unsigned", "signed", "long", "short" } do
  habits.statements[name] = ("there is no '%s'; write one of i8, i16, i32, i64, u8, u16, u32 and u64"):format(name)
end

return habits
