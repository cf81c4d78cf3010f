local project = require("tests.projects.project")
local version = require("heddle.version")
local contains = require("tests.gen.scratch").contains

-- A scratch folder with the release unpacked in source/, and no heddle of the checkout's.
local function unpacked()
  local scratch = project.copy "tests/projects/app"
  scratch:ok(([[
    rm ../bin/heddle
    make -s -C %s dist BUILD="$PWD"
    tar xf heddle-%s.tar.gz; mv heddle-%s source
  ]]):format(project.checkout, version.text, version.text))
  return scratch
end

local function works(scratch, command)
  contains(scratch:ok(([[
    rm -rf source
    mkdir elsewhere; cd elsewhere
    %s gen ../kernels.lua -o out
    cc -std=c11 -fsyntax-only -I out out/kernels.c
    [ -f "$(%s where make)" ]
    %s --version
  ]]):format(command, command, command)), version.text)
end

describe("an installation", function()
  it("from the tarball, staged with DESTDIR, works once moved and through a link", function()
    local scratch <close> = unpacked()
    scratch:ok [[
      make -s -C source install DESTDIR="$PWD/it's staged" PREFIX=/opt/heddle
      mv "it's staged/opt/heddle" 'moved here'
      ln -s "$PWD/moved here/bin/heddle" ../bin/heddle
    ]]
    works(scratch, "heddle")
  end)

  it("is removed by uninstall, and nothing else is", function()
    local scratch <close> = unpacked()
    assert.equal("prefix/bin/other\n", scratch:ok [[
      make -s -C source install PREFIX="$PWD/prefix" >log
      touch prefix/bin/other
      make -s -C source uninstall PREFIX="$PWD/prefix"
      find prefix -type f -o -name heddle
    ]])
  end)

  it("writes a starter that builds without being on the PATH", function()
    local scratch <close> = unpacked()
    contains(scratch:ok [[
      make -s -C source install PREFIX="$PWD/my #1 prefix"
      rm -r source
      my*/bin/heddle init starter
      make -s -C starter run CFLAGS=-O0
    ]], "total = 999000")
  end)

  project.needing("git", it, pending)("from a clone works after the clone is gone", function()
    local scratch <close> = unpacked()
    scratch:ok [[
      git -C source init -q; git -C source add .
      git -C source -c user.name=test -c user.email=test@localhost commit -qm release
      git clone -q "file://$PWD/source" clone
      make -s -C clone install PREFIX="$PWD/prefix"
      rm -rf clone
    ]]
    works(scratch, "../prefix/bin/heddle")
  end)

  project.needing("luarocks", it, pending)("by LuaRocks works after the source is gone", function()
    local scratch <close> = unpacked()
    scratch:ok 'cd source; luarocks --lua-version=5.4 make --deps-mode=none --tree="$PWD/../tree"'
    works(scratch, "../tree/bin/heddle")
    scratch:ok "tree/bin/heddle init starter; make -s -C starter build/libkernels.work/stamp.mk; ls starter/generated"
  end)
end)

describe("the editor definitions", function()
  local SERVER = os.getenv("LUALS") or "lua-language-server"
  project.needing(SERVER, it, pending)("accept the starter's spec and catch a wrong field", function()
    local scratch <close> = project.copy "tests/projects/app"
    local check = SERVER .. ' --check=starter --checklevel=Warning --logpath="$PWD/log" --metapath="$PWD/meta"'
    contains(scratch:ok("heddle init starter; " .. check), "no problems found")
    scratch:write("starter/wrong.lua", 'array "A" { type = "f64", rank = 1, layout = "up" }\n')
    contains(select(2, scratch:run(check)), "1 problem")
  end)
end)
