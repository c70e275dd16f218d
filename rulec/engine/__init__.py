"""The one reference meaning of each model. Generated code must agree with it on every row."""
