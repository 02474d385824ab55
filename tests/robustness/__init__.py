"""The history checker: records what clients see while gateways fail, and judges it. See docs/internals/testing.md."""
