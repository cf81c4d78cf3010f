-- Writes the files of a run, all or none. A file whose text is unchanged is left alone, a file that is not Heddle's
-- is never replaced, and nothing takes its final name until everything has been written in full.
local lfs = require("lfs")
local files = require("heddle.files")
local has_banner = require("heddle.emit.text").has_banner

---@class OutputFile
---@field path string
---@field text? string nothing to remove the file
---@field owns fun(text: string): boolean whether a file with this text at the path may be replaced

local output = {}

local BANNER_BYTES = 1024

---@param path string
---@return string
local function folder_of(path)
  return path:match("^(.*[^/])/+[^/]+/*$") or path:match("^/") or "."
end

---What is on disk at the path of a file to write.
---@param file OutputFile
---@return "same"|"absent"|"different"|"foreign"
function output.compare(file)
  if not lfs.symlinkattributes(file.path) then return file.text and "absent" or "same" end
  local existing = lfs.attributes(file.path, "mode") == "file" and files.read(file.path)
  if not existing then return "foreign" end
  -- Version control may have changed the line ends of checked-in output.
  if existing == file.text or existing:gsub("\r\n", "\n") == file.text then return "same" end
  return file.owns(existing) and "different" or "foreign"
end

---What a write has made so far, to be undone in reverse.
---@class Transaction
---@field diagnostics Diagnostics
---@field folders string[] made for the output
---@field scratch string[] staging folders and staged files
---@field staging table<string, string> by the folder that they are in
local Transaction = {}
Transaction.__index = Transaction

---Removes what is left of the staging, and the new folders if they are still empty.
function Transaction:__close()
  for position = #self.scratch, 1, -1 do os.remove(self.scratch[position]) end
  for position = #self.folders, 1, -1 do lfs.rmdir(self.folders[position]) end
end

---@param folder string
function Transaction:make_folder(folder)
  if lfs.attributes(folder, "mode") == "directory" then return end
  if folder ~= folder_of(folder) then self:make_folder(folder_of(folder)) end
  local made, problem = lfs.mkdir(folder)
  if made then return table.insert(self.folders, folder) end
  local mode = lfs.attributes(folder, "mode")
  if mode ~= "directory" then
    self.diagnostics:raise(nil, ("cannot make the folder '%s': %s")
      :format(folder, mode and "a file has that name" or problem))
  end
end

---A hidden folder of this run's own, so that parallel runs can share an output folder.
---@param folder string
---@return string
function Transaction:staging_in(folder)
  self:make_folder(folder)
  local number = 0
  while not self.staging[folder] do
    number = number + 1
    local candidate = files.join(folder, ".heddle-" .. number)
    local made, problem = lfs.mkdir(candidate)
    if made then
      self.staging[folder] = candidate
      table.insert(self.scratch, candidate)
    elseif problem ~= "File exists" then
      self.diagnostics:raise(nil, ("cannot write in the folder '%s': %s"):format(folder, problem))
    end
  end
  return self.staging[folder]
end

---@param file OutputFile
---@return string path of the staged copy
function Transaction:stage(file)
  local path = files.join(self:staging_in(folder_of(file.path)), file.path:match("[^/]*$"))
  local stream, problem = io.open(path, "wb")
  if stream then
    table.insert(self.scratch, path)
    local _, write_problem = stream:write(file.text)
    local _, close_problem = stream:close()
    problem = write_problem or close_problem
  end
  if problem then self.diagnostics:raise(nil, ("cannot write '%s': %s"):format(file.path, files.reason(problem))) end
  return path
end

---@param generated GeneratedFile[]
---@param folder string
---@param list OutputFile[] to add to
---@return OutputFile[]
function output.place(generated, folder, list)
  for _, file in ipairs(generated) do
    table.insert(list, { path = files.join(folder, file.name), text = file.text, owns = has_banner })
  end
  return list
end

---Adds the removal of files that Heddle wrote to a folder earlier, and that the list lacks.
---@param list OutputFile[]
---@param folder string
---@param names string[] the paths below it to consider
---@param is_stale fun(name: string, first_line: string): boolean
function output.add_removals(list, folder, names, is_stale)
  local written = {}
  for _, file in ipairs(list) do written[file.path] = true end
  for _, name in ipairs(names) do
    local path = files.join(folder, name)
    local opening = not written[path] and lfs.attributes(path, "mode") == "file" and files.read(path, BANNER_BYTES)
    if opening and is_stale(name, opening:match("^[^\n]*")) then
      table.insert(list, { path = path, owns = has_banner })
    end
  end
end

---Brings the files up to date, or records why not and changes nothing.
---@param list OutputFile[]
---@param diagnostics Diagnostics
function output.write(list, diagnostics)
  local changed, taken = {}, {}
  for _, file in ipairs(list) do
    local state = output.compare(file)
    if taken[file.path] then
      diagnostics:error(nil, ("'%s' would be written twice"):format(file.path))
    elseif state == "foreign" and file.text then
      diagnostics:error(nil, ("'%s' was not written by Heddle and will not be overwritten; move it away")
        :format(file.path))
    elseif state ~= "same" and state ~= "foreign" then
      table.insert(changed, file)
    end
    taken[file.path] = true
  end
  if diagnostics:failed() then return end
  local transaction <close> = setmetatable({ diagnostics = diagnostics, folders = {}, scratch = {}, staging = {} },
    Transaction)
  local staged = {}
  for _, file in ipairs(changed) do staged[file] = file.text and transaction:stage(file) end
  for _, file in ipairs(changed) do
    local done, problem
    if file.text then done, problem = os.rename(staged[file], file.path) else done, problem = os.remove(file.path) end
    if not done then diagnostics:raise(nil, ("cannot replace '%s': %s"):format(file.path, files.reason(problem))) end
  end
end

return output
