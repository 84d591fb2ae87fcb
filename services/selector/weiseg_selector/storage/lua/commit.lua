-- Applies a list of steps, once, if its guards hold. Lua never rolls back, so every check comes first.
-- ARGV: the guards as JSON, the receipt, and for each step its name, its key, a count and its arguments.
local guards, receipt = cjson.decode(ARGV[1]), ARGV[2]

local earlier = key.receipt and call('GET', key.receipt)
if earlier then return earlier end

local uid, epoch, forgetting = unpack(call('HMGET', key.meta, 'uid', 'epoch', 'forgetting_revision'))
if uid ~= guards.uid then return redis.error_reply('GONE pool') end
if guards.epoch and epoch ~= guards.epoch then return redis.error_reply('STALE epoch') end
if guards.forgetting and tonumber(forgetting or 0) ~= guards.forgetting then
  return redis.error_reply('STALE fingerprints')
end
for lock, token in pairs(guards.locks) do
  -- The empty token asks that nobody holds the lock.
  if (call('GET', key[lock]) or '') ~= token then
    return redis.error_reply(token == '' and 'LOCKED pool' or 'FENCED off')
  end
end
if guards.memory_share then
  local memory = call('INFO', 'memory')
  local used, most = string.match(memory, 'used_memory:(%d+)'), string.match(memory, '\nmaxmemory:(%d+)')
  if tonumber(most or 0) > 0 and tonumber(used) > guards.memory_share * tonumber(most) then
    return redis.error_reply('RESERVED memory')
  end
end

local at = 3
while at <= #ARGV do
  local name, first, last = ARGV[at], at + 3, at + 2 + tonumber(ARGV[at + 2])
  if operation[name] then
    receipt = operation[name](first, last) or receipt
  else
    call(name, key[ARGV[at + 1]], unpack(ARGV, first, last))
  end
  at = last + 1
end
if key.receipt then call('SET', key.receipt, receipt, 'EX', guards.receipt_seconds) end
return receipt
