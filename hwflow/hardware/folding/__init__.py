"""The search for a folding: each layer's options, their graph, and its cheapest path."""
