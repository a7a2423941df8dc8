"""From what a user passes to the working copy: the gate, colour and the pyramid."""
