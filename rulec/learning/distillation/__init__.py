"""Rule lists made from other models."""
