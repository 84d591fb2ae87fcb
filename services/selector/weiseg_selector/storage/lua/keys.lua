-- Every script gets all of a pool's keys, and names each by its last part.
local key = {}
for _, name in ipairs(KEYS) do
  key[string.match(name, '[^:]+$')] = name
end

