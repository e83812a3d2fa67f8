"""From settings to parts that are ready to run."""
