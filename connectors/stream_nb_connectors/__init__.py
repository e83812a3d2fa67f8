"""File and Kafka sources and sinks."""
