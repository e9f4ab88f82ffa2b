"""Statistics of encounters: R(t), contact frequency, tails and durations."""
