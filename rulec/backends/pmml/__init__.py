"""The PMML target: a `Scorecard` or a `RuleSetModel`, in version 4.4."""
