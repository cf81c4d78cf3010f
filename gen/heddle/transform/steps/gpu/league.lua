-- Steps for a league, and for the loops that it deals to a team.
local affine = require("heddle.analysis.affine")
local blocking = require("heddle.transform.team.register_blocking")
local legality = require("heddle.transform.legality")
local nests = require("heddle.transform.threads.nest")
local rules = require("heddle.transform.steps.gpu.rules")
local simt = require("heddle.ir.simt")

---@type StepKind[]
return {
  {
    name = "pack", arguments = { "count" }, summary = "puts so many teams of at most a warp in a block",
    apply = function(site, nest, teams)
      rules.within(site, nest, "league")
      if nest.team.members > simt.WARP then site:refuse("a team of more than a warp needs a block of its own") end
      rules.power_of_two(site, "the teams", teams, 2, 1024 // nests.team_width(nest.team))
      return rules.mark(site, nest, { teams = teams })
    end,
  },
  {
    name = "distribute", arguments = { "strided|contiguous" },
    summary = "deals the loops that leave it open to neighbouring members in turn, or in runs",
    apply = function(site, nest, order)
      rules.within(site, nest, "league")
      return rules.mark(site, nest, { order = order })
    end,
  },
  {
    name = "keep", arguments = { "index" },
    summary = "gives a member all of one index of a team's loop, and loads what those iterations share once",
    apply = function(site, nest, var)
      rules.within(site, nest, "dealt")
      if #nest.ranges < 2 or not blocking.applies(nest, site.machine) then
        site:refuse("the loop has nothing more to keep")
      end
      local position = legality.own(site, nest, var)
      legality.copies(site, nest.body, affine.trips(nest.ranges[position]) --[[@as integer]])
      return site:continue(blocking.gathered(site.launch, nest, position))
    end,
  },
}
