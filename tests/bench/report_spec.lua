local chart, results, summary, tables

local function line(fields)
  return ('{"family":"stream","size":"2^25","machine":"M","target":"avx2",%s}'):format(fields)
end

local function parse(...)
  return results.parse { { path = "run.log", text = table.concat({ ... }, "\r\n") } }
end

local TRIAD =
  line '"name":"triad","seconds":0.002,"bytes":8e7,"peer":"plain","ratio":1.5,"goal_ratio":1.25,"verdict":"met"'

describe("the benchmark report", function()
  setup(function()
    package.path = "bench/report/?.lua;" .. package.path
    chart, results, summary, tables = require "chart", require "results", require "summary", require "tables"
  end)

  it("tabulates the rows of a log, with the columns that they fill", function()
    local text = tables.markdown(results.runs(assert(parse("\239\187\191" .. TRIAD, "make: done"))))
    assert.matches("| Kernel | Size | Heddle | Rate | Peer | Speed-up | Target | Result |", text, 1, true)
    assert.matches("| triad | 2^25 | 2 ms | 40.0 GB/s | plain | 1.50x | 1.25x | met |", text, 1, true)
    assert.matches("Targets met: 1 of 1.", text, 1, true)
  end)

  it("lets a later row replace an earlier one", function()
    local rows = assert(parse(TRIAD, line '"name":"dot","verdict":"met"', line '"name":"triad","verdict":"short"'))
    assert.same({ 2, "triad", "short" }, { #rows, rows[1].name, rows[1].verdict })
  end)

  it("keeps the fastest of several turns, for a comparison", function()
    local log = { { path = "run.log", text = TRIAD .. "\n" .. TRIAD:gsub("0%.002", "0.003") } }
    assert.equal(0.002, assert(results.parse(log, true))[1].seconds)
  end)

  it("keeps a row's text from becoming markup", function()
    local runs = results.runs(assert(parse((TRIAD:gsub("plain", "<a>|&")))))
    assert.matches("| \\<a\\>\\|\\& |", tables.markdown(runs), 1, true)
    assert.matches("against &lt;a&gt;|&amp;<", chart.svg(runs), 1, true)
  end)

  it("compares two checkouts, and names the rows that only one of them timed", function()
    local function timed(name, time) return line(('"name":"%s","seconds":%g,"verdict":"met"'):format(name, time)) end
    local ours = parse(timed("triad", 1), timed("dot", 8))
    local base = parse(timed("dot", 2), timed("triad", 16), timed("sum", 1))
    local text = tables.compared(results.compare(assert(ours), assert(base)))
    assert.matches("mean of 2 rows on M %(avx2%): 2.000 .* worst:\n  stream +dot, 2^25 +2 s +8 s +0.25x\n", text)
    assert.matches("Not compared: stream sum, 2^25 (no time for this tree)", text, 1, true)
  end)

  it("merges a run into the manual's rows, and sums each family up with its worst row", function()
    local function raced(name, ratio)
      local fields = '"name":"%s","seconds":1,"peer":"plain","ratio":%g,"goal_ratio":1,"verdict":"met"'
      return line(fields:format(name, ratio))
    end
    local kept = assert(summary.merge({}, assert(parse(raced("triad", 9), raced("copy", 3))), "1"))
    local fresh = parse(raced("triad", 8), raced("dot", 0.5), line '"name":"copy","verdict":"skipped"')
    local rows = assert(summary.merge(kept, assert(fresh), "2"))
    assert.same({ 3 }, { #rows, rows[1].goal_ratio })
    local text = summary.families(results.runs(rows))
    assert.matches("Heddle 2\n.*| stream | plain | 2 | 2.00x | 8.00x | 0.50x | dot, 2^25 |", text)
    assert.matches("Heddle 1\n.*| stream | plain | 1 | 3.00x", text)
    local wrong = assert(parse(line '"name":"dot","verdict":"wrong"'))
    assert.equal("dot, 2^25 is wrong on avx2", select(2, summary.merge(kept, wrong, "2")))
  end)

  it("names the line of a damaged row", function()
    assert.matches("^run.log:2: ", select(2, parse(TRIAD, TRIAD:sub(1, 50))))
    assert.equal("run.log:1: 'ratio' must be a positive number", select(2, parse((TRIAD:gsub("1%.5", '"fast"')))))
    assert.equal("no results were found", select(2, parse "nothing"))
  end)
end)
