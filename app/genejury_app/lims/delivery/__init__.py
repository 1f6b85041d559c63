"""Where releases go, and the outbox that gets them there."""
