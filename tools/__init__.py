"""Development tooling, run through ./dev."""
