"""The coordination code of each system: all that an agent needs to take tasks and write their results."""
