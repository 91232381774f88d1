"""Learning a quantity as a sum of steps and slopes."""
