local preparing = require("tests.gen.preparing")
local remaining_checks = require("heddle.tools.remaining_checks")

describe("what explain says of checks", function()
  local function notes(body) return table.concat(remaining_checks(preparing.kernel(body)), "\n") end

  for _, body in ipairs {
    "forall (i in a) if (a[i] > 0) a[i] = b[2 * i + 1];",
    "forall (i in a) if (a[i] > 0) a[i] = s[i / 2];",
    "forall (i in a) a[i] = m[u8(idx[i]), 0];",
    "forall (i in a) if (i + k >= 0 && i + k < b.size) a[i] = b[i + k];",
  } do
    it("names a require that does remove them in " .. body, function()
      local requires = {}
      for condition in notes(body):gmatch("(require%b()), which") do table.insert(requires, condition .. "; ") end
      assert.is_true(#requires > 0)
      assert.equal("", notes(table.concat(requires) .. body))
    end)
  end

  it("asks only for enough elements where a remainder wraps round from far back", function()
    assert.equal("", notes("forall (i in b) a[i] = b[(i + b.size - 2) % b.size];"))
    assert.matches("require%(b.size >= 3%)", notes("forall (i in b) a[i] = b[(i + b.size - 3) % b.size];"))
  end)

  it("finds none for a load that both arms of an if make", function()
    assert.equal("", notes("forall (i in a) if (a[i] > 0) a[i] = b[2 * i]; else a[i] -= b[2 * i];"))
    assert.matches("checks", notes("forall (i in a) if (a[i] > 0) a[i] = b[2 * i]; else a[i] = k > 0 ? b[2 * i] : 0;"))
  end)

  it("tells a row's check from those of its elements", function()
    assert.matches("^loop 1 checks .*: idx%[j%], once for each loop over j\nloop 1 checks .*: b%[idx%[j%]%], each time",
      notes("forall (i in a) for (j in idx[i]..idx[i + 1]) a[i] += b[idx[j]];"))
  end)
end)
