describe("the manual", function() require("tests.docs.pages").declare(it, false) end)
