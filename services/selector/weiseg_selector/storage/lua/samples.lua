-- Operations on samples that a commit may hold beside plain commands. Each takes a range of ARGV.
local call = redis.call
local operation = {}

local function put_post(post)
  local number = call('HINCRBY', key.meta, 'last_post', 1)
  call('HSET', key.posts, number, post)
  return number
end

local function put_sample(id, number, body)
  call('HSET', key.samples, id, number .. ':' .. body)
  call('HINCRBY', key.references, number, 1)
end

-- Deletes a sample's record, and its post with the last one.
local function drop(id)
  local record = call('HGET', key.samples, id)
  if not record then return end
  local number = string.match(record, '^%d+')
  call('HDEL', key.samples, id)
  if call('HINCRBY', key.references, number, -1) == 0 then
    call('HDEL', key.references, number)
    call('HDEL', key.posts, number)
  end
end

-- Shortens a queue to its best `size`, and drops what the other queue does not hold either.
local function trim(queue, size, other)
  local removed = {}
  local excess = call('ZCARD', queue) - size
  if excess <= 0 then return removed end
  removed = call('ZRANGE', queue, 0, excess - 1)
  call('ZREMRANGEBYRANK', queue, 0, excess - 1)
  for _, id in ipairs(removed) do
    if not call('ZSCORE', other, id) then drop(id) end
  end
  return removed
end

-- The score to beat in a full queue.
local function floor(queue, size)
  if size == 0 then return math.huge end
  if call('ZCARD', queue) < size then return -math.huge end
  return tonumber(call('ZRANGE', queue, 0, 0, 'WITHSCORES')[2])
end

-- Arguments: id, post, body.
function operation.PUT(first, last)
  for at = first, last, 3 do
    put_sample(ARGV[at], put_post(ARGV[at + 1]), ARGV[at + 2])
  end
end

function operation.DROP(first, last)
  for at = first, last do drop(ARGV[at]) end
end

-- Arguments: score, id. Samples that have left the pool meanwhile stay out of the next index.
function operation.RESCORE(first, last)
  for at = first, last, 2 do
    if call('ZSCORE', key.index, ARGV[at + 1]) then call('ZADD', key.next, ARGV[at], ARGV[at + 1]) end
  end
end

-- Makes the next index the current one.
function operation.SWAP()
  call('UNLINK', key.index)
  if call('EXISTS', key.next) == 1 then call('RENAME', key.next, key.index) end
end

local STORED, OUTRANKED, REPEATED = 1, 2, 3

-- Arguments: the sizes of the two queues; a byte for each post with its outcome so far; then for each
-- sample its post's position, the post (for the first of its samples), id, score and body.
-- Returns the outcomes, followed by the ids that were evicted.
function operation.INGEST(first, last)
  local capacity, test_places, known = tonumber(ARGV[first]), tonumber(ARGV[first + 1]), ARGV[first + 2]
  local lowest, lowest_draw = floor(key.index, capacity), floor(key.random, test_places)
  local rescoring = call('EXISTS', key.rescoring) == 1
  local outcomes, arrivals, post, number = {}, {}, nil, nil
  local repeats, outranked, stored = 0, 0, 0
  for position = 1, #known do outcomes[position] = string.byte(known, position) end

  for at = first + 3, last, 5 do
    local position, id, score = tonumber(ARGV[at]) + 1, ARGV[at + 2], ARGV[at + 3]
    if ARGV[at + 1] ~= '' then post, number = ARGV[at + 1], nil end
    local draw = tonumber(string.sub(id, 9), 16)
    local ranks, drawn = tonumber(score) >= lowest, draw > lowest_draw
    local outcome = OUTRANKED
    if call('HEXISTS', key.samples, id) == 1 then
      outcome, repeats = REPEATED, repeats + 1
    else
      if ranks or drawn then
        number = number or put_post(post)
        put_sample(id, number, ARGV[at + 4])
      end
      if drawn then call('ZADD', key.random, draw, id) end
      if ranks then
        call('ZADD', key.index, score, id)
        -- Infinity bounds any score, so the next index is sound before this sample is scored for it.
        if rescoring then call('ZADD', key.next, '+inf', id) end
        arrivals[id] = position
      else
        outranked = outranked + 1
      end
    end
    outcomes[position] = math.min(outcomes[position], outcome)
  end

  local evicted = {}
  trim(key.random, test_places, key.index)
  for _, id in ipairs(trim(key.index, capacity, key.random)) do
    if rescoring then call('ZREM', key.next, id) end
    if arrivals[id] then
      arrivals[id], outranked = nil, outranked + 1
    else
      evicted[#evicted + 1] = id
    end
  end
  for _, position in pairs(arrivals) do outcomes[position], stored = STORED, stored + 1 end
  for position = 1, #outcomes do outcomes[position] = string.char(outcomes[position]) end

  call('HINCRBY', key.meta, 'posts', #outcomes)
  call('HINCRBY', key.meta, 'stored', stored)
  call('HINCRBY', key.meta, 'evicted', #evicted)
  call('HINCRBY', key.meta, 'left_out.repeat', repeats)
  call('HINCRBY', key.meta, 'left_out.outranked', outranked)
  return table.concat(outcomes) .. table.concat(evicted)
end

