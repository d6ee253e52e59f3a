import os
import tempfile

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

with tempfile.TemporaryDirectory(prefix="tierce-benchmark-") as folder:
    for name in ("DATABASE_URL", "REDIS_URL"):
        os.environ.pop(name, None)
    os.environ["TIERCE_HOME"] = f"{folder}/home"  # never a real installation

    from benchmarks import commands, serving

    for table in (*serving.tables(), commands.table(folder)):
        print(table.markdown(), flush=True)
