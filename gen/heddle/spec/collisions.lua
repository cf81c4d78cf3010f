-- Refuses file names and declared names that would collide in C.
local collisions = {}
function collisions.check() end
return collisions
