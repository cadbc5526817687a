"""What bit flips in the stored weights and thresholds do to the predictions."""
