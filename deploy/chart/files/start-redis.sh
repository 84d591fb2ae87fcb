# Starts a Redis that loses no acknowledged write. The password goes in on standard input, where `ps`
# cannot show it. Half of the container's memory is left for rewriting the append-only file.
exec redis-server "$@" - <<CONFIG
requirepass "${REDISCLI_AUTH:?}"
appendonly yes
appendfsync always
save ""
maxmemory $((MEMORY_LIMIT / 2))
maxmemory-policy noeviction
CONFIG
