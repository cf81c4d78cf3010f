-- The words that C, C++, POSIX, CUDA and Heddle have taken. A spec may not export one, and the generator renames the
-- arguments, locals and fields that have one.
local reserved = {}

---@param words string with white space between them
---@return table<string, true>
function reserved.set_of(words)
  local set = {}
  for word in words:gmatch("%S+") do set[word] = true end
  return set
end

---@class Claim
---@field what string completes "'word' is ..."
---@field everywhere boolean whether even a local or a struct member cannot have the name

---@type table<string, Claim>
local claims = {}

---@param words? string
---@param what string
---@param everywhere boolean
local function claim(words, what, everywhere)
  local shared = { what = what, everywhere = everywhere }
  for word in (words or ""):gmatch("%S+") do claims[word] = claims[word] or shared end
end

claim([[auto break case char const continue default do double else enum extern float for goto if inline int long
  register restrict return short signed sizeof static struct switch typedef union unsigned void volatile while asm
  typeof typeof_unqual alignas alignof bool true false constexpr nullptr static_assert thread_local]],
  "a keyword of C", true)
claim([[and and_eq bitand bitor catch char8_t char16_t char32_t class co_await co_return co_yield compl concept
  const_cast consteval constinit decltype delete dynamic_cast explicit export friend mutable namespace new noexcept
  not not_eq operator or or_eq private protected public reinterpret_cast requires static_cast template this throw try
  typeid typename using virtual wchar_t xor xor_eq]], "a keyword of C++", true)
claim("linux unix i386 NDEBUG", "a macro that compilers define", true)
claim("imaginary noreturn", "a macro of C", true)
claim("int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t size_t", "a type of C", true)
claim("main", "the entry point of a C program", false)
claim("std nullptr_t", "a name of the C++ library", false)
claim("tm timespec timeval lconv", "a structure of the C library", false)
claim("environ ioctl madvise syscall sched_getaffinity sysinfo", "a name of the C library", false)
claim("threadIdx blockIdx blockDim gridDim warpSize", "a built-in variable of CUDA", true)
claim([[cuda nv nvcuda cub thrust cooperative_groups dim3 half half2 min max umin umax llmin llmax ullmin ullmax clock64
  saturate mulhi mul24 umul24 mul64hi syncthreads_count syncthreads_and syncthreads_or libraryPropertyType CUuuid
  atomicAdd atomicSub atomicExch atomicMin atomicMax atomicInc atomicDec atomicAnd atomicOr atomicXor atomicCAS
  tex1D tex2D tex3D tex1Dfetch MAJOR_VERSION MINOR_VERSION PATCH_LEVEL]], "a name of CUDA", false)
for stem in ([[rsqrt rcbrt sinpi cospi sincospi norm rnorm norm3d norm4d rnorm3d rnorm4d rhypot normcdf normcdfinv
  erfinv erfcinv erfcx cyl_bessel_i0 cyl_bessel_i1 fdivide]]):gmatch("%S+") do
  claim(stem .. " " .. stem .. "f", "a function of CUDA", false)
end
for element in ("char uchar short ushort int uint long ulong longlong ulonglong float double"):gmatch("%S+") do
  for lanes = 1, 4 do
    claim(("%s%d make_%s%d"):format(element, lanes, element, lanes), "a name of CUDA's vector types", false)
  end
end
for _, entry in ipairs(require("heddle.reserved.library")) do
  local declared = ("declared in <%s>"):format(entry.header)
  claim(entry.macros, ("a macro of <%s>"):format(entry.header), true)
  claim(entry.names, declared, false)
  claim((entry.stems or ""):gsub("%S+", "%0 %0f %0l %0f32 %0f64 %0f128 %0f32x %0f64x"), declared, false)
end

-- Whole families, which no suffix leads out of.
local FAMILIES = {
  { what = "reserved for Heddle, like every name that starts with hd_ or HD_", "^hd_", "^HD_" },
  { what = "reserved for the compiler, like every name that starts with __ or with _ and a capital", "^_[_A-Z]" },
  { what = "reserved for CUDA", "^cuda[A-Z]", "^CUDA_", "^CUDART", "^CU_" },
  { what = "reserved for OpenMP", "^omp_", "^GOMP_" },
  { what = "reserved for MPI", "^P?MPI_" },
  { what = "reserved for POSIX", "^pthread_", "^PTHREAD_", "^posix_", "^POSIX_" },
  { what = "a macro of <inttypes.h>", "^PRI[dioxuX][%dLFMP]", "^SCN[dioxu][%dLFMP]" },
}

---@type table<string, string|false>
local families = {}

---@param word string
---@return string?
local function family_of(word)
  for _, family in ipairs(families[word] == nil and FAMILIES or {}) do
    for _, pattern in ipairs(family) do
      families[word] = families[word] or word:find(pattern) and family.what or false
    end
  end
  return families[word] or nil
end

---What has taken a word, in a form that completes "'word' is ...".
---@param word string
---@return string?
function reserved.owner(word)
  return claims[word] and claims[word].what or family_of(word)
end

---@param word string
---@return boolean
function reserved.is_reserved(word)
  return reserved.owner(word) ~= nil
end

---Whether a word cannot even name a struct member or a parameter of a prototype, as `class` or `errno`, unlike `time`.
---@param word string
---@return boolean
function reserved.is_unusable(word)
  return claims[word] and claims[word].everywhere or family_of(word) ~= nil
end

---The word itself if it is free, or else a free one that is close to it.
---@param word string
---@return string
function reserved.rename(word)
  if family_of(word) then return "my_" .. word:gsub("^_+", "") end
  return claims[word] and word .. "_" or word
end

local headers = {}
for owner, names in pairs {
  ["C"] = [[assert complex ctype errno fenv float inttypes iso646 limits locale math setjmp signal stdalign stdarg
    stdatomic stdbit stdbool stdckdint stddef stdint stdio stdlib stdnoreturn string tgmath threads time uchar wchar
    wctype]],
  ["POSIX"] = [[aio cpio dirent dlfcn endian fcntl fmtmsg fnmatch ftw glob grp iconv langinfo libgen libintl monetary
    mqueue ndbm netdb nl_types poll pthread pwd regex sched search semaphore spawn strings syslog tar termios ucontext
    ulimit unistd utime utmpx wordexp]],
  ["the compiler and its C library"] = [[alloca features features-time64 stdc-predef stdint-gcc syslimits malloc
    mm_malloc cpuid immintrin x86intrin xmmintrin emmintrin arm_neon cxxabi]],
  ["OpenMP"] = "omp",
  ["MPI"] = "mpi",
  ["DLPack"] = "dlpack",
  ["CUDA"] = [[cuda cuda_runtime cuda_runtime_api cuda_device_runtime_api cuda_fp16 cuda_bf16 cuda_pipeline mma
    cooperative_groups builtin_types channel_descriptor common_functions device_atomic_functions device_functions
    device_launch_parameters device_types driver_functions driver_types fatbinary_section host_config host_defines
    library_types math_constants math_functions surface_indirect_functions surface_types texture_indirect_functions
    texture_types vector_functions vector_types]],
  ["Heddle"] = "heddle",
} do
  for name in names:gmatch("%S+") do headers[name] = owner end
end

---Whose header `NAME.h` would hide, once the output folder is on the include path.
---@param name string
---@return string?
function reserved.header_owner(name)
  return name:find("^hd_") and "Heddle" or headers[name]
end

return reserved
