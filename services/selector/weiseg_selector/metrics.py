"""The selector's metrics. Those of a pool come from Redis, so every replica reports the same."""

from collections.abc import Iterator, Sequence

from prometheus_client import REGISTRY, Histogram
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from weiseg.v1 import selector_pb2 as pb

BATCH_POSTS = Histogram(
    "weiseg_ingest_batch_posts", "Posts in an ingested batch", buckets=[4**power for power in range(8)]
)

_PLAIN = (
    (GaugeMetricFamily, "weiseg_pool_epoch", "The pool's epoch", "epoch"),
    (GaugeMetricFamily, "weiseg_pool_rescoring_backlog", "Samples still to be scored again", "backlog_count"),
    (CounterMetricFamily, "weiseg_pool_posts", "Posts received", "post_count"),
    (CounterMetricFamily, "weiseg_pool_evicted", "Samples pushed out of a full pool", "evicted_count"),
)


class _PoolMetrics(Collector):
    """Shows the pools as they were last read, so that a scrape never waits for Redis."""

    pools: Sequence[pb.Pool] = ()

    def collect(self) -> Iterator[Metric]:
        pools = self.pools
        for kind, name, meaning, field in _PLAIN:
            family = kind(name, meaning, labels=["pool"])
            for pool in pools:
                family.add_metric([pool.name], getattr(pool, field))
            yield family
        capacity = GaugeMetricFamily(
            "weiseg_pool_capacity", "The most samples that may wait", labels=["pool"]
        )
        samples = GaugeMetricFamily("weiseg_pool_samples", "Samples with no label", labels=["pool", "state"])
        labels = GaugeMetricFamily("weiseg_pool_labels", "Labels", labels=["pool", "split"])
        left_out = CounterMetricFamily("weiseg_pool_left_out", "Samples left out", labels=["pool", "reason"])
        for pool in pools:
            capacity.add_metric([pool.name], pool.settings.capacity)
            for state in ("waiting", "leased", "rejected"):
                samples.add_metric([pool.name, state], getattr(pool, f"{state}_count"))
            labels.add_metric([pool.name, "train"], pool.label_count)
            labels.add_metric([pool.name, "test"], pool.test_label_count)
            for reason, count in pool.left_out_counts.items():
                left_out.add_metric([pool.name, reason], count)
        yield from (capacity, samples, labels, left_out)


POOLS = _PoolMetrics()
REGISTRY.register(POOLS)
