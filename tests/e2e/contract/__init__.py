"""What every sink of `capture` must do. A test runs on each sink of harness.targets that has the traits it names."""
