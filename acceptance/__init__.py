"""The acceptance run behind `make test-aws`. docs/acceptance.md says what it does."""
