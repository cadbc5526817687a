"""The FINN adapter: from an integer network and its design to RTL."""
