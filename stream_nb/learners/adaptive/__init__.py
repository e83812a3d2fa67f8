"""`AdaptiveAODE`. Its kernel, in `steps`, places an event, asks each expert and blends their scores."""
