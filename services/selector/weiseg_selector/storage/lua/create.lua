-- Creates a pool unless it exists. ARGV holds the fields of `meta`.
if redis.call('EXISTS', key.meta) == 1 then return 0 end
redis.call('HSET', key.meta, unpack(ARGV))
return 1
