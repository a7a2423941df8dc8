"""Seeds and fast marching, which both methods start from."""
