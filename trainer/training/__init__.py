"""The loop and its schedule, and the three things that use it."""
