"""Training on a Spark cluster, whose executors run the engine's own code on arrays in a folder that they share."""
