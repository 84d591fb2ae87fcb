-- Operations on samples that a commit may hold beside plain commands. Each takes a range of ARGV.
local call = redis.call
local operation = {}
local UNPACKED = 7000

-- A call costs more than the work it asks for, so lists go in as few calls as Lua can unpack.
local function bulk(command, target, list)
  if #list > 0 and #list <= UNPACKED then return call(command, target, unpack(list)) end
  local replies = {}
  for first = 1, #list, UNPACKED do
    local reply = call(command, target, unpack(list, first, math.min(first + UNPACKED - 1, #list)))
    if type(reply) == 'table' then
      for at = 1, #reply do replies[first + at - 1] = reply[at] end
    end
  end
  return replies
end

local function add_pair(list, one, other)
  local size = #list
  list[size + 1], list[size + 2] = one, other
end

-- A record starts with its post's key. `siblings` counts a post's samples beyond the first.
local function post_key(record) return string.sub(record, 1, 8) end

-- Deletes records with their undone labels, and each post with its last one.
local function drop(ids)
  local posts = {}
  for _, record in ipairs(bulk('HMGET', key.samples, ids)) do
    if record then posts[#posts + 1] = post_key(record) end
  end
  local siblings, orphans, alone, fewer = {}, {}, {}, {}
  for at, shared in ipairs(bulk('HMGET', key.siblings, posts)) do
    if shared then
      siblings[posts[at]] = (siblings[posts[at]] or shared) - 1
    else
      orphans[#orphans + 1] = posts[at]
    end
  end
  for post, others in pairs(siblings) do
    if others > 0 then add_pair(fewer, post, others) else alone[#alone + 1] = post end
    if others < 0 then orphans[#orphans + 1] = post end
  end
  bulk('HSET', key.siblings, fewer)
  bulk('HDEL', key.siblings, alone)
  bulk('HDEL', key.samples, ids)
  bulk('HDEL', key.versions, ids)
  bulk('HDEL', key.posts, orphans)
end

-- Shortens a queue to its best `size`, and drops what the other queue does not hold either.
local function trim(queue, size, other)
  local excess, unheld = call('ZCARD', queue) - size, {}
  if excess <= 0 then return {} end
  local removed = call('ZRANGE', queue, 0, excess - 1)
  call('ZREMRANGEBYRANK', queue, 0, excess - 1)
  for at, held in ipairs(bulk('ZMSCORE', other, removed)) do
    if not held then unheld[#unheld + 1] = removed[at] end
  end
  drop(unheld)
  return removed
end

-- The score to beat in a full queue.
local function floor(queue, size)
  if size == 0 then return math.huge end
  if call('ZCARD', queue) < size then return -math.huge end
  return tonumber(call('ZRANGE', queue, 0, 0, 'WITHSCORES')[2])
end

function operation.DROP(first, last)
  drop({ unpack(ARGV, first, last) })
end

-- Argument: the columns `ids` and `scores`. Samples that have left the pool meanwhile stay out of the next index.
function operation.RESCORE(first)
  local given, scores = cmsgpack.unpack(ARGV[first]), {}
  for at, waits in ipairs(bulk('ZMSCORE', key.index, given.ids)) do
    if waits then add_pair(scores, given.scores[at], given.ids[at]) end
  end
  bulk('ZADD', key.next, scores)
end

-- Arguments: a waiting sample's id, then the id and the record of each of its clauses, which take its place.
-- One that was ever handed out, or is in the test queue, stays whole.
-- The clauses have no score until the next index.
function operation.SPLIT(first, last)
  local whole = ARGV[first]
  if not call('ZSCORE', key.index, whole) then return end
  if call('ZSCORE', key.random, whole) then return end
  if call('HEXISTS', key.counted, whole) + call('HEXISTS', key.versions, whole) > 0 then return end
  for at = first + 1, last, 2 do
    if call('HSETNX', key.samples, ARGV[at], ARGV[at + 1]) == 1 then
      call('HINCRBY', key.siblings, post_key(ARGV[at + 1]), 1)
      call('ZADD', key.index, '+inf', ARGV[at])
    end
  end
  call('ZREM', key.index, whole)
  call('ZREM', key.next, whole)
  drop({ whole })
end

-- Makes the next index the current one, and ends the rescoring.
function operation.SWAP()
  call('UNLINK', key.index, key.rescoring)
  if call('EXISTS', key.next) == 1 then call('RENAME', key.next, key.index) end
end

local STORED, OUTRANKED = '\1', '\2'

-- Arguments: the sizes of the two queues; a byte for each post, its outcome if it brings nothing new;
-- and the samples' columns in MessagePack, as ingest.py names them. A post's samples are neighbours.
-- Returns the outcomes, followed by the ids that were evicted.
function operation.INGEST(first)
  local capacity, test_places = tonumber(ARGV[first]), tonumber(ARGV[first + 1])
  local lowest, lowest_draw = floor(key.index, capacity), floor(key.random, test_places)
  local rescoring = call('EXISTS', key.rescoring) == 1
  local outcomes, arrivals, repeats, outranked, stored = {}, {}, 0, 0, 0
  local records, posts, siblings, scores, draws, unscored, notes = {}, {}, {}, {}, {}, {}, {}
  -- The loop is most of Redis's work, so it reads no global and keeps its lists' sizes itself.
  local record_count, post_count, score_count, last_owner, others = 0, 0, 0, nil, 0
  local first_outcomes, given = ARGV[first + 2], cmsgpack.unpack(ARGV[first + 3])
  local ids, ranking, drawing, owners = given.ids, given.scores, given.draws, given.owners
  local positions, score_texts, own_records = given.positions, given.score_texts, given.records
  local sub, post_keys, own_posts = string.sub, given.post_keys, given.posts
  for at = 1, #first_outcomes do outcomes[at] = sub(first_outcomes, at, at) end

  local known = bulk('HMGET', key.samples, ids)
  for row = 1, #ids do
    local id = ids[row]
    if known[row] then
      repeats = repeats + 1
      if given.authors[row] ~= '' then notes[#notes + 1] = id .. given.authors[row] end
    else
      local score, position, draw = score_texts[row], positions[row], drawing[row]
      local ranks, drawn = ranking[row] >= lowest, draw > lowest_draw
      outcomes[position] = OUTRANKED
      if ranks or drawn then
        local owner = owners[row]
        records[record_count + 1], records[record_count + 2] = id, own_records[row]
        record_count = record_count + 2
        if owner ~= last_owner then
          posts[post_count + 1], posts[post_count + 2] = post_keys[owner], own_posts[owner]
          post_count, last_owner, others = post_count + 2, owner, 0
        elseif others == 0 then
          add_pair(siblings, post_keys[owner], '1')
          others = 1
        else
          others = others + 1
          siblings[#siblings] = others
        end
      end
      if drawn then add_pair(draws, draw, id) end
      if ranks then
        scores[score_count + 1], scores[score_count + 2], score_count = score, id, score_count + 2
        -- Infinity bounds any score, so the next index is sound before this sample is scored for it.
        if rescoring then add_pair(unscored, '+inf', id) end
        arrivals[id] = position
      else
        outranked = outranked + 1
      end
    end
  end
  bulk('SADD', key.repeats, notes)
  bulk('HSET', key.siblings, siblings)
  bulk('HSET', key.samples, records)
  bulk('HSET', key.posts, posts)
  bulk('ZADD', key.index, scores)
  bulk('ZADD', key.next, unscored)
  bulk('ZADD', key.random, draws)

  trim(key.random, test_places, key.index)
  local removed, evicted = trim(key.index, capacity, key.random), {}
  if rescoring then bulk('ZREM', key.next, removed) end
  for _, id in ipairs(removed) do
    if arrivals[id] then
      arrivals[id], outranked = nil, outranked + 1
    else
      evicted[#evicted + 1] = id
    end
  end
  for _, position in pairs(arrivals) do outcomes[position], stored = STORED, stored + 1 end

  call('HINCRBY', key.meta, 'posts', #outcomes)
  call('HINCRBY', key.meta, 'stored', stored)
  call('HINCRBY', key.meta, 'evicted', #evicted)
  call('HINCRBY', key.meta, 'left_out.repeat', repeats)
  call('HINCRBY', key.meta, 'left_out.outranked', outranked)
  return table.concat(outcomes) .. table.concat(evicted)
end

