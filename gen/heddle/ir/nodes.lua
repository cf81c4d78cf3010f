-- The nodes of the one typed, structured IR, declared once. Nodes are never changed after they are built, so trees
-- may share them. Expressions have no side effects, and all their conversions are explicit casts.
local nodes = {}

---A scalar variable. It is declared by a `let`, a range, an atomic or a league, or is a parameter.
---@class Var
---@field tag "var"
---@field id integer
---@field name string the author's, where there is one; the printer makes it unique
---@field type ValueType
---@field loc? Location
---@field unbounded? boolean an index that runs on past the end of its dimension, into the next row
---@field leaves? integer on the start of a remainder: how many indices it likely has
---@field span_width? integer on the size of a span: its value lies in 0..span_width, and is mostly span_width
---@field below? integer on a length that a version has found to be less than this
---@field shape? boolean an extent or lower bound of an array, and so far from overflowing
---@field sums? boolean a reduction adds reals into it, so its additions may be regrouped
---@field natural? boolean never negative, as an extent is
---@field ref? Expr cached by `ir.expr`

---Scalars in memory, indexed by subscripts. A complex number is a last dimension of extent 2, and each scalar or
---fixed-array member of a record is a buffer of its own, with the member's dimensions last.
---@class Buffer
---@field tag "buffer"
---@field id integer
---@field name string
---@field element ValueType
---@field space Space
---@field extents Expr[] `i64`, as are lows and strides
---@field lows Expr[]
---@field strides Expr[] in units of `element`
---@field sums? boolean as for a Var
---@field read_only? boolean
---@field array? Array the argument that it is a part of
---@field byte_offset? integer of its first scalar within an element of `array`
---@field flat? boolean its first dimension is the whole of `array` in memory order
---@field values? (number|boolean)[] the contents of a constant, in memory order
---@field parameter? integer of a "host" buffer: which parameter it lies in, `byte_offset` bytes from the start
---@field shared? boolean its `alloc` is one for a whole block of GPU threads
---@field alignment? integer of its `alloc`, in bytes
---@field spare? integer elements ahead of its first, which idle lanes may update
---@field has_elements? boolean no extent is 0
---@field loc? Location

---"argument": elements of an Array. "local": any other local array. "scratch": shared by a team.
---"constant": a table of the spec.
---"host": a by-value or `out` parameter, touched only by the kernel's first and last statements.
---"workspace": memory that a target asks the runtime for.
---@alias Space "argument"|"local"|"scratch"|"constant"|"host"|"workspace"

---An array argument. Its extents, lows and strides (in elements) are constants or refs to variables of its own, which
---the driver reads from the handle. In an array of arrays, `buffers` holds the one `i64` table of inner arrays; an
---inner array is reached by loading its shape from the table and declaring a `view`, whose buffer has `array` = the
---argument and `inner` = true.
---@class Array
---@field name string
---@field parameter? integer
---@field is_local? boolean it is no argument, but a local array in the queue's memory, whose buffers `alloc` declares
---@field declaration table
---@field element_bytes? integer unless its elements are arrays
---@field read_only? boolean
---@field extents Expr[]
---@field lows Expr[]
---@field strides Expr[]
---@field buffers Buffer[]
---@field loc? Location

---Operands are the array part of the node. Both operands of a binary node have one type (shifts aside), at least 32
---bits wide unless `bool`; conditions and the operands of `&&`, `||` and `!` are `bool`; subscripts are `i64`.
---@class Expr
---@field tag "const"|"ref"|"load"|"unary"|"binary"|"select"|"cast"|"call"|"address"|"intrinsic"
---@field type ValueType
---@field value? any const
---@field var? Var ref
---@field buffer Buffer load only; the operands are its subscripts, counted from the buffer's lows
---@field loc? Location load, and an integer division that the author wrote
---@field text? string load: the access as the author wrote it
---@field unchecked? string load: its site. It may lie outside its array wherever the author's code does not make it.
---@field open? Expr[] load with a site: for each of the author's subscripts, when it must be checked where it stands
---@field flattened? boolean load: its one operand is the element's offset
---@field implicit? boolean cast: C makes it by itself
---@field op? string unary and binary: C's operator
---@field name? string call: a function of the language, or `madd` (a multiply-add that may be fused)
---@field splat? boolean native: its one operand in every lane
---@field operation? string intrinsic: a key of ir/ops
---@field key? string cached by `ir.key`
---@field form? Affine cached by `affine.of`
---@field names? (Var|Buffer)[] cached by `effects.names`
---@field [integer] Expr

---@class Range
---@field var Var `i64`; never assigned
---@field lo Expr
---@field hi Expr
---@field step Expr positive

---A value that iterations join into. The body updates `parts` with plain assignments and stores, in a way that is
---right for any order of the iterations of a reduction.
---@class Carry
---@field kind "reduce"|"scan"
---@field op string `+ * min max & | ^ && ||` on one part, element by element; else the name of a reducer or search
---@field parts (Var|Buffer)[]
---@field others (Var|Buffer)[] placeholders shaped like `parts`
---@field reset Stmt[] sets `parts` to the identity
---@field join Stmt[] joins `others` into `parts`

---@class Group
---@field origin "league"|"team"|"warp"|"explicit"
---@field unit "team"|"warp"|"thread"
---@field index Expr[] one per dimension; one alone when linear
---@field size Expr[]
---@field order? "strided"|"contiguous" absent when the generator may choose

---@class Team
---@field size integer[]
---@field members integer
---@field warp? integer

---@class Stmt
---@field tag string a key of `nodes.statements`, which lists the other fields
---@field loc? Location
---@field [string] any

---@class Kernel
---@field name string
---@field declaration table
---@field arrays Array[]
---@field scalars table<integer, Var> the real scalars passed by value, by parameter number; never assigned
---@field host Buffer[] the parts of all other parameters that are not arrays
---@field body Stmt[]
---@field host_only? string why it cannot run on a GPU

---A part of a driver that touches arrays, and so runs on the queue's side. The driver fills a struct with a field for
---each input, result and buffer, and calls the entry that the target makes.
---@class Launch
---@field number integer|string in the order of the source
---@field name string
---@field kernel string its name
---@field kind "forall"|"league"|"serial" a loop that is independent or carries values, a league, or any other code
---@field body Stmt[] one statement, unless serial
---@field inputs Var[] read only
---@field results Var[] assigned: their fields hold the earlier value on entry, and the new one on return
---@field buffers Buffer[] as pointers to their first scalar; the "local" ones are in host memory
---@field struct Struct of all those
---@field free_slot integer the first slot of `hd_call_local` that the driver does not hold
---@field needed table<Var|Buffer, boolean> the results and written local buffers that the driver reads afterwards
---@field loc Location

---"public": a kernel's own. "worker": for one instruction set. "helper", "inline": static. "exported", "imported": a
---CUDA driver, and its prototype in C. "kernel", "device", "member": CUDA's `__global__`, `__device__` and methods.
---@alias FunctionKind "public"|"worker"|"helper"|"inline"|"exported"|"imported"|"kernel"|"device"|"member"

---A `check` in a function whose result is a status fails the `call` in scope; in any other it records a `fault`.
---@class Function
---@field name string
---@field kind FunctionKind
---@field result? ValueType
---@field parameters (Var|Buffer)[]
---@field body? Stmt[]
---@field comment? string
---@field launch? Launch its fields that the body uses are unpacked first, from `arguments`
---@field arguments? Var a pointer to the launch's struct, or a `const void *`
---@field bound? table<Var|Buffer, Expr> what stands for the other names that are free in the body
---@field first? Var[] locals that macros name, and that so have first claim on their names
---@field isa? string of a worker
---@field needs? string[] headers of the runtime, beside those that its operations name
---@field threads? integer of a kernel: the most in a block
---@field blocks? integer and how many blocks a multiprocessor should hold
---@field has_index_type? boolean it is a template on `types.index`
---@field restricted? table<Buffer, boolean> the parameters that nothing else reaches
---@field declaration? Declaration of a public function
---@field bundled? Var[] its arguments that are members of bundles

---An item of a generated file: a function, a struct, a kernel's `heading`, or a `remark` on what follows.
---@alias Definition table

---@class StatementSchema
---@field values? string[] expressions (a trailing `?` marks an optional field)
---@field blocks? string[] lists of statements
---@field declares? string[] variables and buffers
---@field uses? string[] variables and buffers that are declared elsewhere
---@field data? string[] anything else

---A `place` is a load node that names the element to write.
---@type table<string, StatementSchema>
nodes.statements = {
  -- Any variable may be assigned later; analyses find out which are.
  -- `list`: an array of the variable's type, as long as its initialiser. `static`: it has one copy for all calls.
  -- `opens_view`: it is a part of the view that follows.
  let = { declares = { "var" }, values = { "value?" }, data = { "list?", "static?", "opens_view?" } },
  assign = { uses = { "var" }, values = { "value" } },
  -- An `operation` makes a vector store, from the address, the value and `operands`.
  store = { values = { "place", "value" }, data = { "operation?", "operands?" } },
  -- `spare`: a local array that the call can do without. Its address is null unless this holds and there is room.
  alloc = { declares = { "buffer" }, values = { "spare?" } },
  view = { declares = { "buffer" }, values = { "address" }, data = { "opens_view?" } },
  -- `owner`: only the first member of the "team", or of each "warp", enters. `partial`: `no` is for partial tiles, and
  -- rare. `guards`: it only tests that the loop inside runs.
  ["if"] = { values = { "condition" }, blocks = { "yes", "no" }, data = { "owner?", "partial?", "guards?" } },
  ["while"] = { values = { "condition" }, blocks = { "body" } },
  -- The product of its ranges, last fastest; bounds never depend on the loop's own indices or on what the body
  -- changes. `independent`: iterations meet only through `carries`. `group`: dealt out within a league.
  -- `unroll`: true to have the compiler unroll it wholly, or how many times nvcc is to. `unroll_by_four`: for gcc.
  -- `mapping`: the marks that steps have left. `lanes`: it runs over the lanes of a tile. `fill`: it gives a local
  -- array its first values. `swaps`: it exchanges two whole arrays. `ends_with`: a flag that ends it early.
  -- Of a dealt loop: `uneven`, its bounds may differ between the members; `replicated`, by carry, a whole warp has one
  -- partial result; `collapsed`, its team or warp runs it as one plain loop. `lockstep`: it is uniform, and best run
  -- outside the loop over members. `tiled`: it runs the steps that time tiles leave over.
  -- `overruns`: turns past its end would do nothing, as every lane is masked there.
  loop = {
    blocks = { "body" },
    data = {
      "ranges", "independent?", "carries?", "group?", "mapping?", "unroll?", "unroll_by_four?", "lanes?", "fill?",
      "swaps?", "ends_with?", "uneven?", "replicated?", "collapsed?", "lockstep?", "tiled?", "overruns?",
    },
  },
  -- The only jump: `exit` leaves the enclosing block with that label, a table { name = ... }. A `break` leaves a
  -- block round the loop, a `continue` one round its body, and a `return` one round the func or kernel.
  block = { blocks = { "body" }, data = { "label" } },
  exit = { data = { "label" } },
  -- `op`: add, mul, min, max, and, or, xor, exchange, cas; or, by `expected` + i `value`, complex_mul, and part by part
  -- complex_add, complex_scale, complex_min and complex_max.
  -- `implied`: the author wrote a plain update, so in a league it counts as a store.
  -- `pending`: the thread's table, in which it may wait for others to the same element.
  atomic = {
    declares = { "result?" }, values = { "place", "value", "expected?", "pending?" }, data = { "op", "implied?" },
  },
  -- `scope`: "team" or "warp".
  barrier = { data = { "scope" } },
  -- Replaces each member's `carry.parts`. `op`: "reduce", "scan" (exclusive; plus a base reserved at `place`) or
  -- "broadcast" (from `rank`). With `results`, a reduce or broadcast leaves its parts as they are, and sets those.
  collective = { values = { "place?", "rank?" }, data = { "op", "scope", "carry", "results?" } },
  -- `count` teams (absent: the target picks). `size`, `index` and `member` are the linear league size, league rank
  -- and team rank.
  league = {
    declares = { "size", "index", "member" }, values = { "count?" }, blocks = { "body" },
    data = { "team", "carries?", "mapping?" },
  },
  -- Fails the call unless `condition` holds. `message` is a printf format for `operands`, with each `%d` an integer
  -- and each `%g` a real. `assumed`: the author's `require`.
  check = { values = { "condition" }, data = { "status", "message", "operands?", "assumed?" } },
  -- Sorts an array. Its body, a loop that stores each key and then any value onto itself, only says what it touches.
  sort = { blocks = { "body" } },
  launch = { data = { "launch" } },
  comment = { data = { "text" } },
  -- An `operation` of ir/ops on some `operands`. It may assign the variables among them that are in `writes`,
  -- and write through the addresses among them when `stores`.
  intrinsic = { data = { "operation", "operands?", "writes?", "stores?" } },
}

---The fields of the other nodes. `key`, `form`, `names` and `ref` only cache what follows from the rest.
nodes.others = {
  var = "id name type loc unbounded leaves span_width below natural shape bounded is_extent fits_i32 sums",
  buffer = "id name element space extents lows strides read_only array byte_offset flat values parameter loc inner "
    .. "sums alignment shared spare has_elements",
  const = "value",
  ref = "var observes",
  load = "buffer loc text unchecked open flattened subscript_key subscript_vars observes",
  unary = "op",
  binary = "op loc",
  select = "",
  cast = "implicit",
  call = "name loc",
  address = "",
  intrinsic = "operation func",
}

---@class Field
---@field name string
---@field role "values"|"blocks"|"declares"|"uses"|"data"
---@field optional boolean

---@type table<string, Field[]>
nodes.fields = {}
---The names of each statement's fields in each role.
---@type table<string, table<string, string[]>>
nodes.roles = {}
for tag, schema in pairs(nodes.statements) do
  nodes.fields[tag], nodes.roles[tag] = {}, {}
  for _, role in ipairs { "declares", "uses", "values", "blocks", "data" } do
    nodes.roles[tag][role] = {}
    for _, field in ipairs(schema[role] or {}) do
      local name, mark = field:match("^(.-)(%??)$")
      table.insert(nodes.fields[tag], { name = name, role = role, optional = mark == "?" })
      table.insert(nodes.roles[tag][role], name)
    end
  end
end

return nodes
