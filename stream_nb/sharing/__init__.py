"""Several workers, one model: each predicts its share of the stream, and all learn from one ordered log.

`docs/scaling.md` has the protocol and the log's format.
"""
