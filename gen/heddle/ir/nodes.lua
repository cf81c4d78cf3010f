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
---@field read_only? boolean
---@field array? Array the argument that it is a part of
---@field byte_offset? integer of its first scalar within an element of `array`
---@field flat? boolean its first dimension is the whole of `array` in memory order
---@field values? (number|boolean)[] the contents of a constant, in memory order
---@field parameter? integer of a "host" buffer: which parameter it lies in, `byte_offset` bytes from the start
---@field loc? Location

---"argument": array elements. "local": a fixed array. "scratch": shared by a team. "constant": a table of the spec.
---"host": a by-value or `out` parameter, touched only by the kernel's first and last statements.
---"workspace": memory that a target asks the runtime for.
---@alias Space "argument"|"local"|"scratch"|"constant"|"host"|"workspace"

---An array argument. Its extents, lows and strides (in elements) are constants or refs to variables of its own, which
---the driver reads from the handle. In an array of arrays, `buffers` holds the one `i64` table of inner arrays; an
---inner array is reached by loading its shape from the table and declaring a `view`, whose buffer has `array` = the
---argument and `inner` = true.
---@class Array
---@field name string
---@field parameter integer
---@field declaration table
---@field read_only boolean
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
---@field loc? Location load
---@field text? string load: the access as the author wrote it
---@field unchecked? string load: no earlier check covers it, so `HD_CHECKED` checks it in place and names it by this
---@field flattened? boolean load: its one operand is the element's offset
---@field op? string unary and binary: C's operator
---@field name? string call: a function of the language, or `madd` (a multiply-add that may be fused)
---@field format? string native: C text with a `%s` for each operand
---@field splat? boolean native: its one operand in every lane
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

---A statement outlined from the driver, which a target turns into functions. The driver fills a `struct NAME_args`
---with a field for each input, result and buffer, and calls the target's entry.
---@class Launch
---@field name string
---@field kind "forall"|"league"|"serial" a loop that is independent or carries values, a league, or any other code
---@field body Stmt[] one statement, unless serial
---@field inputs Var[] read only
---@field results Var[] assigned: their fields hold the earlier value on entry, and the new one on return
---@field buffers Buffer[] as pointers to their first scalar; the "local" ones are in host memory
---@field needed table<Var|Buffer, boolean> the results and written local buffers that the driver reads afterwards
---@field loc Location

---@class Function
---@field name string
---@field prefix string C text before the name, such as `static void`
---@field parameters string[] C declarations; their names are kept clear of the body's
---@field body Stmt[]
---@field comment? string
---@field definitions? string C text that stands before it
---@field reserved? string[] names that its native statements declare
---@field preamble? string[] lines of C that come first
---@field launch? Launch its fields that the body uses are unpacked first, from `arguments`
---@field arguments? string C text before a field's name, such as `args->`
---@field unpacking? string a line of C that `arguments` needs, printed only if a field is used
---@field bound? table<Var|Buffer, string> C names of what else is free in the body
---@field fail? string the statement that a failed `check` runs, with `%s` for its status, format and values; by
---default it records a fault and returns
---@field restrict? string a qualifier for the unpacked pointers
---@field offset_type? Scalar what offsets into arguments are computed in, `i64` by default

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
  let = { declares = { "var" }, values = { "value?" }, data = { "list?", "static?" } },
  assign = { uses = { "var" }, values = { "value" } },
  -- `format` is C text for a vector store, with `%s` for the address, the value and each of `operands`.
  store = { values = { "place", "value" }, data = { "operation?", "format?", "operands?" } },
  alloc = { declares = { "buffer" } },
  view = { declares = { "buffer" }, values = { "address" } },
  ["if"] = { values = { "condition" }, blocks = { "yes", "no" } },
  ["while"] = { values = { "condition" }, blocks = { "body" } },
  -- The product of its ranges, last fastest; bounds never depend on the loop's own indices or on what the body
  -- changes. `independent`: iterations meet only through `carries`. `group`: dealt out within a league.
  -- `pragma`: a line for the C compiler; `hint`: a macro that stands for one.
  loop = { blocks = { "body" }, data = { "ranges", "independent?", "carries?", "group?", "pragma?", "hint?" } },
  -- The only jump: `exit` leaves the enclosing block with that label, a table { name = ... }. A `break` leaves a
  -- block round the loop, a `continue` one round its body, and a `return` one round the func or kernel.
  block = { blocks = { "body" }, data = { "label" } },
  exit = { data = { "label" } },
  -- `op`: add, min, max, and, or, exchange or cas.
  atomic = { declares = { "result?" }, values = { "place", "value", "expected?" }, data = { "op" } },
  -- `scope`: "team" or "warp".
  barrier = { data = { "scope" } },
  -- Replaces each member's `carry.parts`. `op`: "reduce", "scan" (exclusive; plus a base reserved at `place`) or
  -- "broadcast" (from `rank`).
  collective = { values = { "place?", "rank?" }, data = { "op", "scope", "carry" } },
  -- `count` teams (absent: the target picks). `size`, `index` and `member` are the linear league size, league rank
  -- and team rank.
  league = {
    declares = { "size", "index", "member" }, values = { "count?" }, blocks = { "body" }, data = { "team", "carries?" },
  },
  -- Fails the call unless `condition` holds. `message` is a printf format for `operands`, with each `%d` an integer
  -- and each `%g` a real. `assumed`: the author's `require`.
  check = { values = { "condition" }, data = { "status", "message", "operands?", "assumed?", "fail?" } },
  launch = { data = { "launch" } },
  comment = { data = { "text" } },
  -- One C statement, with a `%s` for each of `operands`. It may assign the variables among them that are in `writes`,
  -- and write through the addresses among them when `stores`.
  intrinsic = { data = { "operation?", "format?", "operands?", "writes?", "stores?" } },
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
  for _, role in ipairs { "values", "declares", "uses", "blocks", "data" } do
    nodes.roles[tag][role] = {}
    for _, field in ipairs(schema[role] or {}) do
      local name, mark = field:match("^(.-)(%??)$")
      table.insert(nodes.fields[tag], { name = name, role = role, optional = mark == "?" })
      table.insert(nodes.roles[tag][role], name)
    end
  end
end

return nodes
