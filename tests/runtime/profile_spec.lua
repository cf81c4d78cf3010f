-- HEDDLE_PROFILE, from outside a program. With a GPU, the program is built for it and runs there too.
local Scratch = require("tests.gen.scratch")

local SPEC = [==[
array "Vec" { type = "f64", rank = 1 }
kernel "axpy" { args = "Vec y, const Vec x", body = [=[ forall (i in y) y[i] += 2 * x[i]; ]=] }
kernel "settle" { args = "Vec z", body = [=[ forall (i in z) for (k in 0..200000) z[i] = z[i] * 0.5 + 1; ]=] }
]==]

local MAIN = [[
#define _POSIX_C_SOURCE 200809L
#define HD_USE_CALL
#include "hd_runtime.h"
#include "work.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
  Vec x, y, z;
  hd_queue *q;
  double first;
  if (Vec_create(&x, 100) || Vec_create(&y, 100) || Vec_create(&z, 64) || hd_queue_create(&q, NULL)) return 1;
  Vec_host_view(&x, HD_READ_WRITE).data[0] = 1;
  for (int step = 0; step < 1000; step++) axpy(q, &y, &x);
  Vec_copy_out(q, &y, &first, HD_DEVICE_TO_HOST, 1, 0);
  printf("%g %g\n", first, Vec_host_view(&y, HD_READ).data[0]);
  fflush(stdout);
  hd_queue_destroy(q);
  if (argc > 1) {
    hd_call call;
    if (hd_call_open(&call, NULL, argv[1], NULL, 0) || hd_call_begin(&call) || hd_call_end(&call, HD_OK)) return 1;
    if (fork() == 0) exit(0);
    wait(NULL);
  }
  for (int step = 0; step < 20; step++) settle(NULL, &z);
  return 7;
}
]]

-- Prints each name in a trace with the number of its events, and checks that those of a track do not overlap.
local COUNT = [=[
import collections, json, sys
events = [e for e in json.load(open(sys.argv[1]))["traceEvents"] if e["ph"] == "X"]
ends = {}
for e in sorted(events, key=lambda e: e["ts"]):
    assert e["ts"] >= ends.get(e["tid"], 0) - 0.01 and e["dur"] >= 0, e
    ends[e["tid"]] = e["ts"] + e["dur"]
for name, count in sorted(collections.Counter(e["name"] for e in events).items()):
    print(name, count)
]=]

describe("a profile", function()
  local scratch
  local has_gpu = Scratch.has("nvcc") and os.execute("nvidia-smi -L 2>/dev/null | grep -q ^GPU")

  setup(function()
    scratch = Scratch.new { ["work.lua"] = SPEC, ["main.c"] = MAIN, ["count.py"] = COUNT }
    scratch:ok("heddle gen work.lua -o gen --for cuda; " .. (has_gpu and "nvcc -arch=native -DHD_CUDA gen/*.cu" or "cc")
      .. " -I gen main.c gen/*.c -lm -o work")
  end)
  teardown(function() scratch:__close() end)

  -- The program's own results must stay; this gives what it wrote besides.
  local function run(environment, arguments)
    local command = ("HEDDLE_DEVICE=debug %s ./work %s 2>errors"):format(environment, arguments or "")
    local status, output = scratch:run(command)
    assert.same({ 7, "2000 2000\n" }, { status, output })
    return scratch:read("errors")
  end

  it("is silent unless asked for", function()
    assert.equal("", run("") .. run("HEDDLE_PROFILE=") .. run("HEDDLE_PROFILE=0"))
  end)

  for _, device in ipairs { "debug", "cuda" } do
    local declare = (device == "debug" or has_gpu) and it or pending
    declare("on " .. device .. " has each kernel's calls, slowest first, and what each argument moved", function()
      local report = run("HEDDLE_PROFILE=1 HEDDLE_DEVICE=" .. device)
      local slow, fast = report:match("\nsettle +20 +[%d.]+ +([%d.]+)%% [^\n]*\naxpy +1000 +[%d.]+ +([%d.]+)%%")
      assert.truthy(slow, report)
      assert.near(100, tonumber(slow) + tonumber(fast), 0.11)
      for _, row in ipairs { "axpy y 800 1 800 1", "axpy x 800 1 0 0", "settle z 512 1 0 0", "(none) 0 0 8 1" } do
        Scratch.contains(report:gsub(" +", " "), "\n" .. row .. "\n")
      end
    end)

    declare("on " .. device .. " is a trace with an event for each call and transfer", function()
      assert.equal("", run("HEDDLE_PROFILE='my run.json' HEDDLE_DEVICE=" .. device))
      assert.equal("axpy 1000\ncopy to host 1\nsettle 20\nx to device 1\ny to device 1\ny to host 1\nz to device 1\n",
        scratch:ok("python3 count.py 'my run.json'"))
    end)
  end

  it("keeps a name as text, and is not repeated by a forked child", function()
    local name = 'a"},\\\t%s'
    run("HEDDLE_PROFILE=odd.json", Scratch.quote(name))
    Scratch.contains(scratch:ok("python3 count.py odd.json"), name .. " 1\naxpy 1000\n")
    assert.equal(1, select(2, run("HEDDLE_PROFILE=1", "k"):gsub("Heddle profile", "")))
  end)

  it("has the rank in its name under MPI, and leaves a file that another is writing", function()
    run("HEDDLE_PROFILE=run.json OMPI_COMM_WORLD_RANK=3")
    run("HEDDLE_PROFILE=run.json flock run.json")
    assert.equal("run-2.json\nrun.3.json\nrun.json\n", scratch:ok("test ! -s run.json; LC_ALL=C ls run*"))
    Scratch.contains(run("HEDDLE_PROFILE=1 PMI_RANK=2"), "Heddle profile of rank 2:")
  end)

  it("that cannot be written is reported once", function()
    assert.equal("heddle: cannot write the profile no/a.json: No such file or directory\n",
      run("HEDDLE_PROFILE=no/a.json"))
    scratch:ok("ln -s /dev/full full.json")
    assert.equal("heddle: cannot write the profile full.json: No space left on device\n",
      run("HEDDLE_PROFILE=full.json"))
  end)
end)
