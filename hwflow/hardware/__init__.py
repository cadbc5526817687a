"""Planning the accelerator: folding, padding and cost."""
