"""Speed, memory and size beside the peers. docs/speed.md has the method."""
