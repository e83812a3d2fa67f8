"""From raw records to typed events."""
