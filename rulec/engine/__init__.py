"""The reference meaning of a Program. Generated code must agree with it on every row."""
