-- Takes, renews or frees a lock. A token is never given twice, so a holder that stalled cannot commit.
local action, lock, uid, token, milliseconds = ARGV[1], key[ARGV[2]], ARGV[3], ARGV[4], ARGV[5]

if action == 'take' then
  if redis.call('HGET', key.meta, 'uid') ~= uid then return redis.error_reply('GONE pool') end
  if redis.call('EXISTS', lock) == 1 then return false end
  token = uid .. ':' .. redis.call('HINCRBY', key.meta, 'fence', 1)
  redis.call('SET', lock, token, 'PX', milliseconds)
  return token
end
if redis.call('GET', lock) ~= token then return false end
return action == 'renew' and redis.call('PEXPIRE', lock, milliseconds) or redis.call('DEL', lock)
