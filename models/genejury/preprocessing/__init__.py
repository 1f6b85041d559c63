"""From measured values to the levels that the methods read. Learned in training, then applied sample by sample."""
