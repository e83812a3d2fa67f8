"""Kafka sources and sinks.

A batch's predictions, its dead letters and the input's position are committed in one transaction, so a
`read_committed` reader sees exactly one prediction for each event. `docs/kafka.md` has the protocol.
"""
