# Starts a Redis that loses no acknowledged write. The last argument is its folder.
for folder; do :; done

# A power cut can leave zeros where a write was under way, and Redis would refuse to start. That write was
# never acknowledged, since every whole one ends in a newline.
for log in "$folder"/appendonlydir/*.incr.aof; do
  if [ -s "$log" ] && [ "$(tail -c 1 "$log" | tr '\0' z)" = z ]; then
    truncate -s "-$(tail -n 1 "$log" | wc -c)" "$log"
  fi
done

# The password goes in on standard input, where `ps` cannot show it. Half of the container's memory is left
# for rewriting the append-only file. A crash report would quote the command in hand.
exec redis-server "$@" - <<CONFIG
requirepass "${REDISCLI_AUTH:?}"
appendonly yes
appendfsync always
save ""
crash-log-enabled no
auto-aof-rewrite-min-size $((MEMORY_LIMIT / 2))
maxmemory $((MEMORY_LIMIT / 2))
maxmemory-policy noeviction
CONFIG
