-- The pages of the manual whose examples need more than a C compiler.
describe("the examples of", function() require("tests.gen.manual").declare(it, pending, true) end)
