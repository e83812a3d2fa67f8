"""The loop that carries events through the stages, and what lets it resume."""
