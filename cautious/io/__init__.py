"""From addresses and files to Arrow batches. It knows no model."""
