-- The sizes of a pool's parts at one moment.
return {
  redis.call('ZCARD', key.index),
  redis.call('ZCARD', key.next),
  redis.call('ZCARD', key.random),
  redis.call('ZCARD', key.leases),
  redis.call('ZCARD', key.labelled),
  redis.call('ZINTERCARD', 2, key.labelled, key.tests),
  redis.call('SCARD', key.tests) - redis.call('SINTERCARD', 2, key.tests, key.rejected),
  redis.call('SCARD', key.rejected),
  redis.call('HLEN', key.holders),
  redis.call('HLEN', key.samples),
  redis.call('SCARD', key.unsent),
}
