-- `record "Particle" [=[ f64 x[3]; i32 id; ]=]`: plain data. A `bundle` is written alike.
-- The front end parses the text.

---@class RecordDeclaration: Declaration
---@field text Text

local record = {}

---@param fields Fields
---@param declaration table
function record.read(fields, declaration)
  declaration.text = fields:text(nil, fields.given)
end

return record
