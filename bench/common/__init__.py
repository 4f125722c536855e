"""What the subjects share: flags, tables, rounds and photographs."""
