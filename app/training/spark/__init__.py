"""Training on a Spark cluster. The executors run only Spark's own code, so they need neither Python nor Likewise."""
