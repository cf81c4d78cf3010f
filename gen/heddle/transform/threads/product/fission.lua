-- Loop fission for a nest of several products, such as a sum of two. Each but the last gets a nest of its own, which
-- leaves its sums in a temporary.
local affine = require("heddle.analysis.affine")
local host = require("heddle.analysis.host")
local ir = require("heddle.ir")
local match = require("heddle.transform.threads.product.match")
local nests = require("heddle.transform.threads.nest")
local products = require("heddle.analysis.products")
local simplify = require("heddle.transform.scalar.simplify")
local walk = require("heddle.ir.walk")

---@param launch Launch
---@param nest Stmt whose iterations may run in any order
---@return Stmt[]? nests in their order
---@return Buffer[] temporaries
return function(launch, nest)
  local found = host.knows_ranges(launch, nest) and products(nest, match.layout_of_results(nest))
  if not found or #found.terms < 2 then return nil, {} end
  local ranges = nests.ranges(nest, match.layout_of_results(nest))
  local positions = walk.map(ranges, function(range) return ir.div(ir.sub(range.var, range.lo), range.step) end)
  local parts, temporaries, fetches = {}, {}, {}
  local function add(body, carries)
    table.insert(parts, walk.clone { ir.with(nest, { body = simplify(body), carries = carries or false }) }[1])
  end
  for position = 1, #found.terms - 1 do
    local body = ir.append({}, found.before, found.terms[position].inner)
    for _, var in ipairs(found.terms[position].accumulators) do
      local buffer = ir.buffer {
        name = var.name .. "s", element = var.type, space = "workspace", extents = walk.map(ranges, affine.count),
      }
      table.insert(temporaries, buffer)
      ir.append(body, ir.set(ir.load(buffer, positions), var))
      ir.append(fetches, ir.set(var, ir.load(buffer, positions)))
    end
    add(body)
  end
  add(ir.append({}, found.before, found.terms[#found.terms].inner, fetches, found.after), nest.carries)
  return parts, temporaries
end
