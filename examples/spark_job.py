"""Adds a `words` column to posts, on Spark: spark-submit examples/spark_job.py POSTS OUT [USER_DICT]

POSTS is JSON Lines with a `text` field; OUT is a new folder of Parquet files. The executors need
weiseg and pyarrow installed. The model and the dictionary reach them by broadcast.
"""

import sys

import pyarrow as pa
from pyspark.sql import SparkSession
from pyspark.sql.types import ArrayType, StringType, StructField, StructType

import weiseg
from weiseg.files.words import read_words


def with_words(posts, segmenter, column="text"):
    """Segments a batch of rows in each call, which is several times faster than a UDF for each row."""
    shared = posts.sparkSession.sparkContext.broadcast(segmenter)

    def add_words(batches):
        for batch in batches:
            words = shared.value.cut_batch(batch[column].fill_null("").to_pylist())
            yield batch.append_column("words", pa.array(words, pa.list_(pa.string())))

    schema = StructType([*posts.schema.fields, StructField("words", ArrayType(StringType()))])
    return posts.mapInArrow(add_words, schema)


def main(source, target, user_dict=None):
    segmenter = weiseg.Segmenter.load("zh", user_words=read_words(user_dict) if user_dict else ())
    with SparkSession.builder.appName("weiseg").getOrCreate() as spark:
        with_words(spark.read.json(source, mode="FAILFAST"), segmenter).write.parquet(target)


if __name__ == "__main__":
    main(*sys.argv[1:])
