-- A busted output handler that prints only what went wrong, and ends with the line that the other tests end with.
return function()
  local busted = require("busted")
  local handler = require("busted.outputHandlers.base")()

  busted.subscribe({ "exit" }, function()
    for _, pending in ipairs(handler.pendings) do
      print("skipped: " .. (pending.message or pending.name))
    end
    for _, faults in ipairs { handler.failures, handler.errors } do
      for _, fault in ipairs(faults) do
        print(("failed: %s\n%s"):format(fault.name, fault.message))
      end
    end
    local failed = handler.failuresCount + handler.errorsCount
    print(("%d passed, %d failed, %d skipped"):format(handler.successesCount, failed, handler.pendingsCount))
    return nil, true
  end)
  return handler
end
