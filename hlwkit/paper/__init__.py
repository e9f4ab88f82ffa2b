"""The simulations of the Homesick Lévy Walk paper, run again, and its claims held against them."""
