import json
import subprocess
import sys
from pathlib import Path

import pytest

import weiseg
from tests.support.processes import environment

JOB = Path(__file__).parents[2] / "examples" / "spark_job.py"


@pytest.mark.spark
def test_the_example_job_gives_the_librarys_words_in_local_mode(tmp_path):
    import pyarrow.parquet

    texts = ["这杯云顶雾芽拿铁有点甜😀", "", None, "明天去 https://example.com/a 看看"] * 50
    (tmp_path / "posts").mkdir()
    for part in range(2):
        rows = [json.dumps({"id": row, "text": texts[row]}) for row in range(part, len(texts), 2)]
        (tmp_path / "posts" / f"{part}.jsonl").write_text("\n".join(rows))
    (tmp_path / "words.txt").write_text("云顶雾芽拿铁\n", encoding="utf-8")

    local = "--master local[2] --conf spark.ui.enabled=false --conf spark.driver.host=127.0.0.1 pyspark-shell"
    variables = environment(
        PYSPARK_SUBMIT_ARGS=local, PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1"
    )
    subprocess.run(
        [sys.executable, JOB, "posts", "out", "words.txt"], cwd=tmp_path, env=variables, check=True
    )

    rows = pyarrow.parquet.read_table(tmp_path / "out").sort_by("id").to_pydict()
    assert rows["text"] == texts
    assert rows["words"] == weiseg.Segmenter.load(user_words=["云顶雾芽拿铁"]).cut_batch(
        t or "" for t in texts
    )
    assert "云顶雾芽拿铁" in rows["words"][0]
