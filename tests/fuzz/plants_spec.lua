local files = require("heddle.files")

describe("a planted fault still fits", function()
  for _, plant in ipairs(require("tests.fuzz.plants")) do
    it(plant[1], function()
      local source = files.read(assert(package.searchpath("heddle." .. plant[1], package.path)))
      local from, to = source:find(plant[2], 1, true)
      assert(from, ("mend tests/fuzz/plants.lua: %s no longer has the text %s"):format(plant[1], plant[2]))
      assert(load(source:sub(1, from - 1) .. plant[3] .. source:sub(to + 1), "=" .. plant[1]))
    end)
  end
end)
