"""The Homesick Lévy Walk and its relatives: legs, contact search and the virtual scanner."""
