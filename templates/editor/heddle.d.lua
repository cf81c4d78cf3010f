---@meta
-- Definitions of the spec language for lua-language-server. List this folder in "workspace.library" of .luarc.json.
-- luacheck: ignore

---What a declaration returns. It stands for the declaration in `with`, `type`, `returns` and `join`.
---@class heddle.Handle
---@field name string
---@field kind string
---@field rank? integer

---@alias heddle.Scalar "bool"|"i8"|"i16"|"i32"|"i64"|"u8"|"u16"|"u32"|"u64"|"f32"|"f64"|"cf32"|"cf64"
---@alias heddle.Type heddle.Scalar|string|heddle.Handle
---@alias heddle.Constant number|boolean|number[]|table[]
---@alias heddle.Bindings table<string, heddle.Type|heddle.Constant>

---@class (exact) heddle.Array
---@field type heddle.Type A scalar, record or array type.
---@field rank? integer 1 to 8, with every extent given at run time. Give this or `shape`.
---@field shape? (integer|"*")[] The extents; "*" is one given at run time.
---@field layout? "right"|"left"|"strided" Which index is fastest: the last (the default), the first, or any.
---@field index? "i64"|"u64"|"i32"|"u32" The type that offsets are computed in; "i64" by default.
---@field offset? boolean Whether lower bounds may differ from 0.

---@class (exact) heddle.Tile
---@field type heddle.Type
---@field shape integer[] One or two extents.
---@field layout? "right"|"left"

---@class (exact) heddle.Team
---@field size? integer|integer[]|"auto" Up to three dimensions, and 1024 members in all.
---@field warp? 1|2|4|8|16|32 Must divide the size.

---@class (exact) heddle.Func
---@field args? string Such as "f64 x, out f64 slope".
---@field returns? heddle.Type
---@field body? string Give this or `extern`.
---@field with? heddle.Bindings Names for this func alone.
---@field extern? string The name of a pure C function that stands for the body.
---@field include? string The header that declares it, and defines it for the GPU.
---@field host_only? boolean The C function cannot run on a GPU.

---@class (exact) heddle.Reducer
---@field type heddle.Type
---@field identity string|number|boolean An expression.
---@field join string|heddle.Handle A func of two values, associative and commutative.

---@class (exact) heddle.Kernel
---@field args? string Such as "Field v, const Field u, f64 c, out f64 change".
---@field body string Write it as [=[ ... ]=].
---@field with? heddle.Bindings Names for this kernel alone.
---@field doc? string Goes into the header.
---@field checked? boolean `false` leaves out the bounds checks inside its loops.
---@field sample? { args: table<string, any>?, size: integer?, sizes: integer[]?, tolerance: number? } Inputs for `heddle check` and `heddle bench`.

---Declares an array type: `array "Field" { type = "f64", rank = 2 }`.
---@param name string
---@return fun(fields: heddle.Array): heddle.Handle
function array(name) end

---Declares plain data with C's layout: `record "Particle" [=[ f64 x[3]; i32 id; ]=]`.
---@param name string
---@return fun(fields: string): heddle.Handle
function record(name) end

---Declares arrays and values that are passed as one argument: `bundle "Gas" [=[ Field rho, energy; f64 gamma; ]=]`.
---@param name string
---@return fun(members: string): heddle.Handle
function bundle(name) end

---Declares a small vector or matrix that lives in registers.
---@param name string
---@return fun(fields: heddle.Tile): heddle.Handle
function tile(name) end

---Declares the shape of the teams of a `league`.
---@param name string
---@return fun(fields: heddle.Team): heddle.Handle
function team(name) end

---Declares numbers, booleans and rectangular tables of numbers, and gives back the table.
---@generic Values: table<string, heddle.Constant>
---@param values Values
---@return Values
function constants(values) end

---Like `constants`, and also gives the scalars to C, Fortran and Python.
---@generic Values: table<string, heddle.Constant>
---@param values Values
---@return Values
function exports(values) end

---Declares a function for kernels and other funcs to call.
---@param name string
---@return fun(fields: heddle.Func): heddle.Handle
function func(name) end

---Declares an operation for `reduce` and `team_reduce`.
---@param name string
---@return fun(fields: heddle.Reducer): heddle.Handle
function reducer(name) end

---Declares a function for C and Fortran to call.
---@param name string
---@return fun(fields: heddle.Kernel): heddle.Handle
function kernel(name) end

---Brings in the declarations of another spec. Gives what that file returns, or else its handles by name.
---@param path string Relative to this file.
---@return any
function use(path) end
