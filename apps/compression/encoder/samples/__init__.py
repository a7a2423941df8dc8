"""Writing samples without loss, or each within a bound of its value."""
